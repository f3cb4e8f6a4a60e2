"""A severity score from 1 to 9 for the vessels round the disc. It is no validated plus grade."""

import math
from collections.abc import Sequence
from statistics import median

from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.tortuosity import VesselMeasure
from serrata.vision.structures import SeverityAnchors

_MIN_SCORE, _MAX_SCORE = 1, 9
_NORMAL_SCORE, _A_ROP_SCORE = 2, 7
_CALIBRE_WEIGHT = 0.5
"""Low resolution raises measured tortuosity and lowers calibre; at this weight the two cancel."""
_MIN_ANCHOR_COUNT = 10


def compute_severity_index(vessels: VesselMeasure) -> float | None:
    """Combine the logarithms of tortuosity and calibre; return None if either is missing."""
    if not (vessels.tortuosity and vessels.calibre_dd):
        return None
    return math.log(vessels.tortuosity) + _CALIBRE_WEIGHT * math.log(vessels.calibre_dd)


def fit_severity_anchors(
    normal: Sequence[VesselMeasure], a_rop: Sequence[VesselMeasure]
) -> SeverityAnchors | None:
    """Return each group's median index; None for small groups, or if A-ROP is not the higher."""
    groups = [
        [index for index in map(compute_severity_index, group) if index is not None]
        for group in (normal, a_rop)
    ]
    if min(map(len, groups)) < _MIN_ANCHOR_COUNT:
        return None
    low, high = (round(median(group), 3) for group in groups)
    return SeverityAnchors(normal=low, a_rop=high) if low < high else None


def score_vessels(vessels: VesselMeasure, anchors: SeverityAnchors) -> float | None:
    """Map the index to 1-9 by the logistic curve that scores the two `anchors` 2 and 7."""
    if (index := compute_severity_index(vessels)) is None:
        return None
    low, high = (
        math.log((score - _MIN_SCORE) / (_MAX_SCORE - score))
        for score in (_NORMAL_SCORE, _A_ROP_SCORE)
    )
    logit = low + (high - low) * (index - anchors.normal) / (anchors.a_rop - anchors.normal)
    return _MIN_SCORE + (_MAX_SCORE - _MIN_SCORE) * (1 + math.tanh(logit / 2)) / 2


def compute_vascular_severity(views: Sequence[MeasuredView]) -> float | None:
    """Return the median score of the `views` that show the disc's vessels, or None if none does.

    The views show the same vessels, so their maximum would grow with their number.
    """
    scores = [
        score
        for view in views
        if view.vessels
        and (score := score_vessels(view.vessels.whole, view.settings.severity_anchors))
    ]
    return round(median(scores), 2) if scores else None
