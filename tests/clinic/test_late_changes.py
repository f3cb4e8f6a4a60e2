"""Test that entries and corrections made after a signature reach the worklist."""

import pytest
from django.urls import reverse

from serrata.clinic import maintenance, server
from serrata.clinic.models import Infant
from serrata.errors import InputError

MILD = {"zone": "II", "stage": "1", "plus": "none"}
TYPE_1 = {"zone": "II", "stage": "3", "plus": "plus"}


def create_unsigned_visit(clinic, infant, days_ago, eyes, findings):
    visit = clinic.open_visit(infant, days_ago, "ophthalmoscope")
    clinic.set_findings(visit, eyes, **findings)
    return visit


def test_a_visit_to_one_eye_does_not_silence_an_unread_alarm_in_the_other(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(), 3)
    first = create_unsigned_visit(clinic, infant, 1, ["right"], TYPE_1)
    clinic.sign_visit(create_unsigned_visit(clinic, infant, 0, ["left"], MILD))
    assert clinic.get_appointment(infant) == ("treat", 1, 2)
    clinic.sign_visit(first)
    assert clinic.get_appointment(infant) == ("treat", 1, 2)


def test_a_decision_to_treat_that_is_signed_out_of_turn_stands_until_overridden(clinic):
    infant = clinic.enrol_infant()
    first, second = clinic.examine_infant(infant, 1), clinic.examine_infant(infant)
    clinic.amend_visit(first)
    clinic.set_findings(first, ["right"], **TYPE_1)
    clinic.sign_visit(first)
    assert clinic.get_appointment(infant) == ("treat", 1, 2)
    clinic.amend_visit(second)
    clinic.sign_visit(
        second, right="review", next_date=clinic.days_from_today(7), override_reason="Settled"
    )
    assert clinic.get_appointment(infant) == ("review", 7, 7)


def test_an_alarm_found_in_an_old_visit_stands_until_it_is_knowingly_answered(clinic):
    infant = clinic.enrol_infant()
    old, _, last = (clinic.examine_infant(infant, days) for days in (15, 8, 1))
    clinic.amend_visit(old)
    clinic.set_findings(old, ["right"], zone="II", stage="4A", plus="none")
    clinic.sign_visit(old)
    assert clinic.list_sections(infant) == ["urgent"]
    assert "From an earlier visit" in clinic.nurse.get(reverse("worklist")).text
    clinic.amend_visit(last)
    clinic.sign_visit(last, note="Only a note")
    assert clinic.list_sections(infant) == ["urgent"]
    clinic.examine_infant(infant)
    assert clinic.get_appointment(infant) == ("review", 14, 14)


def test_an_alarm_raised_late_for_an_eye_that_was_not_yet_examined_stands(clinic):
    old = create_unsigned_visit(clinic, infant := clinic.enrol_infant(), 2, ["right"], MILD)
    clinic.examine_infant(infant)
    clinic.sign_visit(
        old, left="urgent", next_date=clinic.days_from_today(0), override_reason="A white pupil"
    )
    assert clinic.list_sections(infant) == ["urgent"]


def test_an_alarm_that_a_later_visit_answered_comes_back_only_if_it_changes(clinic):
    infant = clinic.enrol_infant()
    old, last = clinic.examine_infant(infant, 2, stage="4A"), clinic.examine_infant(infant)
    clinic.amend_visit(old)
    clinic.sign_visit(old, note="Only a note")
    assert clinic.get_appointment(infant) == ("review", 14, 14)
    clinic.amend_visit(old)
    clinic.set_findings(old, zone="I", stage="5", plus="none")
    clinic.sign_visit(old, next_date=clinic.days_from_today(-1))
    assert clinic.list_sections(infant) == ["urgent"]
    clinic.amend_visit(last)
    routine = {"right": "review", "left": "review", "next_date": clinic.days_from_today(14)}
    assert "Give a reason" in clinic.sign_visit(last, 200, **routine).text
    clinic.sign_visit(last, **routine, override_reason="It was an artefact")
    assert clinic.get_appointment(infant) == ("review", 14, 14)


@pytest.mark.parametrize(("days_ago", "due"), [(2, 5), (7, 14)])
def test_a_routine_date_that_is_signed_late_counts_unless_a_visit_has_met_it(clinic, days_ago, due):
    late = create_unsigned_visit(
        clinic, infant := clinic.enrol_infant(), days_ago, ["right"], MILD | {"stage": "2"}
    )
    clinic.examine_infant(infant)
    clinic.sign_visit(
        late, next_date=clinic.days_from_today(7 - days_ago), override_reason="The left eye is seen"
    )
    assert clinic.get_appointment(infant)[:2] == ("review", due)


def test_a_treatment_entered_late_reaches_an_eye_that_a_later_visit_skipped(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(), 3)
    clinic.sign_visit(create_unsigned_visit(clinic, infant, 0, ["left"], MILD))
    clinic.record_treatment(infant, 2, eyes=["right"])
    assert clinic.get_appointment(infant) == ("review", -1, -1)
    assert "Amend that visit" in clinic.doctor.get(infant.get_absolute_url()).text


def test_a_treatment_does_not_put_back_a_check_that_the_clinician_asked_for(clinic):
    clinic.record_treatment(infant := clinic.enrol_infant(), given="laser")
    clinic.sign_visit(
        create_unsigned_visit(clinic, infant, 0, ["right", "left"], TYPE_1),
        next_date=clinic.days_from_today(1),
    )
    assert clinic.get_appointment(infant) == ("review", 1, 7)


def test_striking_out_a_treatment_brings_back_the_decision_past_later_visits(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(), 3, **TYPE_1)
    given = clinic.record_treatment(infant, 2)
    clinic.examine_infant(infant)
    leaving = {"on": clinic.days_from_today(0), "reason": "Any"}
    clinic.post("discharge", infant.pk, seen=clinic.get_version(infant), **leaving)
    clinic.post("strike-out", given.pk, status=409, reason="Not given")
    clinic.post("resume", infant.pk, seen=clinic.get_version(infant), **leaving)
    clinic.post("strike-out", given.pk, reason="Not given")
    assert clinic.get_appointment(infant) == ("treat", -1, 0)


def test_a_corrected_birth_reaches_an_eye_that_is_not_yet_examined(clinic):
    infant = clinic.enrol_infant(25)
    clinic.sign_visit(create_unsigned_visit(clinic, infant, 0, ["left"], MILD))
    assert clinic.get_appointment(infant) == ("review", 10, 10)
    clinic.post("edit-infant", infant.pk, seen=1, **clinic.build_details(25, gestation_days="28+0"))
    assert clinic.get_appointment(infant) == ("review", 3, 3)


def test_a_wrong_date_is_corrected_by_amendment_and_the_schedule_follows(clinic):
    visit = clinic.examine_infant(infant := clinic.enrol_infant(30))
    first = visit.signature
    assert (
        "in the future"
        in clinic.amend_visit(visit, 200, examined_on=clinic.days_from_today(1)).text
    )
    clinic.amend_visit(visit, examined_on=clinic.days_from_today(-12))
    clinic.set_findings(visit, **TYPE_1)
    assert clinic.get_appointment(infant)[0] == "treat"
    clinic.post("abandon", visit.pk, reason="It was today", seen=clinic.get_version(visit))
    visit.refresh_from_db()
    assert (clinic.get_appointment(infant), visit.day) == (
        ("review", 14, 14),
        clinic.days_from_today(0),
    )
    clinic.amend_visit(visit, examined_on=clinic.days_from_today(-12))
    clinic.sign_visit(visit)
    assert clinic.get_appointment(infant) == ("review", 2, 2)
    assert visit.examined_on == visit.signature.record.examined_on == clinic.days_from_today(-12)
    assert visit.signatures.first().record_json == first.record_json


def test_a_date_corrected_to_a_later_one_puts_nothing_back_until_it_is_signed(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(90), 10, stage="2")
    visit = create_unsigned_visit(clinic, infant, 31, ["right", "left"], MILD)
    clinic.sign_visit(visit, next_date=clinic.days_from_today(-19))
    clinic.amend_visit(visit, examined_on=clinic.days_from_today(0))
    assert clinic.get_appointment(infant) == ("review", -3, 4)
    clinic.sign_visit(visit)
    assert clinic.get_appointment(infant) == ("review", 14, 14)


def test_a_visit_signed_for_the_wrong_infant_is_emptied(clinic):
    before = clinic.get_appointment(infant := clinic.enrol_infant(30))
    clinic.amend_visit(wrong := clinic.examine_infant(infant))
    clinic.set_findings(wrong)
    clinic.sign_visit(wrong)
    assert clinic.get_appointment(infant) == before


@pytest.mark.parametrize(("guideline", "days"), [("china", (7, 7)), ("india", (7, 14))])
def test_a_stricter_guideline_reaches_signed_dates(clinic, log_in_as, guideline, days):
    clinic.examine_infant(infant := clinic.enrol_infant(), stage="2")
    fields = {"name": "NICU", "guideline": guideline, "seen": 1}
    clinic.post("unit", clinic.unit.pk, client=log_in_as("administrator"), **fields)
    assert clinic.get_appointment(infant) == ("review", *days)


def test_an_upgrade_that_changes_the_rules_works_the_dates_out_again(clinic, monkeypatch):
    clinic.examine_infant(infant := clinic.enrol_infant())
    Infant.objects.update(due=clinic.days_from_today(99))
    for version, days in (("old", 99), ("old", 99), ("new", 14)):
        monkeypatch.setattr(server, "compute_rules_version", lambda _, version=version: version)
        server.apply_rules(print)
        assert clinic.get_appointment(infant)[1] == days


def test_a_letter_gives_no_later_date_than_the_worklist(clinic):
    signed = clinic.examine_infant(infant := clinic.enrol_infant(), 1)
    create_unsigned_visit(clinic, infant, 0, ["right"], TYPE_1)
    letter = clinic.nurse.get(reverse("letter", args=[signed.signature_id]))
    assert letter.context["tasks"][0][0].due == clinic.days_from_today(2)
    assert "Your baby needs treatment" not in letter.text


def test_a_missing_backup_directory_is_not_treated_as_a_file(tmp_path):
    with pytest.raises(InputError, match="no directory"):
        maintenance.save_backup(tmp_path / "unmounted", overwrite=False)
