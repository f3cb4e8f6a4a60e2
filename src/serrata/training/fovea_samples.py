"""Augmented whole-fundus samples for the fovea network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.training import augmentation
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.lesion_pasting import LesionPaster
from serrata.training.loop import Sample
from serrata.training.recipes import DETAIL_RECIPE
from serrata.vision.adult_models import FoveaSettings
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import Canvas, read_canvas

VIEW_PX = 224
_SIZE = VIEW_PX, VIEW_PX
LESION_SOURCE_RECIPE = replace(DETAIL_RECIPE, field_px=384)
"""Lesions are lifted at more than their own size, to cover the fovea as the worst eyes' do."""
_LABEL_SIGMA_PX = 1.5
_OFF_CENTRE_PROBABILITY = 0.3
_LESION_COUNT_PROBABILITIES = (0.5, 0.25, 0.15, 0.1)  # Of none, one, two and three.


@dataclass(frozen=True, slots=True)
class FoveaExample:
    canvas: Canvas
    fovea: NDArray[np.float64]
    to_disc: NDArray[np.float64]
    """From the fovea, in canvas pixels; zero if the disc is not marked."""

    @classmethod
    def from_row(cls, row: ManifestRow) -> Self:
        assert row.fovea
        canvas = read_canvas(row.image, FoveaSettings().field_px)
        fovea, disc = canvas.placement.to_canvas([row.fovea, row.disc or row.fovea])
        return cls(canvas, fovea, disc - fovea)


@dataclass(frozen=True, slots=True)
class FoveaSamples:
    eyes: Sequence[FoveaExample]
    grafts: LesionPaster

    def __call__(self, rng: Generator) -> Sample:
        eye = self.eyes[int(rng.integers(len(self.eyes)))]
        field, matrix = _draw_framing(rng, eye)
        pixels = np.asarray(cv2.warpAffine(eye.canvas.pixels, matrix, _SIZE), np.float32)
        inside = cv2.warpAffine(field, matrix, _SIZE, flags=cv2.INTER_NEAREST)
        x, y = matrix @ [*eye.fovea, 1]
        if rng.random() < 0.3:
            pixels = augmentation.hide_fovea(rng, pixels, x, y)
        for _ in range(rng.choice(4, p=_LESION_COUNT_PROBABILITIES) if self.grafts.donors else 0):
            pixels = self.grafts.paste_at(rng, pixels, *rng.normal((x, y), 12))
        if rng.random() < 0.15:
            pixels = augmentation.add_haze(rng, pixels)
        if rng.random() < 0.1:
            pixels = augmentation.add_glare(rng, pixels)
        cells = np.arange(0.5, VIEW_PX, 2)
        squared = ((cells - x) ** 2 + (cells[:, None] - y) ** 2) / _LABEL_SIGMA_PX**2
        truth = np.exp((squared.min() - squared) / 2).astype(np.float32)
        contrast = compute_local_contrast(augmentation.randomise_camera(rng, pixels), inside > 0)
        return contrast, truth / truth.sum()


def _draw_framing(
    rng: Generator, eye: FoveaExample
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Draw a random field mask, and the affine matrix from the canvas to the sample."""
    field, zoom = eye.canvas.field.astype(np.uint8), float(np.exp(rng.normal(0, 0.14)))
    middle = eye.fovea + 0.3 * eye.to_disc + rng.normal(0, 18, 2).clip(-40, 40)
    # Otherwise the rim would give the fovea away, as most photographs are centred near it.
    if rng.random() < _OFF_CENTRE_PROBABILITY:
        middle += rng.uniform(0, 0.7) * eye.to_disc
        share = rng.uniform(0.6, 0.95)
        centre, radius = middle.round().astype(int).tolist(), round(share * eye.canvas.radius)
        field[cv2.circle(np.zeros_like(field), centre, radius, 1, cv2.FILLED) == 0] = 0
        zoom = min(rng.uniform(0.9, 1 / share), 0.47 * VIEW_PX / math.dist(middle, eye.fovea))
    # Mostly upright, where the fovea lies a little below the disc; but that must not be relied on.
    degrees = rng.normal(0, rng.choice([7, 20, 120], p=[0.8, 0.12, 0.08]))
    turn = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]
    turn = turn * (np.exp(rng.normal(0, 0.04, 2)) * np.array([rng.choice([-1, 1]), 1]))[:, None]
    return field, np.column_stack([turn, VIEW_PX / 2 - turn @ middle])
