"""Laser planning from arrays, PIL images and DataFrames, with no output directory."""

import pickle
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from serrata import InputError, LaserCase, check_plan, compare_patterns, plan_laser
from serrata.io.masks import read_mask
from serrata.laser import Pattern
from serrata.laser.plan import read_plan
from serrata.synthetic.macula import generate_macula

EYE = generate_macula(size_px=512)
OEDEMA = np.zeros((512, 512), bool)
OEDEMA[190:300, 165:250] = True
CASE = LaserCase(EYE.pixels, OEDEMA, fovea=(256, 256), no_scars=True, max_spots=8)


@pytest.fixture(autouse=True)
def analysed_sources(tmp_path, monkeypatch):
    """Replace the networks with the true anatomy, and list the photographs given to them."""
    sources = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "serrata.laser.case.find_anatomy", lambda source, _: sources.append(source) or EYE.anatomy
    )
    plt.switch_backend("agg")
    yield sources
    plt.close("all")


def test_arrays_and_images_give_the_same_plan_as_files():
    photograph, mask = Image.fromarray(EYE.pixels), Image.fromarray(OEDEMA)
    plan = plan_laser(CASE)
    from_images = plan_laser(photograph, oedema=mask, fovea=(256, 256), max_spots=8)
    assert (from_images.spots, from_images.photograph.sha256) == (
        plan.spots,
        plan.photograph.sha256,
    )
    assert repr(plan) == str(plan) == "<Plan: right eye, 8 spots, even, confirmed>"
    assert pickle.loads(pickle.dumps(plan)) == plan
    assert not list(Path().iterdir())

    photograph.save("eye.png"), mask.save("oedema.png")
    written = plan_laser(CASE, "out", photograph="eye.png", oedema="oedema.png", masks=True)
    assert written == read_plan("out/plan.json") and written.spots == plan.spots
    pd.testing.assert_frame_equal(plan.to_dataframe(), pd.read_csv("out/spots.csv"))
    for name, array in plan.compute_masks().items():
        assert np.array_equal(array, read_mask(f"out/masks/{name}.png", None))
    assert np.array_equal(plan.compute_masks("oedema")["oedema"], OEDEMA)
    with pytest.raises(InputError, match="must be one of: disc, vessels"):
        plan.compute_masks("retina")


def test_an_output_directory_distinguishes_inputs_in_memory():
    plan_laser(CASE, "out", oedema=Image.fromarray(OEDEMA))
    plan_laser(CASE, "out", oedema=Image.fromarray(OEDEMA))
    with pytest.raises(InputError, match="another job"):
        plan_laser(CASE, "out", oedema=np.roll(OEDEMA, 1))
    check_plan(CASE, [(256, 256)], "checked")
    plan = check_plan(CASE, read_plan("out/plan.json"), "checked")
    with pytest.raises(InputError, match="another job"):
        check_plan(CASE, plan.spots_px[1:], "checked")


def test_spots_are_checked_from_a_dataframe_an_array_or_a_plan(analysed_sources):
    plan = plan_laser(CASE, spot_um=60)
    failed = plan.check_spots([*plan.spots_px, (256, 256)])
    assert len(analysed_sources) == 1 and list(failed.check.list_violations()) == [9]
    assert "FAILS" in repr(failed) and set(failed.to_dataframe().status) == {"failed"}
    for spots, spot_um in ((plan.to_dataframe(), 60), (plan, 60), (plan.spots_px, 50)):
        checked = check_plan(CASE, spots)
        assert checked.check.passed and (checked.spots, checked.spot_um) == (plan.spots, spot_um)
    with pytest.raises(InputError, match="not that same"):
        check_plan(EYE.pixels[::-1], plan, oedema=OEDEMA)
    with pytest.raises(InputError, match=r"must be \(n, 2\)"):
        check_plan(CASE, plan.spots_px.T)


def test_areas_maps_and_earlier_plans_come_from_memory():
    thickness = np.where(OEDEMA[::8, ::8], 420, 280)
    corners = [(x, y, 8 * x, 8 * y) for x in (0, 63) for y in (0, 63)]
    landmarks = pd.DataFrame(corners, columns=["map_x", "map_y", "photo_x", "photo_y"])
    case = replace(CASE, oedema=(), thickness=thickness, landmarks=landmarks, thicker_than_um=350)
    scar = pd.DataFrame({"x": [160, 260, 260, 160], "y": [180, 180, 220, 220]})
    allowed = np.zeros_like(OEDEMA)
    allowed[100:280, 100:400] = True
    first = plan_laser(case, scars=scar, no_scars=False, no_go=~allowed, max_spots=3)
    second = plan_laser(case, earlier=first)
    assert second.avoids == ("scars", "no_go", "earlier")
    assert all(220 < spot.y < 280 for spot in (*first.spots, *second.spots))
    assert cdist(first.spots_px, second.spots_px).min() * first.um_per_px >= 300
    with pytest.raises(InputError, match="DataFrame, whose header"):
        plan_laser(case, thickness=pd.DataFrame(thickness))


def test_an_error_names_the_parameter_and_no_flag():
    with pytest.raises(InputError, match="millimetres") as error:
        plan_laser(CASE, pitch_um=0.3)
    assert (error.value.parameter, error.value.value) == ("pitch_um", 0.3)
    with pytest.raises(InputError, match="`thickness`, `landmarks` and `thicker_than_um`"):
        plan_laser(CASE, thicker_than_um=350)
    with pytest.raises(InputError, match="No oedema is marked"):
        plan_laser(EYE.pixels)


def test_a_plan_and_a_comparison_are_plotted_and_tabulated():
    plans = compare_patterns(CASE, max_spots=3)
    assert set(plans.to_dataframe().pattern) == set(Pattern) and "even 3" in repr(plans)
    assert [axes.get_title() for axes in plans.plot().axes] == [p.summary for p in plans.values()]
    circles = plans["even"].plot().patches
    assert [circle.center for circle in circles[::2]] == [(s.x, s.y) for s in plans["even"].spots]
    assert circles[0].radius * plans["even"].um_per_px == pytest.approx(25)
