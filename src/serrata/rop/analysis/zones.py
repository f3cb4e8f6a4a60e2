"""The zones, in disc diameters (DD) from the centre of the disc."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.rop.findings import Zone

DEFAULT_FOVEA_DD = 3.0
_FOVEA_BAND_DD = (2.3, 3.76)
PLAUSIBLE_FOVEA_DD = (1.5, 6.0)
_POSTERIOR_II_WIDTH_DD = 2.0
_MARKING_ERROR_DD = 0.1


@dataclass(frozen=True, slots=True)
class ZoneScale:
    """The distance from disc to fovea: the nominal value, and its minimum and maximum.

    >>> sorted(ZoneScale.from_estimate().find_zones_at(5.0))
    [<Zone.I: 'I'>, <Zone.POSTERIOR_II: 'posterior II'>]
    """

    fovea_dd: float
    min_fovea_dd: float
    max_fovea_dd: float

    def __post_init__(self) -> None:
        low, high = PLAUSIBLE_FOVEA_DD
        if not low <= self.fovea_dd <= high:
            raise InputError(
                f"`fovea_dd` is {self.fovea_dd:g}; it must be from {low:g} to {high:g}.",
                parameter="fovea_dd",
                value=self.fovea_dd,
            )

    @classmethod
    def from_estimate(cls, fovea_dd: float = DEFAULT_FOVEA_DD) -> Self:
        return cls(fovea_dd, min(_FOVEA_BAND_DD[0], fovea_dd), max(_FOVEA_BAND_DD[1], fovea_dd))

    @classmethod
    def from_mark(cls, fovea_dd: float) -> Self:
        return cls(fovea_dd, fovea_dd - _MARKING_ERROR_DD, fovea_dd + _MARKING_ERROR_DD)

    @property
    def edges_dd(self) -> dict[Zone, float]:
        """The outer edge of each ring. Zone II's is a convention, which errs posterior."""
        zone_one = 2 * self.fovea_dd
        return {
            Zone.I: zone_one,
            Zone.POSTERIOR_II: zone_one + _POSTERIOR_II_WIDTH_DD,
            Zone.II: 2 * zone_one,
        }

    @property
    def zone_one_band_dd(self) -> tuple[float, float]:
        return 2 * self.min_fovea_dd, 2 * self.max_fovea_dd

    def find_zones_at(self, distance_dd: float, error_dd: float = 0.0) -> frozenset[Zone]:
        """Return every zone in which a point at `distance_dd` ± `error_dd` may lie."""
        near, far = distance_dd - error_dd, distance_dd + error_dd
        inner, outer = self.zone_one_band_dd
        possible = {
            Zone.I: near <= outer,
            Zone.POSTERIOR_II: far > inner and near <= outer + _POSTERIOR_II_WIDTH_DD,
            Zone.II: far > inner + _POSTERIOR_II_WIDTH_DD,
            Zone.III: near > max(self.edges_dd[Zone.II], outer + _POSTERIOR_II_WIDTH_DD),
        }
        return frozenset(zone for zone, may_be in possible.items() if may_be)

    def find_zones_beyond(self, reach_dd: float, error_dd: float = 0.0) -> frozenset[Zone]:
        """Return every zone in which vessels that are seen out to `reach_dd` may end."""
        order = list(Zone)
        first = min(map(order.index, self.find_zones_at(reach_dd, error_dd)))
        return frozenset(order[first:])


def compute_clock_hours(points: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return the hour, 1 to 12, of `points` about the disc, with x right and y down."""
    hours = np.arctan2(points[..., 0], -points[..., 1]) * 6 / np.pi
    return (np.round(hours).astype(np.int64) - 1) % 12 + 1


def compute_clock_direction(hours: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.stack([np.sin(hours * np.pi / 6), -np.cos(hours * np.pi / 6)], axis=-1)
