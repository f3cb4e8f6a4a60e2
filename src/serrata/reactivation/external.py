"""The table for external validation."""

from dataclasses import astuple, replace
from itertools import chain

import numpy as np

from serrata.errors import InputError
from serrata.io.opening import NamedPath
from serrata.io.tables import Table
from serrata.reactivation.cohort import ReactivationCohort, is_simulated, resolve_layout
from serrata.reactivation.columns import read_cells
from serrata.reactivation.eyes import OutcomeDefinition, check_counts, read_eyes
from serrata.reactivation.factors import SIMULATED
from serrata.reactivation.inputs import MAX_MISSING_FRACTION
from serrata.reactivation.layout import ColumnLayout


def read_external_cohort(
    table: Table, first: ReactivationCohort, outcome: OutcomeDefinition
) -> ReactivationCohort:
    """Read `table` with the columns and types of the `first`, training cohort."""
    used = {note.name for note in first.notes if not note.left_out}
    columns = [column for column in first.columns if column.name in used]
    if missing := [column.name for column in columns if column.name not in table.columns]:
        raise InputError(
            f"{table.path} lacks the predictors {', '.join(missing)}. Add or rename them there, "
            "or leave them out of the study with `ignore`."
        )
    shared = ColumnLayout(*(c if c in table.columns else None for c in astuple(first.layout)))
    ignored = [note.name for note in first.notes if note.type == "ignored"]
    layout = resolve_layout(table, shared, outcome, ignored)
    if layout.follow_up != first.layout.follow_up:
        outcome = replace(outcome, follow_up_unit=None)
    eyes = read_eyes(table, layout, outcome)
    if first.layout.follow_up and not layout.follow_up:
        raise InputError(
            f"{table.path} has no follow-up, so eyes that were lost early would count as "
            f"negatives. Give it a column {first.layout.follow_up!r}, as in the first table."
        )
    check_counts(eyes, f"{outcome.column} in {NamedPath(table.path)}", training=False)
    table.report_unread_columns([*layout.column_names, outcome.column, *used, *ignored, SIMULATED])
    values, problems = read_cells(columns, eyes.rows)
    trained = set(zip(first.eyes.infants, map(bytes, first.select_values(columns)), strict=True))
    repeats = sum(key in trained for key in zip(eyes.infants, map(bytes, values), strict=True))
    # Two hospitals may both number from 1, so with few distinct rows some agree by chance.
    if repeats > 3 * len(values) / len({row for _, row in trained}):
        raise InputError(
            f"{repeats} eyes of {table.path} are in the training table too, with the same id "
            "and factors. An external table must hold other infants."
        )
    warnings = [f"{count} left out ({reason})." for reason, count in eyes.left_out.items()]
    if layout.follow_up is None:
        warnings.append(
            "there is no follow-up column, so every eye is taken as followed for six months."
        )
    for column, fraction in zip(columns, np.isnan(values).mean(axis=0), strict=True):
        if fraction > MAX_MISSING_FRACTION:
            warnings.append(f"{column.name!r} is {fraction:.0%} missing, and was filled in.")
    warnings = [f"External table: {text}" for text in warnings]
    bad_cells, simulated = list(chain.from_iterable(problems)), is_simulated(table)
    return ReactivationCohort(eyes, layout, columns, values, (), bad_cells, warnings, simulated)
