"""Find the header and the rows of text below it, in delimited text or a workbook."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from serrata.errors import InputError
from serrata.io.dataframes import convert_dataframe
from serrata.io.headers import NO_ALIASES, Aliases, resolve_headers
from serrata.io.opening import PathSource, get_source_path, is_path
from serrata.io.unread import collect_unread
from serrata.io.worksheets import SheetLine, is_workbook, read_worksheets

if TYPE_CHECKING:
    from pandas import DataFrame

type TableSource = PathSource | DataFrame

TABLE_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".csv", ".tsv", ".txt"})
_DELIMITERS = ",;\t|"
_MAX_HEADER_LINES = 30
MAX_CELLS = 20_000_000


class NoHeaderError(InputError):
    """No line of the table has the columns that were asked for."""


@dataclass(frozen=True)
class Sheet:
    name: str
    """Empty for delimited text."""
    lines: list[SheetLine]
    header_index: int
    delimiter: str | None

    @property
    def header(self) -> list[str]:
        return self.lines[self.header_index].cells

    @property
    def body(self) -> list[SheetLine]:
        return self.lines[self.header_index + 1 :]


def is_table(source: object) -> bool:
    """Test whether `source` is a DataFrame, or a path with the suffix of a table."""
    if is_path(source):
        return Path(source).suffix.lower() in TABLE_SUFFIXES
    return hasattr(source, "columns")


def open_sheets(
    source: TableSource,
    required: Collection[str],
    aliases: Aliases = NO_ALIASES,
    max_cells: int = MAX_CELLS,
) -> list[Sheet]:
    """Return every visible sheet whose header has the `required` keys, and report the others."""
    path = get_source_path(source)
    if not is_path(source):
        lines = convert_dataframe(source)
        if _find_header(lines[:1], required, aliases) is None:
            raise _make_no_header_error(path, [lines[:1]], required, aliases)
        return [Sheet("", lines, 0, None)]
    if not is_workbook(path):
        return [_open_text(path, required, aliases)]
    worksheets = list(read_worksheets(path, max_cells))
    samples = {
        sheet.name: sheet.lines[:_MAX_HEADER_LINES] for sheet in worksheets if not sheet.is_hidden
    }
    sheets = [
        Sheet(sheet.name, sheet.lines, start, None)
        for sheet in worksheets
        if sheet.name in samples
        and (start := _find_header(samples[sheet.name], required, aliases)) is not None
    ]
    if not sheets:
        raise _make_no_header_error(path, samples.values(), required, aliases)
    if not required:  # A sheet with one column or one row is a cover, if another has more.
        sheets = [s for s in sheets if sum(map(bool, s.header)) > 1 and s.body] or sheets
    with collect_unread() as unread:
        names = [repr(sheet.name) + " (hidden)" * sheet.is_hidden for sheet in worksheets]
        unread.add_parts(path, "sheets", names, read=(repr(sheet.name) for sheet in sheets))
    return [sheet for sheet in sheets if sheet.body] or sheets[:1]


def require_one_sheet(path: Path, sheets: Sequence[Sheet]) -> Sheet:
    if len(sheets) > 1:
        raise InputError(
            f"{path} has {len(sheets)} sheets that could be the table: "
            f"{', '.join(repr(sheet.name) for sheet in sheets)}. Keep one of them."
        )
    return sheets[0]


def _open_text(path: Path, required: Collection[str], aliases: Aliases) -> Sheet:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            texts = file.readlines()
    except UnicodeDecodeError:
        raise InputError(
            f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or as an xlsx workbook.'
        ) from None
    samples = [
        list(islice(_split_lines(texts, delimiter), _MAX_HEADER_LINES)) for delimiter in _DELIMITERS
    ]
    candidates = [
        (_measure_regularity(sample[start:]), delimiter, start)
        for delimiter, sample in zip(_DELIMITERS, samples, strict=True)
        if (start := _find_header(sample, required, aliases)) is not None
    ]
    if not candidates:
        raise _make_no_header_error(path, samples, required, aliases)
    _, delimiter, start = max(candidates, key=lambda candidate: candidate[0])
    return Sheet("", list(_split_lines(texts, delimiter)), start, delimiter)


def _find_header(
    sample: list[SheetLine], required: Collection[str], aliases: Aliases
) -> int | None:
    """Return the header's index. Titles are narrower; a header may lack an index's name."""
    widths = {
        index: sum(map(bool, line.cells))
        for index, line in enumerate(sample)
        if not required or set(resolve_headers(line.cells, aliases)).issuperset(required)
    }
    max_width = max(widths.values(), default=0)
    return next(
        (i for i, width in widths.items() if width >= max_width - 1 and width > max_width / 2), None
    )


def _measure_regularity(lines: list[SheetLine]) -> tuple[bool, int, int]:
    width = len(lines[0].cells)
    return width > 1, sum(len(line.cells) == width for line in lines), width


def _make_no_header_error(
    path: Path, samples: Collection[list[SheetLine]], required: Collection[str], aliases: Aliases
) -> InputError:
    candidates = [[*filter(None, line.cells)] for sample in samples for line in sample]
    if not candidates:
        return InputError(f"{path} has no rows.")
    closest = max(
        candidates,
        key=lambda cells: (len({*resolve_headers(cells, aliases)} & {*required}), len(cells)),
    )
    missing = [key for key in required if key not in resolve_headers(closest, aliases)]
    return NoHeaderError(
        f"{path} has no column {' or '.join(map(repr, missing))}; its columns seem to be "
        f"{', '.join(closest)[:1000]}. Add or rename the column."
    )


def _split_lines(texts: Sequence[str], delimiter: str) -> Iterator[SheetLine]:
    """Yield the filled records. After a quoting error, resume at the next physical line."""
    start = 0
    while start < len(texts):
        offset = start
        remaining = (texts[index] for index in range(offset, len(texts)))
        reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    yield SheetLine(start + 1, stripped)
                start = offset + reader.line_num
        except csv.Error as error:
            cells = [cell.strip().strip('"') for cell in texts[start].split(delimiter)]
            yield SheetLine(start + 1, cells, f"{error}. Check its quotation marks.")
            start += 1
