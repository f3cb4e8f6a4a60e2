"""The quality gate on drawn eyes with synthetic faults."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import serrata
from serrata.errors import InputError
from serrata.io.photographs import MODALITY_PNG_KEY
from serrata.synthetic.degradations import compress_jpeg, paint_mass, simulate_angiogram
from serrata.vision.centrelines import trace_centrelines
from serrata.vision.macula import find_anatomy
from serrata.vision.quality import QualityFault, assess_quality
from serrata.vision.ridge import find_ridge


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"colour": (255, 255, 255), "radius": 0.08},
        {"colour": (230, 215, 170), "centre": (0.3, 0.3), "radius": 0.2},
        {"colour": (45, 20, 15)},
    ],
)
def test_a_mass_is_an_opacity(render_phantom, measure_pixels, options):
    quality = measure_pixels(paint_mass(render_phantom().pixels, **options)).quality
    assert quality.fault is QualityFault.OPACITY
    assert quality.may_show_disease


def test_a_small_glare_is_not_an_opacity(render_phantom, measure_pixels):
    assert measure_pixels(
        paint_mass(render_phantom().pixels, (255, 245, 205), radius=0.035)
    ).gradable


def test_heavy_compression_is_found_after_cropping_and_saving_again(render_phantom, measure_pixels):
    pixels = render_phantom("temporal", stage=2).pixels
    compressed = compress_jpeg(pixels, 15)
    resaved = compress_jpeg(cv2.resize(compressed[3:, 5:], None, fx=1.3, fy=1.3), 95)
    assert measure_pixels(compressed).quality.fault is QualityFault.COMPRESSED
    assert measure_pixels(resaved).quality.fault is QualityFault.COMPRESSED
    assert measure_pixels(compress_jpeg(pixels, 75)).gradable


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.3, 1, 0.1)], ids=["grey", "green"])
def test_an_untagged_angiogram_gives_no_finding(render_phantom, measure_pixels, tint):
    quality = measure_pixels(simulate_angiogram(render_phantom().pixels) * tint).quality
    assert quality.fault is QualityFault.NOT_COLOUR
    assert not quality.may_show_disease


def test_a_tagged_image_is_kept_but_neither_graded_nor_planned_on(render_phantom, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(MODALITY_PNG_KEY, "red-free image")
    Image.fromarray(render_phantom(stage=3, border_dd=4).pixels).save(
        tmp_path / "a.png", pnginfo=chunks
    )
    screening = serrata.screen(tmp_path)
    assert (screening.images[0].status, screening.images[0].reason) == (
        "ungradable",
        QualityFault.NOT_COLOUR,
    )
    assert screening.eyes[0].action == "repeat"
    with pytest.raises(InputError, match="not a colour photograph"):
        find_anatomy(tmp_path / "a.png")


def test_a_blue_retina_is_gradable(render_phantom, measure_pixels):
    green = render_phantom().pixels[..., 1:2]
    view = measure_pixels(np.minimum(green * np.array([1.0, 1.05, 1.35]), 255))
    structures = replace(view.structures, prediction=None)
    assert assess_quality(structures, view.lines, view.ridge).fault is None


@pytest.mark.parametrize(("vessel_end_x", "is_ridge"), [(300, True), (560, False)])
def test_a_line_that_vessels_run_through_is_no_ridge(vessel_end_x, is_ridge):
    ridge, vessels = np.zeros((2, 480, 640), np.uint8)
    cv2.ellipse(ridge, (100, 240), (200, 200), 0, -30, 30, 255, 12)
    for y in (170, 240, 310):
        cv2.line(vessels, (80, y), (vessel_end_x, y), 255, 3)
    found = find_ridge(ridge, 128, 1.0, trace_centrelines(vessels, 128))
    assert (bool(found.pieces), found.evidence > 0) == (is_ridge, is_ridge)


def test_clear_views_do_not_clear_an_eye_with_a_mass(render_phantom, save_image, tmp_path):
    save_image(tmp_path / "baby01" / "OD" / "1.png", render_phantom().pixels)
    assert serrata.screen(tmp_path).eyes[0].action == "review"
    save_image(tmp_path / "baby01" / "OD" / "2.png", paint_mass(render_phantom("nasal").pixels))
    (eye,) = serrata.screen(tmp_path).eyes
    assert eye.action != "review"
