"""Uploading and editing a laser plan."""

import io
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from serrata.clinic.models import AuditEntry
from serrata.clinic.planner import cached_planner
from serrata.clinic.planner.models import Case
from serrata.laser import Pattern
from serrata.laser.draft import Stroke, rasterise_strokes
from serrata.laser.framing import build_frame


def get_site(case):
    return cached_planner.get_planner(case, case.draft).planner.site


def make_dot(area, centre, radius_px, **fields):
    return {"area": area, "radius_px": radius_px, "paths": [[centre]], **fields}


def test_the_networks_run_once_and_a_restart_loses_nothing(planner, clinic):
    case = planner.create_planned_case()
    before = clinic.doctor.get(case.get_absolute_url()).context["state"]
    cached_planner._load_cached_fundus.cache_clear()
    assert clinic.doctor.get(case.get_absolute_url()).context["state"] == before
    assert len(planner.runs) == 1 and len(before["draft"]["spots"]) > 10
    for file in (case.photograph, case.anatomy):
        assert Path(file.path).is_relative_to(settings.DATA.files)  # Which is backed up.
        assert Path(file.path).stat().st_mode & 0o077 == 0 and "fundus" not in file.name


def test_an_upload_that_is_unreadable_or_someone_elses_is_refused(planner):
    patient, photograph = planner.create_patient(name="Ida"), planner.make_jpeg()
    assert (
        "notes.jpg"
        in planner.upload_photograph(patient, b"no picture", "notes.jpg", status=200).text
    )
    planner.upload_photograph(patient, photograph)
    assert "right eye of Ida" in planner.upload_photograph(content=photograph, status=200).text
    assert (
        "right eye of Ida"
        in planner.upload_photograph(patient, photograph, eye="left", status=200).text
    )
    assert Case.objects.count() == 1


def test_a_hospital_number_is_one_patients_and_finds_their_trail(planner, clinic, log_in_as):
    case = planner.create_planned_case(planner.create_patient(record_number="0077"))
    planner.edit_draft(case, spots=[])
    again = {"name": "Jo", "record_number": "77", "born_on": "1970-01-01", "status": 200}
    assert "has this number" in clinic.post("planner:new-patient", **again).text
    page = log_in_as("administrator").get(reverse("audit"), {"q": "77"}).context["page"]
    assert [entry.action for entry in page] == [
        "edited a laser plan",
        "added a photograph for laser",
        "saved a laser patient",
    ]
    assert len(page) == AuditEntry.objects.filter(action__contains="laser").count()


def test_the_wrong_eye_cannot_be_confirmed(planner):
    case = planner.upload_photograph(eye="left")
    assert "as in a right eye" in planner.edit_draft(case)["card"]
    assert "as in a right eye" in planner.edit_draft(case, 400, confirmed=True)
    assert planner.edit_draft(case, eye="right", confirmed=True)["site"] and case.eye == "right"


def test_a_fovea_that_was_not_found_can_be_marked(planner):
    found = planner.macula.anatomy
    planner.macula = replace(planner.macula, anatomy=replace(found, fovea=None))
    card = planner.edit_draft(case := planner.upload_photograph())["card"]
    assert "fovea cannot be found" in card and "--fovea" not in card
    planner.edit_draft(case, fovea=[256, 256])
    assert get_site(case).to_confirm == ("fovea", "scars")
    assert "Confirm the eye" in planner.edit_draft(case, 400, place="even")


def test_spots_keep_within_the_paint_and_off_what_is_marked(planner):
    strokes = [
        make_dot("oedema", [190, 256], 50),
        make_dot("oedema", [190, 290], 15, erase=True),
        make_dot("no_go", [190, 225], 12),
        make_dot("scars", [165, 256], 8),
    ]
    case = planner.create_planned_case(strokes=strokes, settings={"pitch_um": 200})
    reach_px = 125 / 26
    assert len(case.draft.spots) > 20
    for spot in case.draft.spots:
        assert math.dist(spot, (190, 256)) < 51 - reach_px
        for hole in strokes[1:]:
            assert math.dist(spot, hole["paths"][0][0]) > hole["radius_px"] - 1 + reach_px


def test_a_dragged_spot_is_checked_and_not_saved(planner, clinic):
    case = planner.create_planned_case()
    spots = [[256, 256], *case.draft.spots[1:]]
    draft, version = json.dumps(case.draft_json | {"spots": spots}), case.version
    result = clinic.post("planner:check", case.pk, status=200, draft=draft).json()
    assert list(result["faults"]) == ["1"] and "not clear of the fovea" in result["faults"]["1"]
    assert clinic.get_version(case) == version


def test_the_second_of_two_editors_gets_a_conflict(planner):
    case = planner.create_planned_case()
    seen, kept = case.version, case.draft.spots[:5]
    planner.edit_draft(case, spots=kept)
    assert "Someone else" in planner.edit_draft(case, 409, seen=seen, spots=[])
    planner.post_action("sign", case, seen=seen, status=409)
    assert case.draft.spots == kept and case.is_open


def test_a_bad_draft_is_refused_and_loses_nothing(planner):
    case = planner.create_planned_case()
    saved = case.draft
    refusals = {
        "it must be from 150 to 1500": {"settings": {"pitch_um": 0.3}},
        "spots.0.0": {"spots": [[math.nan, 1]]},
        "at most 5000": {"spots": [[1, 1]] * 5001},
        "strokes.0.sector": {"strokes": [{"area": "oedema", "sector": "<b>"}]},
        "must be one of": {"place": "spiral"},
        "No spot fits": {"place": "even", "strokes": [make_dot("oedema", [256, 256], 9)]},
        "Check that it is in microns": {"um_per_px": 0.026},
    }
    for expected, fields in refusals.items():
        assert expected in planner.edit_draft(case, 400, **fields)
    assert case.draft == saved


def test_the_comparison_shows_every_pattern_and_one_can_be_taken(planner, clinic):
    case = planner.create_planned_case(settings={"max_spots": 12})
    planner.edit_draft(case, spots=case.draft.spots[1:], pattern=None)
    cards = clinic.doctor.get(reverse("planner:compare", args=[case.pk])).context["cards"]
    plans = {plan.pattern: plan for _, plan, *_ in cards}
    assert plans.keys() == {None, *Pattern} and all(p.check.passed for p in plans.values())
    planner.post_action("compare", case, place="even")
    assert np.array_equal(case.draft.spots, plans["even"].spots_px)


def test_oedema_comes_from_a_mask_or_an_oct_map(planner):
    case, mask = (
        planner.create_planned_case(strokes=[make_dot("oedema", [190, 256], 20)]),
        np.zeros((512, 512), bool),
    )
    planner.edit_draft(case, strokes=[])
    mask[200:300, 150:220], mask[240:260, 170:190] = True, False
    Image.fromarray(mask).save(png := io.BytesIO(), "PNG")
    planner.post_action("oedema", case, drawing=SimpleUploadedFile("mask.png", png.getvalue()))
    assert np.array_equal(get_site(case).oedema.mask[::2, ::2], mask)

    planner.edit_draft(case, strokes=[])
    pairs = [f"{x},{y},{156 + 10 * x},{156 + 10 * y}" for x in (0, 19) for y in (0, 19)]
    files = {
        "thickness": "\n".join([",".join(["450"] * 8 + ["250"] * 12)] * 20),
        "landmarks": "\n".join(["map_x,map_y,photo_x,photo_y", *pairs]),
    }

    def make_scan_uploads():
        return {name: SimpleUploadedFile(f"{name}.csv", t.encode()) for name, t in files.items()}

    assert (
        "threshold too"
        in planner.post_action("oedema", case, status=200, **make_scan_uploads()).text
    )
    planner.post_action("oedema", case, thicker_than_um=350, **make_scan_uploads())
    thick = get_site(case).oedema.mask[::2, ::2]
    assert thick[256, 160:228].all() and not thick[256, 234:].any()


def test_a_mask_with_holes_and_islands_survives_as_a_stroke(planner):
    mask = np.random.default_rng(0).random((60, 60)).repeat(3, 0).repeat(3, 1) > 0.5
    frame = build_frame(planner.macula.anatomy)
    assert np.array_equal(
        rasterise_strokes([Stroke.from_mask("scars", mask)], "scars", frame, (180, 180)), mask
    )
