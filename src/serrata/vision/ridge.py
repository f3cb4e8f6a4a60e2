"""Find the ridge. Evidence is local: a long, confident line, wherever in the view it lies."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.centrelines import Centrelines
from serrata.vision.disc import TYPICAL_DIAMETER_PX
from serrata.vision.field import erode_mask
from serrata.vision.regions import ConnectedRegion, contains_points, find_regions
from serrata.vision.structures import ProbabilityMap

_MIN_LEVEL = 51
_MIN_FRAGMENT_EVIDENCE = 0.1
_TRUNCATED_EVIDENCE_FRACTION = 0.8
_EDGE_PX = 4
_MAX_GAP_PX = 1.5 * TYPICAL_DIAMETER_PX
_SIDE_GAP_PX, _SIDE_WIDTH_PX = 6, 250
_MIN_REFLEX_VESSEL_DENSITY = 0.8
"""Vessel length per unit of the line's length. In the training set, a notch reaches 0.73."""


@dataclass(frozen=True, slots=True)
class Ridge:
    evidence: float
    """The strongest piece's length in typical disc diameters, weighted by confidence."""
    pieces: tuple[ConnectedRegion, ...]


def find_ridge(
    probability: ProbabilityMap, level: int, min_evidence: float, lines: Centrelines | None = None
) -> Ridge:
    """Find the ridge's pieces. Faint lines are scored too, so a near miss outranks a clean retina.

    A ridge borders avascular retina, so a line with vessels (`lines`) on both sides is a reflex.
    """

    def list_candidates(threshold: int) -> list[ConnectedRegion]:
        return [
            region
            for region in find_regions(probability, threshold)
            if not (
                lines
                and _compute_evidence(region) >= _MIN_FRAGMENT_EVIDENCE
                and _is_reflex(region, lines)
            )
        ]

    faint_pieces = list_candidates(_MIN_LEVEL)
    evidence = max(map(_compute_evidence, faint_pieces), default=0.0)
    if evidence < min_evidence:
        return Ridge(evidence, ())
    pieces = list_candidates(level) or faint_pieces
    # A stray streak would otherwise decide the zone. What is ROP on its own is always kept, and
    # the rest only where it carries on from that.
    least = min(min_evidence, max(map(_compute_evidence, pieces)))
    kept = [piece for piece in pieces if _compute_evidence(piece) >= least]
    rest = [piece for piece in pieces if _MIN_FRAGMENT_EVIDENCE <= _compute_evidence(piece) < least]
    for piece in kept:  # Grows as it goes, so that a broken line is followed to its end.
        near = [other for other in rest if _compute_gap(piece, other) <= _MAX_GAP_PX]
        kept += near
        rest = [other for other in rest if other not in near]
    return Ridge(evidence, tuple(kept))


def has_truncated_ridge(
    probability: ProbabilityMap, field: NDArray[np.bool_], min_evidence: float
) -> bool:
    """Return whether a line just short of `min_evidence` is cut off by the field's edge."""
    return any(
        _compute_evidence(line) >= _TRUNCATED_EVIDENCE_FRACTION * min_evidence
        and not contains_points(erode_mask(field, _EDGE_PX), line.outline.astype(float)).all()
        for line in find_regions(probability, _MIN_LEVEL)
    )


def _is_reflex(region: ConnectedRegion, lines: Centrelines) -> bool:
    """Return whether vessels lie on both sides of a parabola fitted to `region`."""
    centre = region.pixels.mean(axis=0)
    axes = np.linalg.eigh(np.cov(region.outline.T))[1]
    across, along = ((region.outline - centre) @ axes).T
    curve = np.linalg.lstsq(np.vander(along, 3), across)[0]
    gap = _SIDE_GAP_PX + 2 * np.std(across - np.polyval(curve, along))
    vessel_across, vessel_along = ((lines.points - centre) @ axes).T
    offset = vessel_across - np.polyval(curve, vessel_along)
    is_beside = (along.min() < vessel_along) & (vessel_along < along.max())
    is_beside &= (gap < np.abs(offset)) & (np.abs(offset) < gap + _SIDE_WIDTH_PX)
    side_lengths = np.bincount(offset[is_beside] > 0, lines.weight[is_beside], minlength=2)
    return bool(side_lengths.min() > _MIN_REFLEX_VESSEL_DENSITY * np.ptp(along))


def _compute_gap(one: ConnectedRegion, other: ConnectedRegion) -> float:
    return float(np.linalg.norm(one.outline[::4, None] - other.outline[::4], axis=-1).min())


def _compute_evidence(region: ConnectedRegion) -> float:
    length = 2 * cv2.minEnclosingCircle(region.outline)[1] / TYPICAL_DIAMETER_PX
    return float(length * (region.probabilities**2).mean())
