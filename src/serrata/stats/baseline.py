"""The table of baseline characteristics: each factor by outcome, with a significance test."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy import stats

from serrata.stats.arrays import BoolArray, FloatArray

_MIN_EXPECTED_COUNT = 5
_MONTE_CARLO_RESAMPLES = 20_000


class BaselineRow(BaseModel, frozen=True):
    factor: str
    missing: int
    levels: dict[str, tuple[str, str]]
    """Without and with the event: n (%) of the known values by level, or mean ± SD under ""."""
    test: str | None = None
    p: float | None = None


def compare_numbers(factor: str, values: FloatArray, events: BoolArray) -> BaselineRow:
    """Compare `values` by Student's t test. NaN is a missing value."""
    known = np.isfinite(values)
    without, with_event = values[known & ~events], values[known & events]
    deviation = values[known].std() if known.any() else 0
    decimals = int(np.clip(2 - np.floor(np.log10(deviation * 2 or 1)), 0, 6))

    def format_group(group: FloatArray) -> str:
        if len(group) < 2:
            return "–"
        return f"{group.mean():.{decimals}f} ± {group.std(ddof=1):.{decimals}f}"

    levels = {"": (format_group(without), format_group(with_event))}
    row = BaselineRow(factor=factor, missing=int((~known).sum()), levels=levels)
    if min(len(without), len(with_event)) < 2 or not (np.ptp(without) or np.ptp(with_event)):
        return row
    moments = (
        moment for g in (without, with_event) for moment in (g.mean(), g.std(ddof=1), len(g))
    )
    p = float(stats.ttest_ind_from_stats(*moments).pvalue)
    return row.model_copy(update={"test": "t test", "p": p})


def compare_levels(
    factor: str, levels: Sequence[str], codes: FloatArray, events: BoolArray
) -> BaselineRow:
    """Compare `codes` by Pearson's chi-squared test, or by Fisher's if expected counts are low."""
    counts = np.array(
        [
            [(codes[group] == code).sum() for group in (~events, events)]
            for code in range(len(levels))
        ]
    )
    totals = counts.sum(axis=0)
    cells = {
        level: (_format_count(without, totals[0]), _format_count(with_event, totals[1]))
        for level, (without, with_event) in zip(levels, counts, strict=True)
    }
    row = BaselineRow(factor=factor, missing=int(np.isnan(codes).sum()), levels=cells)
    counts = counts[counts.any(axis=1)]
    if len(counts) < 2 or not totals.all():
        return row
    test, result = "chi-squared", stats.chi2_contingency(counts, correction=False)
    if result.expected_freq.min() < _MIN_EXPECTED_COUNT:
        monte_carlo = stats.MonteCarloMethod(n_resamples=_MONTE_CARLO_RESAMPLES, rng=0)
        test = "Fisher" if len(counts) == 2 else "Fisher, Monte Carlo"
        result = stats.fisher_exact(counts, method=None if len(counts) == 2 else monte_carlo)
    return row.model_copy(update={"test": test, "p": float(result.pvalue)})


def _format_count(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else "–"
