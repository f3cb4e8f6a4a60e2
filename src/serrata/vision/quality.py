"""The quality gate. A photograph that fails it says nothing about the eye."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.centrelines import Centrelines
from serrata.vision.compression import compute_blockiness
from serrata.vision.disc import TYPICAL_DIAMETER_PX
from serrata.vision.field import Canvas
from serrata.vision.modality import is_angiogram
from serrata.vision.opacity import compute_opacity_score
from serrata.vision.ridge import Ridge
from serrata.vision.structures import Structures

# Each limit lies a margin beyond the worst gradable photograph of the training set.
_DARK_LEVEL = 35
_SATURATED_LEVEL = 244
_MAX_SATURATED_FRACTION = 0.35
_MAX_BLUE_TO_RED = 1.7
_MAX_MEDIAN_CONTRAST = 1.75
_MIN_SHARPNESS = 0.49
_MIN_SHARPNESS_OF_SPARSE_VESSELS = 0.65
_MAX_SPARSE_VESSEL_DD = 10.0
_MIN_VESSEL_DEPTH = 0.25
_MAX_ENLARGEMENT = 1.6
_MIN_VESSEL_DD = 5.0
_MIN_VESSEL_BESIDE_RIDGE_DD = 2.0
_MIN_FIELD_AREA_PX = 160**2
_MAX_OPACITY_SCORE = 0.9
_MAX_BLOCKINESS = 0.2
ADULT_THRESHOLD = 0.8
"""In the train splits, infants reach 0.71, and all but 1 of 89 adults exceed 0.88."""
_MAX_MOTION_BLUR_PROBABILITY = 0.5


class QualityFault(StrEnum):
    DARK = "too dark"
    OVEREXPOSED = "overexposed"
    NOT_A_RETINA = "not a retina"
    TOO_SMALL = "too small: little or no retina is in the frame"
    BLURRED = "blurred"
    NO_VESSELS = "blurred, hazy or not a retina: no vessels can be seen"
    NOT_COLOUR = "not a colour photograph: an angiogram, a filtered image or a scan"
    ADULT = "not a wide-field infant photograph: it looks like an adult's"
    MOTION_BLUR = "blurred by movement"
    COMPRESSED = "too heavily compressed: export it again at a higher JPEG quality"
    OPACITY = "a large white or opaque area hides the retina: a mass, or glare"


@dataclass(frozen=True, slots=True)
class Quality:
    fault: QualityFault | None
    usable: NDArray[np.bool_]
    """The part of the canvas that is neither black nor burnt out."""

    @property
    def may_show_disease(self) -> bool:
        """False if the image is not an infant's retina in colour, so that no finding applies."""
        return self.fault not in (
            QualityFault.NOT_A_RETINA,
            QualityFault.NOT_COLOUR,
            QualityFault.ADULT,
        )


def assess_quality(structures: Structures, lines: Centrelines | None, ridge: Ridge) -> Quality:
    canvas = structures.canvas
    red, green = (cv2.extractChannel(canvas.pixels, index) for index in (0, 1))
    usable = (
        canvas.field & (cv2.max(red, green, red) > _DARK_LEVEL / 2) & (green < _SATURATED_LEVEL)
    )
    return Quality(_find_fault(structures, lines, ridge), usable)


def _find_fault(
    structures: Structures, lines: Centrelines | None, ridge: Ridge
) -> QualityFault | None:
    """Return the first fault. Those that change what a finding means come first."""
    canvas, prediction = structures.canvas, structures.prediction
    if canvas.non_colour_modality:
        return QualityFault.NOT_COLOUR
    if 16 * canvas.field[::4, ::4].sum() < _MIN_FIELD_AREA_PX:
        return QualityFault.TOO_SMALL
    light_fault = _find_exposure_fault(structures)
    if light_fault is not QualityFault.NOT_A_RETINA and is_angiogram(structures):
        return QualityFault.NOT_COLOUR
    if light_fault:
        return light_fault
    detail_fault = _find_detail_fault(canvas, lines, ridge)
    if detail_fault is QualityFault.NO_VESSELS:
        return detail_fault
    if prediction and prediction.adult_probability >= ADULT_THRESHOLD:
        return QualityFault.ADULT
    if compute_opacity_score(structures) > _MAX_OPACITY_SCORE:
        return QualityFault.OPACITY
    if compute_blockiness(canvas) > _MAX_BLOCKINESS:
        return QualityFault.COMPRESSED
    if prediction and prediction.motion_blur_probability > _MAX_MOTION_BLUR_PROBABILITY:
        return QualityFault.MOTION_BLUR
    return detail_fault


def _find_exposure_fault(structures: Structures) -> QualityFault | None:
    field = structures.canvas.field[::4, ::4]
    red, green, blue = (structures.canvas.pixels[::4, ::4, index][field] for index in range(3))
    if np.median(np.maximum(np.maximum(red, green), blue)) < _DARK_LEVEL:
        return QualityFault.DARK
    if (
        green >= _SATURATED_LEVEL
    ).mean() > _MAX_SATURATED_FRACTION:  # Red saturates in good photographs.
        return QualityFault.OVEREXPOSED
    clutter = np.median(np.abs(structures.contrast[::4, ::4][field]))
    if clutter > _MAX_MEDIAN_CONTRAST or np.median(blue) > _MAX_BLUE_TO_RED * np.median(red):
        return QualityFault.NOT_A_RETINA
    return None


def _find_detail_fault(
    canvas: Canvas, lines: Centrelines | None, ridge: Ridge
) -> QualityFault | None:
    length_dd = lines.weight.sum() / TYPICAL_DIAMETER_PX if lines else 0
    if not lines or length_dd < (_MIN_VESSEL_BESIDE_RIDGE_DD if ridge.pieces else _MIN_VESSEL_DD):
        return QualityFault.NO_VESSELS
    least = (
        _MIN_SHARPNESS if length_dd >= _MAX_SPARSE_VESSEL_DD else _MIN_SHARPNESS_OF_SPARSE_VESSELS
    )
    return QualityFault.BLURRED if compute_sharpness(canvas, lines) < least else None


def compute_sharpness(canvas: Canvas, lines: Centrelines) -> float:
    """Compute the ratio of fine to coarse contrast along the vessels; haze cancels out in it."""
    green = cv2.extractChannel(canvas.pixels, 1)
    x, y = lines.points.round().astype(int).clip(0, np.array(green.shape[::-1]) - 1).T
    # A small photograph is soft once enlarged, which is no fault of its focus.
    pixel = np.clip(1 / canvas.placement.scale, 1, _MAX_ENLARGEMENT)
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), pixel * at)[y, x] for at in (1, 2, 4))
    # Beside the black surround, a blur measures the rim and not the vessel.
    weight = lines.weight * (coarse > 0.97 * middle)
    depth = (weight * (middle - fine)).sum()
    if depth < _MIN_VESSEL_DEPTH * weight.sum():
        return 0  # These are the steps between grey levels, which stay crisp in any blur.
    return float(depth / max((weight * (coarse - middle)).sum(), 1e-6))
