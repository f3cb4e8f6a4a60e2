"""The files that a screening leaves: the report, two tables and the JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from serrata.io.outputs import OutputDirectory, write_csv, write_text
from serrata.rop.screening.report import RuleParts, write_report
from serrata.rop.screening.results import Screening
from serrata.rop.screening.tables import tabulate_results

REPORT_FILE, RESULTS_FILE, DICOM_DIRECTORY = "report.html", "results.json", "dicom"
# The JSON comes last: once it exists, the job is complete.
RESULT_FILES = (REPORT_FILE, "images.csv", "eyes.csv", RESULTS_FILE)


def write_result_files(
    output_directory: OutputDirectory, screening: Screening, rule_parts: RuleParts
) -> None:
    """Write `RESULT_FILES`, except any from the same job, which a user may have annotated."""
    writers: list[Callable[[Path], None]] = [
        lambda path: write_report(path, screening, rule_parts),
        lambda path: _write_table(path, screening, "images"),
        lambda path: _write_table(path, screening, "eyes"),
        lambda path: write_text(path, screening.model_dump_json()),
    ]
    for name, write in zip(RESULT_FILES, writers, strict=True):
        if not (output_directory.resumed and (output_directory.directory / name).exists()):
            write(output_directory.register_file(name))


def _write_table(path: Path, screening: Screening, kind: Literal["eyes", "images"]) -> None:
    header, rows = tabulate_results(kind, getattr(screening, kind))
    write_csv(path, header, (map(_format_cell, row) for row in rows))


def _format_cell(value: object) -> object:
    if isinstance(value, list):
        return " | ".join(value)
    return round(value, 3) if isinstance(value, float) else value
