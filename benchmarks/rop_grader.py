"""Train a grader of ROP present on real labels, and check that it has not learnt the view.

Usage: python benchmarks/rop_grader.py DATA, where DATA holds infant/manifest.csv.

The structure model that places the window and draws its ridge map was trained on the train split,
so only the test split's figures are free of it. Groups are eyes: fellow eyes may cross splits.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from serrata.io.tables import read_table
from serrata.rop.analysis.grader_predictions import prepare_grader_input
from serrata.rop.analysis.image import MeasuredView, measure_view
from serrata.stats.bootstrap import bootstrap_statistic
from serrata.stats.metrics import compute_auc
from serrata.training.datasets.manifests import ManifestRow, read_manifest
from serrata.training.pipelines.grader import PREDICTIONS, train_grader
from serrata.vision.boxes import Box, get_field_box
from serrata.vision.field import Canvas, make_canvas, read_canvas
from serrata.vision.graders import Grader, load_graders
from serrata.vision.preparation import apply_clahe
from serrata.vision.structures import load_shipped_model, segment_canvas

_CROP_PX = 288


def measured(canvas: Canvas) -> MeasuredView:
    return measure_view(segment_canvas(canvas, load_shipped_model()), load_shipped_model().settings)


def peripheral_crops(row: ManifestRow) -> Iterator[Canvas]:
    """The two crops at the field's edge farthest from the disc, each as a photograph of its own."""
    canvas = read_canvas(row.image)
    disc, field = measured(canvas).disc, get_field_box(canvas)
    avoided = disc.centre if disc else np.array(canvas.centre)
    corners = [(x, y) for x in (field.left, field.right) for y in (field.top, field.bottom)]
    for corner in sorted(corners, key=lambda each: -np.linalg.norm(each - avoided))[:2]:
        box = Box.from_centre(corner, _CROP_PX).shift_into(field)
        pixels = canvas.pixels[box.top : box.bottom, box.left : box.right]
        yield make_canvas(pixels.round().clip(0, 255).astype(np.uint8), (_CROP_PX, _CROP_PX))


def chance_of_rop(grader: Grader, canvas: Canvas) -> float:
    return grader(
        prepare_grader_input(measured(canvas), grader.settings.focus, apply_clahe(canvas))
    )["yes"]


def print_auc_by_group(predictions: Path) -> None:
    rows = read_table(predictions).rows
    for name, in_test in (("Out of fold", False), ("Test split", True)):
        worst: dict[str, tuple[bool, float]] = {}
        for row in (row for row in rows if (row.cells["fold"] == "test") == in_test):
            has, chance = worst.get(row.cells["group"], (False, 0.0))
            chance = max(chance, float(row.cells["probability_yes"]))
            worst[row.cells["group"]] = has or row.cells["label"] == "yes", chance
        area = bootstrap_statistic(
            compute_auc, *zip(*worst.values(), strict=True), groups=list(worst)
        )
        print(f"{name}, each of {len(worst)} groups by its worst photograph: AUC {area}")


def main(data: Path, folds: int = 3, epochs: int = 8, focus: str = "window") -> None:
    manifest = data / "infant" / "manifest.csv"
    with TemporaryDirectory() as out:
        card = train_grader(
            manifest, out, task="rop", focus=focus, folds=folds, epochs=epochs, frozen_stages=2
        )
        print(*card.format_summary(), sep="\n")
        print_auc_by_group(Path(out) / PREDICTIONS)
        (grader,) = load_graders(out)
    normal = [row for row in read_manifest(manifest) if row.split == "test" and row.rop is False]
    crops = [
        (row.group, chance_of_rop(grader, crop)) for row in normal for crop in peripheral_crops(row)
    ]
    groups, chances = zip(*crops, strict=True)
    for threshold in (grader.settings.thresholds.alarm.value, 0.5):
        clear = np.array(chances) < threshold
        print(
            f"Peripheral crops of normal test eyes below {threshold}: {clear.sum()} of "
            f"{len(clear)}, specificity {bootstrap_statistic(np.mean, clear, groups=groups)}"
        )


if __name__ == "__main__":
    typer.run(main)
