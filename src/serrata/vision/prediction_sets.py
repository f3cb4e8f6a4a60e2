"""Split conformal prediction: from class probabilities to sets of classes with known coverage.

Each class has a score, and a set holds the classes whose score reaches a threshold. The threshold
is a low quantile of the true class's score on held-out photographs, so that a stated share of new
photographs from the same population get a set that holds their true class.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

INTERVAL_COVERAGE = 0.93
ALARM_COVERAGE = 0.95
MAX_FALSE_ALARM_RATE = 0.03
MIN_THRESHOLD = 0.02
MAX_THRESHOLD = 0.25
_EPSILON = 1e-6


class ConformalThreshold(BaseModel, frozen=True):
    """The score from which a class is kept in a prediction set."""

    value: float = Field(gt=0, le=0.5)
    coverage: float | None = None
    """The share of new photographs expected to reach `value`. None if it was not fitted."""
    photograph_count: int = 0
    """The number of held-out photographs on which `coverage` rests."""


def fit_interval_threshold(probabilities: ArrayLike, truth: ArrayLike) -> ConformalThreshold:
    """Fit the threshold of `predict_intervals` for `INTERVAL_COVERAGE`.

    `probabilities` has a row per held-out photograph and a column per class, mildest first.
    `truth` holds each row's column index.
    """
    scores = np.minimum(*compute_tails(probabilities))
    return _fit_threshold(scores[np.arange(len(scores)), np.asarray(truth, int)], INTERVAL_COVERAGE)


def fit_alarm_threshold(
    positive_scores: ArrayLike, negative_scores: ArrayLike, max_value: float = MAX_THRESHOLD
) -> ConformalThreshold:
    """Fit the threshold of `raises_alarm` for `ALARM_COVERAGE` of the positive class.

    With few positives, one mislabelled photograph would set the threshold near zero. So it stays
    above all but `MAX_FALSE_ALARM_RATE` of `negative_scores`, and reports the resulting coverage.
    """
    negatives = np.asarray(negative_scores, float)
    floor = np.quantile(negatives, 1 - MAX_FALSE_ALARM_RATE) if len(negatives) else 0
    return _fit_threshold(
        np.asarray(positive_scores, float), ALARM_COVERAGE, float(floor), max_value
    )


def _fit_threshold(
    scores: NDArray[np.float64],
    coverage: float,
    min_value: float = 0,
    max_value: float = MAX_THRESHOLD,
) -> ConformalThreshold:
    """Take the conformal quantile of `scores`, or the least value if there are too few for one."""
    rank = max(int((1 - coverage) * (len(scores) + 1)), 1)
    quantile = np.sort(scores)[rank - 1] if len(scores) else 0
    value = float(min(max(quantile, min_value, MIN_THRESHOLD), max_value))
    reached = int((scores >= value).sum())
    return ConformalThreshold(
        value=value,
        coverage=reached / (len(scores) + 1) if len(scores) else None,
        photograph_count=len(scores),
    )


def compute_tails(probabilities: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return, for each ordered class, the probabilities of "this or milder" and "this or worse"."""
    shares = np.asarray(probabilities, float)
    return shares.cumsum(axis=-1), shares[..., ::-1].cumsum(axis=-1)[..., ::-1]


def pool_views(probabilities: ArrayLike) -> float:
    """Combine the views' probabilities of one finding into the eye's, by their mean odds.

    The mean odds are those of "one of these views shows it". Unlike the maximum, they do not rise
    with the number of views; unlike the mean probability, they keep what one view shows clearly.

    >>> round(pool_views([0.2, 0, 0, 0, 0]), 2), round(pool_views([0.99, 0, 0, 0, 0]), 2)
    (0.05, 0.95)
    """
    shares = np.clip(np.asarray(probabilities, float), 0, 1 - _EPSILON)
    odds = float(np.mean(shares / (1 - shares)))
    return odds / (1 + odds)


def raises_alarm(probabilities: ArrayLike, threshold: ConformalThreshold) -> bool:
    """Return whether the pooled views reach `threshold`, or any one makes the finding probable."""
    shares = np.asarray(probabilities, float)
    return len(shares) > 0 and bool(
        shares.max() >= 0.5 or pool_views(shares) >= threshold.value - _EPSILON
    )


def predict_intervals(probabilities: ArrayLike, threshold: ConformalThreshold) -> list[range]:
    """Return the contiguous range of classes that each view of one eye may show.

    `probabilities` has a row per view and a column per class, mildest first. A class is kept if
    both of its tails reach `threshold`, and the upper tail also does so over the pooled views.
    Each range holds its view's likeliest class.

    >>> predict_intervals([[0.02, 0.3, 0.6, 0.08]], ConformalThreshold(value=0.1))
    [range(1, 3)]
    """
    shares = np.asarray(probabilities, float)
    milder_tails, worse_tails = compute_tails(shares)
    supported = np.array([raises_alarm(column, threshold) for column in worse_tails.T])
    reached = threshold.value - _EPSILON
    kept = (worse_tails >= reached) & supported
    intervals = []
    for view_shares, milder_tail, view_kept in zip(shares, milder_tails, kept, strict=True):
        likeliest = int(view_shares.argmax())
        first, last = int(np.argmax(milder_tail >= reached)), int(np.flatnonzero(view_kept)[-1])
        intervals.append(range(min(first, likeliest), max(last, likeliest) + 1))
    return intervals
