"""Read the worksheets of an xlsx or xls workbook as lines of text."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from serrata.errors import InputError
from serrata.io.dates import DateCell

_XLSX_SIGNATURE, _XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_USES_1904 = re.compile(rb"""date1904=["'](1|true)""")
_CHUNK_BYTES, _OVERLAP_BYTES = 1 << 22, 1 << 10
_MAX_EXACT_INTEGER = 10**15


class SheetLine(NamedTuple):
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: list[str]
    problem: str = ""
    """Why the line could not be split reliably; `cells` is then approximate."""


@dataclass(frozen=True)
class InputWorksheet:
    name: str
    lines: list[SheetLine]
    is_hidden: bool


def is_workbook(path: Path) -> bool:
    """Test the content, since hospital systems export text under the suffix .xls."""
    return _read_signature(path) in (_XLSX_SIGNATURE, _XLS_SIGNATURE)


def read_epoch_year(path: Path) -> int | None:
    """Return the year from which the workbook's date serials count; None if it is unknown."""
    if _read_signature(path) != _XLSX_SIGNATURE:
        return None
    with ZipFile(path) as archive, archive.open("xl/workbook.xml") as member:
        return 1904 if _USES_1904.search(member.read(_CHUNK_BYTES)) else 1900


def read_worksheets(path: Path, max_cells: int) -> Iterator[InputWorksheet]:
    """Yield every worksheet that has a value."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if _read_signature(path) == _XLSX_SIGNATURE:
        _check_extents(path, max_cells)
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
        rows: Sequence[Sequence[object]] = sheet.to_python(False, preserve_errors=True)
        grid = {
            index: list(map(format_cell, cells))
            for index, cells in enumerate(rows)
            if cells.count("") < len(cells)
        }
        # A cell merged down several rows, such as an infant's id, applies to each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for index in range(top + 1, bottom + 1) if top in grid else ():
                if index in grid:
                    grid[index][left : left + 1] = grid[top][left : left + 1]
        if lines := [SheetLine(index + 1, cells) for index, cells in grid.items() if any(cells)]:
            yield InputWorksheet(metadata.name, lines, metadata.visible != SheetVisibleEnum.Visible)


def _read_signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _check_extents(path: Path, max_cells: int) -> None:
    """Reject a sheet over `max_cells` before calamine allocates its whole bounding rectangle."""
    with ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            row_count, last_column, text = 0, b"", b""
            with archive.open(name) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    text = text[-_OVERLAP_BYTES:] + chunk
                    references = _FILLED_CELL.findall(text)
                    row_count = max([row_count, *(int(row) for _, row in references)])
                    columns = {last_column, *(column for column, _ in references)}
                    last_column = max(columns, key=lambda column: (len(column), column))
            column_count = sum(26**n * (code - 64) for n, code in enumerate(last_column[::-1]))
            if row_count * column_count > max_cells:
                raise InputError(
                    f"{path}: a sheet spans {row_count:,} rows and {column_count:,} columns; the "
                    f"limit is {max_cells:,} cells. Clear any stray cell in row {row_count} or "
                    f"column {last_column.decode()}."
                )


def format_cell(cell: object) -> str:
    """Convert a typed cell to text."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, datetime.date):
        return DateCell(cell)
    if isinstance(cell, float) and cell.is_integer():
        # The id 7 is stored as 7.0. Past 15 digits, a spreadsheet has rounded the id.
        return str(int(cell)) if abs(cell) < _MAX_EXACT_INTEGER else f"{cell:.14E}"
    return str(getattr(cell, "value", cell))  # An error cell's value is its code, such as #REF!.
