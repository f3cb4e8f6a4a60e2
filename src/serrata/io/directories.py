"""List the files in a directory that might be photographs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from serrata.io.outputs import MARKER_FILE, list_output_files
from serrata.io.sheets import TABLE_SUFFIXES

_PHOTOGRAPH_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".dcm"})
_DOCUMENT_SUFFIXES = TABLE_SUFFIXES | {
    *(".doc", ".docx", ".htm", ".html", ".ini", ".json", ".jsonl", ".lnk", ".log", ".md"),
    *(".ods", ".pdf", ".rtf", ".xml", ".xmp", ".yaml", ".yml"),
}
_SYSTEM_NAMES = frozenset(
    {"thumbs.db", "ehthumbs.db", "dicomdir", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
    | {"system volume information", "lost+found"}
)


def walk_photographs(root: Path, exclude: Path | None = None) -> Iterator[Path]:
    """Yield files in natural order (2 before 10), following links but never in a cycle."""
    visited = {exclude.resolve()} - {root.resolve()} if exclude else set()
    return _walk_directory(root, visited, set())


def _walk_directory(directory: Path, visited: set[Path], outputs: set[Path]) -> Iterator[Path]:
    if directory.resolve() in visited:
        return
    visited.add(directory.resolve())
    try:
        with os.scandir(directory) as listing:
            entries = [(directory / entry.name, entry.is_dir()) for entry in listing]
    except OSError:
        yield directory  # Reading it fails, so the batch has an error row for it.
        return
    if (directory / MARKER_FILE, False) in entries:
        outputs = outputs | list_output_files(directory)
    for path, is_directory in sorted(
        entries, key=lambda entry: _make_natural_sort_key(entry[0].name)
    ):
        if _is_system_file(path):
            continue
        if is_directory:
            yield from _walk_directory(path, visited, outputs)
        elif path.suffix.lower() not in _DOCUMENT_SUFFIXES and not (
            outputs and Path(os.path.realpath(path)) in outputs
        ):
            yield path


def _is_system_file(path: Path) -> bool:
    is_hidden = path.name.startswith(".") and path.suffix.lower() not in _PHOTOGRAPH_SUFFIXES
    return is_hidden or path.name.startswith("._") or path.name.lower() in _SYSTEM_NAMES


def _make_natural_sort_key(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
