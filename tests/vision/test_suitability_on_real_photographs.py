"""The quality gate on real training photographs. Skipped without the data directory."""

import csv

import cv2
import pytest

import serrata
from serrata.errors import InputError
from serrata.io.photographs import read_photograph
from serrata.rop.analysis.image import measure_view
from serrata.synthetic.degradations import (
    add_motion_blur,
    compress_jpeg,
    paint_mass,
    simulate_angiogram,
)
from serrata.vision.adult_check import check_adult_photograph
from serrata.vision.field import make_canvas
from serrata.vision.quality import QualityFault
from serrata.vision.structures import load_shipped_model, segment_canvas


@pytest.fixture(scope="module")
def measure_pixels():
    """Measure with the classifier, which the shared fixture of this name leaves out."""

    def measure(pixels):
        model = load_shipped_model()
        structures = segment_canvas(make_canvas(pixels, pixels.shape[1::-1]), model)
        return measure_view(structures, model.settings)

    return measure


@pytest.fixture(scope="module")
def list_paths(data_directory):
    def list_matching(data_set, count, **expected_cells):
        with (data_directory / data_set / "manifest.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        expected = {"split": "train", **expected_cells}.items()
        paths = [data_directory / data_set / r["image"] for r in rows if expected <= r.items()]
        return paths[:: len(paths) // count][:count]

    return list_matching


@pytest.fixture(scope="module")
def normal_pixels(list_paths):
    paths = [*list_paths("graded", 2, label="normal"), *list_paths("infant", 2, rop="no")]
    return [read_photograph(path, min_size_px=640).pixels for path in paths]


@pytest.mark.parametrize("label", ["normal", "stage 1", "stage 2", "stage 3", "A-ROP"])
def test_good_photographs_are_gradable_at_either_size(list_paths, measure_pixels, label):
    small, large = (read_photograph(path).pixels for path in list_paths("graded", 2, label=label))
    assert measure_pixels(small).quality.fault is None
    assert measure_pixels(cv2.resize(large, None, fx=2, fy=2)).quality.fault is None


@pytest.mark.parametrize(
    ("degrade", "expected_faults"),
    [
        (paint_mass, {QualityFault.OPACITY}),
        (simulate_angiogram, {QualityFault.NOT_COLOUR}),
        (add_motion_blur, {QualityFault.MOTION_BLUR, QualityFault.NO_VESSELS}),
    ],
)
def test_a_degraded_normal_eye_is_ungradable(
    normal_pixels, measure_pixels, degrade, expected_faults
):
    assert {
        measure_pixels(degrade(pixels)).quality.fault for pixels in normal_pixels
    } <= expected_faults


def test_compression_never_clears_a_diseased_eye(list_paths, save_image, tmp_path):
    paths = [*list_paths("graded", 3, label="stage 1"), *list_paths("infant", 3, rop="yes")]
    for index, path in enumerate(paths):
        save_image(
            tmp_path / f"{index}.png",
            compress_jpeg(read_photograph(path).pixels, 25),
            synthetic=False,
        )
    assert "no" not in {image.rop for image in serrata.screen(tmp_path).images}


def test_a_detachment_is_urgent_even_without_visible_vessels(list_paths):
    screening = serrata.screen(list_paths("graded", 5, label="stage 5"))
    assert {eye.action for eye in screening.eyes} <= {"urgent", "treat"}


def test_an_adult_is_planned_on_but_not_screened(list_paths):
    paths = [*list_paths("adult", 2, source="idrid"), *list_paths("adult", 1, source="hrf")]
    screening = serrata.screen(paths)
    assert {image.reason for image in screening.images} == {QualityFault.ADULT}
    assert {eye.action for eye in screening.eyes} == {"repeat"}
    for path in paths:
        check_adult_photograph(path)


@pytest.mark.parametrize("camera", ["retcam", "neo"])
def test_an_infant_is_refused_a_laser_plan(list_paths, tmp_path, camera):
    (path,) = list_paths("infant", 1, camera=camera, rop="no")
    case = serrata.LaserCase(path, sectors="all", no_scars=True)
    with pytest.raises(InputError, match="may be an infant's"):
        serrata.plan_laser(case, tmp_path / "out")
    assert not (tmp_path / "out").exists()
