"""The ROP classifier: the outputs that the infant network gives beside its structure maps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from serrata.vision.grade_sets import GradeThresholds

GRADES = ("normal", "stage 1", "stage 2", "stage 3", "stage 4", "stage 5", "A-ROP", "laser")

# The layout of the network's score vector.
GRADE_SCORES = slice(0, len(GRADES))
TEMPORAL_SCORES = slice(len(GRADES), len(GRADES) + 2)
"""The x and y of a vector that points temporally; its length is a von Mises concentration."""
ADULT_SCORE = len(GRADES) + 2
MOTION_BLUR_SCORE = len(GRADES) + 3
SCORE_COUNT = len(GRADES) + 4


class ClassifierSettings(BaseModel, frozen=True):
    """The calibration of the classifier's outputs, fitted on the validation split."""

    temperature: float = Field(default=1.0, gt=0)
    thresholds: GradeThresholds = GradeThresholds()
    detects_adults: bool = True
    """False if the training data had no adult photographs."""


@dataclass(frozen=True, slots=True, eq=False)
class ClassifierPrediction:
    """The classifier's output for one photograph."""

    probabilities: Mapping[str, float]
    """The calibrated probability of each of `GRADES`, in that order."""
    evidence: NDArray[np.float32]
    """Each canvas cell's contribution to the log odds of the likeliest abnormal grade
    against "normal". The cells sum to those log odds."""
    left_probability: float
    """The probability of a left eye, if the photograph is upright and shows the disc."""
    adult_probability: float
    motion_blur_probability: float
    thresholds: GradeThresholds = field(default_factory=GradeThresholds)
    """The thresholds that turn these `probabilities` into prediction sets."""

    @property
    def grade(self) -> str:
        """The likeliest of `GRADES`."""
        return max(self.probabilities, key=self.probabilities.__getitem__)


def compute_softmax(logits: ArrayLike, temperature: float = 1.0) -> NDArray[np.float64]:
    """Convert `logits` to probabilities along the last axis."""
    scaled = np.asarray(logits, float) / temperature
    odds = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def decode_prediction(
    contributions: NDArray[np.float32], settings: ClassifierSettings
) -> ClassifierPrediction:
    """Decode the network's (`SCORE_COUNT`, rows, columns) output, whose cells sum to the scores."""
    scores = contributions.sum(axis=(1, 2))
    probabilities = compute_softmax(scores[GRADE_SCORES], settings.temperature)
    abnormal_index = 1 + probabilities[1:].argmax()
    return ClassifierPrediction(
        probabilities=dict(zip(GRADES, probabilities.tolist(), strict=True)),
        evidence=(contributions[abnormal_index] - contributions[0]) / settings.temperature,
        # The temporal side of an upright left eye is at +x, and that of a right eye at -x.
        left_probability=_sigmoid(2 * scores[TEMPORAL_SCORES][0]),
        adult_probability=_sigmoid(scores[ADULT_SCORE]),
        motion_blur_probability=_sigmoid(scores[MOTION_BLUR_SCORE]),
        thresholds=settings.thresholds,
    )


def _sigmoid(logit: float) -> float:
    return float(0.5 + 0.5 * np.tanh(logit / 2))
