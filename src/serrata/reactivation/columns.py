"""A predictor column, and the parsing of its cells."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from serrata.errors import InputError
from serrata.io.tables import CellError, TableRow
from serrata.reactivation.factors import NO_YES, SYNONYMS, ColumnKind
from serrata.rop.birth import format_weeks_and_days, parse_birth_weight
from serrata.stats.arrays import FloatArray

type FactorMatrix = FloatArray
"""A row per eye and a column per factor. A level is its index, and a missing value is NaN."""

MISSING_CODES = (-9999, -999, -99, -9, 99, 999, 9999)
_UNKNOWN = re.compile(r"[?./]*|unk(nown)?|missing|n/?[dk]|not (known|recorded|done|available)")
CENSORED = re.compile(r"([<>≤≥])=? ?(\d[\d.,]*)")
"""A value beyond a limit of detection, such as <5."""
_FLAG_WORDS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "present", "positive", "是", "有"], "yes"),
    **dict.fromkeys(["no", "n", "false", "f", "0", "absent", "negative", "none", "否", "无"], "no"),
}
# Not `parse_gestation`, which stops at 45 weeks: a postmenstrual age is written the same way.
_WEEKS_AND_DAYS = re.compile(
    r"(\d\d) ?(?:w|wks?|weeks?)?(?:[ +]*(?<!\d)([0-6])(?:/7| ?d| ?days?)?)?(?: ?w(?:ks?|eeks?)?)?"
)


def get_normalised_text(row: TableRow, column: str) -> str | None:
    """Return the cell in lower case, with 1.0 as 1; None if it is empty or says "unknown"."""
    if (text := row.get_unchecked_text(column)) is None:
        return None
    word = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    word = re.sub(r"^(\d+)[.,]00?$", r"\1", word.rstrip("."))
    return None if _UNKNOWN.fullmatch(word) else word


def read_normalised_text(row: TableRow, column: str) -> str | None:
    """Return `get_normalised_text`, but raise for a spreadsheet error such as #REF!."""
    return row.get_text(column) and get_normalised_text(row, column)


def is_minus(row: TableRow, column: str) -> bool:
    """Test for a dash, which is a blank unless the column also has pluses."""
    return row.cells.get(column) in ("-", "–", "—")


def parse_flag(word: str) -> str | None:
    return _FLAG_WORDS.get(word)


def parse_legend(header: str) -> dict[str, str]:
    """Map codes to "yes" and "no" as `header` states, as in "Sepsis (0=yes, 1=no)"."""
    tokens = re.findall(r"(?<![a-z\d])(?:\d|yes|no|y|n)(?![a-z\d])", header.casefold())
    pairs = [sorted(pair) for pair in zip(tokens[::2], tokens[1::2], strict=False)]
    legend = {code: _FLAG_WORDS[word] for code, word in pairs if code.isdigit() and word.isalpha()}
    if len(legend) == 1 and legend.keys() <= {"0", "1"}:
        ((code, flag),) = legend.items()
        legend[str(1 - int(code))] = "no" if flag == "yes" else "yes"
    return legend


class FactorColumn(BaseModel, frozen=True):
    name: str
    label: str
    kind: ColumnKind
    unit: str = ""
    levels: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    """A number outside them is a data-entry error, not a rare value."""

    @property
    def title(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    def read_cell(self, row: TableRow) -> float:
        """Return the number or level index, or NaN if missing. Raise `CellError` if invalid."""
        if "-" in self.levels and is_minus(row, self.name):
            return self.levels.index("-")
        if (word := read_normalised_text(row, self.name)) is None:
            return math.nan
        if self.levels:
            return self._parse_level(row, word)
        number = self._parse_number(row, word)
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            span = f"{self.limits[0]:g} to {self.limits[1]:g} {self.unit}".strip()
            grams = self.kind is ColumnKind.KILOGRAMS and number >= 1000 * self.limits[0]
            problem = "looks like grams; give kilograms." if grams else f"is outside {span}."
            if self.kind is ColumnKind.NUMBER and number in (*MISSING_CODES, 9):
                problem = "looks like a code for unknown; leave the cell empty."
            raise row.make_error(self.name, problem)
        return number

    def format_value(self, value: float) -> str:
        if self.levels:
            return self.levels[int(value)]
        is_weeks = self.kind is ColumnKind.WEEKS
        text = format_weeks_and_days(round(7 * value)) if is_weeks else f"{value:.5g}"
        return f"{text} {self.unit}".strip()

    def _parse_level(self, row: TableRow, word: str) -> int:
        canonical = SYNONYMS.get(word, word)
        synonyms = [
            word,
            *(level for level in self.levels if SYNONYMS.get(level, level) == canonical),
        ]
        for level in [parse_flag(word)] if self.levels == NO_YES else synonyms:
            if level in self.levels:
                return self.levels.index(level)
        raise row.make_error(self.name, f"is not one of: {', '.join(self.levels)}.")

    def _parse_number(self, row: TableRow, word: str) -> float:
        if self.kind is ColumnKind.WEEKS:
            if match := _WEEKS_AND_DAYS.fullmatch(word):
                return int(match[1]) + int(match[2] or 0) / 7
            if "+" in word:
                raise row.make_error(self.name, "needs weeks+days with days 0-6, such as 27+3.")
        if self.kind is ColumnKind.GRAMS:
            try:
                return parse_birth_weight(
                    re.sub(r"(?<=\d) (?=\d{3})|(?<=^[1-6])\.(?=\d{3}$)", "", word)
                )
            except InputError as error:
                raise row.locate_error(f"column {self.name!r}: {error}.", word) from None
        if match := CENSORED.fullmatch(word):
            limit = replace(row, cells={self.name: match[2]}).parse_number(self.name) or 0.0
            return limit / 2 if match[1] in "<≤" else limit
        return row.parse_number(self.name) or 0.0


class BadCell(NamedTuple):
    row: TableRow
    column: str
    error: CellError


def read_cells(
    columns: Sequence[FactorColumn], rows: Sequence[TableRow]
) -> tuple[FactorMatrix, list[list[BadCell]]]:
    """Return the values, with NaN for an invalid cell, and the invalid cells of each row."""
    values = np.full((len(rows), len(columns)), np.nan)
    bad_cells: list[list[BadCell]] = [[] for _ in rows]
    for column_index, column in enumerate(columns):
        cache: dict[str | None, float] = {}
        for row_index, row in enumerate(rows):
            text = row.cells.get(column.name)  # The raw text, since a dash may not be a blank.
            try:
                if text not in cache:
                    cache[text] = column.read_cell(row)
                values[row_index, column_index] = cache[text]
            except CellError as error:
                bad_cells[row_index].append(BadCell(row, column.name, error))
    return values, bad_cells
