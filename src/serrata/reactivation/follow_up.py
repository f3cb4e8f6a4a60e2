"""The length of each eye's follow-up, and detection of it under an unfamiliar header."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from serrata.errors import InputError, check_choice
from serrata.io.dates import DATE_ORDERS, DateOrder, parse_date
from serrata.io.headers import strip_punctuation
from serrata.io.tables import Table, TableRow
from serrata.reactivation.columns import MISSING_CODES, FactorColumn, get_normalised_text
from serrata.reactivation.inference import contains_dates
from serrata.reactivation.layout import ColumnLayout
from serrata.stats.arrays import BoolArray, FloatArray

_SIX_MONTHS = {"years": 0.5, "months": 6, "weeks": 26, "days": 180}
_UNITS = {
    "years": "yrs?|years?|年",
    "months": "m|mos?|mths?|months?|monate?n?|mois|mes(es|i)|月",
    "weeks": "w|wks?|weeks?|wochen|semaines|semanas|周",
    "days": "d|days?|tagen?|jours|d[ií]as|天",
}
_TIME = "(time|duration|period|length|interval)"
_OBSERVATION = "(study|observ|monitor|surveil)[a-z]*"
_OBSERVATION_TIME = re.compile(
    rf"^(time|duration|period)$|{_TIME}_(since|([a-z]+_)?{_OBSERVATION}$)|{_OBSERVATION}_{_TIME}"
    r"|(随访|观察)时"
)
_NOT_A_UNIT = re.compile(r"(^|_)(\d+|year|month|week|day|per|vitamin)(_|$)|^._")
"""As in `platelets_d_1`, `injection_month`, `gain_per_wk` and `d_dimer`."""
_SIGNIFICANCE_LEVEL = 1e-6
"""A table may have hundreds of columns, and one false positive stops its study."""
_NOT_FOLLOW_UP = re.compile(
    r"(^|_)(age|apgar|o2|cpap|height|body|birth|los|id)(_|$)|oxygen|ventil|stay|matern|mother|龄"
)


class FollowUpLengths:
    """Follow-up from a column of lengths, or from the dates of injection and last examination."""

    def __init__(
        self, table: Table, layout: ColumnLayout, unit: str | None, date_order: DateOrder | None
    ) -> None:
        self.rows, self.column = table.rows, layout.follow_up
        self.days: list[int | None] | None = None
        check_choice("follow_up_unit", unit, _UNITS)
        if self.column is None:
            return
        if contains_dates(self.column, table.rows):
            if layout.injected is None:
                raise InputError(
                    f"{table.path}: the follow-up in {self.column!r} is a date. Name the column "
                    "of injection dates with `treatment_date`."
                )
            dates = (table.require_dates(c, date_order) for c in (layout.injected, self.column))
            self.days = [(b - a).days if a and b else None for a, b in zip(*dates, strict=True)]
            unit = "days"
        if (unit := unit or _parse_unit(self.column)) is None:
            raise InputError(
                f"{table.path}: the follow-up in {self.column!r} has no unit. Set "
                "`follow_up_unit` to months, weeks or days; or, if it is not the length of "
                "follow-up, add it to `ignore`."
            )
        self.min_length = _SIX_MONTHS[unit]

    def find_exclusion_reason(self, index: int) -> str | None:
        if self.column is None:
            return None
        row = self.rows[index]
        length: float | None = self.days[index] if self.days else None
        word = get_normalised_text(row, self.column) or ""
        if (match := re.fullmatch(r"(\d+) ?([a-z]+)", word)) and (unit := _parse_unit(match[2])):
            length = int(match[1]) / _SIX_MONTHS[unit] * self.min_length
        elif not self.days and word not in ("", *map(str, MISSING_CODES)):
            length = row.parse_number(self.column)
        if length is None:
            return "no event, and follow-up not recorded"
        return "no event, but followed for under six months" if length < self.min_length else None


def _parse_unit(name: str) -> str | None:
    words = strip_punctuation(name).split("_")
    units = (u for u, pattern in _UNITS.items() if any(re.fullmatch(pattern, w) for w in words))
    return next(units, None)


def is_probable_follow_up(column: FactorColumn, values: FloatArray, events: BoolArray) -> bool:
    """Test whether `column` resembles a time in which most negative eyes reach six months."""
    known, header = np.isfinite(values), strip_punctuation(column.name)
    negatives, positives = values[known & ~events], values[known & events]
    if column.unit or _NOT_FOLLOW_UP.search(header):
        return False
    if column.levels:
        return any(re.fullmatch(r"(6|12) ?(mos?|months)", level) for level in column.levels)
    # Gestation, in weeks or days, is as long as follow-up but never varies twofold.
    if (
        len(negatives) < (~events).sum() / 2
        or not 0 <= 2 * values[known].min() < values[known].max()
    ):
        return False
    if (unit := _parse_unit(column.name)) and not _NOT_A_UNIT.search(header):
        return bool(1 <= np.median(negatives) / _SIX_MONTHS[unit] <= 12)
    if np.median(negatives) < 6 or negatives.max() <= 10:
        return False
    return bool(_OBSERVATION_TIME.search(header)) or _is_shorter_with_event(negatives, positives)


def _is_shorter_with_event(negatives: FloatArray, positives: FloatArray) -> bool:
    """Test whether, in some unit, most events and few other eyes are under six months.

    A risk factor may be lower with the event too, but it is not halved.
    """
    from scipy.stats import mannwhitneyu  # Slow to import, and unused in prediction.

    is_separated = any(
        (positives < 0.75 * limit).sum() > len(positives) / 2 and (negatives >= limit).mean() > 0.6
        for limit in _SIX_MONTHS.values()
    )
    return bool(
        is_separated
        and np.median(negatives) > 2 * np.median(positives)
        and mannwhitneyu(negatives, positives, alternative="greater").pvalue < _SIGNIFICANCE_LEVEL
    )


def find_late_date_columns(names: Sequence[str], negatives: Sequence[TableRow]) -> list[str]:
    """Return the columns whose median date in `negatives` is six months after another's."""
    medians = {}
    for name in names:
        days = max((_parse_ordinal_dates(name, negatives, order) for order in DATE_ORDERS), key=len)
        if len(days) >= len(negatives) / 2:
            medians[name] = np.median(days)
    threshold = min(medians.values(), default=0) + _SIX_MONTHS["days"]
    return [name for name, median in medians.items() if median >= threshold]


def _parse_ordinal_dates(name: str, rows: Sequence[TableRow], order: DateOrder) -> list[int]:
    days = []
    for row in rows:
        with suppress(InputError):
            days.append(parse_date(row.get_text(name) or "", order).toordinal())
    return days
