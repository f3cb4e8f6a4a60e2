"""Expand a batch's inputs into photographs, each with its identity."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, cast

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.directories import walk_photographs
from serrata.io.frames import MAX_FRAMES
from serrata.io.metadata import read_image_metadata
from serrata.io.opening import is_path
from serrata.io.photographs import DecodedPhotograph
from serrata.io.sheets import TABLE_SUFFIXES, TableSource
from serrata.io.tables import Table
from serrata.io.unread import collect_unread
from serrata.rop.screening.path_identity import infer_identity_from_path
from serrata.rop.screening.path_patterns import match_identities
from serrata.rop.screening.recorded_identity import (
    read_dicom_identity,
    read_photograph_table,
    read_table_identities,
)
from serrata.rop.screening.sources import PhotographIdentity, PhotographSource

_MEMORY_ROOT = Path("/")
"""The parent of an in-memory image's placeholder, from which no identity can be inferred."""


@dataclass(frozen=True)
class _FileReference:
    """One occurrence of a file, whose identity is inferred from its path below `root`."""

    path: Path
    name: str
    root: Path
    row: PhotographIdentity = field(default_factory=PhotographIdentity)
    is_explicit: bool = True
    """False for a file that was found by searching a directory."""


def find_photographs(
    inputs: Sequence[TableSource],
    *,
    images: Mapping[str, DecodedPhotograph] = {},
    pattern: str | None = None,
    date_order: DateOrder | None = None,
    exclude: Path | None = None,
    check_table: Callable[[Table], None] | None = None,
) -> list[PhotographSource]:
    """Return each distinct file or frame among `inputs`: photographs, directories and tables.

    Identity comes from the table, else DICOM tags, else `pattern`, else the path. A name that is
    a key of `images` refers to that image. The directory `exclude` is not searched.
    `check_table` is called with each table, and may raise.
    """
    by_file: dict[Path, _FileReference] = {}
    for number, item in enumerate(inputs, 1):
        for reference in _list_references(item, number, images, date_order, exclude, check_table):
            # A link to a file is a photograph of its own: its name may give another eye.
            key = Path(os.path.realpath(reference.path.parent), reference.path.name)
            by_file[key] = (
                _merge_references(by_file[key], reference) if key in by_file else reference
            )
    tags = {reference.path: _read_identity(reference.path) for reference in by_file.values()}
    references = [
        r for r in by_file.values() if r.is_explicit or tags[r.path].get("frame_count") != 0
    ]
    if not references:
        searched = ", ".join(map(str, inputs)) or "the empty input"
        raise InputError(f"No photographs were found in {searched}.", parameter="paths")
    files = [reference.path for reference in references]
    matched = match_identities(files, pattern, date_order) if pattern else {}
    identities = [
        infer_identity_from_path(reference.path, reference.root, date_order)
        | matched.get(reference.path, PhotographIdentity())
        | tags[reference.path]
        | reference.row
        for reference in references
    ]
    _report_unconfirmed_infants(
        reference
        for reference, identity in zip(references, identities, strict=True)
        if identity["eye"] and not identity["infant"] and "infant" not in reference.row
    )
    names = _make_labels_distinct(
        {reference.path.parts: reference.name for reference in references}
    )
    ids = (identity["infant"] for identity in identities)
    infants = _make_labels_distinct({i: unicodedata.normalize("NFC", i[-1]) for i in ids if i})
    sources = []
    for file, identity in zip(files, identities, strict=True):
        infant = identity["infant"]
        fields: dict[str, Any] = {**identity, "infant": infants[infant] if infant else None}
        fields["series"] = _escape_surrogates(identity["series"])
        name, frame_count = names[file.parts], fields.pop("frame_count", 1)
        if 1 < frame_count <= MAX_FRAMES:
            numbers = range(1, frame_count + 1)
            sources += [PhotographSource(file, f"{name}#{n}", frame=n, **fields) for n in numbers]
        else:
            sources.append(PhotographSource(file, name, image=images.get(name), **fields))
    return sources


def _report_unconfirmed_infants(references: Iterable[_FileReference]) -> None:
    """Report the names in these paths that were not taken as infants, since they are not ids."""
    with collect_unread() as unread:
        for reference in references:
            identity = infer_identity_from_path(
                reference.path, reference.root, None, require_id=False
            )
            if infant := identity["infant"]:
                unread.unconfirmed_infants.add(_escape_surrogates(infant[-1]))


def _read_identity(path: Path) -> PhotographIdentity:
    try:
        return read_dicom_identity(path) or {"frame_count": read_image_metadata(path).frame_count}
    except InputError:
        return PhotographIdentity()  # The error is reported when the photograph itself is read.


def _list_references(
    item: TableSource,
    number: int,
    images: Container[str],
    date_order: DateOrder | None,
    exclude: Path | None,
    check_table: Callable[[Table], None] | None,
) -> Iterator[_FileReference]:
    """Yield the photographs of the input `item`, which is the `number`th."""
    if isinstance(item, str) and item in images:
        yield _FileReference(_MEMORY_ROOT / item, item, _MEMORY_ROOT)
        return
    path = _make_absolute(Path(item if is_path(item) else f"<DataFrame {number}>"))
    if is_path(item) and not os.path.lexists(path):
        message = f"{item} does not exist. Give a photograph, a directory or a table."
        raise InputError(message, parameter="paths", path=path)
    if path.is_dir():
        for file in walk_photographs(path, exclude):
            if file == path:
                message = f"The directory {item} cannot be opened. Check its permissions."
                raise InputError(message, parameter="paths", path=path)
            yield _FileReference(file, file.relative_to(path).as_posix(), path, is_explicit=False)
    elif path.suffix.lower() in TABLE_SUFFIXES or not is_path(item):
        table = read_photograph_table(item)
        if check_table:
            check_table(table)
        for image, name, row in read_table_identities(table, path.resolve().parts, date_order):
            file = _MEMORY_ROOT / name if name in images else _make_absolute(image)
            root = path.parent if path.parent in file.parents else file.parent
            yield _FileReference(file, name, root, row)
    else:
        yield _FileReference(path, path.name, path.parent)


def _make_absolute(path: Path) -> Path:
    """Return `path` as absolute without resolving links, whose names may identify the eye."""
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is not a file name.")
    return path.resolve() if ".." in path.parts else path.absolute()


def _merge_references(first: _FileReference, second: _FileReference) -> _FileReference:
    """Prefer a table to a directory. Rows that disagree about a file leave it unidentified."""
    if not (first.row and second.row):
        return second if second.row else first
    merged: dict[str, Any] = {**second.row, **first.row}
    conflicts = set()
    for key, value in second.row.items():
        if merged[key] is None:
            merged[key] = value
        elif value is not None and _strip_scope(value) != _strip_scope(merged[key]):
            conflicts.add(key)
    if conflicts & {"treatment", "treatment_date"}:
        raise InputError(f"{first.name} is listed twice with different treatments. Keep one row.")
    if conflicts & {"infant", "eye", "date"}:
        merged |= dict.fromkeys(["infant", *(conflicts & {"eye", "date"})])
        merged["has_conflicting_rows"] = True
    return _FileReference(first.path, first.name, first.root, cast(PhotographIdentity, merged))


def _strip_scope(value: object) -> object:
    """Return an infant's id without its scope, or any other `value` unchanged."""
    return value[-1] if isinstance(value, tuple) else value


def _make_labels_distinct(preferred: Mapping[tuple[str, ...], str]) -> dict[tuple[str, ...], str]:
    """Prefix each path's `preferred` label with enough parent directories to be distinct."""
    labels = {parts: _escape_surrogates(label) for parts, label in preferred.items()}
    depths = {parts: label.count("/") + 1 for parts, label in preferred.items()}
    while True:
        counts = Counter(labels.values())
        duplicates = [p for p, label in labels.items() if counts[label] > 1 and depths[p] < len(p)]
        if not duplicates:
            break
        for parts in duplicates:
            depths[parts] += 1
            labels[parts] = _escape_surrogates(PurePosixPath(*parts[-depths[parts] :]).as_posix())
    used: set[str] = set()
    for parts in labels:
        while labels[parts] in used:
            labels[parts] += "~"
        used.add(labels[parts])
    return labels


def _escape_surrogates(name: str) -> str:
    """Percent-encode the undecodable bytes of `name`, which no report could store."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", name)
