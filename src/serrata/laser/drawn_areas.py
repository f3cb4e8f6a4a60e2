"""Areas that a surgeon draws on a photograph: a painted mask, or a table of outlines."""

from collections import Counter, defaultdict

import cv2
import numpy as np

from serrata.errors import InputError
from serrata.io.masks import read_mask_levels
from serrata.io.opening import get_source_path
from serrata.io.pixels import ImageSource, open_image
from serrata.io.sheets import TableSource, is_table
from serrata.io.tables import Table, TableRow, read_table
from serrata.laser.frame import Mask

_MAX_VERTICES = 100_000
_MAX_MIDTONE_FRACTION = 0.25
_MAX_LABEL_COUNT = 32
_NOISE_FRACTION = 0.1
_MIN_HOLE_FRACTION = 0.6
_SUBPIXEL_BITS = 4

type AreaSource = ImageSource | TableSource


def read_drawn_area(
    source: AreaSource, size: tuple[int, int], *, include_faint: bool = False
) -> Mask:
    """Read a mask or a table of outlines, for a photograph of `size` (width, height).

    With `include_faint`, dim pixels count as well as bright ones, and so does the interior of a
    closed line. That is the safe reading of an area to avoid.
    """
    if is_table(source):
        return _read_outline_table(source, size)
    path, levels = get_source_path(source), read_mask_levels(source, size)
    sample, brightest = levels[::4, ::4], levels.max()
    labelled = len(np.unique(sample)) <= _MAX_LABEL_COUNT
    noise = 0 if labelled else _NOISE_FRACTION * brightest
    if (
        not labelled
        and np.mean((sample > noise) & (sample < 0.9 * brightest)) > _MAX_MIDTONE_FRACTION
    ):
        raise InputError(
            f"{path} looks like a photograph, not a mask. Export the drawing alone: white on "
            "black, or any colour on a transparent layer."
        )
    area = levels > (noise if include_faint else brightest / 2)
    if area[np.ix_([0, -1], [0, -1])].all() and not _has_certain_polarity(source):
        raise InputError(
            f"{path} is painted in all four corners, so its background would be taken for the "
            "area. Export the drawing white on black, or on a transparent layer."
        )
    return _fill_closed_lines(area) if include_faint else area


def _has_certain_polarity(source: ImageSource) -> bool:
    """Return whether `source` is a boolean array or has one colour, so cannot be inverted."""
    if isinstance(source, np.ndarray) and source.dtype == bool:
        return True
    with open_image(source) as image:
        return image.convert("RGBA").getcolors(1) is not None


def _fill_closed_lines(paint: Mask) -> Mask:
    """Fill the interior of each thin closed line. A broad band keeps its hole."""
    area = paint.astype(np.uint8)
    lines, hierarchy = cv2.findContours(area, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, line in enumerate(lines):
        outer = hierarchy[0, index, 3]
        if outer >= 0 and cv2.contourArea(line) > _MIN_HOLE_FRACTION * cv2.contourArea(
            lines[outer]
        ):
            cv2.fillPoly(area, [line], 1)
    return area.view(bool)


def _read_outline_table(source: TableSource, size: tuple[int, int]) -> Mask:
    table = read_table(source, required=["x", "y"], max_rows=_MAX_VERTICES)
    if "outline" not in table.columns:
        _refuse_unread_grouping(table)
    table.report_unread_columns(["x", "y", "outline"])
    outlines = defaultdict(list)
    for row in table.rows:
        if "outline" in table.columns and row.get_text("outline") is None:
            raise row.make_error("outline", "names no outline. Fill in every row.")
        corner = [
            _read_coordinate(row, axis, extent) for axis, extent in zip("xy", size, strict=True)
        ]
        outlines[row.get_text("outline")].append(corner)
    mask = np.zeros(size[::-1], np.uint8)
    for name, corners in outlines.items():
        if cv2.contourArea(cv2.convexHull(np.array(corners, np.float32))) < 2:
            raise InputError(
                f"{table.path}: the outline{f' {name!r}' if name else ''} encloses next to "
                "nothing. Give at least 3 corners, in the photograph's pixels."
            )
        fixed_point = np.round(np.array(corners) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [fixed_point], 1, shift=_SUBPIXEL_BITS)
    return mask.view(bool)


def _refuse_unread_grouping(table: Table) -> None:
    """Raise InputError if a column may separate outlines, which would otherwise be joined."""
    for column in table.columns:
        sizes = Counter(row.get_text(column) for row in table.rows).values()
        if column not in ("x", "y") and len(sizes) > 1 and min(sizes) >= 3:
            raise InputError(
                f"{table.path} has the column {column!r}. If it tells several areas apart, name "
                "it 'outline'; if not, remove it."
            )


def _read_coordinate(row: TableRow, column: str, extent: int) -> float:
    value = row.parse_number(column)
    if value is None or not -1 <= value <= extent:
        raise row.make_error(column, f"is not a pixel of the photograph, from 0 to {extent - 1}.")
    return value
