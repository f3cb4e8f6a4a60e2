"""Regions of interest, as boxes on the canvas."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.vision.centrelines import Centrelines
from serrata.vision.disc import Disc
from serrata.vision.field import Canvas
from serrata.vision.regions import ConnectedRegion
from serrata.vision.structures import ProbabilityMap

WINDOW_PX = 224
"""A little over four disc diameters: a stretch of ridge, and the retina on both sides of it."""

_MIN_RIDGE_RESPONSE = 2.0
_SECTOR_COSINE = 0.8
_CANNY_RIM_PX = 25


class Box(NamedTuple):
    """`right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_points(cls, points: ArrayLike) -> Self:
        """Return the bounding box of the x, y `points`."""
        pixels = np.round(np.asarray(points, float)).astype(int)
        return cls(*pixels.min(axis=0).tolist(), *(pixels.max(axis=0) + 1).tolist())

    @classmethod
    def from_centre(cls, centre: ArrayLike, side: float) -> Self:
        left, top = np.round(np.asarray(centre) - side / 2).astype(int).tolist()
        return cls(left, top, left + round(side), top + round(side))

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def area(self) -> int:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def expand_to_square(self) -> Box:
        """Return a square of at least `WINDOW_PX`, so that a small box is not magnified."""
        side = max(self.right - self.left, self.bottom - self.top)
        return Box.from_centre(self.centre, max(side, WINDOW_PX))

    def shift_into(self, outer: Box) -> Box:
        """Translate this box so that as little as possible lies outside `outer`."""
        ends = np.subtract(outer, self).reshape(2, 2)
        shift = np.clip(0, ends.min(axis=0), ends.max(axis=0))
        return Box(*(np.tile(shift, 2) + self).tolist())

    def compute_iou(self, other: Box) -> float:
        shared = Box(
            *map(max, self[:2], other[:2], strict=False),
            *map(min, self[2:], other[2:], strict=False),
        ).area
        return shared / (self.area + other.area - shared)


def get_field_box(canvas: Canvas) -> Box:
    left, top, width, height = cv2.boundingRect(canvas.field.view(np.uint8))
    return Box(left, top, left + max(width, 1), top + max(height, 1))


def get_ridge_box(pieces: Sequence[ConnectedRegion]) -> Box | None:
    """Return the bounding box of `pieces`. It replaces the paper's YOLOv7, which needs boxes."""
    return Box.from_points(np.concatenate([piece.outline for piece in pieces])) if pieces else None


def find_canny_box(enhanced: NDArray[np.uint8], field: NDArray[np.bool_]) -> Box | None:
    """Find the box of the longest Canny contour inside the field: the paper's baseline."""
    smooth = cv2.GaussianBlur(cv2.extractChannel(enhanced, 1), (0, 0), 3)
    inner = cv2.erode(field.view(np.uint8), np.ones((_CANNY_RIM_PX,) * 2, np.uint8))
    edges = cv2.dilate(cv2.Canny(smooth, 10, 25, L2gradient=True), np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(edges * inner, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    longest = max(contours, key=lambda each: cv2.minEnclosingCircle(each)[1], default=None)
    return None if longest is None else Box.from_points(longest[:, 0])


def find_likeliest_ridge_box(probability: ProbabilityMap) -> Box | None:
    """Find a window on the maximum of the smoothed ridge `probability`."""
    _, peak, _, spot = cv2.minMaxLoc(cv2.GaussianBlur(probability.astype(np.float32), (0, 0), 10))
    return Box.from_centre(spot, WINDOW_PX) if peak >= _MIN_RIDGE_RESPONSE else None


def find_vessel_end_box(
    canvas: Canvas, lines: Centrelines | None, disc: Disc | None, side: int
) -> Box:
    """Find a window where the vessels end: temporal to `disc`, or toward avascular retina."""
    if lines is None or not lines.weight.any():
        return Box.from_centre(canvas.centre, side)
    if disc:  # Photographers aim at the macula, so the temporal side has the more room.
        origin, heading = disc.centre, np.array([1.0 if canvas.centre[0] >= disc.x else -1.0, 0])
    else:
        origin = np.average(lines.points, axis=0, weights=lines.weight)
        heading = canvas.centre - origin + 1e-6
    offsets = lines.points - origin
    reach = offsets @ heading / np.linalg.norm(heading)
    ahead = (reach > _SECTOR_COSINE * np.linalg.norm(offsets, axis=1)) & (lines.weight > 0)
    if not ahead.any():
        return Box.from_centre(canvas.centre, side)
    tips = lines.points[ahead & (reach >= np.percentile(reach[ahead], 90))]
    return Box.from_centre(np.median(tips, axis=0), side)


def list_peripheral_windows(canvas: Canvas, disc: Disc | None) -> list[Box]:
    """List windows along the edge of the field that do not overlap `disc`."""
    angles = np.arange(8) * np.pi / 4
    centres = canvas.centre + 0.65 * canvas.radius * np.column_stack(
        [np.cos(angles), np.sin(angles)]
    )
    field = get_field_box(canvas)
    windows = [Box.from_centre(centre, WINDOW_PX).shift_into(field) for centre in centres]
    avoided = disc and Box.from_centre(disc.centre, 1.5 * disc.diameter)
    return [window for window in windows if not (avoided and window.compute_iou(avoided))]
