"""The cluster bootstrap: whole groups are resampled, since their rows are not independent."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.metrics import Estimate, estimate_proportion

_RESAMPLE_COUNT = 2000


def bootstrap_statistic(
    statistic: Callable[..., Any], *columns: ArrayLike, groups: Sequence[str]
) -> Estimate | None:
    """Estimate `statistic(*columns)` with a percentile interval; None if it is undefined."""
    if not len(groups) or np.isnan(value := statistic(*map(np.asarray, columns))):
        return None
    return make_estimate(value, resample_statistic(statistic, *columns, groups=groups), len(groups))


def resample_statistic(
    statistic: Callable[..., Any], *columns: ArrayLike, groups: Sequence[str]
) -> FloatArray:
    """Return `statistic` of each resample. Calls with equal `groups` draw the same resamples."""
    arrays = [np.asarray(column) for column in columns]
    codes = np.unique(groups, return_inverse=True)[1]
    size, rng, values = codes.max() + 1, np.random.default_rng(0), []
    for _ in range(_RESAMPLE_COUNT):
        counts = np.bincount(rng.integers(size, size=size), minlength=size)[codes]
        values.append(statistic(*(array.repeat(counts, axis=0) for array in arrays)))
    return np.array(values, float)


def make_estimate(value: float, resampled: FloatArray, count: int) -> Estimate:
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(value=value, low=low, high=high, count=count)


def estimate_grouped_proportion(hits: BoolArray, groups: Sequence[str]) -> Estimate | None:
    """Compute Wilson's interval, widened to include the bootstrap interval over `groups`."""
    wilson, grouped = estimate_proportion(hits), bootstrap_statistic(np.mean, hits, groups=groups)
    if not (wilson and grouped):
        return None
    bounds = {"low": min(wilson.low, grouped.low), "high": max(wilson.high, grouped.high)}
    return wilson.model_copy(update=bounds)


def sample_row_counts(groups: Sequence[str], resample_count: int, seed: int) -> IntArray:
    """Return how often each row occurs in each resample, for statistics that are vectorised."""
    codes = np.unique(groups, return_inverse=True)[1]
    size, rng = codes.max() + 1, np.random.default_rng(seed)
    return rng.multinomial(size, np.full(size, 1 / size), resample_count)[:, codes]


def compute_resampled_aucs(truth: BoolArray, scores: FloatArray, counts: IntArray) -> FloatArray:
    """Compute the AUC of each resample in `counts`; NaN where a class is absent."""
    negatives = np.flatnonzero(~truth)[scores[~truth].argsort()]
    below = np.pad(counts[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
    left, right = (scores[negatives].searchsorted(scores[truth], s) for s in ("left", "right"))
    wins = below[:, left] + below[:, right]
    pairs = counts[:, truth].sum(axis=1) * below[:, -1]
    return (counts[:, truth] * wins).sum(axis=1) / np.where(pairs, 2 * pairs, np.nan)


def compute_bias_corrected_auc(
    truth: BoolArray, candidates: Sequence[FloatArray], counts: IntArray
) -> Estimate:
    """Estimate the AUC of the best of `candidates`: select in the bag, and score out of it."""
    in_bag, out_of_bag = (
        np.array([compute_resampled_aucs(truth, scores, weights) for scores in candidates])
        for weights in (counts, 1 * (counts == 0))
    )
    aucs = out_of_bag[np.nan_to_num(in_bag).argmax(axis=0), np.arange(len(counts))]
    return make_estimate(float(np.nanmean(aucs)), aucs, len(truth))
