"""A graded photograph in memory, with the points at which its grade is likely to show."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.training.examples import FIXED_POINT, Plane
from serrata.vision.classifier import GRADES
from serrata.vision.field import erode_mask, read_canvas
from serrata.vision.structures import StructureModel, Structures, segment_canvas

NORMAL = frozenset({"normal"})
RIDGE_GRADES = frozenset({"stage 1", "stage 2", "stage 3"})
ROP_GRADES = frozenset(GRADES) - {"normal", "laser"}
ANY_GRADE = frozenset(GRADES)

Source = Literal["graded", "extra", "adult"]
_CELL_PX = 16


@dataclass(frozen=True, slots=True)
class LabelledPhotograph:
    path: Path
    source: Source
    grades: frozenset[str] = ANY_GRADE
    """The grades that the photograph's label allows."""
    eye: str | None = None


@dataclass(frozen=True, slots=True)
class GradedExample:
    photograph: LabelledPhotograph
    pixels: NDArray[np.uint16]
    field: Plane
    crop_weights: NDArray[np.float64]
    """The probability that a crop is centred on each cell of the canvas."""

    def draw_crop_centre(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw the x and y of a crop's centre."""
        index = rng.choice(self.crop_weights.size, p=self.crop_weights.ravel())
        row, column = np.unravel_index(index, self.crop_weights.shape)
        return (np.array([column, row]) + 0.5) * _CELL_PX


def load_graded_example(photograph: LabelledPhotograph, model: StructureModel) -> GradedExample:
    """Load `photograph`. The structure network `model` finds where its crops should lie."""
    canvas = read_canvas(photograph.path)
    weights = _compute_crop_weights(segment_canvas(canvas, model), photograph.grades)
    pixels = (canvas.pixels * FIXED_POINT).astype(np.uint16)
    return GradedExample(photograph, pixels, canvas.field.astype(np.uint8) * 255, weights)


def _compute_crop_weights(structures: Structures, grades: frozenset[str]) -> NDArray[np.float64]:
    """Weight the ridge for stages, vessels for A-ROP, and contrast for scars and detachments.

    Normal photographs get a mixture, so that what resembles disease in them is seen as often.
    """

    def pool_cells(plane: NDArray[np.float32], power: int) -> NDArray[np.float64]:
        cells = cv2.resize(plane, None, None, 1 / _CELL_PX, 1 / _CELL_PX, cv2.INTER_AREA)
        weights = cells.astype(float) ** power + 1e-12
        return weights / weights.sum()

    inside = erode_mask(structures.canvas.field, _CELL_PX).astype(np.float32)
    disc, vessels, ridge = (
        structures.maps[name].astype(np.float32) / 255 for name in ("disc", "vessels", "ridge")
    )
    normal_anatomy = cv2.dilate(np.maximum(disc, vessels), np.ones((25, 25), np.uint8))
    contrast = cv2.blur(np.abs(structures.contrast) * inside * (1 - normal_anatomy), (48, 48))
    at_ridge, at_vessels = pool_cells(ridge, 2), pool_cells(vessels, 2)
    at_contrast = pool_cells(np.asarray(contrast, np.float32), 8)
    if grades <= RIDGE_GRADES:
        return at_ridge
    if grades == {"laser"}:
        return at_contrast
    if grades == {"A-ROP"}:
        return at_vessels
    if grades <= ROP_GRADES:
        return (at_ridge + at_contrast) / 2
    return (at_ridge + at_contrast + at_vessels + pool_cells(inside, 1)) / 4
