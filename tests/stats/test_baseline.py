import numpy as np
import pytest
from scipy import stats

from serrata.stats.baseline import compare_levels, compare_numbers


def compare_counts(counts):
    cells = np.array([(level, side) for level in range(len(counts)) for side in (0, 1)])
    codes, events = cells.repeat(np.ravel(counts), axis=0).T
    return compare_levels("x", "abc"[: len(counts)], codes.astype(float), events == 1)


def test_numbers_have_students_t_test():
    values = np.array([26, 27, 28, 31, np.nan, 24, 25, 26.5])
    row = compare_numbers("x", values, np.arange(8) > 4)
    assert row.p == pytest.approx(stats.ttest_ind(values[:4], values[5:]).pvalue)
    assert (row.levels[""], row.missing) == (("28.00 ± 2.16", "25.17 ± 1.26"), 1)


def test_large_counts_have_pearsons_test():
    row = compare_counts(counts := [[40, 10], [20, 15], [10, 15]])
    assert row.p == pytest.approx(stats.chi2_contingency(counts).pvalue)
    assert (row.test, row.levels["a"]) == ("chi-squared", ("40 (57.1%)", "10 (25.0%)"))


def test_small_counts_have_fishers_test():
    row = compare_counts([[3, 1], [1, 3]])
    assert (row.test, row.p) == ("Fisher", pytest.approx(34 / 70))  # The lady tasting tea.
    assert compare_counts([[3, 0], [0, 2], [0, 1]]).p == pytest.approx(0.1, abs=0.01)


def test_a_constant_has_no_test():
    assert compare_counts([[5, 4], [0, 0]]).p is None
    assert compare_numbers("x", np.ones(6), np.arange(6) > 2).p is None
