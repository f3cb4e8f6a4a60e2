import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from serrata.stats.bootstrap import bootstrap_statistic
from serrata.stats.metrics import compute_auc, compute_dice, estimate_proportion
from serrata.stats.splits import select_holdout_groups


def test_dice():
    assert compute_dice(np.array([1, 1, 0, 0], bool), np.array([0, 1, 1, 1], bool)) == 0.4
    assert compute_dice(np.zeros(3, bool), np.zeros(3, bool)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_auc_agrees_with_scikit_learn_under_ties(seed):
    truth, scores = np.random.default_rng(seed).integers(0, [[2], [6]], (2, 50))
    assert compute_auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_proportions_agree_with_scipy(hits):
    estimate = estimate_proportion(np.arange(20) < hits)
    expected = binomtest(hits, 20).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_copies_within_a_group_do_not_narrow_the_interval():
    values, groups = np.random.default_rng(0).normal(size=30), list(map(str, range(30)))
    once = bootstrap_statistic(np.mean, values, groups=groups)
    often = bootstrap_statistic(np.mean, np.tile(values, 9), groups=groups * 9)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert once.high - once.low == pytest.approx(3.92 * values.std() / 30**0.5, rel=0.1)


def test_what_cannot_be_measured_is_none():
    assert bootstrap_statistic(compute_auc, [1, 1], [0.2, 0.9], groups=["a", "b"]) is None
    assert estimate_proportion([]) is None


def test_a_hold_out_takes_its_share_of_each_kind():
    held = select_holdout_groups(list(map(str, range(40))), ["a"] * 30 + ["b"] * 10, 0.2, seed=1)
    assert (len(held), sum(int(group) >= 30 for group in held)) == (8, 2)
