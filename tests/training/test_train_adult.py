from dataclasses import replace
from importlib.resources import files
from math import dist

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

import serrata
from serrata.io.masks import write_mask
from serrata.stats.metrics import compute_dice
from serrata.synthetic.macula import generate_macula
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.training.evaluation.adult_figures import (
    compute_average_precision,
    compute_dice_by_level,
    count_pixels,
)
from serrata.training.examples import load_example
from serrata.training.fovea_samples import FoveaExample, FoveaSamples
from serrata.training.lesion_pasting import LesionPaster
from serrata.training.recipes import DETAIL_RECIPE
from serrata.vision.adult_models import LESIONS, FoveaSettings, load_adult_models
from serrata.vision.fovea import compute_median_and_radius
from serrata.vision.macula import find_anatomy

RETINA = files("skimage.data") / "retina.jpg"
RETINA_DISC, RETINA_FOVEA = (225, 640), (700, 700)
MASKS = ("disc", "vessels", *LESIONS)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, save_image):
    folder = tmp_path_factory.mktemp("adult")
    lines = ["image,split,fovea_x,fovea_y," + ",".join(f"{name}_mask" for name in MASKS)]
    for seed, split in enumerate(["train", "train", "validation"]):
        eye = generate_macula(seed)
        save_image(folder / f"{seed}.jpg", eye.pixels)
        for name in MASKS:
            write_mask(folder / f"{seed}-{name}.png", eye.anatomy.masks[name])
        masks, fovea = ",".join(f"{seed}-{name}.png" for name in MASKS), eye.anatomy.fovea
        lines.append(f"{seed}.jpg,{split},{fovea.x},{fovea.y},{masks}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def anatomy():
    return find_anatomy(RETINA)


def test_the_same_command_trains_the_adult_networks(manifest, tmp_path):
    folder = serrata.train_structures(manifest, tmp_path, weights="random", steps=1, workers=0)
    models = load_adult_models(folder)
    assert models.detail(np.zeros((6, 96, 160), np.float32)).shape == (4, 96, 160)
    assert set(models.detail.settings.thresholds) == {"vessels", *LESIONS}
    assert models.fovea(np.zeros((6, 96, 160), np.float32)).shape == (1, 48, 80)
    assert models.fovea.settings.widening >= FoveaSettings().widening
    assert "| Point: fovea | 2 |" in (tmp_path / "model-card.md").read_text("utf-8")


def test_the_fovea_is_taught_where_it_shows_however_the_view_is_framed(manifest):
    eye = FoveaExample.from_row(read_labelled_rows(manifest, ["train"])[0])
    pixels = np.full_like(eye.canvas.pixels, 150)
    x, y = eye.fovea.round().astype(int)
    pixels[y - 2 : y + 3, x - 2 : x + 3] = 0
    views = FoveaSamples(
        [replace(eye, canvas=replace(eye.canvas, pixels=pixels))], LesionPaster([])
    )
    errors = []
    for seed in range(20):
        contrast, truth = views(np.random.default_rng(seed))
        darkest = np.argwhere(contrast[1] < 0.9 * contrast[1].min()).mean(axis=0)[::-1]
        errors.append(dist(compute_median_and_radius(truth)[0], darkest))
    assert np.median(errors) < 1  # Some views hide it on purpose.


def test_the_foveas_doubt_takes_in_a_second_place_only_if_that_is_likely():
    rows, columns = np.mgrid[:128, :128] * 2 + 0.5

    def blob(x, y):
        return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * 8**2))

    for second, least, most in ((0, 19, 20.2), (0.02, 19, 23), (0.2, 100, 110)):
        centre, radius = compute_median_and_radius(blob(70, 120) + second * blob(170, 120))
        assert dist(centre, (70, 120)) < 3
        assert least < radius < most


def test_a_graft_changes_the_picture_only_where_it_adds_a_label(manifest):
    grafts = LesionPaster([load_example(read_labelled_rows(manifest, ["train"])[0], DETAIL_RECIPE)])
    for seed in range(8):
        truth = {name: np.zeros((256, 256), np.float32) for name in LESIONS}
        green = grafts(np.random.default_rng(seed), np.full((256, 256, 3), 100.0), truth)[..., 1]
        assert np.median(green) == 100
        for name, sign in (("hard_exudates", 1), ("haemorrhages", -1)):
            assert not truth[name].any() or sign * (green[truth[name] > 0.9].mean() - 100) > 5
        assert any(plane.any() for plane in truth.values())


def test_figures_from_counts_match_those_from_pixels():
    rng = np.random.default_rng(0)
    truth = rng.random((60, 60)) < 0.2
    probability = np.clip(rng.normal(80 + 70 * truth, 40), 0, 255).astype(np.uint8)
    counts = count_pixels(probability, truth)
    expected = average_precision_score(truth.ravel(), probability.ravel())
    assert compute_average_precision(counts) == pytest.approx(expected)
    assert compute_dice_by_level(counts)[120] == pytest.approx(
        compute_dice(probability >= 120, truth)
    )


def test_the_shipped_networks_read_a_photograph_from_another_camera(anatomy):
    assert dist((anatomy.disc.x, anatomy.disc.y), RETINA_DISC) < 30
    assert dist((anatomy.fovea.x, anatomy.fovea.y), RETINA_FOVEA) < 30
    shares = {name: mask[anatomy.field].mean() for name, mask in anatomy.masks.items()}
    assert 0.06 < shares["vessels"] < 0.16
    assert sum(shares[name] for name in LESIONS) < 0.01


def test_a_mirrored_and_smaller_copy_gives_the_same_fovea(anatomy, tmp_path):
    copy = Image.open(RETINA).transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((706, 706))
    copy.save(tmp_path / "copy.png")
    fovea = find_anatomy(tmp_path / "copy.png").fovea
    assert dist((1410 - 2 * fovea.x, 2 * fovea.y), (anatomy.fovea.x, anatomy.fovea.y)) < 6


@pytest.mark.parametrize("degrees", [25, 90, 180])
def test_a_turned_photograph_has_its_fovea_within_the_allowance(anatomy, tmp_path, degrees):
    centre = anatomy.fovea.x, anatomy.fovea.y
    Image.open(RETINA).rotate(degrees, center=centre).save(tmp_path / "turned.jpg", quality=95)
    fovea = find_anatomy(tmp_path / "turned.jpg").fovea
    assert dist((fovea.x, fovea.y), centre) < fovea.error_df * dist(RETINA_DISC, RETINA_FOVEA)


def test_a_view_that_stops_short_of_the_fovea_has_none(tmp_path, save_image):
    pixels = np.array(Image.open(RETINA))
    pixels[:, 600:] = 0
    assert find_anatomy(save_image(tmp_path / "nasal.png", pixels)).fovea is None


def test_no_fovea_is_invented(tmp_path, save_image):
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    for name, pixels in {"noise": noise, "flat": np.full_like(noise, 120)}.items():
        assert find_anatomy(save_image(tmp_path / f"{name}.png", pixels)).fovea is None


def test_evaluation_measures_the_fovea_in_disc_diameters(anatomy, tmp_path):
    Image.open(RETINA).save(tmp_path / "eye.jpg", quality=95)
    x, y = anatomy.fovea.x + anatomy.disc.diameter_px, anatomy.fovea.y
    (tmp_path / "eyes.csv").write_text(f"image,split,fovea_x,fovea_y\neye.jpg,test,{x},{y}")
    evaluation = serrata.evaluate(tmp_path / "eyes.csv", tmp_path / "out")
    assert evaluation.fovea_median_dd.value == pytest.approx(1, abs=0.03)
    assert ["Fovea further out than allowed for", "1 of 1"] in evaluation.make_table()
    assert "Furthest foveae" in (tmp_path / "out" / "report.html").read_text("utf-8")
