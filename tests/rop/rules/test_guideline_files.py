"""A unit's own guideline file."""

import pickle

import pytest

from serrata.errors import InputError
from serrata.rop.advice import advise
from serrata.rop.findings import Findings
from serrata.rop.rules.eligibility import eligibility
from serrata.rop.rules.guidelines import load_guideline

HEADER = 'title = "Our unit"\nextends = "aap"\nsources.ours = "Unit protocol, 2026"\n'
CITED = 'source = "ours"\nstatus = "published"\n'
WEEKLY = "[follow_up.zone-2-stage-2]\ndays = [7, 7]\n"
NEW_ROW = '[follow_up.new]\nfinding = "x"\ndays = [7, 7]\n'
STAGE_2 = Findings("II", "2", "none")


def write_guideline(directory, row=WEEKLY, header=HEADER, name="our-unit"):
    path = directory / f"{name}.toml"
    path.write_text(header + row + CITED, encoding="utf-8-sig")
    return path


def test_file_changes_the_advice_and_is_cited(tmp_path):
    advice = advise(STAGE_2, guideline=str(write_guideline(tmp_path)))
    assert (advice.latest_days, advice.guideline) == (7, "our-unit")
    assert advice.citation == "Unit protocol, 2026"


def test_file_changes_who_is_screened(tmp_path):
    row = '[screened]\nmax_birth_weight_g = 1800\nmax_gestation = "32+0"\n'
    infant = {"gestation_days": 240, "birth_weight_g": 1800}
    assert eligibility(**infant, guideline=write_guideline(tmp_path, row)).screen == "yes"
    assert eligibility(**infant).screen == "no"


def test_edited_file_takes_effect_and_a_loaded_guideline_needs_no_file(tmp_path):
    path = write_guideline(tmp_path)
    serialized = pickle.dumps(load_guideline(path))
    write_guideline(tmp_path, WEEKLY.replace("7, 7", "7, 10"))
    assert advise(STAGE_2, guideline=path).latest_days == 10
    path.unlink()
    assert advise(STAGE_2, guideline=pickle.loads(serialized)).latest_days == 7


def test_file_extends_another_in_its_directory(tmp_path):
    write_guideline(tmp_path)
    path = tmp_path / "ward.toml"
    path.write_text('title = "Ward"\nextends = "our-unit"\n')
    assert advise(STAGE_2, guideline=path).latest_days == 7


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (WEEKLY.replace("days", "day"), "unknown key `follow_up.zone-2-stage-2.day`"),
        (WEEKLY.replace("follow_up", "followup"), "unknown key `followup`"),
        (WEEKLY.replace("zone-2", "zone2"), "`follow_up.zone2-stage-2` is a new row"),
        (WEEKLY.replace("7, 7", "14, 7"), "is after the last safe day"),
        (WEEKLY.replace("7, 7", "0, 7"), "invalid `follow_up.zone-2-stage-2.days.1`"),
        (WEEKLY.replace("7, 7", "7, 140"), "invalid `follow_up.zone-2-stage-2.days.2`"),
        (WEEKLY.replace("7, 7", "3, 3"), "never be examined later"),
        ("[follow_up.zone-1]\ndays = [14, 14]\n", "never be examined later.*follow_up.zone-1"),
        ("[follow_up.type-1]\ndays = [7, 7]\n", "same under every guideline"),
        ('[follow_up.zone-3]\nwhen = { zone = "III", stage = "0" }\n', "no `follow_up` row covers"),
        (NEW_ROW + 'when = { zone = "I" }\nreplaces = ["type-1"]\n', "'type-1' is not one of"),
        (
            NEW_ROW.replace("7, 7", "5, 5") + 'when = { coverage = "complete" }\n',
            "never be examined later",
        ),
        (NEW_ROW + 'when = { zones = "I" }\n', "unknown key `zones`"),
        (NEW_ROW + 'when = { zone = "IV" }\n', "zone 'IV' is not known"),
        (NEW_ROW + 'when = { a_rop = "yes" }\n', "true or false"),
        (NEW_ROW + 'when = { treatment = "laser" }\n', "never matches"),
        ("[ending.zone3]\napplies = false\n", "'zone3' is not one of"),
        (
            '[[first_examination]]\nmax_gestation = "27+6"\nage_days = [14, 21]\ntext = "x"\n',
            "the last row",
        ),
        ("[follow_up\n", "not a UTF-8 TOML file"),
    ],
)
def test_invalid_row_is_rejected_naming_the_file(tmp_path, row, message):
    with pytest.raises(InputError, match=f"our-unit.toml.*{message}"):
        load_guideline(write_guideline(tmp_path, row))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": HEADER.replace("sources.ours", "sources.other")}, r"in a \[sources\] table"),
        ({"header": HEADER.replace('"aap"', '"our-unit"')}, "extends itself"),
        ({"header": HEADER.replace('"aap"', '"mars"')}, "'mars' is not one of"),
        ({"name": "UK"}, "name of a built-in"),
    ],
)
def test_invalid_header_or_name_is_rejected(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load_guideline(write_guideline(tmp_path, **options))


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        load_guideline(tmp_path / "missing.toml")
