"""Stream the export as a zip archive, because a clinic's photographs do not fit in memory."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
from django.conf import settings
from django.template.loader import render_to_string

from serrata.clinic.export.tables import ExportRow, ExportTables
from serrata.errors import InputError
from serrata.io.outputs import encode_csv
from serrata.io.photographs import read_photograph
from serrata.reactivation.factors import PHOTOGRAPHS
from serrata.vision.redaction import redact_photograph

EXPORT_FORMAT = 1
_JPEG_OPTIONS = [
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


class _StreamBuffer(io.RawIOBase):
    """A non-seekable stream, so that `zipfile` never rewrites bytes that have been sent."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, content: Any) -> int:
        self._waiting += content
        return len(content)

    def pop_bytes(self) -> bytes:
        content, self._waiting = bytes(self._waiting), bytearray()
        return content


def stream_archive(export: ExportTables) -> Iterator[bytes]:
    """Yield the archive in chunks. Entries are sorted by pseudonym, so order reveals no dates."""
    buffer, included_names = _StreamBuffer(), set()
    withheld: Counter[str] = Counter()
    with zipfile.ZipFile(buffer, "w") as archive:

        def add_entry(name: str, content: bytes | str, method: int = zipfile.ZIP_DEFLATED) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, method)  # It is dated 1980.

        for name, original in sorted(export.originals.items()):
            try:
                add_entry(name, _redact_photograph(original), zipfile.ZIP_STORED)
                included_names.add(name)
            except InputError as error:
                withheld[str(error)] += 1
            yield buffer.pop_bytes()
        tables = _build_tables(export, included_names)
        for name, rows in tables.items():
            if rows:
                add_entry(f"{name}.csv", encode_csv(tuple(rows[0]), (row.values() for row in rows)))
        context = {
            **tables,
            "format": EXPORT_FORMAT,
            "software": version("serrata"),
            "drawn": settings.DEMO,
            "withheld": sorted(withheld.items()),
            "all_photographed": all(row[PHOTOGRAPHS] for row in tables["reactivation"]),
        }
        add_entry("README.txt", render_to_string("export/readme.txt", context))
    yield buffer.pop_bytes()


def _redact_photograph(original: Path) -> bytes:
    try:
        pixels = redact_photograph(read_photograph(original).pixels)
    except InputError:
        raise InputError("they could not be read") from None  # The reader's message has a path.
    if pixels is None:
        raise InputError("there may be writing on the retina")
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _JPEG_OPTIONS)[1].tobytes()


def _build_tables(export: ExportTables, included_names: set[str]) -> dict[str, list[ExportRow]]:
    """Return the sorted rows of each table, without references to withheld photographs."""

    def filter_photographs(row: ExportRow) -> ExportRow:
        return row | {PHOTOGRAPHS: ";".join(filter(included_names.__contains__, row[PHOTOGRAPHS]))}

    def sort_rows(rows: list[ExportRow], *columns: str) -> list[ExportRow]:
        return sorted(rows, key=lambda row: [row[column] for column in columns])

    return {
        "findings": sort_rows(export.findings, "infant", "age_days", "eye"),
        "manifest": sort_rows(
            [row for row in export.manifest if row["image"] in included_names], "image"
        ),
        "reactivation": sort_rows([*map(filter_photographs, export.injections)], "infant", "eye"),
        "laser": sort_rows(export.laser, "patient", "eye", "treatment"),
        "spots": sort_rows(export.spots, "patient", "eye", "treatment"),
    }
