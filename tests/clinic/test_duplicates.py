"""Test search, duplicate detection, merges and the retraction of an enrolment."""

import pytest
from django.urls import reverse

from serrata.clinic.census_reader import read_census
from serrata.clinic.enrolment import match_census_rows
from serrata.clinic.identity import normalize_record_number
from serrata.clinic.models import Merge, Unit


@pytest.mark.parametrize(
    "query", ["Muller", "MÜLLER", "mueller", "élodie", "ELODIE mull", "oneil", "31415", "xb 31415"]
)
def test_search_ignores_case_accents_and_punctuation(clinic, query):
    infant = clinic.enrol_infant(
        name="Élodie Müller", parent="Ann O'Neil", record_number="XB-31415"
    )
    clinic.enrol_infant(name="Eloise Miller", record_number="XB-27182")
    assert list(clinic.nurse.get(reverse("infants"), {"q": query}).context["page"]) == [infant]


def test_punctuation_in_a_number_counts_only_between_digits():
    assert {*map(normalize_record_number, ["XB-31415", "xb 31415", "'xb/31415.0"])} == {"xb31415"}
    assert len({*map(normalize_record_number, ["12-3", "1-23", "123"])}) == 3


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"record_number": "40217"}, True),
        ({"record_number": "40217", "name": "", "birth_weight_g": ""}, True),
        ({"record_number": "9", "gestation_days": ""}, True),
        ({"record_number": "40128", "birth_weight_g": 910}, False),
        ({"record_number": "40128", "birth_order": 2}, False),
        ({"record_number": "40128", "age": 59}, False),
    ],
)
def test_a_second_enrolment_is_flagged_on_both_records(clinic, details, expected):
    first = clinic.enrol_infant(record_number="40127", name="Ada", birth_order=1)
    second = clinic.enrol_infant(**{"name": "Ada"} | details)
    for infant in (first, second):
        assert (
            "Possible duplicate" in clinic.nurse.get(infant.get_absolute_url()).text
        ) is expected


def test_a_census_after_a_move_and_a_corrected_birth_date_is_flagged(clinic, tmp_path):
    path = tmp_path / "census.csv"
    path.write_text(f"id,dob,ga,bw\n77,{clinic.days_from_today(-12)},26,800\n")
    moved = clinic.enrol_infant(10, record_number="77", unit=Unit.objects.create(name="South").pk)
    (arrival,) = match_census_rows(read_census(path).rows, clinic.unit)
    assert arrival.new and arrival.possible_duplicates == [moved]
    merge_records(clinic, clinic.enrol_infant(12, record_number="77"), moved)
    (arrival,) = match_census_rows(read_census(path).rows, clinic.unit)
    assert arrival.infant == moved


def merge_records(clinic, duplicate, survivor, **options):
    fields = {"reason": "One infant", "seen": clinic.get_version(duplicate)} | options
    return clinic.post("merge", duplicate.pk, survivor.pk, **fields)


def test_a_merge_keeps_the_decision_to_treat_and_can_be_undone(clinic):
    survivor, duplicate = clinic.enrol_infant(), clinic.enrol_infant(phone="555")
    clinic.examine_infant(duplicate, 1, stage="3", plus="plus")
    clinic.examine_infant(survivor)
    clinic.post("note", duplicate.pk, text="Rang mother")
    before = clinic.get_appointment(survivor), clinic.get_appointment(duplicate)
    merge_records(clinic, duplicate, survivor, client=clinic.nurse, status=409)
    merge_records(clinic, duplicate, survivor)
    assert (clinic.list_sections(survivor), clinic.list_sections(duplicate)) == (["treat"], [])
    assert clinic.get_appointment(survivor) == before[1] and survivor.phone == "555"
    assert "Rang mother" in clinic.nurse.get(survivor.get_absolute_url()).text
    assert "was merged into" in clinic.nurse.get(duplicate.get_absolute_url()).text
    clinic.post(
        "retract-merge", Merge.objects.get().pk, reason="Twins", seen=clinic.get_version(survivor)
    )
    assert (clinic.get_appointment(survivor), clinic.get_appointment(duplicate)) == before
    assert clinic.list_sections(duplicate) == ["treat"] and survivor.phone == ""


def test_a_treatment_on_both_records_counts_once(clinic):
    survivor, duplicate = clinic.enrol_infant(), clinic.enrol_infant()
    clinic.record_treatment(survivor, eyes=["right"])
    clinic.record_treatment(duplicate)
    merge_records(clinic, duplicate, survivor)
    assert sorted(survivor.treatments.values_list("eye", flat=True)) == ["left", "right"]


def test_twins_and_closed_records_are_not_merged(clinic):
    first, second = (clinic.enrol_infant(record_number="5", birth_order=order) for order in (1, 2))
    assert "twins" in merge_records(clinic, first, second, status=409).text
    clinic.post("death", second.pk, on=clinic.days_from_today(0), seen=clinic.get_version(second))
    assert (
        "Resume it first" in merge_records(clinic, clinic.enrol_infant(), second, status=409).text
    )


def test_an_enrolment_in_error_frees_its_number_and_can_be_resumed(clinic):
    infant = clinic.enrol_infant(record_number="5")
    fields = {"client": clinic.nurse, "reason": "Wrong list", "on": clinic.days_from_today(0)}
    clinic.post("retract-enrolment", infant.pk, seen=clinic.get_version(infant), **fields)
    assert clinic.list_sections(infant) == []
    clinic.post("resume", infant.pk, seen=clinic.get_version(infant), **fields)
    assert clinic.list_sections(infant) == ["overdue"]
    clinic.post("retract-enrolment", infant.pk, seen=clinic.get_version(infant), **fields)
    clinic.open_visit(replacement := clinic.enrol_infant(record_number="5"))
    response = clinic.post(
        "resume", infant.pk, seen=clinic.get_version(infant), status=200, **fields
    )
    assert "enrolled already" in response.text
    clinic.post("retract-enrolment", replacement.pk, seen=1, status=409, **fields)
