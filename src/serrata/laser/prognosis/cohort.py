"""Read a table of treated eyes: their patients, plans and outcomes."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from serrata.errors import InputError, check_choice
from serrata.io.headers import OUTCOME_ALIASES
from serrata.io.sheets import TableSource
from serrata.io.tables import Table, TableRow, describe_row_pair, raise_table_problems, read_table
from serrata.laser.features import FEATURES, Features, plan_features
from serrata.laser.prognosis.acuity import NOTATIONS, Notation, parse_logmar
from serrata.laser.prognosis.outcomes import LaserOutcome
from serrata.laser.prognosis.predictors import MIN_SPOTS, SHAPE_FEATURES, is_measurable
from serrata.laser.spot_tables import IDENTITY_ALIASES, EyeKey, read_eye_key, read_plans

MAX_EYES = 5000
THICKNESS_RANGE_UM = 50, 2000
_TIMES = "before", "after"
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
_ALIASES = IDENTITY_ALIASES | dict(OUTCOME_ALIASES)


@dataclass(frozen=True)
class TreatedEye:
    patient: str
    eye: str
    treatment: str
    features: Features
    outcome: LaserOutcome


@dataclass(frozen=True)
class LaserCohort:
    eyes: tuple[TreatedEye, ...]
    simulated: bool
    left_out: tuple[str, ...] = ()
    """Each row that could not be used, with the reason."""
    sources: tuple[TableSource, ...] = ()
    input_notes: tuple[str, ...] = ()
    """The sheets, columns and lines that were not read."""


def read_cohort(
    source: TableSource,
    *,
    spots: TableSource | None = None,
    acuity: str | None = None,
    um_per_px: float | None = None,
) -> LaserCohort:
    """Read the eyes of `source`. A blank excludes its row; an invalid value raises `InputError`."""
    thickness_columns = [f"thickness_{time}" for time in _TIMES]
    required = ["patient", *thickness_columns]
    table = read_table(source, required, aliases=_ALIASES, max_rows=MAX_EYES, merge_sheets=True)
    acuity_columns, notation = _find_acuity_columns(table, acuity)
    read_features, files = _make_feature_reader(table, spots, um_per_px)
    plan_columns = [] if spots is not None else ["spots", "um_per_px"] if files else FEATURES
    table.report_unread_columns(
        [*EyeKey._fields, *acuity_columns, *thickness_columns, *plan_columns, "simulated"]
    )
    eyes, left_out, problems = [], [], []
    first_rows: dict[EyeKey, TableRow] = {}
    for row in table.rows:
        try:
            if not (key := read_eye_key(row)).patient:
                raise row.make_error("patient", "names no patient. Fill it in or remove the row.")
            if "eye" in table.columns and first_rows.setdefault(key, row) is not row:
                raise InputError(
                    f"{table.path}, {describe_row_pair(first_rows[key], row)} are the same eye. "
                    "Remove one, or tell two treatments apart in a column 'treatment'."
                )
            measures = {column: _read_logmar(row, column, notation) for column in acuity_columns}
            measures |= {column: _read_thickness(row, column) for column in thickness_columns}
            if blank := [column for column, value in measures.items() if value is None]:
                left_out.append(f"{row.location} has no {' or '.join(blank)}.")
            elif not ((features := read_features(row)) and is_measurable(features)):
                left_out.append(f"{row.location} has no plan of {MIN_SPOTS} spots or more.")
            else:
                outcome = LaserOutcome.from_measurements(*(m or 0 for m in measures.values()))
                eyes.append(TreatedEye(*key, features, outcome))
        except InputError as error:
            problems.append(str(error))
    raise_table_problems(problems, "Leave a cell empty if its value is not known.")
    simulated = any(row.parse_boolean("simulated") for row in table.rows)
    return LaserCohort(tuple(eyes), simulated, tuple(left_out), (source, *files))


def _find_acuity_columns(table: Table, requested: str | None) -> tuple[list[str], Notation]:
    """Return the columns and their notation, which is never guessed: 0.5 is valid in two."""
    check_choice("acuity", requested, NOTATIONS)
    candidates = [notation for notation in NOTATIONS if requested in (None, notation)]
    for notation in reversed(candidates):  # Prefer the finest notation.
        if set(columns := [f"{notation}_{time}" for time in _TIMES]) <= set(table.columns):
            return columns, notation
    if not set(columns := [f"acuity_{time}" for time in _TIMES]) <= set(table.columns):
        pairs = ", ".join(f"{name}_before and {name}_after" for name in [*candidates, "acuity"])
        raise InputError(f"{table.path} has no acuity. Give it one of these pairs: {pairs}.")
    for row in () if requested else table.rows:
        for column in columns:
            if _NUMBER.fullmatch(row.get_text(column) or ""):
                remedy = "Set `acuity` to decimal, logmar or letters."
                raise row.make_error(column, f"is not a Snellen fraction. {remedy}")
    return columns, candidates[0]


def _read_logmar(row: TableRow, column: str, notation: Notation) -> float | None:
    if (text := row.get_text(column)) is None:
        return None
    try:
        return parse_logmar(text, notation)
    except InputError as error:
        hint = " A spreadsheet turns fractions into dates unless the column is text."
        detail = f"column {column!r}: {error}{hint if notation == 'snellen' else ''}"
        raise row.locate_error(detail, text) from None


def _read_thickness(row: TableRow, column: str) -> float | None:
    low, high = THICKNESS_RANGE_UM
    if (thickness := row.parse_number(column)) is not None and not low <= thickness <= high:
        raise row.make_error(column, f"is not a thickness in µm, from {low} to {high}.")
    return thickness


def _make_feature_reader(
    table: Table, spots: TableSource | None, um_per_px: float | None
) -> tuple[Callable[[TableRow], Features | None], list[TableSource]]:
    """Return a function that reads a row's features, and the inputs that it reads."""
    if spots is not None:
        return _make_spot_table_reader(table, spots, um_per_px), [spots]
    if not (missing := [name for name in FEATURES if name not in table.columns]):
        return _read_feature_columns, []
    if "spots" in table.columns:
        files: list[TableSource] = [f for row in table.rows if (f := row.resolve_path("spots"))]
        return lambda row: _read_row_plan(row, um_per_px), files
    raise InputError(
        f"{table.path} has no plans. Add a column 'spots' that names each eye's spot table or "
        f"plan.json, or set `spots`, or add all 29 features (it lacks {missing[0]!r})."
    )


def _read_feature_columns(row: TableRow) -> Features:
    features = {name: row.parse_number(name) for name in FEATURES}
    for name, value in features.items():
        if value is not None and not (-1e3 if name in SHAPE_FEATURES else 0) <= value <= 1e10:
            raise row.make_error(name, "is not a value that this feature can take.")
    return features


def _read_row_plan(row: TableRow, um_per_px: float | None) -> Features | None:
    if (file := row.resolve_path("spots")) is None:
        return None
    scale = row.parse_number("um_per_px")
    plans = read_plans(file, um_per_px=um_per_px if scale is None else scale)
    if len(plans) > 1:
        raise row.make_error("spots", f"holds {len(plans)} plans. Pass such a table as `spots`.")
    return plan_features(plans[0].points_um)


def _make_spot_table_reader(
    table: Table, spots: TableSource, um_per_px: float | None
) -> Callable[[TableRow], Features | None]:
    plans = read_plans(spots, um_per_px=um_per_px)
    by_eye = {plan.eye: plan for plan in plans}
    if not plans[0].eye.patient or len(by_eye) < len(plans):
        raise InputError("`spots` needs the columns 'patient' and 'eye', with one plan per eye.")
    # The spots may use fewer key columns than the outcomes, if the keys stay unique.
    unused = {name: "" for name in EyeKey._fields if not any(getattr(e, name) for e in by_eye)}
    keys = {row.location: read_eye_key(row)._replace(**unused) for row in table.rows}
    if repeated := [key for key, count in Counter(keys.values()).items() if count > 1 and key[0]]:
        raise InputError(
            f"Several rows of {table.path} match the spots of {' '.join(repeated[0]).strip()}. "
            "Tell them apart in both tables, in the column 'eye' or 'treatment'."
        )
    return lambda row: plan_features(p.points_um) if (p := by_eye.get(keys[row.location])) else None
