"""The shipped adult networks still find each structure on real photographs.

The photographs are from the train split, so these floors detect a broken network or pipeline and
say nothing about accuracy on new eyes.
"""

import csv
import math
from functools import cache

import numpy as np
import pytest

from serrata.io.masks import read_mask
from serrata.vision.macula import find_anatomy

find_cached_anatomy = cache(find_anatomy)


@pytest.fixture(scope="module")
def load_example(data_directory):
    """Return a function from a photograph's name to its manifest row and detected anatomy."""
    with (data_directory / "adult" / "manifest.csv").open(encoding="utf-8") as file:
        rows = {row["image"]: row for row in csv.DictReader(file) if row["split"] == "train"}

    def load(name):
        row = rows[f"images/{name}.jpg"]
        return row, find_cached_anatomy(data_directory / "adult" / row["image"])

    return load


@pytest.mark.parametrize("name", ["idrid-s01", "idrid-s03"])
def test_the_disc_and_fovea_are_near_their_labels(load_example, name):
    row, anatomy = load_example(name)
    disc, fovea = ((float(row[f"{part}_x"]), float(row[f"{part}_y"])) for part in ("disc", "fovea"))
    tolerance_px = 0.06 * math.dist(disc, fovea)
    assert math.dist(disc, (anatomy.disc.x, anatomy.disc.y)) < tolerance_px
    assert math.dist(fovea, (anatomy.fovea.x, anatomy.fovea.y)) < tolerance_px


@pytest.mark.parametrize(
    ("name", "structure", "min_dice"),
    [
        ("idrid-s01", "disc", 0.85),
        ("idrid-s01", "hard_exudates", 0.5),
        ("idrid-s01", "haemorrhages", 0.4),
        ("idrid-s03", "hard_exudates", 0.5),
        ("idrid-s03", "haemorrhages", 0.4),
        ("hrf-01h", "vessels", 0.7),
    ],
)
def test_a_mask_overlaps_its_label(load_example, data_directory, name, structure, min_dice):
    row, anatomy = load_example(name)
    size = anatomy.placement.photograph_size
    expected = read_mask(data_directory / "adult" / row[f"{structure}_mask"], size)
    detected = anatomy.placement.resample_to_image(anatomy.masks[structure] * np.uint8(255)) > 127
    assert 2 * (detected & expected).sum() / (detected.sum() + expected.sum()) >= min_dice
