"""Calibration of held-out scores: temperature scaling and Platt scaling."""

from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from serrata.stats.arrays import BoolArray, FloatArray, IntArray

_LOG_TEMPERATURE_BOUNDS = (-3, 5)


def fit_temperature(logits: FloatArray, truth: IntArray, *, balanced: bool = True) -> float:
    """Fit the divisor that calibrates held-out `logits`. If `balanced`, classes weigh the same.

    The targets are smoothed as Platt's are, so a few correct predictions do not give certainty.
    """
    size = logits.shape[1]
    counts = np.bincount(truth, minlength=size)[truth, None] if balanced else len(truth)
    targets = (np.eye(size)[truth] * counts + 1) / (counts + size)

    def compute_loss(log_temperature: float) -> float:
        return -(targets * log_softmax(logits / np.exp(log_temperature), axis=1) / counts).sum()

    return float(np.exp(minimize_scalar(compute_loss, bounds=_LOG_TEMPERATURE_BOUNDS).x))


def compute_log_loss(log_odds: FloatArray, targets: FloatArray | BoolArray) -> Any:
    return (np.logaddexp(0, log_odds) - targets * log_odds).mean(axis=-1)


def fit_platt_scaling(margins: FloatArray, truth: BoolArray) -> tuple[float, float]:
    """Fit the slope and intercept that convert `margins` of any scale to log odds.

    The slope is bounded above zero, so that noise cannot reverse a model's ranking.
    """
    targets = np.where(truth, 1 - 1 / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
    scale = margins.std() or 1
    slope, intercept = minimize(
        lambda line: compute_log_loss(line[0] * margins / scale + line[1], targets),
        (1, 0),
        bounds=((0.05, None), (None, None)),
    ).x
    return slope / scale, intercept


def fit_logistic_scaling(log_odds: FloatArray, truth: BoolArray) -> tuple[float, float]:
    """Fit a slope and an intercept to `log_odds`, with a ridge penalty on the slope."""
    regression = LogisticRegression().fit(log_odds[:, None], truth)
    return regression.coef_[0, 0], regression.intercept_[0]
