"""The result of `predict_reactivation`: a risk or a published rate for each eye."""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.headers import get_aliases, resolve_headers
from serrata.io.tables import Table, TableRow
from serrata.reactivation.factors import SIMULATED
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.published import PublishedRate, get_published_rate
from serrata.reactivation.risk import EyeRisk
from serrata.rop.findings import Zone

if TYPE_CHECKING:
    from pandas import DataFrame

DRUG_ALIASES = get_aliases("drug")


class EyeForecast(EyeRisk, frozen=True):
    line: int
    infant: str | None
    eye: str | None
    published: PublishedRate | None

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.infant or f"Line {self.line}", self.eye]))


class ReactivationForecast(BaseModel, frozen=True):
    format: int = 1
    model: str | None
    """None where there are only published rates."""
    simulated: bool
    cautions: tuple[str, ...]
    eyes: tuple[EyeForecast, ...]
    index: tuple[object, ...] | None = Field(default=None, exclude=True)
    """The index of the table, if it was a DataFrame."""

    def __repr__(self) -> str:
        label = " (SIMULATED)" if self.simulated else ""
        source = self.model or "published rates"
        return f"<ReactivationForecast of {len(self.eyes)} eyes{label}: {source}>"

    __str__ = __repr__

    def list_records(self) -> list[dict[str, object]]:
        common = {"model": self.model, "cautions": " ".join(self.cautions)}
        return [
            {
                "line": eye.line,
                "infant": eye.infant,
                "eye": eye.eye,
                "risk": None if eye.risk is None else round(eye.risk, 4),
                "drivers": "; ".join(map(str, eye.drivers)),
                "warnings": " ".join(eye.warnings),
                "published rate": eye.published and eye.published.rate,
                "window start": eye.published and eye.published.window_start,
                "window end": eye.published and eye.published.window_end,
                **common,
            }
            for eye in self.eyes
        ]

    def to_dataframe(self) -> DataFrame:
        """Return the columns of risks.csv, with the index of the table if it was a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.list_records(), self.index and list(self.index))

    @property
    def eyes_without_result(self) -> list[EyeForecast]:
        return [eye for eye in self.eyes if (eye.risk if self.model else eye.published) is None]


def describe_eyes(
    table: Table, layout: ColumnLayout, risks: Sequence[EyeRisk], date_order: DateOrder | None
) -> list[EyeForecast]:
    """Add each row's identity and published rate. Without `risks`, a missing rate is a warning."""
    keys = resolve_headers([*table.columns], DRUG_ALIASES)
    drug = table.columns[keys.index("drug")] if "drug" in keys else "drug"
    identity = [layout.infant, layout.eye, layout.injected]
    table.report_unread_columns([*identity, drug, "zone", "zone_i", SIMULATED])
    has_dates = layout.injected and drug in table.columns
    dates = table.require_dates(layout.injected or "", date_order) if has_dates else None
    eyes = []
    for index, row in enumerate(table.rows):
        risk, published = risks[index] if risks else EyeRisk(risk=None), None
        try:
            published = _get_row_published_rate(row, drug, dates[index] if dates else None)
        except InputError as error:
            if not risks:
                risk = EyeRisk(risk=None, warnings=(str(error),))
        infant = row.get_text(layout.infant) if layout.infant else None
        identifiers = {"line": row.line, "infant": infant, "eye": layout.read_eye(row)}
        eyes.append(EyeForecast.model_validate(dict(risk, **identifiers, published=published)))
    return eyes


def _get_row_published_rate(
    row: TableRow, column: str, injected: datetime.date | None
) -> PublishedRate:
    if (drug := row.get_text(column)) is None:
        raise row.make_error(column, "is empty, so there is no published rate.")
    # An eye that is treated and is not in zone I is in zone II.
    zone_from_flag = {True: Zone.I, False: Zone.II, None: None}[row.parse_boolean("zone_i")]
    return get_published_rate(drug, row.get_text("zone") or zone_from_flag, injected)
