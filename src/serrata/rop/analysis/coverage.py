"""Measure the retina, vessels and ridge that the joined views show, by clock hour."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from serrata.rop.analysis.registration import RegisteredViews
from serrata.rop.analysis.zones import (
    PLAUSIBLE_FOVEA_DD,
    ZoneScale,
    compute_clock_direction,
    compute_clock_hours,
)
from serrata.rop.findings import Eye
from serrata.vision.regions import contains_points

HOURS = tuple(range(1, 13))
STANDARD_VIEWS = ("disc", "temporal", "nasal", "superior", "inferior")

_RADII_DD = np.arange(0.75, 18, 0.25)
_RAYS = compute_clock_direction(np.array(HOURS, float))[:, None] * _RADII_DD[:, None]
# As far as a RetCam frame reaches with the disc at its edge, less a margin for aim.
_MIN_HORIZONTAL_EXTENT_DD, _MIN_VERTICAL_EXTENT_DD = 10.0, 8.0
_MAX_VESSEL_GAP_DD = 1.0
_POSTERIOR_POLE_DD = 4.0
"""Gaps nearer than this are the macula, which has no large vessels."""
_MIN_OFF_CENTRE_DD = 1.5


@dataclass(frozen=True, slots=True)
class ClockHourCoverage:
    """Distances by clock hour, in disc diameters from the disc's centre."""

    scale: ZoneScale
    fovea: NDArray[np.float64]
    """In eye coordinates."""
    fovea_marked: bool
    seen_dd: Mapping[int, float]
    """How far the retina is seen without a gap."""
    reach_dd: Mapping[int, float]
    """How far vessels are seen. They may go farther."""
    ridge_dd: Mapping[int, float]
    """The ridge's nearest point, in the hours that have one."""

    @property
    def missing_views(self) -> tuple[str, ...]:
        temporal, nasal = (3, 9) if self.fovea[0] > 0 else (9, 3)
        required = {
            "temporal": (temporal, _MIN_HORIZONTAL_EXTENT_DD),
            "nasal": (nasal, _MIN_HORIZONTAL_EXTENT_DD),
            "superior": (12, _MIN_VERTICAL_EXTENT_DD),
            "inferior": (6, _MIN_VERTICAL_EXTENT_DD),
        }
        return tuple(name for name, (hour, dd) in required.items() if self.seen_dd[hour] < dd)

    @property
    def is_complete(self) -> bool:
        """Whether all five views are present, and cover zone I in every clock hour."""
        zone_one = self.scale.zone_one_band_dd[1]
        return not self.missing_views and min(self.seen_dd.values()) >= zone_one


def measure_coverage(
    registration: RegisteredViews, eye: Eye | None, estimate: ZoneScale
) -> ClockHourCoverage | None:
    """Return None without a disc. `estimate` is the scale to use unless a fovea is marked."""
    if registration.reference is None:
        return None
    seen = np.zeros(_RAYS.shape[:2], bool)
    vessels = [np.empty((0, 2))]
    for view, position in registration.list_joined_views():
        seen |= contains_points(view.quality.usable, position.to_eye.apply_inverse(_RAYS))
        if view.lines:
            vessels.append(position.to_eye(view.lines.confident_vessel_points[::3]))
    ridges = [
        position.to_eye(piece.outline)
        for view, position in registration.list_positioned_views()
        for piece in view.ridge_pieces
    ]
    contiguous_dd = np.r_[0, _RADII_DD][seen.cumprod(axis=1).sum(axis=1)]
    points = np.concatenate(vessels)
    ridge = _group_distances_by_hour(np.concatenate([np.empty((0, 2)), *ridges]))

    marks = [
        position.to_eye(view.marked_fovea)
        for view, position in registration.list_positioned_views()
        if view.marked_fovea is not None
    ]
    min_dd, max_dd = PLAUSIBLE_FOVEA_DD
    if marks := [mark for mark in marks if min_dd <= np.linalg.norm(mark) <= max_dd]:
        fovea = max(marks, key=lambda point: float(np.linalg.norm(point)))
    else:
        fovea = np.array([_infer_temporal_side(registration, eye) * estimate.fovea_dd, 0])
    return ClockHourCoverage(
        scale=ZoneScale.from_mark(float(np.linalg.norm(fovea))) if marks else estimate,
        fovea=fovea,
        fovea_marked=bool(marks),
        seen_dd=dict(zip(HOURS, contiguous_dd.tolist(), strict=True)),
        reach_dd=_measure_vessel_reach(_group_distances_by_hour(points)),
        ridge_dd={hour: float(distances.min()) for hour, distances in ridge.items()},
    )


def _group_distances_by_hour(points: NDArray[np.float64]) -> dict[int, NDArray[np.float64]]:
    hours, distances = compute_clock_hours(points), np.linalg.norm(points, axis=1)
    return {hour: distances[hours == hour] for hour in HOURS if hour in hours}


def _measure_vessel_reach(vessels: Mapping[int, NDArray[np.float64]]) -> dict[int, float]:
    """Return the reach of the vessels that lead back to the disc, ignoring any stray line."""
    reach = {}
    for hour in HOURS:
        nearby = [vessels.get((hour + step) % 12 + 1, np.empty(0)) for step in (-2, -1, 0)]
        outward = np.sort(np.concatenate([[_POSTERIOR_POLE_DD], *nearby, [np.inf]]))
        outward = outward[outward >= _POSTERIOR_POLE_DD]
        end = outward[np.argmax(np.diff(outward) > _MAX_VESSEL_GAP_DD)]
        in_hour = vessels.get(hour, np.empty(0))
        reach[hour] = float(in_hour[in_hour <= end].max(initial=0))
    return reach


def _infer_temporal_side(registration: RegisteredViews, eye: Eye | None) -> int:
    """Return -1 if the macula is left of the disc, else 1. A wrong guess moves no zone."""
    if eye:
        return -1 if eye is Eye.RIGHT else 1
    view, position = min(registration.list_joined_views(), key=lambda pair: pair[1].join_count)
    centre_x = position.to_eye(view.structures.canvas.centre)[0]
    if abs(centre_x) > _MIN_OFF_CENTRE_DD:  # Photographers aim at the macula.
        return 1 if centre_x > 0 else -1
    # Thin vessels end at the macula, so only their confident points tell it from the nasal side.
    vessels = position.to_eye(view.lines.confident_points) if view.lines else np.empty((0, 2))
    x, y = vessels.T
    left_count, right_count = (int((np.hypot(x - side, y) < 1.2).sum()) for side in (-3, 3))
    return -1 if left_count <= right_count else 1
