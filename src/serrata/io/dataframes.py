"""Convert a pandas DataFrame to lines of text, so that it is validated like a workbook."""

from typing import Any

from serrata.errors import InputError
from serrata.io.opening import get_source_path
from serrata.io.worksheets import SheetLine, format_cell


def convert_dataframe(frame: Any) -> list[SheetLine]:
    """Return the header and the rows of `frame`, numbered as they would be in a CSV file.

    The index becomes a column unless it is an unnamed integer index, which only numbers the rows.
    """
    import pandas as pd

    name = get_source_path(frame)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{name} is not a path or a pandas DataFrame.")
    columns = [
        ("" if level.name is None else level.name, level)
        for level in map(frame.index.get_level_values, range(frame.index.nlevels))
        if level.name not in frame.columns
        and (level.name is not None or level.dtype.kind not in "iu")
    ]
    columns += frame.items()
    texts = []
    for label, column in columns:
        header = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        if any(map(pd.api.types.is_list_like, column)):
            raise InputError(
                f"{name}, column {header!r}: a cell holds a list or an array. Give one number, "
                "date, text or path in each cell, or remove the column."
            )
        texts.append([header.strip(), *("" if pd.isna(v) else format_cell(v) for v in column)])
    lines = enumerate(zip(*texts, strict=True), 1)
    return [SheetLine(number, list(cells)) for number, cells in lines]
