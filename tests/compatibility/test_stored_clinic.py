"""Backups that version 0.1.0 wrote are restored, upgraded and served with nothing lost."""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import date
from html import unescape
from pathlib import Path

import pytest

BACKUP = Path(__file__).parents[1] / "fixtures" / "format-1" / "clinic.zip"
PRESERVED_ROWS = {
    "audit": "SELECT id, at, username, address, action, infant_id, detail FROM clinic_auditentry",
    "signatures": "SELECT id, at, record_json FROM clinic_signature",
    "laser plans": "SELECT id, at, record_json FROM planner_signedplan",
    "infants": "SELECT id, status, due, latest FROM clinic_infant",
}


def restore_and_dump(backup, directory):
    environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}

    def run_python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], env=environment)

    run_python("-m", "serrata", "restore", backup, "--data", directory)
    return json.loads(run_python(Path(__file__).with_name("dump_clinic.py"), directory))


def read_rows(path):
    with closing(sqlite3.connect(path)) as database:
        return {name: set(database.execute(query)) for name, query in PRESERVED_ROWS.items()}


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return restore_and_dump(BACKUP, tmp_path_factory.mktemp("restored"))


@pytest.mark.parametrize(
    ("name", "signature_count", "expected_earlier_ids"),
    # Rules added since then advance two dates: treatment in zone I, and screening by photographs.
    [("visits", 55, {16, 22}), ("laser", 11, set())],
)
def test_a_released_backup_is_intact(
    data_directory, tmp_path, name, signature_count, expected_earlier_ids
):
    backup = data_directory.parent / "released" / "a751ee5" / f"{name}.zip"
    if not backup.exists():
        pytest.skip(f"{backup} does not exist")
    with zipfile.ZipFile(backup) as archive:
        before = read_rows(archive.extract("database", tmp_path))
    dump = restore_and_dump(backup, tmp_path / "clinic")
    after = read_rows(tmp_path / "clinic" / "clinic.sqlite3")

    assert set(dump["statuses"].values()) == {200}
    assert before.pop("audit") < after.pop("audit")
    old_infants, new_infants = (
        {row[0]: row for row in rows.pop("infants")} for rows in (before, after)
    )
    assert {pk for pk in old_infants if new_infants[pk] != old_infants[pk]} == expected_earlier_ids
    for pk in expected_earlier_ids:
        (*_, old_due, old_latest), (*_, due, latest) = old_infants[pk], new_infants[pk]
        assert due < old_due and latest < old_latest
    assert after == before and len(before["signatures"]) == signature_count
    for pk, _, text in before["signatures"]:
        record, page = json.loads(text), unescape(dump["pages"][f"report {pk}"])
        assert record["name"] in page and record["clinician"] in page
        for side, eye in record["eyes"].items():
            due = date.fromisoformat(eye["agreed"]["due"])
            assert f"by {due.day} {due:%b %Y}." in page
            assert eye["agreed"]["reason"].partition(". ")[0] in page
            if eye["analysis"]:
                loaded = dump["records"][str(pk)]["eyes"][side]["analysis"]["findings"]
                for key, value in eye["analysis"]["findings"].items():
                    assert (
                        set(loaded[key]) == set(value)
                        if type(value) is list
                        else loaded[key] == value
                    )
    for pk, _, text in before["laser plans"]:
        assert json.loads(text)["drawing"] in dump["pages"][f"planner:signed {pk}"]


def test_every_page_opens(clinic):
    assert len(clinic["statuses"]) == 43
    assert {name: status for name, status in clinic["statuses"].items() if status != 200} == {}


def test_infants_keep_their_status_and_treatments(clinic):
    statuses, actions = zip(*clinic["infants"], strict=True)
    assert statuses == (*["followed"] * 2, "transferred", "discharged", *["followed"] * 3)
    assert (actions[1], actions[4]) == ("treat", "urgent")
    assert sorted(clinic["treatments"]) == ["Ranibizumab, left eye", "Ranibizumab, right eye"]
    assert "Synthetic city hospital" in clinic["pages"]["infant 3"]
    assert "Rang the parents" in clinic["pages"]["infant 3"]
    assert "Not given" in clinic["pages"]["infant 6"]


def test_a_signed_record_keeps_its_findings_and_dates(clinic):
    eye = clinic["records"]["1"]["eyes"]["left"]
    findings, agreed = eye["analysis"]["findings"], eye["agreed"]
    assert (findings["zone"], findings["stage"], findings["a_rop"]) == (["I"], ["1"], "confirmed")
    assert (agreed["action"], agreed["due"], agreed["latest"]) == (
        "treat",
        "2026-12-31",
        "2027-01-01",
    )


def test_an_amendment_keeps_its_override_and_its_predecessor(clinic):
    assert clinic["records"]["3"]["eyes"]["left"]["analysis"]["findings"]["stage"] == ["2"]
    assert clinic["records"]["4"]["overrides"] == ["Left eye: treat in place of review."]
    assert "Superseded" in clinic["pages"]["report 3"]
    for text in ("Progressing fast", "Très bien", "Looked again"):
        assert text in clinic["pages"]["report 4"]


def test_an_unsigned_visit_keeps_its_analysis(clinic):
    analysis = clinic["right_analyses"]["6"]
    assert [photograph["image"]["file"] for photograph in analysis["photographs"]] == ["frame.jpg"]
    assert "3" in analysis["findings"]["stage"]


def test_laser_plans_keep_their_spots_and_outcome(clinic):
    assert clinic["cases"] == [["open", 6, None], ["signed", 6, None], ["signed", 6, 300]]
    assert clinic["signed_spot_counts"] == [6, 6]


def test_calendar_events_keep_their_uid(clinic):
    assert "UID:2@85325fccfc899a6e.serrata" in clinic["pages"]["worklist-calendar"]
