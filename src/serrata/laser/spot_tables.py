"""Readers of spot centres, from a table or a plan.json."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError
from scipy.spatial import KDTree

from serrata.errors import InputError
from serrata.io.column_guards import reject_unread_grouping
from serrata.io.eyes import parse_eye
from serrata.io.headers import ALIASES, COORDINATE_ALIASES, get_aliases, normalise_header
from serrata.io.opening import MEGABYTE, get_source_path, translate_read_errors
from serrata.io.sheets import NoHeaderError, TableSource
from serrata.io.tables import MAX_ROWS, Table, TableRow, read_table
from serrata.laser.frame import Points

PLAN = "plan.json"
MAX_SPOTS = 20_000
_MAX_PLAN_BYTES = 50 * MEGABYTE
_SCALES_UM_PER_PX = 0.5, 100
_TYPICAL_GAPS_UM = 20, 10_000
_MAX_EXTENT_UM = 60_000
_MICRONS_PER_UNIT = {"um": 1, "mm": 1000}
IDENTITY_ALIASES = {"patient": ALIASES["infant"], **get_aliases("eye", "plan")}
_ALIASES = IDENTITY_ALIASES | dict(COORDINATE_ALIASES)
_PLAN_COLUMNS = "treatment", "um_per_px", "simulated"
_COORDINATES = ("x", "y", *COORDINATE_ALIASES)


class EyeKey(NamedTuple):
    patient: str = ""
    eye: str = ""
    treatment: str = ""


@dataclass(frozen=True)
class SpotPlan:
    name: str
    """The plan's name within its file; empty if the file holds one plan."""
    points_um: Points
    group: str = ""
    eye: EyeKey = field(default_factory=EyeKey)
    simulated: bool = False


class _Spot(BaseModel):
    x: FiniteFloat
    y: FiniteFloat


class _PlanFile(BaseModel):
    um_per_px: FiniteFloat
    spots: list[_Spot]


def read_plans(
    source: TableSource, *, um_per_px: float | None = None, group: str = "group"
) -> list[SpotPlan]:
    """Read each plan. The columns plan, patient, eye, treatment and `group` separate them."""
    path = get_source_path(source)
    if path.suffix.lower() == ".json":
        return [_read_plan_file(path)]
    table, x, y, unit = _read_spots(source, ("um", "mm", "px", ""), merge_sheets=True)
    used = [*_COORDINATES, *IDENTITY_ALIASES, *_PLAN_COLUMNS, normalise_header(group)]
    rows_by_plan = _group_rows_by_plan(table, group)
    keys = {id(row): key for key, rows in rows_by_plan.items() for row in rows}
    remedy = "If it tells plans apart, name it 'plan'; if not, remove it."
    reject_unread_grouping(table, used, [keys[id(row)] for row in table.rows], remedy)
    table.report_unread_columns(used)
    plans = []
    for (sheet, _, eye, member_of), rows in rows_by_plan.items():
        name = " ".join(filter(None, [sheet, *eye, rows[0].get_text("plan")])) or member_of
        scale = _MICRONS_PER_UNIT.get(unit) or _read_scale(rows, um_per_px)
        points = _validate_spacing(_read_points(rows, x, y) * scale, f"{path} {name}".strip())
        plans.append(
            SpotPlan(name, points, member_of, eye, bool(rows[0].parse_boolean("simulated")))
        )
    return plans


def read_spot_pixels(source: TableSource, also_read: Collection[str] = ()) -> Points:
    """Read `x_px` and `y_px`, or `x` and `y`. The caller reads the columns `also_read`."""
    table, x, y, _ = _read_spots(source, ("px", ""), MAX_SPOTS)
    table.report_unread_columns([*_COORDINATES, *also_read])
    return _read_points(table.rows, x, y)


def read_eye_key(row: TableRow) -> EyeKey:
    """Read the eye's identity, ignoring case so that one patient cannot leak across folds."""
    side = parse_eye(text) if (text := row.get_text("eye")) else ""
    if side is None:
        raise row.make_error("eye", "is not an eye. Write right or left (or OD, OS, R, L).")
    patient = row.get_identifier("patient") or ""
    return EyeKey(patient.upper(), side, row.get_text("treatment") or "")


def _group_rows_by_plan(
    table: Table, group: str
) -> dict[tuple[str, str, EyeKey, str], list[TableRow]]:
    """Group the rows by (sheet, plan, eye, group)."""
    key_columns = ["plan", *EyeKey._fields, normalise_header(group)]
    filled = [name for name in key_columns if name in table.columns]
    filled = [name for name in filled if any(row.get_text(name) for row in table.rows)]
    rows_by_spelling = defaultdict(list)
    for row in table.rows:
        rows_by_spelling[row.sheet, tuple(map(row.get_text, filled))].append(row)
    plans = defaultdict(list)
    groups: dict[tuple[str, EyeKey], str] = {}
    for (sheet, texts), rows in rows_by_spelling.items():
        # A name written on its plan's first row alone would cut that plan in two.
        for column, text in zip(filled, texts, strict=True):
            if text is None and column != "treatment":
                raise rows[0].make_error(
                    column, "is blank, though other spots have one. Fill it in."
                )
        plan, group_name = (
            (rows[0].get_text(column) or "").casefold() for column in ("plan", group)
        )
        eye = read_eye_key(rows[0])
        if (plan or any(eye)) and groups.setdefault((plan, eye), group_name) != group_name:
            raise rows[0].make_error(
                group,
                f"differs from {groups[plan, eye]!r} earlier in the same plan. Correct it, or "
                "give each plan its own name in a column 'plan'.",
            )
        plans[sheet, plan, eye, group_name].extend(rows)
    return plans


def _read_spots(
    source: TableSource,
    units: tuple[str, ...],
    max_rows: int = MAX_ROWS,
    *,
    merge_sheets: bool = False,
) -> tuple[Table, str, str, str]:
    """Return the table or sheet that has centres, their x and y columns, and their unit."""
    for unit in units:
        x, y = (f"{axis}_{unit}".rstrip("_") for axis in "xy")
        with suppress(NoHeaderError):
            table = read_table(
                source, [x, y], aliases=_ALIASES, max_rows=max_rows, merge_sheets=merge_sheets
            )
            return table, x, y, unit
    expected = ", or ".join(f"x_{unit} and y_{unit}" if unit else "x and y" for unit in units)
    raise InputError(
        f"{get_source_path(source)} has no spot centres; its columns seem to be "
        f"{', '.join(read_table(source, merge_sheets=True).columns)[:300]}. Name them {expected}."
    )


def _read_points(rows: list[TableRow], x: str, y: str) -> Points:
    points = np.array([(row.parse_number(x), row.parse_number(y)) for row in rows], float)
    for index, axis in np.argwhere(np.isnan(points))[:1]:
        raise rows[index].make_error(
            (x, y)[axis], "is not a position. Fill it in or remove the row."
        )
    return points


def _read_scale(rows: list[TableRow], um_per_px: float | None) -> float:
    row, scales = rows[0], {other.parse_number("um_per_px") for other in rows} - {None}
    if len(scales) > 1:
        raise row.make_error("um_per_px", "differs further down. A plan has one scale.")
    scale = scales.pop() if scales else um_per_px
    if scale is None:
        raise InputError(
            f"{row.table.path} gives no unit for its spots. For pixels, give `um_per_px` or a "
            "column 'um_per_px'; for microns, name the columns x_um and y_um.",
            parameter="um_per_px",
        )
    low, high = _SCALES_UM_PER_PX
    if not low <= scale <= high:
        raise InputError(
            f"The scale for {row.table.path} is {scale:g} µm a pixel; it must be {low} to {high}."
        )
    return scale


def _read_plan_file(path: Path) -> SpotPlan:
    with translate_read_errors(path, "plan", _MAX_PLAN_BYTES):
        try:
            plan = _PlanFile.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(
                f"{path} is not a plan: it needs `um_per_px`, and `spots` with `x` and `y`."
            ) from None
    pixels = np.array([(spot.x, spot.y) for spot in plan.spots]).reshape(-1, 2)
    return SpotPlan("", _validate_spacing(pixels * plan.um_per_px, str(path)))


def _validate_spacing(points_um: Points, source: str) -> Points:
    if len(points_um) > MAX_SPOTS:
        raise InputError(
            f"{source} has {len(points_um):,} spots; the limit for one plan is {MAX_SPOTS:,}. "
            "If it holds several, tell them apart in a column 'plan'."
        )
    if len(distinct := np.unique(points_um, axis=0)) > 1:
        gap = np.median(KDTree(distinct).query(distinct, k=2)[0][:, 1])
        width, (low, high) = np.ptp(distinct, axis=0).max(), _TYPICAL_GAPS_UM
        if not (low <= gap <= high and width <= _MAX_EXTENT_UM):
            raise InputError(
                f"{source}: the spots are {gap:,.4g} µm apart and span {width:,.6g} µm, where "
                f"{low} to {high:,} and at most {_MAX_EXTENT_UM:,} are plausible. Check the "
                "unit, and that a column 'plan' tells several plans apart."
            )
    return points_um
