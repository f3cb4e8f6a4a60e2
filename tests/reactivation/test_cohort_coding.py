"""Legends, censored values and unexpected categories in a cohort's table."""

import pytest

from serrata.errors import InputError
from serrata.jobs import ignore_progress
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.study_inputs import StudyRequest, read_datasets


@pytest.fixture
def read_cohort(tmp_path, save_rows):
    def read_rows(rows, event=None):
        request = StudyRequest(
            ColumnLayout(), OutcomeDefinition("reactivation", event), [], [], {}, False, False
        )
        return read_datasets([save_rows(tmp_path / "eyes.csv", rows)], request, ignore_progress)[
            0
        ].cohort

    return read_rows


def recode_outcome(rows, header, codes):
    expected = [row["reactivation"] == "yes" for row in rows]
    for row in rows:
        row[header] = codes[row.pop("reactivation") == "no"]
    return expected


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("Reactivation (0=yes, 1=no)", "01"),
        ("Recurrence (yes=0)", "01"),
        ("Reactivation (1=Yes, 2=No)", "12"),
        ("reactivation_1_yes_0_no", "10"),
    ],
)
def test_the_legend_in_the_header_defines_the_event(read_cohort, rows, header, codes):
    expected = recode_outcome(rows, header, codes)
    assert read_cohort(rows).eyes.events.tolist() == expected


def test_a_legend_in_other_words_needs_the_event_option(read_cohort, rows):
    expected = recode_outcome(rows, "Reactivation (0=recurred, 1=stable)", "01")
    with pytest.raises(InputError, match="`event`"):
        read_cohort(rows)
    assert read_cohort(rows, event="0").eyes.events.tolist() == expected


def test_categories_and_censored_values_are_read(read_cohort, rows):
    for index, row in enumerate(rows):
        row["multiple_birth"] = ["singleton", "twin"][index % 2]
        row["crp"] = ["<5", "< 5", "12.5", ">200", str(6 + index)][index % 5]
    cohort = read_cohort(rows)
    columns = {column.name: column for column in cohort.columns}
    assert columns["multiple_birth"].levels == ("singleton", "twin")
    assert cohort.select_values([columns["crp"]])[:4, 0].tolist() == [2.5, 2.5, 12.5, 200]
    assert cohort.bad_cells == []
    assert sum("'crp' has 48 censored" in warning for warning in cohort.warnings) == 1


def test_bad_cells_get_one_message_per_column(read_cohort, rows):
    for row in rows[:3]:
        row["apgar_1_minute"] = "#REF!"
    (line,) = (line for line in read_cohort(rows).format_summary() if line.startswith("Bad cell"))
    assert "spreadsheet error" in line and "2 more (line 3, 4)" in line


def test_redcap_repeating_instruments_are_named_as_the_cause(read_cohort, rows):
    with pytest.raises(InputError, match="REDCap export with repeating instruments"):
        read_cohort([row | {"redcap_repeat_instance": 1} for row in rows])
