"""The safety check. It measures each spot against the site, independently of pattern and region."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy.spatial import KDTree

from serrata.errors import InputError
from serrata.laser.frame import Points, RetinalFrame
from serrata.laser.limits import (
    DISC_CLEARANCE_UM,
    MAX_PLAN_SPOTS,
    OUTER_LIMIT_UM,
    TEMPORAL_LIMIT_UM,
    Settings,
)
from serrata.laser.site import Layer, Site
from serrata.vision.regions import contains_points

Distances = NDArray[np.float64]

RULES = {
    "fovea": "Clear of the fovea",
    "rival_fovea": "Clear of the automatic fovea too",
    "outer_limit": "Within the outer limit",
    "disc": "Clear of the disc",
    "pitch": "Apart from each other",
    "oedema": "Within the oedema",
    "view": "Within the photograph",
    "vessels": "Off vessels",
    "hard_exudates": "Off hard exudates",
    "soft_exudates": "Off soft exudates",
    "haemorrhages": "Off haemorrhages",
    "plaques": "Off broad plaques and glare",
    "scars": "Off old scars",
    "no_go": "Off no-go areas",
    "earlier": "Apart from earlier spots",
}
_BLOCKING_RULES = {"vessels", "hard_exudates", "soft_exudates", "haemorrhages", "plaques"}
_PITCH_ROUNDING_UM = 0.5
"""A lattice at exactly the pitch still passes once its coordinates have been rounded."""
_MAX_COORDINATE_PX = 1e6
_MAX_LISTED_SPOTS = 12


class RuleResult(BaseModel, frozen=True):
    rule: str
    broken_by: tuple[int, ...]
    """The spots that break it, numbered from 1."""
    spare_um: float | None
    """The minimum clearance of any spot; None if the rule has nothing to measure against."""

    @property
    def title(self) -> str:
        return RULES[self.rule]

    def format_spots(self) -> str:
        """List the spots that break the rule, as in "spots 1, 2 and 5 more"."""
        listed = ", ".join(map(str, self.broken_by[:_MAX_LISTED_SPOTS]))
        count = len(self.broken_by)
        more = f" and {count - _MAX_LISTED_SPOTS} more" if count > _MAX_LISTED_SPOTS else ""
        return f"spot{'s' * (count > 1)} {listed}{more}"


class SafetyReport(BaseModel, frozen=True):
    passed: bool
    blocked: int
    """Spots that may touch a vessel, an exudate or a haemorrhage."""
    redundant: int
    """Spots that may touch retina outside the oedema."""
    rules: tuple[RuleResult, ...]

    @property
    def broken(self) -> list[RuleResult]:
        return [result for result in self.rules if result.broken_by]

    def list_violations(self) -> dict[int, list[RuleResult]]:
        """Map the number of each failing spot, in order, to the rules that it breaks."""
        violations: dict[int, list[RuleResult]] = {}
        for result in self.broken:
            for number in result.broken_by:
                violations.setdefault(number, []).append(result)
        return dict(sorted(violations.items()))


class SafetyCheck:
    """The rules for one site. It is built once, and each call then takes milliseconds."""

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site, self._settings = site, settings
        frame = site.frame
        self._disc = _LayerBorder.from_layer(site.disc, frame)
        self._outlines = {
            "oedema": _LayerBorder.from_layer(site.oedema, frame, outside=True),
            "view": _LayerBorder.from_layer(site.view, frame, outside=True),
            **{
                name: _LayerBorder.from_layer(layer, frame)
                for name, layer in site.obstacles.items()
            },
        }
        self._burns = [
            (KDTree(frame.to_um(centres_px)), settings.get_burn_clearance_um(burn_reach_um))
            for burn_reach_um, centres_px in site.burn_centres_px.items()
        ]

    def __call__(self, spots_px: ArrayLike) -> SafetyReport:
        """Check the (n, 2) centres x, y, in the photograph's pixels."""
        spots = np.asarray(spots_px, float).reshape(-1, 2)
        if len(spots) > MAX_PLAN_SPOTS:
            raise InputError(f"The plan has {len(spots):,} spots; the limit is {MAX_PLAN_SPOTS:,}.")
        if not (np.abs(spots) < _MAX_COORDINATE_PX).all():
            raise InputError("Each spot needs an x and a y in the photograph's pixels.")
        results = [
            _build_rule_result(rule, clearances)
            for rule, clearances in self._measure_clearances_um(spots)
        ]

        def count_violations(rules: set[str]) -> int:
            return len({n for result in results if result.rule in rules for n in result.broken_by})

        return SafetyReport(
            passed=len(spots) > 0 and not any(result.broken_by for result in results),
            blocked=count_violations(_BLOCKING_RULES),
            redundant=count_violations({"oedema"}),
            rules=tuple(results),
        )

    def _measure_clearances_um(self, spots_px: Points) -> Iterator[tuple[str, Distances]]:
        """Yield each rule with each spot's clearance, which is negative for a violation."""
        frame, settings = self._site.frame, self._settings
        spots, reach = frame.to_um(spots_px), settings.reach_um
        yield "fovea", np.linalg.norm(spots, axis=1) - frame.ring_um(reach)
        yield "outer_limit", _measure_outer_clearance_um(spots, frame, reach)

        from_centre = np.linalg.norm(spots - frame.to_um(frame.disc), axis=1)
        from_circle = from_centre - frame.disc_diameter_px * frame.um_per_px / 2
        from_disc = np.minimum(from_circle, self._disc.measure_distances_um(spots_px))
        yield "disc", from_disc - frame.add_scale_margin(DISC_CLEARANCE_UM + reach)

        nearest = KDTree(spots).query(spots, k=2)[0][:, 1]
        yield "pitch", nearest - settings.pitch_um + _PITCH_ROUNDING_UM
        for rule, outline in self._outlines.items():
            yield rule, outline.measure_distances_um(spots_px) - reach
        if self._burns:
            spare_um = [tree.query(spots)[0] - clearance_um for tree, clearance_um in self._burns]
            yield "earlier", np.min(spare_um, axis=0)


def _build_rule_result(rule: str, spare_um: Distances) -> RuleResult:
    minimum = float(spare_um.min(initial=math.inf))
    return RuleResult(
        rule=rule,
        broken_by=tuple((np.flatnonzero(~(spare_um >= 0)) + 1).tolist()),
        spare_um=round(minimum, 1) if math.isfinite(minimum) else None,
    )


def _measure_outer_clearance_um(
    spots_um: Points, frame: RetinalFrame, reach_um: float
) -> Distances:
    """Return each spot's clearance from the outer limit, at the largest plausible scale."""
    x, y = spots_um.T * frame.max_scale_ratio
    radius = np.hypot(x, y)
    from_quadrant_sides = (x * frame.temporal_sign - np.abs(y)) / math.sqrt(2)
    in_quadrant = np.minimum(TEMPORAL_LIMIT_UM - radius, from_quadrant_sides)
    return np.maximum(OUTER_LIMIT_UM - radius, in_quadrant) - reach_um


class _LayerBorder(NamedTuple):
    """The border pixels of a layer, or of its complement if `outside`."""

    layer: Layer
    frame: RetinalFrame
    outside: bool
    border_um: KDTree

    @classmethod
    def from_layer(
        cls, layer: Layer, frame: RetinalFrame, *, outside: bool = False
    ) -> _LayerBorder:
        padded = np.pad(layer.mask, 1) != outside
        lines, _ = cv2.findContours(padded.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        pixels = np.concatenate([np.empty((0, 1, 2)), *lines])[:, 0] - 1
        border_um = frame.to_um(layer.placement.to_photograph(pixels))
        return cls(layer, frame, outside, KDTree(border_um, balanced_tree=False))

    def measure_distances_um(self, spots_px: Points) -> Distances:
        """Return each spot's distance to the nearest border pixel's corner; negative inside."""
        placement = self.layer.placement
        to_centres = self.border_um.query(self.frame.to_um(spots_px))[0]
        half_pixel = math.hypot(*placement.step) * self.frame.um_per_px / 2
        is_inside = contains_points(self.layer.mask, placement.to_canvas(spots_px)) != self.outside
        return np.where(is_inside, -to_centres, to_centres - half_pixel)
