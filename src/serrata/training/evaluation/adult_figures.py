"""Figures of merit for the adult networks on labelled photographs."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from serrata.stats.bootstrap import bootstrap_statistic
from serrata.stats.metrics import Estimate

Counts = NDArray[np.int64]
"""(2, 256): how many pixels outside a structure, then inside it, got each probability."""


def count_pixels(probability: NDArray[np.uint8], truth: NDArray[np.bool_]) -> Counts:
    inside = np.bincount(probability[truth], minlength=256)
    return np.stack([np.bincount(probability.ravel(), minlength=256) - inside, inside])


def compute_dice_by_level(counts: Counts) -> NDArray[np.float64]:
    """Compute the Dice at each of the 256 thresholds."""
    false, true = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    return 2 * true / np.maximum(true + false + true[0], 1)


def compute_average_precision(counts: Counts) -> float:
    """Compute the stepwise area under the precision-recall curve; NaN without positives."""
    false, true = counts[:, ::-1].cumsum(axis=1)
    if not true[-1]:
        return float("nan")
    return float((counts[1, ::-1] * true / np.maximum(true + false, 1)).sum() / true[-1])


class AdultCase(BaseModel, frozen=True, arbitrary_types_allowed=True):
    """One photograph. A fovea that is labelled but not found has no error."""

    file: str
    group: str
    dice: dict[str, float]
    counts: dict[str, np.ndarray] = Field(default={}, exclude=True)
    fovea_labelled: bool
    fovea_error_dd: float | None
    fovea_error_df: float | None
    fovea_allowance_df: float | None

    @property
    def mistakes(self) -> list[str]:
        if self.fovea_error_df is None or self.fovea_allowance_df is None:
            return ["fovea not found"] if self.fovea_labelled else []
        beyond = self.fovea_error_df > self.fovea_allowance_df
        return ["fovea further out than allowed for"] if beyond else []


class AdultEvaluation(BaseModel, frozen=True):
    format: Literal[1] = 1
    kind: Literal["adult"] = "adult"
    dice: dict[str, Estimate]
    """The mean per photograph, for the disc and the vessels."""
    aupr: dict[str, Estimate]
    """Over all pixels together, for the lesions."""
    fovea_median_dd: Estimate | None
    fovea_95th_percentile_dd: Estimate | None
    cases: tuple[AdultCase, ...]

    @classmethod
    def from_cases(cls, cases: Sequence[AdultCase], lesions: Sequence[str]) -> Self:
        dice, aupr = {}, {}
        for name in sorted({name for case in cases for name in case.dice}):
            labelled = [case for case in cases if name in case.dice]
            groups = [case.group for case in labelled]
            if name in lesions:
                counts = [case.counts[name] for case in labelled]
                aupr[name] = bootstrap_statistic(
                    lambda c: compute_average_precision(c.sum(0)), counts, groups=groups
                )
            else:
                dice[name] = bootstrap_statistic(
                    np.mean, [c.dice[name] for c in labelled], groups=groups
                )
        found = [case for case in cases if case.fovea_error_dd is not None]
        errors, groups = [case.fovea_error_dd or 0 for case in found], [c.group for c in found]
        return cls(
            dice={name: each for name, each in dice.items() if each},
            aupr={name: each for name, each in aupr.items() if each},
            fovea_median_dd=bootstrap_statistic(np.median, errors, groups=groups),
            fovea_95th_percentile_dd=bootstrap_statistic(
                lambda e: np.percentile(e, 95), errors, groups=groups
            ),
            cases=tuple(cases),
        )

    def make_table(self) -> list[list[str]]:
        """Return a header row, then a row per figure."""
        estimates = {
            **{f"Dice, {name}": each for name, each in self.dice.items()},
            **{f"AUPR, {name.replace('_', ' ')}": each for name, each in self.aupr.items()},
            "Fovea error, median, DD": self.fovea_median_dd,
            "Fovea error, 95th percentile, DD": self.fovea_95th_percentile_dd,
        }
        rows = [[name, f"{each}, n = {each.count}"] for name, each in estimates.items() if each]
        if labelled := [case for case in self.cases if case.fovea_labelled]:
            for mistake in ("fovea not found", "fovea further out than allowed for"):
                count = sum(mistake in case.mistakes for case in labelled)
                rows.append([mistake.capitalize(), f"{count} of {len(labelled)}"])
        return [["Figure (95% interval)", "all"], *rows]
