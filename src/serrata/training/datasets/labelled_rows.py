"""Read and check the labelled photographs for training or evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from serrata.errors import InputError
from serrata.io.tables import read_table
from serrata.training.datasets.manifest_check import check_manifest
from serrata.training.datasets.manifests import (
    ManifestRow,
    read_manifest,
    report_unread_manifest_columns,
)


def read_labelled_rows(
    manifest: Path, splits: Sequence[str], disc_labels: Path | None = None
) -> list[ManifestRow]:
    """Read the rows of `splits`, or raise one `InputError` that lists every problem."""
    rows = read_manifest(manifest)
    report_unread_manifest_columns(rows[0].row.table, ["diagnosis"])
    if disc_labels:
        rows = _merge_disc_labels(rows, manifest, disc_labels)
    if problems := check_manifest(rows):
        raise InputError("\n  ".join([f"{manifest} cannot be used:", *problems]))
    chosen = [row for row in rows if row.split in splits]
    if not chosen:
        present = ", ".join(sorted({row.split for row in rows}))
        raise InputError(f"{manifest} has no rows in the split {splits[0]!r}, only in: {present}.")
    return chosen


def _merge_disc_labels(rows: list[ManifestRow], manifest: Path, table: Path) -> list[ManifestRow]:
    """Fill in what the manifest leaves blank. The table names images as the manifest does."""
    index = {row.row.get_text("image"): at for at, row in enumerate(rows)}
    rows = list(rows)
    labels = read_table(table, required=["image", "disc_visible"], merge_sheets=True)
    labels.report_unread_columns(["image", "disc_visible", "disc_x", "disc_y", "labelled_by"])
    for label in labels.rows:
        if (at := index.get(label.get_text("image"))) is None:
            raise label.make_error("image", f"is not in {manifest}.")
        if rows[at].disc_visible is None:
            point = label.parse_point("disc")
            rows[at] = replace(
                rows[at], disc_visible=label.parse_boolean("disc_visible"), disc=point
            )
    return rows
