"""Read a unit's list of infants. An invalid row is reported and does not affect the others."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from serrata.errors import InputError
from serrata.io.column_guards import reject_unread_treatment
from serrata.io.dates import DateOrder, require_date
from serrata.io.headers import get_aliases
from serrata.io.tables import CellError, TableRow, read_table
from serrata.io.unread import collect_unread
from serrata.rop.birth import check_gestation, parse_birth_weight, parse_gestation

MAX_CENSUS_ROWS = 10_000

_ALIASES = get_aliases(
    *("hospital_number", "date_of_birth", "name", "first_name", "surname", "gestation_days"),
    *("gestation", "birth_weight", "weight", "birth_order", "sex", "at_risk", "bed", "parent"),
    "phone",
)
_TREATMENT_COLUMN_REMEDY = (
    "Remove the column, and record any treatment of the eyes on the infant's page."
)
_SEXES = {
    **dict.fromkeys(["female", "f", "girl"], "female"),
    **dict.fromkeys(["male", "m", "boy"], "male"),
    **dict.fromkeys(["unknown", "u", "ambiguous", "indeterminate"], ""),
}
_BIRTH_ORDERS = {
    word: order
    for order, words in enumerate(["1 a i 1st", "2 b ii 2nd", "3 c iii 3rd", "4 d iv 4th"], 1)
    for word in words.split()
}
_NO_BIRTH_ORDER = ("0", "no", "n", "yes", "y", "single", "singleton")
_BIRTH_ORDER_IN_NAME = re.compile(rf"\b(?:twin|triplet|quad)[\W_]*({'|'.join(_BIRTH_ORDERS)})\b")


class CensusInfant(BaseModel, frozen=True):
    record_number: str
    birth_order: int | None
    name: str
    sex: str
    born_on: date
    gestation_days: int | None
    birth_weight_g: int | None
    at_risk: bool
    bed: str
    parent: str
    phone: str


class CensusRow(BaseModel, frozen=True):
    """A row with either its parsed `entrant` or the `problem` that prevented parsing."""

    line: int
    label: str
    entrant: CensusInfant | None = None
    problem: str = ""
    sheet: str = ""

    @property
    def location(self) -> str:
        return f"line {self.line}" + f" of {self.sheet}" * bool(self.sheet)


class Census(BaseModel, frozen=True):
    rows: tuple[CensusRow, ...]
    unread_columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """The sheets and lines that were not read, and any assumption about a column."""


def read_census(path: Path, date_order: DateOrder | None = None) -> Census:
    with collect_unread(log=False) as unread:
        table = read_table(
            path,
            ["date_of_birth", "hospital_number"],
            aliases=_ALIASES,
            max_rows=MAX_CENSUS_ROWS,
            merge_sheets=True,
            keep_malformed_rows=True,
        )
    if not {"gestation", "gestation_days", "birth_weight", "weight"} & {*table.columns}:
        raise InputError(f"{path} has no column 'gestation' or 'birth weight'. Add or rename one.")
    weight_column = "birth_weight" if "birth_weight" in table.columns else "weight"
    used = {*_ALIASES} - {"weight"} | {weight_column}
    reject_unread_treatment(table, used, _TREATMENT_COLUMN_REMEDY)
    if weight_column == "weight" and (header := table.headers.get("weight")):
        unread.notes.append(
            f"The column {header!r} was read as the birth weight. If it is the current weight, "
            "remove it and choose the file again."
        )
    births = table.parse_dates("date_of_birth", date_order)
    if not any(isinstance(birth, date) for birth in births):
        for birth in births:
            require_date(birth)
    rows = (_read_row(r, weight_column, born) for r, born in zip(table.rows, births, strict=True))
    return Census(
        rows=tuple(rows),
        unread_columns=tuple(table.list_unread_columns(used)),
        notes=unread.list_messages(),
    )


def _read_row(row: TableRow, weight_column: str, birth: date | InputError | None) -> CensusRow:
    def get_text(column: str) -> str:
        return " ".join((row.get_text(column) or "").split())

    labels = map(row.get_unchecked_text, ("name", "surname", "hospital_number"))
    census_row = CensusRow(line=row.line, sheet=row.sheet, label=", ".join(filter(None, labels)))
    try:
        if row.problem:
            raise InputError(row.problem)
        if not (record_number := row.get_identifier("hospital_number")):
            raise InputError("The hospital number is blank.")
        if not (row.get_text("date_of_birth") and (born_on := require_date(birth))):
            raise InputError("The date of birth is blank.")
        name = get_text("name") or f"{get_text('first_name')} {get_text('surname')}".strip()
        weight = get_text(weight_column)
        # No birth weight in grams has one digit, and 1.250 is the same weight in either unit.
        if re.fullmatch(r"\d([.,]\d+)?", weight):
            weight += " kg"
        entrant = CensusInfant(
            record_number=" ".join(record_number.split()),
            birth_order=_parse_birth_order(get_text("birth_order"), name),
            name=name,
            sex=row.parse_choice("sex", _SEXES) or "",
            born_on=born_on,
            gestation_days=_parse_gestation_cells(
                get_text("gestation"), get_text("gestation_days")
            ),
            birth_weight_g=_parse_optional(parse_birth_weight, weight),
            at_risk=bool(row.parse_boolean("at_risk")),
            bed=get_text("bed"),
            parent=get_text("parent"),
            phone=get_text("phone"),
        )
    except InputError as error:
        problem = error.detail if isinstance(error, CellError) else str(error)
        return census_row.model_copy(update={"problem": problem[0].upper() + problem[1:]})
    label = ", ".join(filter(None, [name, entrant.record_number]))
    return census_row.model_copy(update={"label": label, "entrant": entrant})


def _parse_gestation_cells(weeks: str, days: str) -> int | None:
    """Combine the cells; `days` is the remainder beside `weeks`, and otherwise the total."""
    if not weeks and days:
        return (
            check_gestation(int(days))
            if days.isdecimal()
            else _parse_optional(parse_gestation, days)
        )
    return _parse_optional(parse_gestation, f"{weeks}+{days}" if days else weeks)


def _parse_optional[T](parse: Callable[[str], T], text: str) -> T | None:
    return None if text.lower() in ("", "?", "unknown") else parse(text)


def _parse_birth_order(cell: str, name: str) -> int | None:
    word = re.sub(r"twin|triplet|quad|baby|(of|/) ?\d|\s", "", cell.lower())
    if word and word not in _NO_BIRTH_ORDER:
        if word not in _BIRTH_ORDERS:
            raise InputError(f"The birth order {cell!r} cannot be read; write 1, 2, 3 or 4.")
        return _BIRTH_ORDERS[word]
    match = _BIRTH_ORDER_IN_NAME.search(name.lower())
    return _BIRTH_ORDERS[match[1]] if match else None
