"""Read labelled photographs as they are published: a table, class folders or a known data set."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from serrata.errors import InputError
from serrata.io.directories import walk_photographs
from serrata.io.opening import translate_read_errors
from serrata.io.sheets import open_sheets, require_one_sheet
from serrata.io.tables import MAX_TABLE_BYTES, Table, read_table
from serrata.rop.screening.path_identity import infer_identity_from_path
from serrata.training.datasets.manifests import SPLITS, list_group_columns, read_manifest

_ROP_VL = re.compile(r"(.+?)_[^_]+_[LR]_\d+")
_OSTRAVA = re.compile(r"(\d+)_.+_DG(\d+)_PF(\d)_(D\d+)_S\d+_\d+")
_OSTRAVA_DIAGNOSES = ("normal", *(f"stage {n}" for n in (0, 1, 2, 3, "4A", "4B", 5)), "A-ROP")
_HVDROPDB = re.compile(r"(retcam|neo)_(?:(normal|rop)|(\w+)_(images|masks))", re.IGNORECASE)
_FARFUM_FOLDER = re.compile(r"patient\d+", re.IGNORECASE)
_FARFUM_LABELS = "Dataset_Labels.xlsx"
_SHENZHEN_INFANTS = "zip information.xlsx"
_PLUS_GRADES = ("none", "pre-plus", "plus")


@dataclass(frozen=True)
class DatasetImage:
    path: Path
    labels: Mapping[str, str]
    """By column; a class folder's name is under "label". Blanks are left out."""
    owners: tuple[str, ...] = ()
    """Ids of its infant or group. Photographs that share any one stay together."""
    camera: str = "unknown"
    test: bool = False


@dataclass(frozen=True)
class ImageDataset:
    layout: str
    photographs: Sequence[DatasetImage]
    tables: tuple[Path, ...] = ()
    manifest: Table | None = None

    def report_unread_columns(self, label_column: str) -> None:
        if self.manifest:
            used = ["image", "split", "camera", label_column, *list_group_columns(self.manifest)]
            self.manifest.report_unread_columns(used)


def read_dataset(data: Path, exclude: Path | None = None) -> ImageDataset:
    """Read `data` in whichever layout it has, skipping the directory `exclude`."""
    if not data.is_dir():
        return _read_manifest_layout(data)
    if (data / "manifest.csv").is_file():
        return _read_manifest_layout(data / "manifest.csv")
    files = list(walk_photographs(data, exclude))
    if not files:
        raise InputError(f"There are no photographs in {data}.")
    if any(_OSTRAVA.fullmatch(file.stem) for file in files):
        return ImageDataset("Ostrava", [_parse_ostrava_name(file) for file in files])
    if any(_HVDROPDB.fullmatch(file.parent.name) for file in files):
        return ImageDataset("HVDROPDB", list(filter(None, map(_parse_hvdropdb_path, files))))
    if workbook := _find_workbook(data, _FARFUM_LABELS):
        return _read_farfum_layout(files, workbook)
    if all(_FARFUM_FOLDER.fullmatch(file.relative_to(data).parts[0]) for file in files):
        raise InputError(
            f"{data} has folders of patients, not of classes. For FARFUM-RoP, put "
            f"{_FARFUM_LABELS} beside them; otherwise give a table of the labels."
        )
    return _read_class_directories(data, files)


def _find_workbook(data: Path, name: str) -> Path | None:
    """Find the workbook `name` under `data` or beside it."""
    positions = chain(sorted(data.rglob("*.xlsx")), sorted(data.absolute().parent.glob("*.xlsx")))
    return next((path for path in positions if path.name.lower() == name.lower()), None)


def _read_manifest_layout(path: Path) -> ImageDataset:
    photographs = []
    rows = read_manifest(path)
    group_columns = list_group_columns(rows[0].row.table)
    for each in rows:
        cells = {name: text for name in each.row.table.columns if (text := each.row.get_text(name))}
        owners = tuple(f"{name} {cells[name]}" for name in group_columns if name in cells)
        photographs.append(
            DatasetImage(each.image, cells, owners, each.camera, each.split == "test")
        )
    return ImageDataset("table", photographs, (path,), rows[0].row.table)


def _parse_ostrava_name(file: Path) -> DatasetImage:
    if not (match := _OSTRAVA.fullmatch(file.stem)):
        return DatasetImage(file, {})
    code, plus = int(match[2]), int(match[3])
    diagnosis = dict(enumerate(_OSTRAVA_DIAGNOSES)).get(code, f"DG{code}")
    grade = dict(enumerate(_PLUS_GRADES)).get(plus, f"PF{plus}")
    # No zone is given, so the type is known only where stage and plus all but settle it.
    if grade == "plus":
        rop_type = "type 1" if diagnosis in ("stage 2", "stage 3") else diagnosis
        rop_type += " with plus" if code <= 2 else ""
    else:
        rop_type = "mild" if diagnosis in ("stage 1", "stage 2") else diagnosis
    labels = {"diagnosis": diagnosis, "plus": grade, "type": rop_type}
    return DatasetImage(file, labels, (match[1],), match[4])


def _parse_hvdropdb_path(file: Path) -> DatasetImage | None:
    match = _HVDROPDB.fullmatch(file.parent.name)
    if not match:
        return DatasetImage(file, {})
    camera, label, structure, content = ((part or "").lower() for part in match.groups())
    if content == "masks":
        return None
    label = "rop" if structure == "ridge" else label
    return DatasetImage(file, {"label": label} if label else {}, camera=camera)


def _read_farfum_layout(files: Sequence[Path], workbook: Path) -> ImageDataset:
    """Read by position: under two rows of headings come patient, image, each rater, the label."""
    grades = {str(code): grade for code, grade in enumerate(_PLUS_GRADES, 1)}
    with translate_read_errors(workbook, "table", MAX_TABLE_BYTES):
        sheet = require_one_sheet(workbook, open_sheets(workbook, []))
        rows = [line.cells for line in sheet.lines]
    by_image = {cells[1]: grades.get(cells[-1], cells[-1]) for cells in rows if len(cells) > 2}
    photographs = []
    for file in files:
        grade = by_image.get(file.stem) or by_image.get(file.name)
        photographs.append(
            DatasetImage(file, {"plus": grade} if grade else {}, (file.parent.name,))
        )
    return ImageDataset("FARFUM-RoP", photographs, (workbook,))


def _read_class_directories(data: Path, files: Sequence[Path]) -> ImageDataset:
    """Read the layout `[wrapper/][train or test/]class/[infant/]photograph`."""
    top = Path(os.path.commonpath([file.parent for file in files if file.parent != data] or [data]))
    if top != data and any(file.parent == top for file in files):
        top = top.parent
    table = _find_workbook(data, _SHENZHEN_INFANTS)
    rows = read_table(table, required=["img_name", "id"]).rows if table else []
    listed = {row.get_text("img_name"): row.get_text("id") for row in rows}
    photographs = []
    for file in files:
        folders = file.parent.relative_to(top).parts if file.parent.is_relative_to(top) else ()
        split = SPLITS.get(folders[0].lower()) if folders else None
        depth = 2 if split else 1
        if len(folders) < depth:
            photographs.append(DatasetImage(file, {}))
            continue
        infant = listed.get(file.name) or _find_infant_in_path(file, top.joinpath(*folders[:depth]))
        labels = {"label": folders[depth - 1]}
        photographs.append(
            DatasetImage(file, labels, (infant,) if infant else (), test=split == "test")
        )
    if table:
        return ImageDataset("Shenzhen", photographs, (table,))
    like_rop_vl = top.name == "Image" and any(_ROP_VL.fullmatch(file.stem) for file in files)
    return ImageDataset("ROP-VL" if like_rop_vl else "class folders", photographs)


def _find_infant_in_path(file: Path, class_folder: Path) -> str | None:
    if file.parent == class_folder and (match := _ROP_VL.fullmatch(file.stem)):
        return match[1]
    infant = infer_identity_from_path(file, class_folder, None, require_id=False).get("infant")
    # The last name alone, since one infant's visits may lie under several classes.
    return infant[-1] if infant and infant[-1].lower() != class_folder.name.lower() else None
