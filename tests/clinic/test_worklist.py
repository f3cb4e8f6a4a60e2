import csv
import io

import pytest
from django.urls import reverse
from icalendar import Calendar

from serrata.clinic.models import Infant, Unit


def test_each_infant_is_under_the_right_heading(clinic):
    first, late, treat, week, later, waiting = (
        clinic.enrol_infant(age) for age in (10, 60, 60, 60, 60, 35)
    )
    clinic.examine_infant(treat, stage="3", plus="plus")
    clinic.examine_infant(week, 7)
    clinic.examine_infant(later, 6)
    clinic.set_findings(
        clinic.open_visit(waiting, method="ophthalmoscope"), zone="II", stage="0", plus="plus"
    )
    outside = clinic.enrol_infant(5, gestation_days="36", birth_weight_g="2.6 kg")
    assert [
        clinic.list_sections(each) for each in (first, late, treat, week, later, waiting, outside)
    ] == [
        ["first"],
        ["overdue"],
        ["treat"],
        ["week"],
        ["later"],
        ["urgent", "review"],
        [],
    ]
    on_paper = clinic.nurse.get(reverse("round")).context["infants"]
    assert on_paper == [treat, waiting, late, week]


def test_the_units_guideline_decides_and_a_change_reaches_its_infants(clinic, log_in_as):
    infant = clinic.enrol_infant(10, gestation_days="33+0", birth_weight_g=1900)
    assert clinic.list_sections(infant) == []
    fields = {"name": "NICU", "guideline": "india", "seen": 1}
    clinic.post("unit", clinic.unit.pk, client=log_in_as("administrator"), **fields)
    assert clinic.list_sections(infant) == ["first"]
    assert clinic.get_appointment(infant)[2] == 18
    assert clinic.list_sections(infant, unit=Unit.objects.create(name="Other").pk) == []


def test_no_edit_takes_an_infant_off_the_list(clinic):
    infant = clinic.enrol_infant(10)
    term = clinic.build_details(10, gestation_days="39", birth_weight_g=3400)
    clinic.post("edit-infant", infant.pk, seen=1, **term)
    assert clinic.list_sections(infant) == ["first"]


def test_two_people_editing_one_infant_get_a_conflict(clinic):
    infant = clinic.enrol_infant()
    clinic.post("edit-infant", infant.pk, seen=1, **clinic.build_details(bed="4"))
    clinic.post("edit-infant", infant.pk, seen=1, status=409, **clinic.build_details(bed="9"))
    assert Infant.objects.get().bed == "4"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"born_on": "2999-01-01"}, "in the future"),
        ({"born_on": "2001-01-01"}, "over three years"),
        ({"born_on": "01/02/2026"}, "valid date"),
        ({"gestation_days": "27.3"}, "27+3"),
        ({"birth_weight_g": "1.2"}, "kilograms"),
        ({"gestation_days": "", "birth_weight_g": ""}, "or both"),
        ({"record_number": " 0042"}, "enrolled already"),
    ],
)
def test_a_slip_at_enrolment_is_named(clinic, fields, words):
    clinic.enrol_infant(record_number="42")
    assert words in clinic.post("enrol", status=200, **clinic.build_details(**fields)).text
    assert Infant.objects.count() == 1


def test_discharge_needs_grounds_or_a_reason_and_no_unread_visit(clinic):
    infant, today = clinic.enrol_infant(), {"on": clinic.days_from_today(0), "seen": 1}
    clinic.examine_infant(infant, 7)
    assert "no ground" in clinic.post("discharge", infant.pk, status=200, **today).text
    visit = clinic.open_visit(infant, method="ophthalmoscope")
    clinic.set_findings(visit, stage="mature", plus="none")
    clinic.post("discharge", infant.pk, status=409, reason="Going home", **today)
    clinic.sign_visit(visit)
    assert clinic.list_sections(infant) == ["later"]
    clinic.post("discharge", infant.pk, **today)
    assert clinic.list_sections(infant) == []
    assert "vessels are complete" in infant.movements.get().reason
    clinic.amend_visit(visit, 409)


def test_a_death_keeps_an_unread_visit_in_view_and_can_be_undone(clinic):
    infant, fields = (
        clinic.enrol_infant(),
        {"on": clinic.days_from_today(0), "reason": "Wrong twin"},
    )
    clinic.open_visit(infant)
    clinic.post("death", infant.pk, client=clinic.nurse, seen=1, **fields)
    assert clinic.list_sections(infant) == ["review"]
    clinic.post("resume", infant.pk, client=clinic.nurse, seen=2, **fields)
    assert clinic.list_sections(infant) == ["overdue", "review"]


def test_treatment_starts_the_watch_and_striking_it_out_brings_back_the_deadline(clinic):
    infant = clinic.enrol_infant()
    clinic.examine_infant(infant, 1, zone="I", stage="3", plus="plus")
    clinic.record_treatment(infant, eyes=["right"])
    assert clinic.get_appointment(infant)[0] == "treat"
    left = clinic.record_treatment(infant, eyes=["left"])
    assert clinic.get_appointment(infant) == ("review", 1, 1)
    page = clinic.nurse.get(infant.get_absolute_url())
    assert page.context["watches"][0].ends == clinic.days_from_today(-(60 + 26 * 7 - 65 * 7))
    assert "36% with ranibizumab" in page.text and page.context["watches"][0].risk is None
    clinic.post("strike-out", left.pk, reason="Not given")
    assert clinic.get_appointment(infant) == ("treat", 0, 1)


def test_exports_keep_text_as_text_and_names_out_of_calendars(clinic):
    clinic.enrol_infant(name="=cmd|Ada", record_number="7,;\\x")
    text = clinic.nurse.get(reverse("worklist-csv")).content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["name"], row["due"], row["pma"]) == (
        "'=cmd|Ada",
        str(clinic.days_from_today(-25)),
        "34+4",
    )
    calendar = clinic.nurse.get(reverse("worklist-calendar")).content
    (event,) = Calendar.from_ical(calendar).events
    assert event.start == clinic.days_from_today(0)
    assert event["summary"] == "Overdue. ROP, 7,;\\x: First examination"
    assert b"Ada" not in calendar


def test_the_worklist_asks_no_more_of_the_database_for_more_infants(
    clinic, django_assert_max_num_queries
):
    for _ in range(12):
        clinic.open_visit(clinic.enrol_infant())
    with django_assert_max_num_queries(16):
        clinic.nurse.get(reverse("worklist"))


def test_a_unit_is_chosen_for_you_only_if_it_is_the_only_one(clinic):
    assert f'value="{clinic.unit.pk}" selected' in clinic.nurse.get(reverse("enrol")).text
    Unit.objects.create(name="Other")
    assert '<option value="" selected>Choose' in clinic.nurse.get(reverse("enrol")).text


def test_an_infant_who_will_not_be_on_the_list_is_said_to_be_so(clinic):
    outside = clinic.enrol_infant(5, gestation_days="36", birth_weight_g=2600)
    assert "is not on the worklist" in clinic.nurse.get(outside.get_absolute_url()).text


def test_todays_photographs_are_steered_away_from_an_earlier_visit_that_is_still_open(clinic):
    visit = clinic.open_visit(infant := clinic.enrol_infant(), 7)
    for address in (reverse("worklist"), visit.get_absolute_url()):
        assert reverse("new-visit", args=[infant.pk]) in clinic.nurse.get(address).text
    assert "awaits review" in clinic.nurse.get(reverse("transfer", args=[infant.pk])).text


def test_once_one_eye_is_examined_each_eyes_plan_is_shown(clinic):
    visit = clinic.open_visit(infant := clinic.enrol_infant(), method="ophthalmoscope")
    clinic.set_findings(visit, ["right"], zone="II", stage="2", plus="none")
    clinic.sign_visit(visit)
    page = clinic.nurse.get(infant.get_absolute_url()).text
    assert "Stage 2 ROP in zone II" in page and "First examination" in page


def test_a_note_of_a_missed_visit_is_kept_and_moves_no_date(clinic):
    infant = clinic.enrol_infant()
    before = clinic.get_appointment(infant)
    clinic.post("note", infant.pk, client=clinic.nurse, text="Rang <i>mother</i>: no answer")
    page = clinic.doctor.get(infant.get_absolute_url()).text
    assert "Rang &lt;i&gt;mother" in page and "The technician" in page
    assert clinic.get_appointment(infant) == before


def test_a_first_examination_within_seven_days_is_due_this_week(clinic):
    soon, later = clinic.enrol_infant(28), clinic.enrol_infant(27)
    assert (clinic.list_sections(soon), clinic.list_sections(later)) == (["week"], ["first"])
    assert clinic.nurse.get(reverse("round")).context["infants"] == [soon]


def test_an_incomplete_set_of_photographs_is_listed_for_a_retake_the_next_day(clinic, jpeg):
    visit = clinic.open_visit(infant := clinic.enrol_infant())
    for eye in ("right", "left"):
        clinic.upload_photographs(visit, eye, jpeg(eye=eye))
    clinic.set_findings(visit, zone="II", stage="1", plus="none", coverage="incomplete")
    clinic.sign_visit(visit)
    assert clinic.list_sections(infant) == ["retake", "week"]
    infant.refresh_from_db()
    assert (infant.tasks[0].title, infant.retake_on) == (
        "Retake photographs of both eyes",
        clinic.days_from_today(1),
    )
