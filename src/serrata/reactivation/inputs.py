"""Preprocessing from table values to a design matrix: drop, impute, encode and scale."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from serrata.reactivation.columns import FactorColumn, FactorMatrix
from serrata.stats.arrays import FloatArray

MAX_MISSING_FRACTION = 0.2

type DesignMatrix = FloatArray
"""A row per eye: each number standardised, and each level as 0 or 1."""


class ModelInput(BaseModel, frozen=True):
    """A column, with its statistics in the training rows."""

    column: FactorColumn
    typical: float
    """The mean, or the commonest level. It is imputed for a missing value."""
    spread: float
    seen: tuple[float, ...]
    """The minimum and maximum, or every level that occurred."""

    @property
    def width(self) -> int:
        return len(self.seen) if self.column.levels and len(self.seen) > 2 else 1

    def is_in_training_range(self, value: float) -> bool:
        return value in self.seen if self.column.levels else self.seen[0] <= value <= self.seen[1]

    def encode_values(self, values: FloatArray) -> DesignMatrix:
        if not self.column.levels:
            return np.nan_to_num((values[:, None] - self.typical) / self.spread)
        filled = np.where(np.isin(values, self.seen), values, self.typical)
        return (filled[:, None] == self.seen[-self.width :]).astype(float)


def fit_inputs(columns: Sequence[FactorColumn], values: FactorMatrix) -> dict[int, ModelInput]:
    """Return, by index in `columns`, those that vary and are at most 20% missing."""
    inputs = {}
    for index, (column, cells) in enumerate(zip(columns, values.T, strict=True)):
        known = cells[np.isfinite(cells)]
        distinct, counts = np.unique(known, return_counts=True)
        if len(distinct) < 2 or np.isnan(cells).mean() > MAX_MISSING_FRACTION:
            continue
        inputs[index] = ModelInput(
            column=column,
            typical=distinct[counts.argmax()] if column.levels else known.mean(),
            spread=known.std(),
            seen=(distinct if column.levels else distinct[[0, -1]]).tolist(),
        )
    return inputs


def encode_inputs(inputs: Sequence[ModelInput], values: FactorMatrix) -> DesignMatrix:
    """Encode `values`, which has one column for each of `inputs`."""
    return np.hstack(list(map(ModelInput.encode_values, inputs, values.T, strict=True)))


def sum_by_input(inputs: Sequence[ModelInput], importances: FloatArray) -> FloatArray:
    """Sum `importances`, which has an entry per encoded column, for each of `inputs`."""
    indices = np.repeat(range(len(inputs)), [item.width for item in inputs])
    return np.bincount(indices, importances).astype(float)
