"""Score the evidence for a large region that hides the retina, such as a white mass or glare.

Such a region is a basin of the colour gradient: smooth inside, and closed by an edge all the way
round. Uneven lighting has no closed edge, and a bright posterior pole has vessels.
"""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from serrata.vision.field import erode_mask
from serrata.vision.structures import Structures

_CELL_PX = 8
_LOG_OFFSET = 24
_EDGE_GRADIENTS = (0.02, 0.03, 0.045, 0.07, 0.11)
"""In log colour per cell."""
_NOISE_GRADIENT = 0.01
_MIN_AREA_CELLS = 50
"""A circle of 1.25 disc diameters, without its edge."""
_MAX_VESSEL_SHARE = 0.012
_MAX_VASCULAR_MASS_SHARE = 0.25
_PALE_WEIGHT = 1.6
_VASCULAR_WEIGHT = 0.5
_RING_CELLS = 5


def compute_opacity_score(structures: Structures) -> float:
    """Return the score of the strongest basin; 0 if there is none."""
    canvas = structures.canvas
    samples = cv2.convertScaleAbs(_subsample(canvas.pixels, _CELL_PX // 2))
    cells = _subsample(
        cv2.medianBlur(samples, 5), 2
    )  # The median removes vessels and a thin ridge.
    colour = np.log(cells.astype(np.float32) + _LOG_OFFSET)
    dx, dy = (cv2.Sobel(colour, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    gradient = cv2.GaussianBlur(np.sqrt(cv2.transform(dx**2 + dy**2, np.ones((1, 3)))), (3, 3), 0)
    field = erode_mask(canvas.field[::_CELL_PX, ::_CELL_PX].copy(), 2).view(np.uint8)
    rim = field - erode_mask(field.view(bool), 1)
    vessels = _subsample(cv2.blur(_subsample(structures.maps["vessels"], 2), (4, 4)), _CELL_PX // 2)
    max_vascular_area = _MAX_VASCULAR_MASS_SHARE * cv2.countNonZero(field)

    scores = [0.0]
    for edge in _EDGE_GRADIENTS:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(
            (gradient < edge) & field, connectivity=4
        )
        areas = stats[:, cv2.CC_STAT_AREA]
        for label in 1 + np.flatnonzero(areas[1:] >= _MIN_AREA_CELLS):
            basin = (labels == label).view(np.uint8)
            is_vascular = cv2.mean(vessels, basin)[0] > 255 * _MAX_VESSEL_SHARE
            if is_vascular and areas[label] > max_vascular_area:
                continue
            step = _compute_colour_step(colour, basin, field)
            is_pale = step[1:].sum() > 0
            if is_vascular and not is_pale:
                continue
            border = basin - cv2.erode(basin, np.ones((3, 3), np.uint8))
            enclosure = 1 - cv2.mean(rim, border)[0]
            steepness = edge / (cv2.mean(gradient, basin)[0] + _NOISE_GRADIENT)
            weight = _PALE_WEIGHT**is_pale * _VASCULAR_WEIGHT**is_vascular
            scores.append(float(weight * steepness * enclosure * np.sqrt(np.linalg.norm(step))))
    return max(scores)


def _compute_colour_step(colour: MatLike, basin: MatLike, field: MatLike) -> NDArray[np.float64]:
    """Subtract the mean colour of a ring beyond the basin's edge from the basin's mean colour."""
    outer, inner = (
        cv2.dilate(basin, np.ones((2 * radius + 1,) * 2, np.uint8))
        for radius in (_RING_CELLS, _RING_CELLS - 2)
    )
    ring = (outer - inner) & field
    if not ring.any():
        return np.zeros(3)
    return np.subtract(cv2.mean(colour, basin), cv2.mean(colour, ring))[:3]


def _subsample(image: MatLike, stride: int) -> MatLike:
    """Return `image[::stride, ::stride]` as a contiguous array, faster than NumPy copies it."""
    return cv2.resize(image, None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_NEAREST)
