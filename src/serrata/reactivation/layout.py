"""The columns that hold the infant, the eye, the follow-up, the photographs and the date."""

import re
from dataclasses import dataclass
from pathlib import Path

from serrata.errors import InputError
from serrata.io.directories import walk_photographs
from serrata.io.eyes import parse_eye
from serrata.io.headers import ALIASES, matches_alias, normalise_header, strip_punctuation
from serrata.io.tables import Table, TableRow
from serrata.reactivation.columns import get_normalised_text

_INFANT = ALIASES["infant"] + "|id"
_FOLLOW_UP = (
    r"(?!(.*_)?(age|pma|lost|loss|visits|notes?)(_|$))(.*_)?(follow(ed)?_?up|followed|f_?u)(_.*)?"
    r"|(months|weeks|days)_(of_)?observ\w*|(obs|observ\w*)_(months|weeks|days)"
    r"|(date_(of_)?)?(last|final)_(visit|exam|examination|seen|review)(_date)?"
)


@dataclass(frozen=True, slots=True)
class ColumnLayout:
    """Column names. None means "detect it", and after `resolve_columns` "absent"."""

    infant: str | None = None
    eye: str | None = None
    follow_up: str | None = None
    photographs: str | None = None
    injected: str | None = None

    @property
    def column_names(self) -> list[str]:
        names = self.infant, self.eye, self.follow_up, self.photographs, self.injected
        return [normalise_header(name) for name in names if name]

    def resolve_columns(self, table: Table) -> ColumnLayout:
        filled = [
            c for c in table.columns if any(get_normalised_text(row, c) for row in table.rows)
        ]

        def find_column(given: str | None, pattern: str) -> str | None:
            if given:
                return normalise_header(given)
            is_match = _is_follow_up if pattern is _FOLLOW_UP else matches_alias
            matches = [c for c in filled if is_match(c, pattern)]
            # `patient_id` before a bare `id`, and `follow_up_months` before `follow_up_notes`.
            matches.sort(key=lambda c: (c == "id", not re.search("month|week|day", c)))
            if pattern is _INFANT:
                matches.sort(key=lambda c: not _has_paired_rows(table, c))
            return next((c for c in matches if c not in self.column_names), None)

        return ColumnLayout(
            infant=find_column(self.infant, _INFANT),
            eye=find_column(self.eye, ALIASES["eye"])
            or next((c for c in filled if _contains_eye_sides(table, c)), None),
            follow_up=find_column(self.follow_up, _FOLLOW_UP),
            photographs=find_column(self.photographs, ALIASES["photographs"]),
            injected=find_column(self.injected, ALIASES["treatment_date"]),
        )

    def read_infant(self, row: TableRow) -> str:
        if self.infant is None:
            return row.location
        if (text := row.get_identifier(self.infant)) is None:
            raise row.make_error(self.infant, "is empty; every row needs its infant's id.")
        return text

    def read_eye(self, row: TableRow) -> str | None:
        """Return `right`, `left`, `both`, or the table's own code."""
        if self.eye is None or (word := get_normalised_text(row, self.eye)) is None:
            return None
        return parse_eye(word) or ("both" if word in ("ou", "bilateral", "both eyes") else word)

    def find_photographs(self, row: TableRow) -> tuple[Path, ...]:
        """List the cell's files and directories, separated by semicolons, relative to the table."""
        assert self.photographs is not None
        parts = re.split(r"[;\n|]", row.get_text(self.photographs) or "")
        paths: list[Path] = []
        for part in filter(None, map(str.strip, parts)):
            path = TableRow(row.table, row.line, {"path": part}, row.sheet).resolve_path("path")
            if path is None or not path.exists():
                raise InputError(f"{row.describe_cell(self.photographs)}: {part!r} does not exist.")
            paths += walk_photographs(path) if path.is_dir() else [path]
        if not paths:
            raise InputError(f"{row.describe_cell(self.photographs)}: this eye has no photograph.")
        return tuple(paths)


def _is_follow_up(column: str, pattern: str) -> bool:
    """Match with word boundaries and brackets kept, since the header holds the unit."""
    return bool(re.fullmatch(pattern, strip_punctuation(column)))


def _has_paired_rows(table: Table, column: str) -> bool:
    """Test whether values repeat as an infant's id does, unlike an id for each eye."""
    distinct_count = len({row.get_unchecked_text(column) for row in table.rows})
    return len(table.rows) / 3 <= distinct_count < len(table.rows)


def _contains_eye_sides(table: Table, column: str) -> bool:
    words = {get_normalised_text(row, column) for row in table.rows} - {None, "both", "ou"}
    return len(words) < 9 and {parse_eye(word or "") for word in words} == {"right", "left"}
