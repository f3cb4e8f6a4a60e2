import re
from datetime import date, timedelta

import numpy as np
import pytest

from serrata.errors import InputError
from serrata.io.tables import read_table
from serrata.reactivation.cohort import read_cohort
from serrata.reactivation.columns import read_cells
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.factors import ColumnKind
from serrata.reactivation.inference import infer_column
from serrata.reactivation.layout import ColumnLayout


@pytest.fixture
def read_rows(tmp_path, save_rows):
    def read_table_rows(rows, outcome=None, layout=None, **options):
        table = read_table(save_rows(tmp_path / "eyes.csv", rows))
        return read_cohort(
            table, layout or ColumnLayout(), outcome or OutcomeDefinition("reactivation"), **options
        )

    return read_table_rows


def add_column(rows, name, cells):
    return [row | {name: cells[index % len(cells)]} for index, row in enumerate(rows)]


def get_values(cohort, name):
    return cohort.values[:, [column.name for column in cohort.columns].index(name)]


def get_note(cohort, name):
    return next(item for item in cohort.notes if item.name == name)


@pytest.mark.parametrize(
    ("name", "cells", "kind", "expected"),
    [
        ("ga", ["27+3", "28", "26w6d", "29 1/7", "27.5"], "weeks", [192 / 7, 28, 188 / 7, 204 / 7]),
        ("age_then", ["46+1", "38+0"], "weeks", [46 + 1 / 7, 38]),
        ("bw", ["900", "1,200", "1.1 kg", "1 050 g"], "grams", [900, 1200, 1100, 1050]),
        ("bw", ["900", "850", "1.250"], "grams", [900, 850, 1250]),
        ("birth_weight_kg", ["0.9", "1.25"], "kilograms", [0.9, 1.25]),
        ("wt", ["900", "1250"], "grams", [900, 1250]),
        ("steroids", ["Yes", "n", "TRUE", "0", "unknown"], "yes/no", [1, 0, 1, 0, np.nan]),
        ("transfusions", ["0", "1", "0", "1", "2"], "number", [0, 1, 0, 1, 2]),
        ("unit", ["North", "south ", "NORTH"], "category: north, south", [0, 1, 0]),
        ("sex", ["M", "girl", "male."], "category: female, male", [1, 0, 1]),
        ("sex", ["1", "2"], "category: 1, 2", [0, 1]),
        ("sepsis", ["2", *"1111111"], "category: 1, 2", [1, 0]),
        ("drug", ["1", "3.0", "2"], "category: 1, 2, 3", [0, 2, 1]),
        ("mode_of_delivery", ["0", "1", "2"], "category: 0, 1, 2", [0, 1, 2]),
        ("centre", ["10", "2", "7"], "category: 2, 7, 10", [2, 0, 1]),
        ("rx_(0=a,_5=b)", ["0", "5"], "category: 0, 5", [0, 1]),
        ("geburtsmodus", ["1", "2", "3"], "category: 1, 2, 3", [0, 1, 2]),
        ("stage", ["2", "3", "3", "3", "3", "3+"], "category: 2, 3, 3+", [0, 1, 1, 1, 1, 2]),
        ("zone", ["I", "2", "II", "ii"], "category: i, ii", [0, 1, 1]),
        ("agent", ["IVB", "Eylea", "Avastin", "avastin"], "category: avastin, eylea", [0, 1, 0]),
        ("gravidity", ["1", "2", "3"], "number", [1, 2, 3]),
        ("transfusions_in_hospital", ["0", "2", "5"], "number", [0, 2, 5]),
        ("gender", ["M", "female", "male", "F"], "category: female, male", [1, 0, 1, 0]),
    ],
)
def test_columns_are_read_as_people_write_them(read_rows, rows, name, cells, kind, expected):
    cohort = read_rows(add_column(rows, name, cells))
    assert (get_note(cohort, name).type, cohort.bad_cells) == (kind, [])
    np.testing.assert_allclose(get_values(cohort, name)[: len(expected)], expected)


@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        ("birth_weight_g", ["900", "1100"], "1.2", "looks like kilograms"),
        ("bw", ["900", "1100"], "0.98", "looks like kilograms"),
        ("weight_kg", ["0.9", "1.1"], "980", "looks like grams"),
        ("peso", ["900", "1100"], "0.98", "looks like kilograms"),
        ("peso", ["0.9", "1.1"], "980", "looks like grams"),
        ("apg", ["4", "7", "9"], "99", "code for unknown"),
        ("steroids", ["0", "1"], "9", "code for unknown"),
        ("agent", ["Avastin", "Eylea"], "Avastn", "not one of: avastin, eylea."),
        ("delivery", ["1", "2", "3"], "9", "not one of: 1, 2, 3."),
        ("gestational_age_weeks", ["27+3", "28"], "27+9", "days 0-6"),
        ("apgar_1_minute", ["5", "7"], "11", "outside 0 to 10"),
        ("sepsis", ["yes", "no"], "maybe", "not one of: no, yes"),
        ("platelets", ["150", "210", "90"], "clotted", "not a number"),
        ("lactate", ["1.5", "2.25", "4"], "999", "code for unknown"),
    ],
)
def test_a_bad_cell_is_named_and_taken_as_missing(read_rows, rows, name, good, bad, message):
    rows = add_column(rows, name, good)
    rows[5][name] = bad
    cohort = read_rows(rows)
    (cell,) = cohort.bad_cells
    problem = str(cell.error)
    assert f"line 7, column {name!r}" in problem and message in problem
    assert np.isnan(get_values(cohort, name)[5])


def test_a_factor_is_shown_under_its_header_as_written(read_rows, rows):
    rows = add_column(add_column(rows, "GA (wks)", ["27", "28"]), "Hb (g/dL)", ["9.5", "11"])
    assert [column.title for column in read_rows(rows).columns[-2:]] == ["GA, weeks", "Hb (g/dL)"]


def test_a_dash_among_pluses_is_a_no(tmp_path):
    (tmp_path / "a.csv").write_text("id,sepsis\n1,+\n2,-\n3,NA\n")
    rows = read_table(tmp_path / "a.csv").rows
    column = infer_column("sepsis", rows)
    plus, minus, blank = read_cells([column], rows)[0][:, 0]
    assert (column.format_value(plus), column.format_value(minus)) == ("+", "-")
    assert np.isnan(blank)


def test_a_stated_type_overrules_the_inferred_one(read_rows, rows):
    rows = add_column(add_column(rows, "k", ["0", "10", "4"]), "grade", ["1", "2", "3"])
    assert [get_note(read_rows(rows), name).type[:6] for name in ("k", "grade")] == [
        "number",
        "catego",
    ]
    cohort = read_rows(rows, kinds={"k": ColumnKind.CATEGORY, "grade": ColumnKind.NUMBER})
    assert [get_note(cohort, name).type for name in ("k", "grade")] == [
        "category: 0, 4, 10",
        "number",
    ]
    with pytest.raises(InputError, match="the limit is 20"):
        read_rows(rows, kinds={"birth_weight_g": ColumnKind.CATEGORY})


def test_a_level_trained_by_brand_name_is_read_by_any_name(read_rows, rows):
    column = read_rows(add_column(rows, "agent", ["Avastin", "Lucentis"])).columns[-1]
    later = read_rows(add_column(rows, "agent", ["ranibizumab", "IVB"])).eyes.rows
    assert [column.format_value(column.read_cell(row)) for row in later[:2]] == [
        "lucentis",
        "avastin",
    ]


def test_a_whole_column_of_kilograms_under_a_grams_header_is_caught(read_rows, rows):
    cohort = read_rows(add_column(rows, "birth_weight_g", ["0.9", "1.15"]))
    assert len(cohort.bad_cells) == len(rows) and get_note(cohort, "birth_weight_g").left_out


def test_short_follow_up_is_left_out_only_without_an_event(read_rows, rows):
    negatives = [row for row in rows if row["reactivation"] == "no"]
    for row, months in zip(negatives, ["5.9", "6", "", "999"], strict=False):
        row["follow_up_months"] = months
    next(row for row in rows if row["reactivation"] == "yes")["follow_up_months"] = "2"
    negatives[4]["reactivation"] = ""
    eyes = read_rows(rows).eyes
    assert len(eyes.rows) == len(rows) - 4
    assert eyes.left_out == {
        "no event, but followed for under six months": 1,
        "no event, and follow-up not recorded": 2,
        "no outcome recorded": 1,
    }


@pytest.mark.parametrize(
    ("name", "enough", "short"),
    [
        ("Follow-up (weeks)", "26", "25"),
        ("fu_days", "200", "90"),
        ("F/U (mo)", "7", "5"),
        ("Months observed", "7", "5"),
        ("fu_months", "1 year", "20 wks"),
        ("Follow-up (years)", "0.5", "0.4"),
        ("Last seen", "2024-08-01", "2024-05-01"),
        ("last follow up", "2024-08-01", "2024-05-01"),
    ],
)
def test_follow_up_in_other_units(read_rows, rows, name, enough, short):
    for row in rows:
        del row["follow_up_months"]
        row |= {name: enough, "treatment_date": "2024-01-10"}
    next(row for row in rows if row["reactivation"] == "no")[name] = short
    assert sum(read_rows(rows).eyes.left_out.values()) == 1


def test_follow_up_without_a_unit_is_never_guessed(read_rows, rows):
    for row in rows:
        row["followup"] = row.pop("follow_up_months")
    with pytest.raises(InputError, match="`follow_up_unit`"):
        read_rows(rows)
    assert not read_rows(
        rows, OutcomeDefinition("reactivation", follow_up_unit="months")
    ).eyes.left_out


def make_time_to_event(index, event):
    return 50 + 6 * (index % 17) if event else 120 + 20 * (index % 19)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("nachsorge_(monate)", lambda index, event: 4 + index % 12),
        ("time_in_study", lambda index, event: 4 + index % 12),
        ("observation_period", lambda index, event: 4 + index % 12),
        ("t2", make_time_to_event),
        ("seen", lambda index, event: f"{3 + 3 * (index % 4)} months"),
        ("zuletzt", lambda index, event: f"2027-01-{1 + index % 28:02}"),
    ],
)
def test_follow_up_under_an_unfamiliar_header_stops_the_study(read_rows, rows, name, cell):
    for index, row in enumerate(rows):
        del row["follow_up_months"]
        row[name] = cell(index, row["reactivation"] == "yes")
    with pytest.raises(InputError, match=f"is {re.escape(repr(name))} the follow-up"):
        read_rows(rows)
    named = read_rows(
        rows,
        OutcomeDefinition("reactivation", follow_up_unit="months"),
        ColumnLayout(follow_up=name),
    )
    assert get_note(named, name).type == "follow-up"
    assert (
        len(read_rows(rows, ignore=[name]).eyes.rows)
        == len(read_rows(rows, keep=[name]).eyes.rows)
        == 80
    )


def test_a_second_length_of_follow_up_is_no_predictor(read_rows, rows):
    for index, row in enumerate(rows):
        row["q"] = make_time_to_event(index, row["reactivation"] == "yes")
    assert "follow-up" in get_note(read_rows(rows), "q").left_out


def test_noise_is_never_taken_for_follow_up(read_rows, rows):
    rng = np.random.default_rng(0)
    for row in rows:
        del row["follow_up_months"]
        noise = np.r_[rng.normal(10, 3, 100), rng.uniform(0, 15, 100)].round(2)
        row |= {f"x{index}": value for index, value in enumerate(noise)}
    assert sum(column.name[0] == "x" for column in read_rows(rows).columns) == 200


def test_times_from_before_the_injection_are_not_taken_for_follow_up(read_rows, rows):
    for index, row in enumerate(rows):
        del row["follow_up_months"]
        row |= {
            "born": date.fromisoformat(row["treatment_date"]) - timedelta(70),
            "oxygen_duration": index**2 % 61,
            "nicu_days": 20 + index**2 % 53,
            "treated_at_weeks": 33 + index % 9,
            "platelets_day_1": 60 + index * 37 % 300,
            "d_dimer": 100 + index * 97 % 900,
            "schooling_years": 6 + index % 11,
            "length_cm": 20 + index % 23,
            "prothrombin_time": 9 + index % 14,
            "time_to_full_feeds": 5 + index % 30,
            "injection_month": 1 + index % 12,
            "vitamin_d": 100 + index * 37 % 300,
            "platelets": (100 if row["reactivation"] == "yes" else 140) + index**2 % 31 * 3,
        }
    assert [column.name for column in read_rows(rows).columns[-12:]] == list(rows[0])[-12:]


def test_ids_and_target_leaks_are_not_predictors(read_rows, rows):
    for index, row in enumerate(rows):
        event = row["reactivation"] == "yes"
        row |= {
            "counter": index + 1,
            "chart": 4_000_000 + 7919 * (index // 2) % 1009,
            "name": f"Baby {index // 2}",
            "laser": int(event != (index == 0)),
            "interval": 8 + index % 5 if event else "",
            "visits": 20 * event + index % 7,
            "retreated_with": index % 3,
        }
    cohort = read_rows(rows)
    left_out = {item.name for item in cohort.notes if item.left_out}
    assert left_out == {
        *("infant", "eye", "treatment_date", "reactivation", "follow_up_months", "simulated"),
        *("counter", "chart", "name", "laser", "interval", "visits", "retreated_with"),
        "oxygen_after_treatment",
    }
    assert left_out.isdisjoint(column.name for column in cohort.columns)
    kept = read_rows(rows, keep=["visits"])
    assert not get_note(kept, "visits").left_out and "'visits' alone" in " ".join(kept.warnings)


def test_a_treatment_that_only_some_events_had_is_no_predictor(read_rows, rows):
    for index, row in enumerate(rows):
        again = row["reactivation"] == "yes" and index % 3 > 0
        row |= {"doses": 1 + again, "then": "laser" if again else "nil", "rare": int(index < 2)}
    rows[0]["reactivation"] = rows[1]["reactivation"] = "yes"
    cohort = read_rows(rows)
    assert all(
        "only with the event" in get_note(cohort, name).left_out for name in ("doses", "then")
    )
    assert not get_note(cohort, "rare").left_out


def test_the_id_that_fellow_eyes_share_is_the_infant(read_rows, rows):
    cohort = read_rows([{"case_no": index + 1} | row for index, row in enumerate(rows)])
    assert cohort.layout.infant == "infant" and get_note(cohort, "case_no").left_out


def test_a_fifth_missing_is_kept_and_more_is_not(read_rows, rows):
    rows = add_column(rows, "crp", ["", "1.5", "2", "3", "4"])
    assert not get_note(read_rows(rows), "crp").left_out
    rows[1]["crp"] = ""
    assert "missing" in get_note(read_rows(rows), "crp").left_out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: add_column(rows, "reactivation", ["no"]), "one class only"),
        (lambda rows: add_column(rows, "reactivation", ["yes"] + ["no"] * 19), "Too few events"),
        (lambda rows: add_column(rows, "reactivation", ["1", "2"]), "`event`"),
        (lambda rows: [*rows, rows[0] | {"eye": "OD"}], "lines 2 and 82: the same infant and eye"),
        (lambda rows: [*rows, rows[0] | {"eye": "OU"}], "the same infant and eye"),
        (lambda rows: [*rows, rows[0] | {"infant": ""}], "line 82, column 'infant'"),
        (lambda rows: [*rows, rows[0] | {"reactivation": "perhaps"}], "'perhaps' is not yes or no"),
        (lambda rows: [dict(list(row.items())[1:]) for row in rows], "`infant`"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(read_rows, rows, change, message):
    with pytest.raises(InputError, match=message):
        read_rows(change(rows))


def test_an_id_that_lost_its_zeros_is_still_one_infant(read_rows, rows):
    rows[0]["infant"], rows[1]["infant"] = "007", "7"
    assert read_rows(rows).eyes.infants[:2] == ["007", "007"]


def test_fellow_eyes_stay_together_when_each_eye_has_its_own_id(read_rows, rows):
    cohort = read_rows([row | {"infant": f"Eye {index}"} for index, row in enumerate(rows)])
    assert cohort.eyes.infants[::2] == cohort.eyes.infants[1::2]
    assert len(set(cohort.eyes.infants)) == 40 and "fellow eyes" in cohort.warnings[0]
