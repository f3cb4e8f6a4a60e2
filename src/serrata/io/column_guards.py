"""Reject a table whose unread columns may hold identity, an examination date or treatment."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from serrata.errors import InputError
from serrata.io.dates import is_date
from serrata.io.eyes import parse_eye
from serrata.io.headers import ALIASES, matches_alias, strip_punctuation
from serrata.io.tables import Table

_IDENTITY_HEADER = re.compile(
    r"infant|patient|baby|child|subject|twin|mother|hospital|姓名|住院号"
    r"|(^|_)(p?id|mrn|uhid|(sur|first|last|fore)?name|case|dob|site|cent(re|er))(_|$)"
)
_EYE_HEADER = re.compile(r"(^|_)(eye|side|laterality)(_|$)")
_DATE_HEADER = re.compile(r"(^|_)(date|datum|fecha|when)(_|$)|日期")
_VISIT_HEADER = re.compile(r"(^|_)(visit|session|exam(ination)?|round|week|day|pma)(_|$)")
_UNRELATED_DATE = re.compile(r"birth|born|dob|d_o_b|due|edd|latest|next|admi|discharge|graded")
_ROP_TREATMENT_HEADER = re.compile(r"inject|laser|vegf|cryo|rop_(treat|therap)|(^|_)ivi(_|$)")
_TREATMENT_HEADER = re.compile(r"treat|therap|drug|medicat|surgery|治疗|(^|_)(rx|tx)(_|$)")
_TREATMENT_VALUE = re.compile(
    r"izumab|bercept|avastin|lucentis|eylea|lumitin|vegf|\b(laser(ed)?|iv[abcr]|vitrectomy)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class UnreadColumn:
    label: str
    key: str
    """Empty if the column has no header."""
    values: Sequence[str]
    """The filled cells."""

    def has_header(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(strip_punctuation(self.key)))


def reject_unread_treatment(table: Table, used: Collection[str], remedy: str) -> None:
    """Reject an unread column whose header or values name a treatment for ROP."""
    for column in _iterate_unread(table, used):
        if column.has_header(_ROP_TREATMENT_HEADER) or any(
            map(_TREATMENT_VALUE.search, column.values)
        ):
            raise _make_error(table, column, "a treatment", remedy)


def reject_unread_visit_details(table: Table, used: Collection[str]) -> None:
    """Reject an unread column of a photograph table that may say whose eye, when, or treated."""
    remedy = "If so, name it {}; if not, remove it."
    treatment_remedy = remedy.format("'treatment' or 'treatment_date', with one column of each")
    reject_unread_treatment(table, used, treatment_remedy)
    for column in _iterate_unread(table, used):
        values, half = column.values, len(column.values) / 2
        if column.has_header(_TREATMENT_HEADER):
            raise _make_error(table, column, "a treatment", treatment_remedy)
        has_dates = column.has_header(_DATE_HEADER) or sum(map(is_date, values)) > half
        if has_dates and not column.has_header(_UNRELATED_DATE):
            raise _make_error(table, column, "a date", remedy.format("'date' or 'treatment_date'"))
        has_eyes = column.has_header(_EYE_HEADER) or sum(bool(parse_eye(v)) for v in values) > half
        if has_eyes and "eye" not in table.columns:
            raise _make_error(table, column, "the eye", remedy.format("'eye'"))
        is_identity = column.has_header(_IDENTITY_HEADER) or matches_alias(
            column.key, ALIASES["infant"]
        )
        if is_identity and "infant" not in table.columns:
            raise _make_error(table, column, "the infant", remedy.format("'infant'"))


def reject_unread_grouping(
    table: Table, used: Collection[str], groups: Sequence[Hashable], remedy: str
) -> None:
    """Reject an unread identity or visit column that subdivides a group of rows read as one.

    `groups` has a key for each row, or None for a row that belongs to no group.
    """
    patterns = _IDENTITY_HEADER, _EYE_HEADER, _VISIT_HEADER, _DATE_HEADER
    for column in _iterate_unread(table, used):
        if not (any(map(column.has_header, patterns)) or "birth" in column.key):
            continue
        values = defaultdict(set)
        for row, group in zip(table.rows, groups, strict=True):
            if group is not None and (text := row.get_unchecked_text(column.key)):
                values[group].add(text.casefold())
        # An id or a timestamp for each photograph or spot identifies no group.
        is_per_row = len(set(column.values)) == len(table.rows) and re.fullmatch(
            r"((image|photo|file|spot|row)_)?(id|name)|.*time.*", strip_punctuation(column.key)
        )
        if not is_per_row and any(len(distinct) > 1 for distinct in values.values()):
            raise _make_error(table, column, "a difference between rows read as one", remedy)


def _iterate_unread(table: Table, used: Collection[str]) -> Iterator[UnreadColumn]:
    for key in table.list_unread_columns(used):
        values = [text for row in table.rows if (text := row.get_unchecked_text(key))]
        yield UnreadColumn(f"the column {table.headers[key]!r}", key, values)
    for label, values in table.unnamed_columns.items():
        yield UnreadColumn(label, "", [*filter(None, values)])


def _make_error(table: Table, column: UnreadColumn, content: str, remedy: str) -> InputError:
    return InputError(f"{table.path}: {column.label} is not read, but may give {content}. {remedy}")
