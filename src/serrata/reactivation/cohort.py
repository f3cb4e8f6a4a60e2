"""A cohort: the eyes of a table with their outcomes, and the candidate predictors."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Self

import numpy as np
from pydantic import BaseModel

from serrata.errors import InputError
from serrata.io.headers import strip_punctuation
from serrata.io.tables import Table
from serrata.reactivation import leaks
from serrata.reactivation.columns import (
    CENSORED,
    BadCell,
    FactorColumn,
    FactorMatrix,
    get_normalised_text,
    parse_flag,
    read_cells,
)
from serrata.reactivation.eyes import CohortEyes, OutcomeDefinition, check_counts, read_eyes
from serrata.reactivation.factors import FACTORS_BY_NAME, SIMULATED, ColumnKind
from serrata.reactivation.follow_up import find_late_date_columns, is_probable_follow_up
from serrata.reactivation.inference import DATES, infer_column
from serrata.reactivation.inputs import MAX_MISSING_FRACTION
from serrata.reactivation.layout import ColumnLayout
from serrata.stats.arrays import FloatArray

MAX_EYES = 50_000
MAX_COLUMNS = 1_000


class ColumnNote(BaseModel, frozen=True):
    """The inferred type and role of a column."""

    name: str
    type: str
    missing: int | None = None
    left_out: str | None = None
    """Why it is not a predictor; None if it is one."""

    @property
    def use(self) -> str:
        if self.missing is None:
            return "not a predictor"
        return f"left out: {self.left_out}" if self.left_out else "predictor"


@dataclass(frozen=True, eq=False)
class ReactivationCohort:
    eyes: CohortEyes
    layout: ColumnLayout
    columns: Sequence[FactorColumn]
    values: FactorMatrix
    notes: Sequence[ColumnNote]
    bad_cells: Sequence[BadCell]
    """Each is treated as missing."""
    warnings: Sequence[str]
    simulated: bool

    def format_summary(self) -> list[str]:
        """List how each column was read, the excluded rows and the invalid cells."""
        width = max((len(note.name) for note in self.notes), default=0)
        bad_cells = _summarise_bad_cells(self.bad_cells)
        return [
            *["Columns (`types` COLUMN=TYPE corrects a type):"] * bool(self.notes),
            *(f"  {note.name:{width}}  {note.type:20}  {note.use}" for note in self.notes),
            *(f"Left out: {count} ({reason})" for reason, count in self.eyes.left_out.items()),
            *(f"Bad cell, taken as missing: {message}" for message in bad_cells),
        ]

    def select_values(self, columns: Sequence[FactorColumn]) -> FactorMatrix:
        return self.values[:, [self.columns.index(column) for column in columns]]

    def add_columns(self, columns: Sequence[FactorColumn], values: FactorMatrix) -> Self:
        notes = map(_make_note, columns, values.T, strict=True)
        return replace(
            self,
            columns=[*self.columns, *columns],
            values=np.hstack([self.values, values]),
            notes=[*self.notes, *notes],
        )


def read_cohort(
    table: Table,
    layout: ColumnLayout,
    outcome: OutcomeDefinition,
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
    kinds: Mapping[str, ColumnKind] | None = None,
) -> ReactivationCohort:
    """Read `table`. Columns in `keep` are predictors even if they resemble an id or a leak."""
    if len(table.columns) > MAX_COLUMNS:
        raise InputError(
            f"{table.path} has {len(table.columns):,} columns; the limit is {MAX_COLUMNS:,}."
        )
    if outcome.column in layout.column_names:
        raise InputError(f"{outcome.column!r} cannot be both the outcome and another column.")
    layout = resolve_layout(table, layout, outcome, ignore)
    eyes = read_eyes(table, layout, outcome)
    check_counts(eyes, outcome.column, training=True)
    roles: dict[str | None, str] = dict.fromkeys(ignore, "ignored")
    roles |= {
        layout.infant: "infant",
        layout.eye: "eye",
        layout.follow_up: "follow-up",
        layout.photographs: "photographs",
        outcome.column: "outcome",
        SIMULATED: "label",
    }
    notes, columns, values, times = [], [], [], []
    bad_cells: list[BadCell] = []
    for name in table.columns:
        column = roles.get(name) or infer_column(name, eyes.rows, (kinds or {}).get(name))
        if isinstance(column, str):
            notes.append(ColumnNote(name=name, type=column, left_out="not a factor"))
            continue
        cells, problems = read_cells([column], eyes.rows)
        reason = None
        if name not in keep and is_probable_follow_up(column, cells[:, 0], eyes.events):
            reason = "it looks like a length of follow-up; --keep uses it"
            times.append(name)
        elif name not in keep:
            reason = _find_exclusion_reason(column, cells[:, 0], eyes, outcome)
        notes.append(_make_note(column, cells[:, 0], reason))
        if reason is None:
            columns.append(column)
            values.append(cells)
            bad_cells += chain.from_iterable(problems)
    dates = [note.name for note in notes if note.type == DATES and note.name not in keep]
    negatives = list(compress(eyes.rows, ~eyes.events))
    if layout.follow_up is None and (times := times + find_late_date_columns(dates, negatives)):
        raise InputError(
            f"{table.path}: is {' or '.join(map(repr, times))} the follow-up? An eye that was lost "
            "early must not count as a negative. If so, set `follow_up` to it. If not, add it "
            "to `ignore`, or to `keep` if it is known on the day of the injection."
        )
    if all(note.left_out for note in notes):
        lines = [f"{note.name} ({note.type}): {note.left_out}" for note in notes]
        lines += _summarise_bad_cells(bad_cells)[:20]
        raise InputError("\n  ".join(["No column can be a predictor:", *lines]))
    matrix = np.hstack(values)
    merged = replace(eyes, infants=leaks.merge_fellow_eyes(columns, matrix, eyes.infants))
    cohort = ReactivationCohort(
        merged, layout, columns, matrix, notes, bad_cells, (), is_simulated(table)
    )
    return replace(cohort, warnings=list(_generate_warnings(cohort, eyes.infants)))


def _summarise_bad_cells(cells: Sequence[BadCell]) -> list[str]:
    """Return one message per column: its first bad cell, and the lines of the others."""
    summaries = []
    for column in dict.fromkeys(cell.column for cell in cells):
        first, *others = (cell for cell in cells if cell.column == column)
        lines = ", ".join(str(cell.row.line) for cell in others[:10]) + ", ..." * (len(others) > 10)
        more = f" Also {len(others)} more (line {lines})." if others else ""
        summaries.append(f"{first.error}{more}")
    return summaries


def resolve_layout(
    table: Table, layout: ColumnLayout, outcome: OutcomeDefinition, ignore: Collection[str]
) -> ColumnLayout:
    unassigned = tuple(name for name in table.columns if name not in (*ignore, outcome.column))
    return layout.resolve_columns(replace(table, columns=unassigned))


def is_simulated(table: Table) -> bool:
    return any(parse_flag(get_normalised_text(row, SIMULATED) or "") == "yes" for row in table.rows)


def _find_exclusion_reason(
    column: FactorColumn, values: FloatArray, eyes: CohortEyes, outcome: OutcomeDefinition
) -> str | None:
    if leaks.has_post_treatment_name(column.name, outcome.column):
        return "by its name it is known only after treatment; --keep uses it"
    if strip_punctuation(column.name) in FACTORS_BY_NAME:
        return None
    if leaks.is_identifier(column, values, eyes.infants):
        return "it looks like an id; --keep uses it"
    reason = leaks.detect_target_leakage(column, values, eyes.events)
    return reason and f"{reason}; --keep uses it"


def _make_note(column: FactorColumn, values: FloatArray, reason: str | None = None) -> ColumnNote:
    missing = np.isnan(values)
    if reason is None and missing.mean() > MAX_MISSING_FRACTION:
        reason = f"{missing.mean():.1%} missing, over the limit of {MAX_MISSING_FRACTION:.0%}"
    elif reason is None and len(np.unique(values[~missing])) < 2:
        reason = "one value only"
    is_category = column.kind is ColumnKind.CATEGORY
    kind = f"category: {', '.join(column.levels)}" if is_category else column.kind
    return ColumnNote(name=column.name, type=kind, missing=int(missing.sum()), left_out=reason)


def _generate_warnings(cohort: ReactivationCohort, ids: Sequence[str]) -> Iterator[str]:
    eyes = cohort.eyes
    if merged := len(set(ids)) - len(set(eyes.infants)):
        yield (
            f"{merged} rows repeat every measurement of another, and were taken as fellow eyes. "
            "Give --id a column that is the same for both eyes of an infant."
        )
    elif cohort.layout.infant is None:
        yield (
            "There is no column of infants, so each row is taken as a different infant. "
            "If two rows can be one infant's, name the column with --id."
        )
    if repeated := sum(count > 2 for count in Counter(eyes.infants).values()):
        yield f"{repeated} infants have more than two rows. Is an eye there twice?"
    if cohort.layout.follow_up is None:
        yield (
            "No column looks like follow-up, so every eye is taken as followed for six months. "
            "If there is one, name it with --follow-up."
        )
    for column, values in zip(cohort.columns, cohort.values.T, strict=True):
        auc = leaks.compute_univariate_auc(column, values, eyes.events)
        if auc >= leaks.SUSPICIOUS_AUC:
            yield (
                f"{column.name!r} alone has an AUC of {auc:.2f}. If it is not known on the day "
                "of treatment, leave it out with --ignore."
            )
        rows = () if column.levels else eyes.rows
        words = [get_normalised_text(row, column.name) or "" for row in rows]
        if censored := sum(bool(CENSORED.fullmatch(word)) for word in words):
            yield (
                f"{column.name!r} has {censored} censored values. One such as <5 was taken as "
                "half its limit, and one such as >200 as its limit."
            )
        if column.kind is ColumnKind.WEEKS and _has_day_decimals(words):
            yield (
                f"No decimal in {column.name!r} is above .6. They were read as decimal weeks; "
                "if 27.3 means 27 weeks and 3 days, write 27+3."
            )


def _has_day_decimals(words: Sequence[str]) -> bool:
    decimals = {match[1] for word in words if (match := re.fullmatch(r"\d+[.,](\d+)", word))}
    return len(decimals) > 3 and decimals <= set("123456")
