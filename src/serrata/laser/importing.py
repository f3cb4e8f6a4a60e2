"""Read the spots of an edited or imported plan, so that they can be checked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from serrata.errors import InputError
from serrata.io.opening import get_source_path, is_path
from serrata.io.sheets import TableSource, is_table
from serrata.io.tables import Table, read_table
from serrata.io.unread import collect_unread
from serrata.laser.frame import Points, validate_points
from serrata.laser.limits import MAX_PLAN_SPOTS
from serrata.laser.plan import SIZE_COLUMNS, Plan, read_plan
from serrata.laser.spot_tables import read_spot_pixels

_EXPORT_LABEL_COLUMNS = "spot", "eye", "status"
"""Written to `spots.csv` by Serrata, and recomputed by the check."""
_MAX_DISAGREEMENT_UM = 5

type SpotSource = TableSource | Plan | ArrayLike


@dataclass(frozen=True, slots=True, eq=False)
class ImportedSpots:
    spots_px: Points
    sizes: Mapping[str, float]
    """The fields of `Settings` that the file states."""
    plan: Plan | None = None


def import_spots(source: SpotSource) -> ImportedSpots:
    """Read a plan, a `plan.json`, or a table or an array of centres in photograph pixels."""
    path = get_source_path(source)
    if isinstance(source, Plan) or path.suffix.lower() == ".json":
        plan = source if isinstance(source, Plan) else read_plan(path)
        _require_agreement(path, plan.spots_px, [(spot.x_um, spot.y_um) for spot in plan.spots])
        return ImportedSpots(plan.spots_px, asdict(plan.settings), plan)
    if not (is_path(source) or is_table(source)):
        return ImportedSpots(validate_points(source), {})
    with collect_unread():
        table = read_table(source, max_rows=MAX_PLAN_SPOTS)
        spots = read_spot_pixels(source, also_read=(*SIZE_COLUMNS, *_EXPORT_LABEL_COLUMNS))
    _require_agreement(
        path, spots, [(r.parse_number("x_um"), r.parse_number("y_um")) for r in table.rows]
    )
    sizes = {column: _read_uniform_size(table, column) for column in SIZE_COLUMNS}
    return ImportedSpots(spots, {name: size for name, size in sizes.items() if size is not None})


def _read_uniform_size(table: Table, column: str) -> float | None:
    sizes = {size for row in table.rows if (size := row.parse_number(column)) is not None}
    if len(sizes) > 1:
        raise InputError(
            f"{table.path} has a {column} of both {min(sizes):g} and {max(sizes):g}. "
            "A plan has one size."
        )
    return next(iter(sizes), None)


def _require_agreement(
    path: Path, spots_px: Points, stated_um: Sequence[tuple[float | None, float | None]]
) -> None:
    """Raise InputError if a spot's micron coordinates disagree with its pixel coordinates."""
    microns = np.array(stated_um, float).reshape(-1, 2)
    (indices,) = np.nonzero(np.isfinite(microns).all(axis=1))
    if len(indices) < 3:
        return
    pixels, microns = spots_px[indices], microns[indices]
    steps_px, steps_um = (np.hypot(*(np.roll(a, 1, axis=0) - a).T) for a in (pixels, microns))
    scale = np.median(steps_um / np.maximum(steps_px, 1e-6))
    offsets = microns - scale * pixels
    errors = np.linalg.norm(offsets - np.median(offsets, axis=0), axis=1)
    if errors.max() > _MAX_DISAGREEMENT_UM:
        raise InputError(
            f"{path}: the pixels and the microns of spot {indices[errors.argmax()] + 1} are "
            f"{errors.max():,.0f} µm apart. Move a spot by its pixels, and clear its x_um and y_um."
        )
