"""How far the retina is vascularised: where vessels end, or a lower bound on it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from serrata.rop.analysis.coverage import ClockHourCoverage
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.registration import RegisteredViews
from serrata.rop.analysis.zones import compute_clock_direction, compute_clock_hours
from serrata.rop.findings import ARop, Coverage, Findings, Plus, Stage, Zone, sort_terms
from serrata.vision.regions import contains_points
from serrata.vision.warp import Points, Warp

_POINT_STRIDE = 3
_MIN_FRONT_DD = 4.0
"""Nearer than this, vessels end at the avascular centre of the macula."""
_TERMINAL_BAND_DD = 1.5
_MIN_TERMINAL_VESSEL_COUNT = 2.5
"""Vessels fade one at a time in haze or blur, but stop together at a front."""
_PROBE_OFFSETS_HOURS = np.linspace(-0.4, 0.4, 5)
_PROBE_OFFSETS_DD = np.linspace(0.5, 2.0, 7)
_MIN_VISIBLE_SHARE = 0.5
_BRIGHTNESS_RATIO_RANGE = (0.8, 1.3)
"""Of the retina beyond the vessels to that beside them. Outside it lies shadow or glare."""
_UNRESOLVED_VESSEL_DD = 1.0
"""How far vessels too fine to trace may go on beyond the traced ones."""


class VascularExtent(BaseModel, frozen=True):
    """The extent of the vessels in an eye without a ridge. It holds only for `clock_hours`."""

    ends_seen: bool
    """True if the vessels end in visible retina; False if they leave the picture or fade."""
    zone: tuple[Zone, ...]
    """Every zone in which they may end."""
    distance_dd: float
    """The nearest front if `ends_seen`, or else the farthest that vessels were followed."""
    clock_hours: tuple[int, ...]

    def __str__(self) -> str:
        hours = f"at {', '.join(map(str, self.clock_hours))} o'clock"
        distance = f"{self.distance_dd:.1f} DD from the disc"
        if self.ends_seen:
            return f"Vessels end in visible retina {hours}; nearest {distance}."
        if self.zone[0] is Zone.I:
            return f"Vessels are seen up to {distance}. Their ends are not seen."
        zone = "posterior zone II" if self.zone[0] is Zone.POSTERIOR_II else f"zone {self.zone[0]}"
        return f"Vessels reach at least {zone} {hours}, up to {distance}. Their ends are not seen."


def measure_vascular_extent(
    registration: RegisteredViews, coverage: ClockHourCoverage
) -> VascularExtent:
    """Return the zone of the nearest vessel front or, without one, a lower bound on the zone."""
    scale = coverage.scale
    error_dd = max(position.error_dd for _, position in registration.list_joined_views())
    if fronts_dd := find_vessel_fronts(registration):
        distance_dd, margin_dd = min(fronts_dd.values()), _UNRESOLVED_VESSEL_DD / 2
        zones = scale.find_zones_at(distance_dd + margin_dd, error_dd + margin_dd)
        hours = sorted(fronts_dd)
    else:
        distance_dd = max(coverage.reach_dd.values())
        zones = scale.find_zones_beyond(distance_dd, error_dd)
        hours = [
            hour
            for hour, reach_dd in coverage.reach_dd.items()
            if reach_dd and scale.find_zones_beyond(reach_dd, error_dd) == zones
        ]
    return VascularExtent(
        ends_seen=bool(fronts_dd),
        zone=sort_terms(zones),
        distance_dd=round(distance_dd, 2),
        clock_hours=tuple(hours),
    )


def narrow_zone(findings: Findings, extent: VascularExtent | None) -> frozenset[Zone]:
    """Return the zone of `findings`, narrowed by a vessel front if the stage is 0.

    A front rules out the zones beyond it. Vessels may end nearer in another clock hour, so it
    rules out nearer zones only where that cannot delay the next examination: the eye shows no
    disease, and its incomplete coverage already limits the interval.
    """
    if not (extent and extent.ends_seen and findings.stage == {Stage.ZERO}):
        return findings.zone
    is_healthy = findings.plus == {Plus.NONE} and findings.a_rop is ARop.NO
    if is_healthy and findings.coverage is Coverage.INCOMPLETE:
        return frozenset(extent.zone)
    order = list(Zone)
    first_index = min(map(order.index, findings.zone | {*extent.zone}))
    return frozenset(order[first_index : order.index(extent.zone[-1]) + 1])


def find_vessel_fronts(registration: RegisteredViews) -> dict[int, float]:
    """Return the distance in DD at which vessels end in visible retina, by clock hour.

    Each hour is judged in the view whose vessels go farthest, since a nearer end in another view
    is an artefact of that view.
    """
    farthest: dict[int, tuple[float, bool]] = {}
    for view, position in registration.list_joined_views():
        for hour, reach_dd, is_front in _measure_vessel_ends(view, position.to_eye):
            farthest[hour] = max((reach_dd, is_front), farthest.get(hour, (0, False)))
    return {hour: reach_dd for hour, (reach_dd, is_front) in farthest.items() if is_front}


def _measure_vessel_ends(view: MeasuredView, warp: Warp) -> Iterator[tuple[int, float, bool]]:
    """Yield each clock hour that has vessels, their reach in DD, and whether that is a front."""
    if view.lines is None:
        return
    canvas_points = view.lines.points[::_POINT_STRIDE]
    points = warp(canvas_points)
    hours, distances_dd = compute_clock_hours(points), np.linalg.norm(points, axis=1)
    reaches_dd = np.zeros(hours.max() + 1)
    np.maximum.at(reaches_dd, hours, distances_dd)
    is_terminal = distances_dd > reaches_dd[hours] - _TERMINAL_BAND_DD
    # Points are a pixel apart, so the length of vessel in a band gives the number that cross it.
    lengths_dd = np.bincount(hours, is_terminal) * _POINT_STRIDE * warp.scale
    vessel_counts = lengths_dd / _TERMINAL_BAND_DD
    for hour in np.flatnonzero(reaches_dd).tolist():
        reach_dd = float(reaches_dd[hour])
        if reach_dd < _MIN_FRONT_DD or vessel_counts[hour] < _MIN_TERMINAL_VESSEL_COUNT:
            yield hour, reach_dd, False
            continue
        rays = compute_clock_direction(hour + _PROBE_OFFSETS_HOURS)
        probes = warp.apply_inverse(rays[:, None] * (reach_dd + _PROBE_OFFSETS_DD)[:, None])
        terminal_points = canvas_points[is_terminal & (hours == hour)]
        yield hour, reach_dd, _is_retina_visible(view, probes, terminal_points)


def _is_retina_visible(view: MeasuredView, probes: Points, vessel_points: Points) -> bool:
    """Return whether `probes` lie on retina that is lit like the retina at `vessel_points`."""
    is_usable = contains_points(view.quality.usable, probes)
    if is_usable.mean() < _MIN_VISIBLE_SHARE:
        return False
    green = view.structures.canvas.pixels[..., 1]
    reference = _sample_median(green, vessel_points)
    low, high = _BRIGHTNESS_RATIO_RANGE
    return low * reference <= _sample_median(green, probes[is_usable]) <= high * reference


def _sample_median(image: NDArray[np.float32], points: Points) -> float:
    x, y = points.round().astype(int).clip(0, np.array(image.shape[::-1]) - 1).T
    return float(np.median(image[y, x]))
