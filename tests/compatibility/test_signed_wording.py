"""Records that 0.1.0 signed store no wording, and must keep the text that it showed."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from serrata.clinic.documents.codec import StoredDocument
from serrata.rop.records.models import SignedRecord
from serrata.rop.records.signed_wording import get_signed_wording

BACKUP = Path(__file__).parents[1] / "fixtures" / "format-1" / "clinic.zip"


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with zipfile.ZipFile(BACKUP) as backup:
        path = backup.extract("database", tmp_path_factory.mktemp("backup"))
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT id, record_json FROM clinic_signature").fetchall()
    stored = StoredDocument("record_json", SignedRecord)
    stored.name = "Signature.record_json"
    return {pk: stored.deserialize(json.loads(text)) for pk, text in rows}


@pytest.mark.parametrize(
    ("pk", "headline", "summary", "code", "for_parents"),
    [
        (
            1,
            "Treat by Thu 31 Dec 2026",
            "Zone I, stage 1, plus disease, A-ROP confirmed",
            "H35.122",
            "there is ROP that needs treatment soon.",
        ),
        (
            2,
            "Examine by Thu 7 Jan 2027",
            "Zone I, stage 0, no plus, regressing",
            "H35.112",
            "the ROP is getting better.",
        ),
        (
            3,
            "Examine by Tue 12 Jan 2027",
            "Zone II, stage 2, no plus",
            "H35.132",
            "there is ROP. We need to keep watching it closely.",
        ),
        (
            6,
            "Examine by Mon 18 Jan 2027",
            "Mature retina, no plus",
            "",
            "the blood vessels are fully grown.",
        ),
    ],
)
def test_the_text_is_as_released(records, monkeypatch, pk, headline, summary, code, for_parents):
    monkeypatch.delattr("serrata.rop.records.signed_wording.get_eye_icd10_code")
    wording = get_signed_wording(records[pk])
    left = wording.eyes["left"]
    assert (wording.guideline_title, wording.headlines[0].text) == ("AAP 2018", headline)
    assert (left.summary, left.icd10_code, left.for_parents) == (summary, code, for_parents)


def test_the_rows_are_as_released(records):
    rows = get_signed_wording(records[1]).eyes["left"].rows
    assert [(row.label, row.value, row.detail) for row in rows[:-1]] == [
        ("Zone", "I", "clinician"),
        ("Stage", "1", "clinician"),
        ("Plus", "Plus", "clinician"),
        ("A-ROP", "Confirmed", ""),
        ("Type", "A-ROP", "ICD-10-CM H35.122"),
        ("Retina seen", "Complete", ""),
    ]
