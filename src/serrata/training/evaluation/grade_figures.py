"""Figures of merit for the eight-class ROP classifier."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.stats.bootstrap import bootstrap_statistic
from serrata.stats.metrics import Estimate, compute_auc

# Indices into the grades: normal, stages 1-5, A-ROP, laser.
_NORMAL, _A_ROP, _LASER = 0, 6, 7
_SEVERITY_CLASSES = np.array([0, 1, 1, 2, 3, 3, 3])
"""The four classes of untreated eyes: normal; stages 1-2; stage 3; stages 4-5 and A-ROP."""
_CONTRASTS = {
    "AUC, any ROP": ([_NORMAL], [1, 2, 3, 4, 5, _A_ROP]),
    "AUC, stage 3 or worse, or A-ROP": ([_NORMAL, 1, 2], [3, 4, 5, _A_ROP]),
    "AUC, stage 1 against 2": ([1], [2]),
    "AUC, stage 2 against 3": ([2], [3]),
    "AUC, A-ROP against stage 3": ([3], [_A_ROP]),
}


def compute_grade_figures(
    probabilities: ArrayLike, truth: ArrayLike, groups: Sequence[str]
) -> dict[str, Estimate]:
    """Compute accuracy, kappa and AUCs, with intervals from resampling `groups`.

    `probabilities` has a column per grade, and `truth` holds indices into those columns. Laser
    photographs count in the eight-class accuracy only. Figures that lack a class are omitted.
    """
    shares, labels = np.asarray(probabilities, float), np.asarray(truth, int)
    owners = np.asarray(groups)
    untreated = labels != _LASER
    four_class_truth = _SEVERITY_CLASSES[labels[untreated]]
    four_class_calls = (shares[untreated, :_LASER] @ np.eye(4)[_SEVERITY_CLASSES]).argmax(axis=1)
    untreated_groups = owners[untreated].tolist()
    figures = {
        "Eight-class accuracy": bootstrap_statistic(
            np.mean, shares.argmax(axis=1) == labels, groups=groups
        ),
        "Four-class accuracy": bootstrap_statistic(
            np.mean, four_class_calls == four_class_truth, groups=untreated_groups
        ),
        "Four-class quadratic kappa": bootstrap_statistic(
            compute_quadratic_kappa, four_class_truth, four_class_calls, groups=untreated_groups
        ),
    }
    for name, (negative, positive) in _CONTRASTS.items():
        rows = np.isin(labels, negative + positive)
        for_positive, for_negative = (shares[rows][:, side].sum(1) for side in (positive, negative))
        scores = for_positive / np.maximum(for_positive + for_negative, 1e-12)
        is_positive = np.isin(labels[rows], positive)
        figures[name] = bootstrap_statistic(
            compute_auc, is_positive, scores, groups=owners[rows].tolist()
        )
    return {name: estimate for name, estimate in figures.items() if estimate}


def compute_quadratic_kappa(truth: NDArray[np.int64], calls: NDArray[np.int64]) -> float:
    """Compute Cohen's kappa with quadratic weights; NaN if every value is the same."""
    by_chance = truth.var() + calls.var() + (truth.mean() - calls.mean()) ** 2
    return float(1 - ((truth - calls) ** 2).mean() / by_chance) if by_chance else float("nan")
