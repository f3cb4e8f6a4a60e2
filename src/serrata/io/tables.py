"""The reader of tables. Cells are text until an accessor parses them."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

from serrata.errors import InputError
from serrata.io.dates import (
    DateCell,
    DateOrder,
    find_order_in_header,
    parse_date_column,
    require_date,
)
from serrata.io.headers import NO_ALIASES, Aliases, normalise_header, resolve_headers
from serrata.io.opening import (
    MEGABYTE,
    NamedPath,
    compute_digest,
    get_source_path,
    is_path,
    translate_read_errors,
)
from serrata.io.sheets import MAX_CELLS, Sheet, TableSource, open_sheets, require_one_sheet
from serrata.io.unread import collect_unread
from serrata.io.worksheets import read_epoch_year

MAX_ROWS = 1_000_000
MAX_TABLE_BYTES = 200 * MEGABYTE

_MISSING_VALUES = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "-", "–", "—"})
_BOOLEANS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "1.0"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0", "0.0"], False),
}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_LOOKALIKES = re.compile("[\u00a0\u202f\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]")
"""Spaces that do not break, and the full-width digits and letters of East Asian keyboards."""
_ASCII_SIGNS = str.maketrans(
    "\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--."
)
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_NOTE = re.compile(r"[*†].* |(notes?|source|key|abbreviations) ?:", re.IGNORECASE)
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")
_ERROR_CODE = re.compile(r"#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#{3,})|Err:\d{3}")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_MIN_CELL_LIMIT, _CELLS_PER_ROW = 2_000_000, 400


class CellError(InputError):
    """An invalid cell. `detail` is the message without the table and the row."""

    detail = ""


@dataclass(frozen=True)
class TableRow:
    """A row whose accessors return None for an empty cell, NA, or a missing column."""

    table: Table = field(repr=False, compare=False)
    line: int
    cells: Mapping[str, str]
    sheet: str = ""
    """The worksheet's name, if the table has several."""
    problem: str = ""
    """Why the cells may be under the wrong columns. Set only with `keep_malformed_rows`."""

    @property
    def location(self) -> str:
        if self.table.index is not None:
            return f"index {self.table.index[self.line - 2]!r}"
        return f"sheet {self.sheet!r}, " * bool(self.sheet) + f"line {self.line}"

    def describe_cell(self, column: str) -> str:
        return f"{self.table.path}, {self.location}, column {column!r}"

    def make_error(self, column: str, problem: str) -> InputError:
        """Return an error that names this cell; `problem` follows its value in the sentence."""
        text = self._get_raw_text(column)
        return self.locate_error(f"column {column!r}: {text!r} {problem}", text)

    def locate_error(self, detail: str, value: object) -> CellError:
        path = self.table.path
        error = CellError(f"{path}, {self.location}, {detail}", value=value, path=path)
        error.detail = detail
        return error

    def get_text(self, column: str) -> str | None:
        """Return the cell's text; raise for a spreadsheet error such as #REF!."""
        if self.is_damaged(column):
            raise self.make_error(column, "is a spreadsheet error: the cell is damaged. Retype it.")
        return self.get_unchecked_text(column)

    def is_damaged(self, column: str) -> bool:
        return bool(_ERROR_CODE.fullmatch(self._get_raw_text(column)))

    def get_identifier(self, column: str) -> str | None:
        """Return the cell's text; raise if a spreadsheet has rounded it or made it a date."""
        text = self.get_text(column)
        if text and (isinstance(text, DateCell) or _ROUNDED_ID.fullmatch(text)):
            raise self.make_error(
                column,
                "is a damaged id: a spreadsheet has converted it. Format the column as text, and "
                "enter or export the ids again.",
            )
        return text and re.sub(r"^(\d+)\.0$", r"\1", text)  # As pandas exports integers.

    def get_unchecked_text(self, column: str) -> str | None:
        """Return the text with lookalike characters normalised, so one id has one spelling."""
        text = self._get_raw_text(column)
        if not text.isascii():
            text = _LOOKALIKES.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
            text = unicodedata.normalize("NFC", text)
        return None if text.lower() in _MISSING_VALUES else text

    def _get_raw_text(self, column: str) -> str:
        return self.cells.get(column if column in self.cells else normalise_header(column), "")

    def parse_choice[T](self, column: str, spellings: Mapping[str, T]) -> T | None:
        """Look up the cell in `spellings`, whose keys are lower case, ignoring letter case."""
        if (text := self.get_text(column)) is None:
            return None
        word = unicodedata.normalize("NFKC", text).lower()
        for spelling in (word, word.removesuffix(".")):
            if spelling in spellings:
                return spellings[spelling]
        raise self.make_error(column, f"is not one of: {', '.join(spellings)}.")

    def parse_boolean(self, column: str) -> bool | None:
        return self.parse_choice(column, _BOOLEANS)

    def parse_number(self, column: str) -> float | None:
        if (text := self.get_text(column)) is None:
            return None
        text = text.translate(_ASCII_SIGNS)
        if (grouped := _GROUPED.fullmatch(text)) and not _MAYBE_THOUSANDS.fullmatch(text):
            text = text.replace(grouped[1], "")
        elif _MAYBE_THOUSANDS.fullmatch(text) and {text[-4]} != self.table.decimal_marks:
            # A full stop is a decimal point unless the table shows signs of decimal commas.
            has_commas = self.table.delimiter == ";" or "," in self.table.decimal_marks
            if text[-4] == "," or has_commas:
                integer = text[:-4] + text[-3:]
                raise self.make_error(
                    column, f"could be {integer} or a decimal. Write {integer}, or {text}0."
                )
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if "_" in text or not math.isfinite(number):
            raise self.make_error(column, "is not a number. Leave out units and remarks.")
        return number

    def parse_point(self, name: str) -> tuple[float, float] | None:
        """Parse the columns `<name>_x` and `<name>_y`, which must be both filled or both empty."""
        x, y = self.parse_number(f"{name}_x"), self.parse_number(f"{name}_y")
        if x is not None and y is not None:
            return x, y
        if x is not None or y is not None:
            filled, blank = ("x", "y") if y is None else ("y", "x")
            raise self.make_error(f"{name}_{filled}", f"needs a value in {name}_{blank} too.")
        return None

    def resolve_path(self, column: str) -> Path | None:
        """Return an absolute path; the cell may have backslashes and be relative to the table."""
        if self.get_text(column) is None:
            return None
        directory = self.table.path.absolute().parent
        text = self._get_raw_text(column).replace("\\", "/")
        if text.isascii():
            return directory / text
        # macOS stores an accent apart from its letter, while keyboards type the two as one.
        forms = (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))
        return directory / next((form for form in forms if os.path.lexists(directory / form)), text)


@dataclass(frozen=True, eq=False)
class Table:
    """A table with normalised `columns`. `delimiter` is None unless it is delimited text."""

    path: Path
    columns: tuple[str, ...]
    delimiter: str | None
    rows: list[TableRow] = field(default_factory=list, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each column's name as it is written."""
    unnamed_columns: Mapping[str, list[str]] = field(default_factory=dict, repr=False)
    """The values of each filled column that has no header, by a label for messages."""
    epoch_year: int | None = 1900
    index: Sequence[object] | None = field(default=None, repr=False)
    """The row labels of a DataFrame; None for a file."""

    def require_dates(self, column: str, date_order: DateOrder | None = None) -> list[date | None]:
        """Return one date per row; raise for the first cell that is not one."""
        return list(map(require_date, self.parse_dates(column, date_order)))

    def parse_dates(
        self, column: str, date_order: DateOrder | None = None
    ) -> list[date | InputError | None]:
        """Return a date or an error per row. A format in the header overrides `date_order`."""
        date_order = find_order_in_header(self.headers.get(column, "")) or date_order
        texts = [None if row.problem else row.get_unchecked_text(column) for row in self.rows]
        cells = [(f"column {column!r}", text) for text in texts if text]
        parsed = iter(parse_date_column(cells, date_order, self.epoch_year))
        results = (next(parsed) if text else None for text in texts)
        return [
            row.locate_error(str(result), result.value)
            if isinstance(result, InputError)
            else result
            for row, result in zip(self.rows, results, strict=True)
        ]

    def list_unread_columns(self, used: Collection[str | None]) -> list[str]:
        """Return the keys that are not in `used` and have a value in some row."""
        unused = (column for column in self.columns if column not in used)
        return [key for key in unused if any(row.get_unchecked_text(key) for row in self.rows)]

    def report_unread_columns(self, used: Collection[str | None]) -> None:
        with collect_unread() as unread:
            unread.add_parts(
                self.path,
                "columns",
                (repr(self.headers[key]) for key in self.list_unread_columns(used)),
                read=(repr(header) for key, header in self.headers.items() if key in used),
            )

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal separators of those numbers in the table that are unambiguous."""
        return {
            match[1]
            for row in self.rows
            for text in row.cells.values()
            if (match := _DECIMAL.fullmatch(text)) and not _MAYBE_THOUSANDS.fullmatch(text)
        }


def read_table(
    source: TableSource,
    required: Sequence[str] = (),
    *,
    aliases: Aliases = NO_ALIASES,
    max_rows: int = MAX_ROWS,
    merge_sheets: bool = False,
    keep_malformed_rows: bool = False,
) -> Table:
    """Read delimited text, a workbook or a DataFrame with the `required` columns and a row.

    Several worksheets with those columns are concatenated with `merge_sheets`, and otherwise
    rejected. A row that cannot be split is rejected unless `keep_malformed_rows`. Skipped sheets,
    lines and unnamed columns are reported; call `Table.report_unread_columns` for the rest.
    """
    path = get_source_path(source)
    max_cells = min(MAX_CELLS, max(_MIN_CELL_LIMIT, _CELLS_PER_ROW * max_rows))
    with translate_read_errors(source, "table", MAX_TABLE_BYTES), collect_unread() as unread:
        sheets = open_sheets(
            source, [normalise_header(name) for name in required], aliases, max_cells
        )
        if not is_path(source):  # Ids and unread columns are tracked by path, so it must be unique.
            path = NamedPath(f"<DataFrame {compute_digest(source)[:12]}>", f"{path}")
        if not merge_sheets:
            require_one_sheet(path, sheets)
        keys = [_resolve_unique_keys(path, sheet, aliases) for sheet in sheets]
        headers: dict[str, str] = {}
        unnamed: dict[str, list[str]] = {}
        for sheet, sheet_keys in zip(sheets, keys, strict=True):
            _merge_headers(path, headers, dict(zip(sheet_keys, sheet.header, strict=True)))
            unnamed |= _find_unnamed_columns(sheet)
        delimiter = sheets[0].delimiter
        epoch_year = read_epoch_year(path) if is_path(source) and not delimiter else 1900
        index = None if is_path(source) else source.index.tolist()
        table = Table(path, tuple(headers), delimiter, [], headers, unnamed, epoch_year, index)
        for sheet, sheet_keys in zip(sheets, keys, strict=True):
            name = sheet.name if len(sheets) > 1 else ""
            rows = list(_iterate_rows(table, sheet, sheet_keys, name))
            skipped = [f"{line.number} (title)" for line in sheet.lines[: sheet.header_index]]
            while rows and _is_footer(rows[-1]):
                skipped.append(f"{rows.pop().line} (total or note)")
            unread.add_parts(path, "lines", (f"{name} {line}".strip() for line in skipped))
            table.rows.extend(rows)
        unread.add_parts(path, "columns", unnamed)
        if len(table.rows) > max_rows:
            raise InputError(f"{path} has more than {max_rows:,} rows, the limit. Split it.")
        if not table.rows:
            raise InputError(f"{path} has a header but no rows.")
        if not keep_malformed_rows:
            raise_table_problems(
                [f"{path}, {row.location}: {row.problem}" for row in table.rows if row.problem]
            )
    return table


def _resolve_unique_keys(path: Path, sheet: Sheet, aliases: Aliases) -> list[str]:
    keys = resolve_headers(sheet.header, aliases)
    for column, count in Counter(filter(None, keys)).items():
        if count > 1:
            duplicates = (text for index, text in enumerate(sheet.header) if keys[index] == column)
            raise InputError(
                f"{path} has {count} columns named {column!r} ({', '.join(duplicates)}). "
                "Rename or remove all but one."
            )
    return keys


def _merge_headers(path: Path, headers: dict[str, str], added: Mapping[str, str]) -> None:
    """Add a sheet's headers. Readers take one date format and one legend for a whole column."""
    for key, header in added.items():
        first = headers.setdefault(key, header) if key else header
        is_annotated = any(find_order_in_header(h) or re.search(r"\d", h) for h in (first, header))
        if is_annotated and normalise_header(first) != normalise_header(header):
            raise InputError(
                f"{path} has {first!r} on one sheet and {header!r} on another. "
                "Use the same format and header on every sheet."
            )


def _find_unnamed_columns(sheet: Sheet) -> dict[str, list[str]]:
    body, columns = sheet.body, {}
    for index, header in enumerate(sheet.header):
        if not normalise_header(header):
            label = f"{sheet.name} column {index + 1} (no header)".strip()
            columns[label] = [text for line in body for text in line.cells[index : index + 1]]
    return {label: values for label, values in columns.items() if any(values)}


def describe_row_pair(first: TableRow, second: TableRow) -> str:
    if first.sheet or first.table.index is not None:
        return f"{first.location} and {second.location}"
    return f"lines {first.line} and {second.line}"


def raise_table_problems(problems: Sequence[str], remedy: str = "") -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        omitted = [f"... and {len(problems) - 50} more."] * (len(problems) > 50)
        lines = ["The table cannot be used:", *problems[:50], *omitted, remedy]
        raise InputError("\n  ".join(filter(None, lines)))


def _is_footer(row: TableRow) -> bool:
    first, *others = [*filter(None, row.cells.values())] or [""]
    is_note = not others and len(row.table.columns) > 1 and _NOTE.match(first)
    return bool(is_note or _TOTAL.fullmatch(first))


def _iterate_rows(table: Table, sheet: Sheet, keys: Sequence[str], name: str) -> Iterator[TableRow]:
    body = sheet.body
    usual_widths = Counter(len(line.cells) for line in body).most_common(1)
    max_width = max([len(keys), *(width for width, _ in usual_widths)])
    for number, cells, problem in body:
        if len(cells) > max_width or any(cells[len(keys) :]):
            problem = problem or (
                f"{len(cells)} cells under {len(keys)} columns. "
                f"Put quotation marks around any value that contains {sheet.delimiter!r}."
            )
        elif sheet.delimiter and any(
            "\n" in text and text.count(sheet.delimiter) >= max(2, len(keys) - 1) for text in cells
        ):
            problem = "one cell contains the rows below it. Check its quotation marks."
        cells_by_key = {key: text for key, text in zip(keys, cells, strict=False) if key}
        # Concatenated exports repeat the header.
        if (problem or any(cells_by_key.values())) and cells != sheet.header:
            yield TableRow(table, number, cells_by_key, name, problem)
