"""Write xlsx workbooks in which text stays text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from serrata.io.outputs import open_atomic_file

Cell = str | float | None

_VALIDATED_ROW_COUNT = 5000
_MAX_COLUMN_WIDTH = 70


@dataclass(frozen=True, slots=True)
class ColumnValidation:
    """The hint and the allowed values for data entry in a column."""

    hint: str
    choices: Sequence[str] = ()
    limits: tuple[float, float] | None = None
    is_text: bool = False
    """Keeps the spreadsheet from turning 007 into 7, or 27+3 into something else."""


@dataclass(frozen=True, slots=True)
class OutputWorksheet:
    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]] = ()
    entries: Mapping[str, ColumnValidation] = field(default_factory=dict)
    """By header."""


def write_workbook(path: Path, sheets: Sequence[OutputWorksheet]) -> None:
    from xlsxwriter import Workbook

    with open_atomic_file(path) as file, Workbook(file, {"in_memory": True}) as workbook:
        header_format = workbook.add_format({"bold": True, "bottom": 1, "bg_color": "#f4f6f8"})
        text_format = workbook.add_format({"num_format": "@"})
        for sheet in sheets:
            worksheet = workbook.add_worksheet(sheet.name)
            worksheet.freeze_panes(1, 1)
            lines = [sheet.header, *sheet.rows]
            for row, cells in enumerate(lines):
                for column, cell in enumerate(cells):
                    # Never `write`, which takes some text for a formula or a link.
                    if isinstance(cell, str):
                        worksheet.write_string(row, column, cell, None if row else header_format)
                    elif cell is not None:
                        worksheet.write_number(row, column, cell)
            for column, name in enumerate(sheet.header):
                width = min(max(len(str(cells[column])) for cells in lines) + 3, _MAX_COLUMN_WIDTH)
                validation = sheet.entries.get(name)
                worksheet.set_column(
                    column,
                    column,
                    width,
                    text_format if validation and validation.is_text else None,
                )
                if validation:
                    worksheet.data_validation(
                        1, column, _VALIDATED_ROW_COUNT, column, _build_validation_rule(validation)
                    )


def _build_validation_rule(validation: ColumnValidation) -> dict[str, object]:
    rule: dict[str, object] = {"validate": "any"}
    if validation.choices:
        rule = {"validate": "list", "source": list(validation.choices)}
    elif validation.limits:
        low, high = validation.limits
        rule = {"validate": "decimal", "criteria": "between", "minimum": low, "maximum": high}
    return rule | {"input_message": validation.hint, "error_message": validation.hint}
