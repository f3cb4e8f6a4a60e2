"""Split rows by group, so that no eye or patient is in both the training and the test rows."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from serrata.stats.arrays import IntArray


def assign_folds(truth: IntArray, groups: Sequence[str], folds: int, seed: int) -> IntArray:
    """Return the fold of each row, stratified by `truth`."""
    assigned = np.zeros(len(truth), np.int64)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # A class need not be in every fold, since the folds are scored together.
        warnings.filterwarnings("ignore", "The least populated class")
        for fold, (_, held_out) in enumerate(splitter.split(truth, truth, groups)):
            assigned[held_out] = fold
    return np.unique(assigned, return_inverse=True)[1]


def assign_leave_one_out_folds(groups: Sequence[str], max_folds: int, seed: int) -> IntArray:
    """Return the fold of each row: one per group, or shared at random beyond `max_folds`."""
    codes = np.unique(groups, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % max_folds


def select_holdout_groups(
    groups: Sequence[str], strata: Sequence[str], share: float, seed: int
) -> set[str]:
    """Select about the fraction `share` of `groups`, stratified by the `strata` of their rows."""
    strata_by_group: dict[str, set[str]] = defaultdict(set)
    for group, stratum in zip(groups, strata, strict=True):
        strata_by_group[group].add(stratum)
    shuffled = np.random.default_rng(seed).permutation(sorted(strata_by_group)).tolist()
    ordered = sorted(shuffled, key=lambda group: sorted(strata_by_group[group]))
    cumulative = np.floor(np.arange(len(ordered) + 1) * share + 0.5)
    return {group for group, step in zip(ordered, np.diff(cumulative), strict=True) if step}
