"""Prediction sets for the ROP classifier: an interval of stages, and two alarms.

Arrays have a row per photograph and a column per grade: normal, stages 1-5, A-ROP and laser.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from serrata.vision.prediction_sets import (
    ConformalThreshold,
    fit_alarm_threshold,
    fit_interval_threshold,
    predict_intervals,
    raises_alarm,
)

DETACHMENT_STAGE = 4
_STAGES = slice(0, 6)
_DETACHMENT = slice(DETACHMENT_STAGE, 6)
_SEVERE = slice(DETACHMENT_STAGE, 7)
_A_ROP, _LASER = 6, 7
_MIN_SHARE_OF_ALARM = 0.25


class GradeThresholds(BaseModel, frozen=True):
    """The classifier's conformal thresholds, each fitted on the photographs of its own grades."""

    stage: ConformalThreshold = ConformalThreshold(value=0.1)
    """For the interval of stages; fitted on stages 1-5."""
    severe: ConformalThreshold = ConformalThreshold(value=0.1)
    """For the summed probability of stages 4 and 5 and A-ROP."""
    laser: ConformalThreshold = ConformalThreshold(value=0.5)


@dataclass(frozen=True, slots=True)
class GradeSet:
    """The grades that one view may show."""

    stages: range
    """Stage 0 is "normal"."""
    likeliest_stage: int
    a_rop: bool
    laser: bool


def fit_grade_thresholds(probabilities: ArrayLike, truth: ArrayLike) -> GradeThresholds:
    """Fit thresholds on held-out, calibrated `probabilities` and column indices `truth`."""
    shares, labels = np.asarray(probabilities, float), np.asarray(truth, int)
    staged = (labels > 0) & (labels < _A_ROP)
    severe = (labels >= DETACHMENT_STAGE) & (labels <= _A_ROP)
    severe_scores, laser_scores = shares[:, _SEVERE].sum(axis=1), shares[:, _LASER]
    return GradeThresholds(
        stage=fit_interval_threshold(_condition_on_staged(shares[staged]), labels[staged]),
        severe=fit_alarm_threshold(severe_scores[severe], severe_scores[labels <= 2]),
        laser=fit_alarm_threshold(
            laser_scores[labels == _LASER], laser_scores[labels != _LASER], max_value=0.5
        ),
    )


def predict_grade_sets(probabilities: ArrayLike, thresholds: GradeThresholds) -> list[GradeSet]:
    """Return the prediction set of each view of one eye.

    A severe alarm names A-ROP, detachment or both: whichever has a quarter of its probability.
    """
    shares = np.asarray(probabilities, float)
    if not len(shares):
        return []
    staged, severe_scores = _condition_on_staged(shares), shares[:, _SEVERE].sum(axis=1)
    severe_alarm = raises_alarm(severe_scores, thresholds.severe)
    laser_alarm = raises_alarm(shares[:, _LASER], thresholds.laser)
    intervals = predict_intervals(staged, thresholds.stage)
    sets = []
    for index, (view, stages) in enumerate(zip(shares, intervals, strict=True)):
        severe = view.argmax() in range(DETACHMENT_STAGE, _LASER) or (
            severe_alarm and raises_alarm([severe_scores[index]], thresholds.severe)
        )
        min_share = _MIN_SHARE_OF_ALARM * severe_scores[index]
        if severe and view[_DETACHMENT].sum() >= min_share:
            last = max(stages[-1], DETACHMENT_STAGE + int(view[_DETACHMENT].argmax()))
        else:  # Detachment needs the alarm, as the conditioning inflates it beside laser or A-ROP.
            last = min(stages[-1], DETACHMENT_STAGE - 1)
        laser = view.argmax() == _LASER or (
            laser_alarm and raises_alarm([view[_LASER]], thresholds.laser)
        )
        sets.append(
            GradeSet(
                stages=range(min(stages[0], last), last + 1),
                likeliest_stage=int(staged[index, : last + 1].argmax()),
                a_rop=bool(severe and view[_A_ROP] >= min_share),
                laser=bool(laser),
            )
        )
    return sets


def _condition_on_staged(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Renormalise over the stages, since the labels A-ROP and laser carry none."""
    staged = shares[:, _STAGES] + 1e-12
    return staged / staged.sum(axis=1, keepdims=True)
