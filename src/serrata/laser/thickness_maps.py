"""An OCT thickness map, and the landmarks that tie it to a photograph."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.io.opening import get_source_path, is_path, translate_read_errors
from serrata.io.pixels import MAX_IMAGE_BYTES, ImageSource, open_image
from serrata.io.sheets import TableSource, is_table, open_sheets, require_one_sheet
from serrata.io.tables import MAX_TABLE_BYTES, Table, TableRow, read_table
from serrata.laser.frame import Points

_MAX_SIDE = 1024
_GRID_FORMAT_HINT = "Keep the thicknesses alone, with no titles, and 0 where nothing was measured."
_LANDMARK_COLUMNS = "map_x", "map_y", "photo_x", "photo_y"


def read_thickness(source: ImageSource | TableSource) -> NDArray[np.float32]:
    """Read microns by [row, column], with NaN or 0 where nothing was measured."""
    path = get_source_path(source)
    if is_table(source):
        if is_path(source):
            return _read_grid(path)
        raise InputError(
            "`thickness` is a DataFrame, whose header may have taken the map's first row. Pass "
            "an array of the thicknesses alone.",
            parameter="thickness",
        )
    with (
        translate_read_errors(source, "thickness map", MAX_IMAGE_BYTES),
        open_image(source) as image,
    ):
        if not image.mode.startswith(("I", "F")):
            raise InputError(
                f"{path} is an 8-bit or colour picture, whose values are not microns. Export the "
                "map as a grid of numbers, or as a 16-bit or floating-point PNG or TIFF."
            )
        return np.asarray(image, np.float32)


def _read_grid(path: Path) -> NDArray[np.float32]:
    with translate_read_errors(path, "thickness map", MAX_TABLE_BYTES):
        sheet = require_one_sheet(path, open_sheets(path, []))
    lines = sheet.lines
    if max(len(lines), len(sheet.header)) > _MAX_SIDE:
        raise InputError(f"{path} has over {_MAX_SIDE} rows or columns, which is the limit.")
    # No row may be skipped, since that would shift the oedema.
    if any(
        line.number != number or line.problem or len(line.cells) != len(sheet.header)
        for number, line in enumerate(lines, 1)
    ):
        raise InputError(f"{path} is not a full grid from its first line. {_GRID_FORMAT_HINT}")
    has_trailing_delimiter = not any(line.cells[-1] for line in lines)
    columns = tuple(str(index + 1) for index in range(len(sheet.header) - has_trailing_delimiter))
    table = Table(path, columns, sheet.delimiter)
    table.rows.extend(
        TableRow(table, n, dict(zip(columns, cells, strict=False))) for n, cells, _ in lines
    )
    grid = np.array(
        [[row.parse_number(column) for column in columns] for row in table.rows], np.float32
    )
    if any(len(edge) > 2 and (np.diff(edge[1:]) == 1).all() for edge in (grid[0], grid[:, 0])):
        raise InputError(f"{path} seems to number its rows or columns. {_GRID_FORMAT_HINT}")
    return grid


def read_landmarks(source: TableSource) -> tuple[Points, Points]:
    """Read point pairs: zero-based (column, row) on the map, and pixels on the photograph."""
    table = read_table(source, required=_LANDMARK_COLUMNS, max_rows=1000)
    table.report_unread_columns(_LANDMARK_COLUMNS)
    rows = table.rows
    for row in rows:
        if blank := [column for column in _LANDMARK_COLUMNS if row.get_text(column) is None]:
            raise row.make_error(blank[0], "is not a number. Fill it in or remove the row.")
    pairs = np.array([(row.parse_point("map"), row.parse_point("photo")) for row in rows], float)
    return pairs[:, 0], pairs[:, 1]
