"""The shipped model on drawn eyes, whose answers are known."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

from serrata.errors import InputError
from serrata.stats.metrics import compute_dice
from serrata.vision.disc import DiscFit
from serrata.vision.quality import QualityFault
from serrata.vision.structures import load_structure_model


def disc_of(view):
    return view.placement.to_photograph(view.disc.centre), view.disc.diameter * view.placement.scale


@pytest.mark.parametrize("fit", DiscFit)
@pytest.mark.parametrize("disease", [{}, {"tortuosity": 1}, {"a_rop": True}])
def test_the_disc_is_found_even_under_thick_tortuous_vessels(
    render_phantom, measure_pixels, fit, disease
):
    shot = render_phantom(**disease)
    centre, diameter = disc_of(measure_pixels(shot.pixels, disc_fit=fit))
    assert centre == pytest.approx(shot.disc[:2], abs=4 if fit is DiscFit.AREA else 9)
    assert diameter == pytest.approx(
        shot.disc.diameter_px, rel=0.12 if fit is DiscFit.AREA else 0.3
    )


def test_masks_match_the_drawing(render_phantom, measure_pixels):
    shot = render_phantom(stage=2, border_dd=5.5)
    view = measure_pixels(shot.pixels)
    for structure, least in {"disc": 0.88, "vessels": 0.6, "ridge": 0.55}.items():
        assert compute_dice(view.compute_mask(structure), shot.masks[structure]) > least


@pytest.mark.parametrize("aim", [(-5.8, 0), (6.0, 0), (6.1, 0), (0, 4.6)])
def test_a_disc_cut_by_the_rim_does_not_shrink(render_phantom, measure_pixels, aim):
    shot = render_phantom(aim)
    assert 0.3 < shot.masks["disc"].sum() / render_phantom().masks["disc"].sum() < 0.98
    centre, diameter = disc_of(measure_pixels(shot.pixels))
    assert 0.97 < diameter / shot.disc.diameter_px < 1.2
    assert centre == pytest.approx(shot.disc[:2], abs=10)


@pytest.mark.parametrize("softness", [1, 4, 10])
@pytest.mark.parametrize("at", [(250, 200), (450, 330)])
def test_glare_is_not_a_disc(render_phantom, measure_pixels, softness, at):
    pixels = render_phantom("temporal").pixels
    spot = cv2.circle(np.zeros(pixels.shape, np.float32), at, 25, (1, 1, 1), -1)
    spot = 0.8 * cv2.GaussianBlur(spot, (0, 0), softness)
    view = measure_pixels(pixels * (1 - spot) + spot * (255, 240, 190))
    assert view.gradable
    assert view.disc is None


CAMERAS = {
    "cool and dim": lambda p: 255 * (p / 255) ** 1.2 * (0.7, 0.85, 1.1),
    "grey": lambda p: np.repeat(p[..., 1:2], 3, axis=2),
    "large": lambda p: cv2.resize(p, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC),
    "small": lambda p: cv2.resize(p, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "turned": np.rot90,
    "mirrored": np.fliplr,
    "captioned": lambda p: cv2.putText(
        p.copy(), "BABY 42 OD 2026-03-14", (9, 40), 0, 0.8, (255,) * 3, 2
    ),
}


@pytest.mark.parametrize("change", CAMERAS.values(), ids=CAMERAS)
def test_findings_hold_under_other_cameras(render_phantom, measure_pixels, change):
    normal, diseased = (
        measure_pixels(change(s.pixels))
        for s in (render_phantom(), render_phantom("temporal", stage=2))
    )
    assert (bool(normal.disc), bool(normal.ridge_pieces)) == (True, False)
    assert (bool(diseased.disc), bool(diseased.ridge_pieces)) == (False, True)


@pytest.mark.parametrize(
    ("spoil", "faults"),
    [
        (lambda p: p * 0.08, {QualityFault.DARK}),
        (lambda p: p * 0, {QualityFault.DARK}),
        (lambda p: np.minimum(p * 3.5, 255), {QualityFault.OVEREXPOSED}),
        (lambda p: cv2.GaussianBlur(p, (0, 0), 4), {QualityFault.BLURRED, QualityFault.NO_VESSELS}),
        (
            lambda p: cv2.GaussianBlur(p, (0, 0), 12),
            {QualityFault.BLURRED, QualityFault.NO_VESSELS},
        ),
        (lambda p: np.full_like(p, (190, 110, 60)), {QualityFault.NO_VESSELS}),
        (lambda p: np.random.default_rng(0).integers(0, 256, p.shape), {QualityFault.NOT_A_RETINA}),
        (lambda p: data.astronaut(), {QualityFault.NOT_A_RETINA}),
        (lambda p: p[240:241, 320:321], {QualityFault.TOO_SMALL}),
        (lambda p: p[240:243], {QualityFault.TOO_SMALL}),
    ],
)
def test_a_spoilt_photograph_is_ungradable_and_has_no_findings(
    render_phantom, measure_pixels, spoil, faults
):
    view = measure_pixels(spoil(render_phantom(stage=2, border_dd=5.5).pixels))
    assert view.quality.fault in faults
    assert not any(view.compute_mask(name).any() for name in ("disc", "vessels", "ridge"))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "structures.onnx").write_text("not a model")
    with pytest.raises(InputError, match="not a readable ONNX model"):
        load_structure_model(tmp_path)


def test_screening_loads_no_torch_and_turns_telemetry_off_first(
    render_phantom, save_image, tmp_path
):
    program = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "0"
seen = []
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
                 and seen.append(os.environ["ORT_DISABLE_TELEMETRY"]))
import serrata
assert serrata.screen(sys.argv[1], jobs=2).images[0].status == "ok"
print(set(seen), sorted({"torch", "sklearn", "pandas", "matplotlib"} & sys.modules.keys()))
"""
    path = save_image(tmp_path / "a.jpg", render_phantom().pixels)
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "{'1'} []\n"
