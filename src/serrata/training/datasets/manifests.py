"""Read a manifest: the table of labelled photographs for training and evaluation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from serrata.errors import InputError
from serrata.io.headers import ALIASES, get_aliases, matches_alias
from serrata.io.tables import Table, TableRow, read_table

Split = Literal["train", "validation", "test"]
SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
}


@dataclass(frozen=True)
class ManifestRow:
    """One photograph and its labels. None, or no mask, means not labelled rather than absent."""

    image: Path
    group: str
    split: Split
    camera: str
    rop: bool | None
    disc_visible: bool | None
    disc: tuple[float, float] | None
    fovea: tuple[float, float] | None
    masks: Mapping[str, Path] = field(hash=False)
    line: int
    row: TableRow = field(repr=False, compare=False)
    """Every other column, as in `row.number("dr_grade")`."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.image, *self.masks.values()


def read_manifest(path: str | Path) -> list[ManifestRow]:
    """Read the table alone, naming every faulty row. `check_manifest` opens the files."""
    rows, problems = [], []
    table = read_table(path, ["image"], aliases=get_aliases("image"), merge_sheets=True)
    group_columns = list_group_columns(table)
    for row in table.rows:
        try:
            rows.append(_parse_row(row, group_columns))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return rows


def list_group_columns(table: Table) -> list[str]:
    """Return the columns that keep photographs in one split: `group` first, then infant ids."""
    infants = [key for key in table.columns if matches_alias(key, ALIASES["infant"])]
    return ["group"] * ("group" in table.columns) + infants


def report_unread_manifest_columns(table: Table, labels: Collection[str] = ()) -> None:
    """Report the columns that are neither fields of `ManifestRow` nor in `labels`."""
    points = [f"{name}_{axis}" for name in ("disc", "fovea") for axis in "xy"]
    masks = [key for key in table.columns if key.endswith("_mask")]
    fields = ["image", "split", "camera", "rop", "disc_visible", *list_group_columns(table)[:1]]
    table.report_unread_columns([*fields, *points, *masks, *labels])


def _parse_row(row: TableRow, group_columns: Sequence[str]) -> ManifestRow:
    if (image := row.resolve_path("image")) is None:
        raise row.make_error("image", "names no photograph. Fill it in or remove the row.")
    return ManifestRow(
        image=image,
        group=next(filter(None, map(row.get_identifier, group_columns)), None)
        or row.cells["image"].replace("\\", "/"),
        split=row.parse_choice("split", SPLITS) or "train",
        camera=(row.get_text("camera") or "unknown").lower(),
        rop=row.parse_boolean("rop"),
        disc_visible=row.parse_boolean("disc_visible"),
        disc=row.parse_point("disc"),
        fovea=row.parse_point("fovea"),
        masks={
            column.removesuffix("_mask"): mask
            for column in row.table.columns
            if column.endswith("_mask") and (mask := row.resolve_path(column))
        },
        line=row.line,
        row=row,
    )
