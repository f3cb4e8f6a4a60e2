"""One eye's risk from a saved model, with its main drivers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from serrata.io.headers import normalise_header
from serrata.io.tables import Table, TableRow
from serrata.reactivation.columns import FactorMatrix, read_cells
from serrata.reactivation.model import ReactivationModel
from serrata.stats.arrays import FloatArray

_MAX_DRIVERS = 4
_MIN_DRIVER_CHANGE = 0.005


class RiskDriver(BaseModel, frozen=True):
    label: str
    value: str
    change: float
    """The eye's risk minus its risk with this factor imputed. It is not a causal effect."""

    def __str__(self) -> str:
        return f"{self.label}: {self.value} ({100 * self.change:+.1f} points)"


class EyeRisk(BaseModel, frozen=True):
    risk: float | None
    """None where the risk cannot be estimated; `warnings` then gives the reason."""
    drivers: tuple[RiskDriver, ...] = ()
    warnings: tuple[str, ...] = ()


def predict_eye_risk(
    model: ReactivationModel, factors: Mapping[str, str | float | bool | None]
) -> EyeRisk:
    """Predict one eye's risk from `factors` by column name. None or no entry is unknown."""
    if model.images:
        return EyeRisk(risk=None, warnings=("This model needs the eye's photographs.",))
    cells = {normalise_header(name): str(v).strip() for name, v in factors.items() if v is not None}
    row = TableRow(Table(Path(), tuple(cells), None), 1, cells)
    values, (bad_cells,) = read_cells(model.columns, [row])
    return explain_risks(model, values, [[cell.error.detail for cell in bad_cells]])[0]


def explain_risks(
    model: ReactivationModel,
    values: FactorMatrix,
    problems: Sequence[Sequence[str]],
    image_scores: ArrayLike = 0,
) -> list[EyeRisk]:
    """Return a risk with its drivers for each row of `values` that has no `problems`."""
    risks = model.predict_risks(values, image_scores)
    changes = np.zeros((len(values), len(model.inputs) + 1))
    for index in range(len(model.inputs)):
        imputed = values.copy()
        imputed[:, index] = np.nan
        changes[:, index] = risks - model.predict_risks(imputed, image_scores)
    if model.images:
        changes[:, -1] = risks - model.predict_risks(values)
    return [
        EyeRisk(risk=None, warnings=tuple(errors))
        if errors
        else _explain_risk(model, eye, risk, change)
        for errors, eye, risk, change in zip(problems, values, risks, changes, strict=True)
    ]


def _explain_risk(
    model: ReactivationModel, values: FloatArray, risk: float, changes: FloatArray
) -> EyeRisk:
    pairs = list(zip(model.inputs, values, strict=True))
    unknown = [item.column.label for item, value in pairs if np.isnan(value)]
    if len(unknown) > len(pairs) / 2:
        message = f"Too many factors are unknown: {', '.join(unknown)}."
        return EyeRisk(risk=None, warnings=(message,))
    warnings = []
    if unknown:
        warnings.append(
            f"Unknown, and taken as typical, so the risk may be higher: {', '.join(unknown)}."
        )
    for item, value in pairs:
        if not (np.isnan(value) or item.is_in_training_range(value)):
            column = item.column
            seen = (", " if column.levels else " to ").join(map(column.format_value, item.seen))
            warnings.append(
                f"{column.label} {column.format_value(value)} is outside the values trained on "
                f"({seen}), so the risk is unreliable."
            )
    drivers = []
    for index in np.argsort(-np.abs(changes), kind="stable")[:_MAX_DRIVERS]:
        if abs(changes[index]) >= _MIN_DRIVER_CHANGE:
            label, value = "Photographs", "as seen"
            if index < len(pairs):
                column = model.inputs[index].column
                label, value = column.label, column.format_value(values[index])
            drivers.append(RiskDriver(label=label, value=value, change=changes[index]))
    return EyeRisk(risk=risk, drivers=tuple(drivers), warnings=tuple(warnings))
