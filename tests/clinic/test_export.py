"""Test de-identification, and that the training and study commands can read the export."""

import io
import json
import os
import re
import shlex
import zipfile
from pathlib import Path
from random import Random
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from django.conf import settings
from django.urls import reverse
from PIL import Image
from typer.testing import CliRunner

from serrata.cli.app import app
from serrata.clinic.models import AuditEntry, Photograph
from serrata.io.tables import read_table
from serrata.laser.prognosis.model import load_model
from serrata.reactivation.layout import ColumnLayout
from serrata.vision.redaction import redact_photograph

SECRET = "Zebulon"


@pytest.fixture
def export(log_in_as, tmp_path, monkeypatch):
    """Return a function that downloads the export and extracts it into the working directory."""
    random = Random(0)  # The ids decide the studies' folds.
    seeded = SimpleNamespace(token_hex=lambda length: random.randbytes(length).hex())
    monkeypatch.setattr("serrata.clinic.export.tables.secrets", seeded)

    def download(*parts, photographs=True):
        chosen = {"parts": parts or ["findings", "injections", "laser"], "photographs": photographs}
        response = log_in_as("administrator").post(reverse("export:export"), chosen)
        archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
        archive.extractall(tmp_path / "export")
        monkeypatch.chdir(tmp_path / "export")
        return archive

    return download


def read_rows(name):
    return [row.cells for row in read_table(Path(name)).rows]


def run_readme_command(words, *more):
    """Run a command from the export's README."""
    command = re.search(f"serrata ({words} .*)", Path("README.txt").read_text())[1]
    result = CliRunner().invoke(app, [*shlex.split(command), *more])
    assert result.exit_code == 0, result.output


def make_captioned_jpeg(pixels, *positions):
    """Return a JPEG with `SECRET` in its tags, and rendered at each position."""
    pixels, exif = pixels.copy(), Image.Exif()
    for place in positions:
        cv2.putText(pixels, f"{SECRET} 12.03.2024", place, 0, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    exif[0x010E] = SECRET
    Image.fromarray(pixels).save(
        file := io.BytesIO(), "JPEG", quality=95, exif=exif, comment=SECRET
    )
    return file.getvalue()


def create_photographed_visit(clinic, infant, *contents, days_ago=0, **findings):
    visit = clinic.open_visit(infant, days_ago)
    clinic.upload_photographs(visit, "right", *contents, name=f"{SECRET}.jpg")
    clinic.set_findings(visit, ["right"], **findings)
    return visit


def test_nothing_that_identifies_anyone_leaves(clinic, planner, export, render_phantom):
    who = dict.fromkeys(["name", "record_number", "bed", "parent", "phone"], SECRET)
    infant, pixels = clinic.enrol_infant(age=70, **who), render_phantom().pixels
    contents = (
        make_captioned_jpeg(pixels, (2, 14), (2, 470)),
        make_captioned_jpeg(pixels, (240, 240)),
    )
    visit = create_photographed_visit(
        clinic, infant, *contents, days_ago=9, zone="I", stage="3", plus="plus"
    )
    clinic.sign_visit(visit, note=SECRET)
    clinic.record_treatment(infant, 8)
    Photograph.objects.update(camera=SECRET)
    create_photographed_visit(clinic, infant, make_captioned_jpeg(pixels), stage="2")  # Not signed.
    adult = planner.create_patient(name=SECRET, record_number=SECRET, born_on="1920-02-03")
    planner.record_outcome(planner.create_signed_case(adult))

    archive = export()
    private = [SECRET, "NICU", "The clinician", str(settings.DATA.path), "fundus"]
    for entry in archive.infolist():
        content = entry.filename.encode() + archive.read(entry)
        assert entry.date_time == (1980, 1, 1, 0, 0, 0) and not entry.extra
        assert not [word for word in private if word.encode() in content], entry.filename
        assert not re.search(rb"\d{4}-\d\d-\d\d|Exif", content), entry.filename

    (sent,) = read_rows("manifest.csv")
    assert "writing on the retina: 1." in Path("README.txt").read_text()
    with Image.open(sent["image"]) as image:
        assert [marker for marker, _ in image.applist] == ["APP0"]
        left = np.asarray(image, int)
    assert left.shape == pixels.shape and left[:20].max() < 9 and left[455:].max() < 9
    assert np.abs(left - pixels)[140:340, 220:420].mean() < 2

    (found,), (plan,) = read_rows("findings.csv"), read_rows("laser.csv")
    assert (found["age_days"], found["pma_days"], found["type"]) == ("61", "243", "type 1")
    assert (plan["age_years"], plan["follow_up_days"]) == ("90", "90")
    injected = {row["eye"]: row for row in read_rows("reactivation.csv")}
    assert [injected[eye]["photographs"] for eye in ("right", "left")] == [sent["image"], ""]
    right = read_table(Path("reactivation.csv")).rows[1]
    assert (
        ColumnLayout(photographs="photographs").find_photographs(right)[0].samefile(sent["image"])
    )
    assert injected["right"]["infant"] == found["infant"] and not injected["right"]["reactivation"]

    assert not any(name.endswith("jpg") for name in export(photographs=False).namelist())
    assert read_rows("findings.csv")[0]["infant"] != found["infant"]
    assert AuditEntry.objects.filter(action="exported de-identified records").count() == 2


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 255, 255), (0, 255, 0), (0, 0, 0)])
@pytest.mark.parametrize("turns", [0, 1])
def test_writing_at_the_edge_is_cut_off_and_deeper_in_withheld(colour, turns, render_phantom):
    def add_caption(y):
        pixels = render_phantom().pixels.copy()
        cv2.putText(pixels, f"{SECRET} 12.03.2024", (235, y), 0, 0.5, colour, 1, cv2.LINE_AA)
        return redact_photograph(np.ascontiguousarray(np.rot90(pixels, turns)))

    left = np.rot90(add_caption(40), -turns)
    assert not left[:45].any() and np.array_equal(
        left[240, 150:490], render_phantom().pixels[240, 150:490]
    )
    assert add_caption(240) is None


@pytest.mark.parametrize("shift", [(30, 0, -30), (-30, 0, 30), (30, 30, 30)])
@pytest.mark.parametrize("degrees", [0, 35])
def test_a_short_faint_or_slanted_word_is_found(shift, degrees, render_phantom):
    pixels = render_phantom().pixels
    ink = cv2.putText(np.zeros(pixels.shape[:2], np.uint8), "Li Wei", (200, 300), 0, 0.5, 1, 1)
    ink = cv2.warpAffine(ink, cv2.getRotationMatrix2D((220, 300), degrees, 1), ink.shape[::-1])
    assert (
        redact_photograph((pixels + ink[..., None] * shift).clip(0, 255).astype(np.uint8)) is None
    )


def test_tortuous_vessels_are_not_taken_for_writing(render_phantom):
    pixels = render_phantom(tortuosity=1, stage=3).pixels
    assert np.array_equal(redact_photograph(pixels)[20:460, 260:380], pixels[20:460, 260:380])


def test_labels_are_the_clinicians_and_only_where_a_view_can_show_them(clinic, export, jpeg):
    views = jpeg("disc", stage=2), jpeg("temporal", stage=2)
    visit = create_photographed_visit(
        clinic, clinic.enrol_infant(), *views, zone="II", stage="3", plus="plus"
    )
    for photograph, marks in zip(
        Photograph.objects.all(),
        ({"fovea": [200, 250], "ridge_visible": False}, {"disc_visible": False}),
        strict=True,
    ):
        photograph.marks_json = marks
        photograph.save()
    clinic.set_findings(visit, ["right"], zone="II", stage="3", plus="plus")
    clinic.sign_visit(visit)
    clinic.sign_visit(
        create_photographed_visit(clinic, clinic.enrol_infant(), jpeg("disc", seed=2))
    )  # All left automatic.
    export("findings")
    columns = "stage", "rop", "plus", "type", "treatable", "fovea_x"
    assert sorted([row[name] for name in columns] for row in read_rows("manifest.csv")) == [
        ["", "", "", "", "", ""],
        ["", "", "plus", "type 1", "treatable", "200.0"],
        ["3", "yes", "", "type 1", "treatable", ""],
    ]


def test_round_trip_into_train_grader(clinic, export, jpeg):
    pytest.importorskip("timm")
    for seed, plus in enumerate(["none", "plus"] * 2):
        clinic.sign_visit(
            create_photographed_visit(
                clinic, clinic.enrol_infant(), jpeg(rotation=5 * seed), plus=plus
            )
        )
    export("findings")
    run_readme_command("train grader", "--folds", "2", "--epochs", "1", "--weights", "random")
    predicted = read_rows("../models/plus/predictions.csv")
    assert sorted(row["image"] for row in predicted) == [
        r["image"] for r in read_rows("manifest.csv")
    ]
    assert len({row["group"] for row in predicted}) == 4
    assert Path("../models/plus/grader.onnx").exists()


def test_round_trip_into_reactivation_study(clinic, export):
    for number in range(13):
        infant = clinic.enrol_infant(age=400, birth_weight_g=600 + 31 * number)
        clinic.record_treatment(infant, 330)
        if number < 6:
            clinic.record_treatment(infant, 270, "laser")
        elif number < 12:
            clinic.examine_infant(infant, 10, zone="III", stage="0")
    export("injections")
    assert {row["follow_up_days"] for row in read_rows("reactivation.csv")} == {"60", "320", ""}
    run_readme_command("reactivation study")
    study = json.loads(Path("../reactivation/study.json").read_text())
    assert (study["rows"], study["events"]) == (24, 12)


def test_round_trip_into_laser_study_and_back_into_the_planner(planner, export, monkeypatch):
    for number in range(21):
        case = planner.create_signed_case(settings={"max_spots": 6 + number})
        planner.record_outcome(case, thickness_after=300 + 15 * number, as_planned=number < 20)
    export("laser")
    assert len(read_rows("spots.csv")) == sum(int(row["count"]) for row in read_rows("laser.csv"))
    run_readme_command("laser study")
    model = load_model("../laser")
    assert (model.eyes, model.safe_eyes, model.simulated) == (20, 10, False)

    installed = Path("../laser/model.json").absolute()
    monkeypatch.setattr("serrata.clinic.planner.cached_planner.MODEL_NAME", installed)
    assert "% safe outcome" in planner.create_signed_case().signature.record.plan.prognosis.summary
    installed.write_text(model.model_copy(update={"simulated": True}).model_dump_json())
    os.utime(installed, (0, 0))  # A coarse clock may give both files one time.
    assert "not for patients" in planner.edit_draft(planner.upload_photograph())["card"]


def test_photographs_leave_only_when_they_are_asked_for(log_in_as):
    page = log_in_as("administrator").get(reverse("export:export"))
    assert not page.context["form"]["photographs"].value()
