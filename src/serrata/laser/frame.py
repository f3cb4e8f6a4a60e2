"""The coordinate system of one eye: microns from the fovea, with their uncertainty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.laser.limits import DISC_TO_FOVEA_UM, FOVEA_CLEARANCE_UM, SCALE_UNCERTAINTY

Point = tuple[float, float]
Points = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class RetinalFrame:
    """The landmarks in photograph pixels, and the scale. Microns run x right and y down."""

    fovea: Point
    disc: Point
    disc_diameter_px: float
    um_per_px: float
    scale_from_device: bool = False
    fovea_confirmed: bool = False
    fovea_error_um: float = 0
    disc_marked: bool = False
    notes: tuple[str, ...] = ()
    rival_fovea: Point | None = None
    """The detected fovea, if the marked one is far enough from it to be an input error."""
    queried_um_per_px: float | None = None
    """A typed scale that is too large to trust. It only tightens the outer limit."""

    def to_um(self, points_px: ArrayLike) -> Points:
        return (np.asarray(points_px, float) - self.fovea) * self.um_per_px

    def to_px(self, points_um: ArrayLike) -> Points:
        return np.asarray(points_um, float) / self.um_per_px + self.fovea

    @property
    def eye(self) -> Side:
        return "right" if self.fovea[0] < self.disc[0] else "left"

    @property
    def temporal_sign(self) -> int:
        """The sign of x on the side away from the disc."""
        return -1 if self.eye == "right" else 1

    def add_scale_margin(self, true_um: float) -> float:
        """Return the frame distance that spans at least `true_um` at any plausible scale."""
        if self.scale_from_device:
            return true_um
        # A fovea that lies farther from the disc than it seems makes each pixel span less.
        return true_um * (1 + self.fovea_error_um / DISC_TO_FOVEA_UM) / (1 - SCALE_UNCERTAINTY)

    def ring_um(self, reach_um: float = 0) -> float:
        """Return the radius that keeps a spot of `reach_um` outside the true foveal clearance."""
        return self.add_scale_margin(FOVEA_CLEARANCE_UM + reach_um) + self.fovea_error_um

    @property
    def max_scale_ratio(self) -> float:
        """The upper bound of true microns per frame micron, for the outer limit.

        That limit is measured from the fovea as given. Only the foveal ring allows for the fovea's
        error, since a burn too far out still falls on oedema, and one too far in costs sight.
        """
        if self.queried_um_per_px:
            return self.queried_um_per_px / self.um_per_px
        return 1.0 if self.scale_from_device else 1 + SCALE_UNCERTAINTY


def validate_points(values: ArrayLike) -> Points:
    """Return `values` as a finite (n, 2) array, or raise InputError."""
    try:
        points = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Spot centres must be pairs of numbers, x and y ({error}).") from None
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise InputError(f"Spot centres have the shape {points.shape}; it must be (n, 2).")
    if not np.isfinite(points).all():
        raise InputError("Spot centres hold NaN or infinity; each must be a finite number.")
    return points.reshape(-1, 2)
