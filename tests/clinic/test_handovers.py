import pytest
from django.urls import reverse

from serrata.clinic.models import Unit


@pytest.fixture
def south(clinic):
    return Unit.objects.create(name="South")


def transfer_infant(clinic, **details):
    infant = clinic.enrol_infant(**details)
    clinic.start_handover(infant)
    clinic.accept_handover(infant, client=clinic.nurse)
    return infant


def test_an_infant_to_treat_stays_listed_until_a_clinician_records_the_acceptance(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(), stage="3", plus="plus")
    clinic.start_handover(infant, reason="x")
    assert clinic.list_sections(infant) == ["treat", "handover"]
    assert (
        "A clinician must" in clinic.accept_handover(infant, client=clinic.nurse, status=409).text
    )
    clinic.accept_handover(infant)
    assert clinic.list_sections(infant) == []
    page = clinic.nurse.get(infant.get_absolute_url()).text
    assert "Treat both eyes" in page and "Accepted by Dr Rao" in page


def test_a_plan_that_changed_while_the_page_was_open_is_not_accepted(clinic):
    clinic.start_handover(infant := clinic.enrol_infant())
    form = clinic.doctor.get(reverse("accept-handover", args=[infant.pk])).context["form"]
    clinic.examine_infant(infant, stage="3", plus="plus")
    assert "The plan has changed" in clinic.accept_handover(infant, status=409, **form.initial).text


def test_a_handover_to_another_unit_is_listed_in_both_and_moves_the_infant(clinic, south):
    infant = clinic.enrol_infant(bed="4")
    clinic.start_handover(infant, destination_unit=south.pk, reason="")

    def list_sections():
        return [clinic.list_sections(infant, unit=unit.pk) for unit in (clinic.unit, south)]

    assert list_sections() == [["overdue", "handover"], ["handover"]]
    clinic.accept_handover(infant, client=clinic.nurse)
    assert list_sections() == [[], ["overdue"]]
    clinic.post("retract-handover", infant.pk, reason="Wrong twin", seen=clinic.get_version(infant))
    assert list_sections() == [["overdue"], []]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_withdrawn_handover_stays_on_the_timeline(clinic, accepted):
    clinic.start_handover(infant := clinic.enrol_infant())
    clinic.start_handover(infant, status=409)
    if accepted:
        clinic.accept_handover(infant)
    clinic.post("retract-handover", infant.pk, reason="No cot", seen=clinic.get_version(infant))
    assert clinic.list_sections(infant) == ["overdue"]
    assert "Withdrawn by The clinician: No cot" in clinic.nurse.get(infant.get_absolute_url()).text


@pytest.mark.parametrize(("corrected_age", "expected"), [(5, []), (20, ["handover"])])
def test_a_corrected_birth_date_leaves_the_handover_as_it_was_made(clinic, corrected_age, expected):
    infant = transfer_infant(clinic, age=10, record_number="8")
    plan = infant.handovers.get().plan
    details = clinic.build_details(corrected_age, record_number="8")
    clinic.post("edit-infant", infant.pk, seen=clinic.get_version(infant), **details)
    assert infant.handovers.get().plan == plan and plan.eyes["left"][1] == clinic.days_from_today(
        25
    )
    assert f"Handed over: {plan.summary}" in clinic.nurse.get(infant.get_absolute_url()).text
    assert clinic.list_sections(infant) == expected


def test_an_alarm_that_is_signed_after_the_acceptance_must_be_handed_over_too(clinic):
    visit = clinic.open_visit(infant := clinic.enrol_infant(), method="ophthalmoscope")
    clinic.start_handover(infant)
    clinic.accept_handover(infant)
    clinic.set_findings(visit, zone="II", stage="3", plus="plus")
    clinic.sign_visit(visit)
    assert clinic.list_sections(infant) == ["handover"]
    clinic.accept_handover(infant)
    assert clinic.list_sections(infant) == []
    assert [each.plan.eyes["right"][0] for each in infant.handovers.all()] == ["review", "treat"]


@pytest.mark.parametrize("page", ["resume", "edit-infant"])
def test_a_transferred_infant_who_returns_to_another_unit_is_listed_there(clinic, south, page):
    infant = transfer_infant(clinic, record_number="8")
    details = clinic.build_details(record_number="8", unit=south.pk)
    assert "press Resume follow-up" in clinic.post("enrol", status=200, **details).text
    clinic.post(
        page,
        infant.pk,
        seen=clinic.get_version(infant),
        on=clinic.days_from_today(0),
        reason="Back",
        **details,
    )
    assert clinic.list_sections(infant, unit=south.pk) == ["overdue"]


def test_a_transfer_needs_a_destination(clinic):
    assert (
        "name the hospital"
        in clinic.start_handover(clinic.enrol_infant(), reason="", status=200).text
    )
