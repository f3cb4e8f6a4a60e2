"""Metrics, and estimates with 95% confidence intervals."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from serrata.stats.arrays import BoolArray

_Z = NormalDist().inv_cdf(0.975)


class Estimate(BaseModel, frozen=True):
    value: float
    low: float
    high: float
    count: int

    def __str__(self) -> str:
        return format_estimate(self.value, self.low, self.high)


def format_estimate(value: float, low: float, high: float) -> str:
    return f"{value:.3f} ({low:.3f}–{high:.3f})"


def format_p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def compute_dice(predicted: BoolArray, truth: BoolArray) -> float:
    """Compute the Dice coefficient of two masks; 1 if both are empty."""
    total = np.count_nonzero(predicted) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(predicted & truth) / total) if total else 1.0


def compute_auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """Compute the area under the ROC curve, with ties counting half; NaN if a class is absent."""
    positive, values = np.asarray(truth, bool), np.asarray(scores, float)
    if positive.all() or not positive.any():
        return float("nan")
    negatives = np.sort(values[~positive])
    below = negatives.searchsorted(values[positive], "left")
    not_above = negatives.searchsorted(values[positive], "right")
    return float((below + not_above).mean() / (2 * len(negatives)))


def estimate_proportion(hits: ArrayLike) -> Estimate | None:
    """Compute Wilson's interval. Unlike a bootstrap interval, it has a width at 0% and 100%."""
    outcomes = np.asarray(hits, bool)
    if not (count := len(outcomes)):
        return None
    fraction = float(outcomes.mean())
    centre = fraction + _Z**2 / (2 * count)
    margin = _Z * (fraction * (1 - fraction) / count + _Z**2 / (4 * count**2)) ** 0.5
    low, high = np.clip(np.array([centre - margin, centre + margin]) / (1 + _Z**2 / count), 0, 1)
    return Estimate(value=fraction, low=low, high=high, count=count)
