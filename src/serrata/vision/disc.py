"""Find the optic disc, and fit its centre and size."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NoReturn, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.errors import InputError
from serrata.vision.regions import ConnectedRegion, contains_points, find_regions
from serrata.vision.structures import Structures
from serrata.vision.warp import convert_to_pairs

TYPICAL_DIAMETER_PX = 51.0
"""On the canvas; the median RetCam disc of the training set."""

_MIN_DIAMETER_PX, _MAX_DIAMETER_PX = 28, 100
_MIN_VISIBLE_AREA_PX = 200
_NEAR_RIM_PX = 36
_UNIT_DIRECTIONS = convert_to_pairs(np.exp(1j * np.pi * np.arange(8) / 4))
_MIN_CONFIDENCE = 0.8
_MIN_VESSEL_FRACTION = 0.01


class DiscFit(StrEnum):
    AREA = "area"
    """The centroid and the equal-area diameter; a disc cut by the field's rim is completed."""
    HOUGH = "hough"
    """The Circle Hough Transform of Agrawal et al."""

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise InputError(f"The disc fit is {value!r}; use one of: {', '.join(cls)}.")


@dataclass(frozen=True, slots=True)
class Disc:
    x: float
    y: float
    diameter: float

    @classmethod
    def from_centre(cls, centre: ArrayLike, diameter: float) -> Self:
        x, y = np.asarray(centre).tolist()
        return cls(x, y, float(diameter))

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([self.x, self.y])

    @property
    def has_plausible_size(self) -> bool:
        return _MIN_DIAMETER_PX <= self.diameter <= _MAX_DIAMETER_PX


def find_disc(
    structures: Structures, level: int, fit: DiscFit = DiscFit.AREA
) -> tuple[Disc, ConnectedRegion] | None:
    """Find the likeliest disc that has a plausible size and vessels around it."""
    for region in sort_by_evidence(find_regions(structures.maps["disc"], level)):
        if len(region.pixels) < _MIN_VISIBLE_AREA_PX:
            continue
        if not is_confident(region):
            continue
        field = structures.canvas.field
        disc = fit_hough(region) if fit is DiscFit.HOUGH else fit_area(region, field)
        if (
            disc
            and disc.has_plausible_size
            and _compute_vessel_fraction(structures, disc) >= _MIN_VESSEL_FRACTION
        ):
            return disc, region
    return None


def sort_by_evidence(candidates: list[ConnectedRegion]) -> list[ConnectedRegion]:
    return sorted(candidates, key=lambda each: -(each.probabilities**4).sum())


def is_confident(region: ConnectedRegion) -> bool:
    return bool(np.percentile(region.probabilities, 75) >= _MIN_CONFIDENCE)


def fit_area(region: ConnectedRegion, field: NDArray[np.bool_]) -> Disc:
    centre = region.pixels.mean(axis=0)
    diameter = float(2 * np.sqrt(len(region.pixels) / np.pi))
    free = contains_points(field, region.outline[:, None] + 2 * _UNIT_DIRECTIONS).all(axis=1)
    if not contains_points(field, centre + _NEAR_RIM_PX * _UNIT_DIRECTIONS).all():
        # The rim dims and squeezes a disc, even one whose outline stops short of it.
        diameter = max(diameter, TYPICAL_DIAMETER_PX)
    if free.all() or free.sum() < 3:
        return Disc.from_centre(centre, diameter)

    # The hidden part cannot be measured. Too small a disc would shrink the zones, so err large.
    longest = 2 * cv2.minEnclosingCircle(region.outline)[1]
    whole = max(diameter, longest / 1.08, TYPICAL_DIAMETER_PX)
    diameter += (whole - diameter) * min(1.0, (1 - free.mean()) / 0.3)
    hidden_side = region.outline[~free].mean(axis=0) - region.outline[free].mean(axis=0)
    arc = region.outline[free]
    centre = centre + hidden_side / np.linalg.norm(hidden_side) * diameter / 4
    for _ in range(30):  # The circle of that diameter that best fits the free arc.
        spokes = arc - centre
        lengths = np.linalg.norm(spokes, axis=1, keepdims=True) + 1e-9
        centre = centre + (spokes * (1 - diameter / 2 / lengths)).mean(axis=0)
    return Disc.from_centre(centre, diameter)


def fit_hough(region: ConnectedRegion) -> Disc | None:
    """Fit the strongest Hough circle to the edge of `region`, with the radii of Agrawal et al."""
    corner = region.pixels.min(axis=0) - _MAX_DIAMETER_PX // 2
    patch = np.zeros((np.ptp(region.pixels, axis=0) + _MAX_DIAMETER_PX)[::-1], np.uint8)
    patch[tuple((region.pixels - corner).T[::-1])] = 255
    smooth = cv2.GaussianBlur(patch, (0, 0), 1.5)
    circles = cv2.HoughCircles(
        smooth,
        cv2.HOUGH_GRADIENT,
        1.5,
        _MAX_DIAMETER_PX,
        param1=50,
        param2=8,
        minRadius=10,
        maxRadius=40,
    )
    if circles is None:
        return None
    x, y, radius = circles[0, 0].tolist()
    return Disc(x + float(corner[0]), y + float(corner[1]), 2 * radius)


def _compute_vessel_fraction(structures: Structures, disc: Disc) -> float:
    """Compute the vessel fraction of a ring around `disc`, which is near zero for glare."""
    ring = np.zeros(structures.canvas.field.shape, np.uint8)
    centre = round(disc.x), round(disc.y)
    cv2.circle(ring, centre, round(1.5 * disc.diameter), 1, -1)
    cv2.circle(ring, centre, round(0.6 * disc.diameter), 0, -1)
    return cv2.mean(structures.maps["vessels"], ring & structures.canvas.field)[0] / 255
