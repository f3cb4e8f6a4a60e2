"""The ridge's region of interest against the labelled ridge's box: our mask, and Canny contours.

Usage: python benchmarks/ridge_boxes.py DATA, where DATA holds infant/manifest.csv.
"""

from pathlib import Path

import numpy as np
import typer

from serrata.io.masks import read_mask
from serrata.rop.analysis.image import measure_view
from serrata.stats.metrics import estimate_proportion
from serrata.training.datasets.manifests import read_manifest
from serrata.vision.boxes import Box, find_canny_box, get_ridge_box
from serrata.vision.field import read_canvas
from serrata.vision.preparation import apply_clahe
from serrata.vision.structures import load_shipped_model, segment_canvas


def main(data: Path, split: str = "test") -> None:
    model = load_shipped_model()
    overlaps: dict[str, list[float]] = {"ridge mask": [], "Canny": []}
    for row in read_manifest(data / "infant" / "manifest.csv"):
        if row.split != split or "ridge" not in row.masks:
            continue
        canvas = read_canvas(row.image)
        labelled = np.argwhere(read_mask(row.masks["ridge"], None))[:, ::-1]
        truth = Box.from_points(canvas.placement.to_canvas(labelled))
        view = measure_view(segment_canvas(canvas, model), model.settings)
        boxes = get_ridge_box(view.ridge_pieces), find_canny_box(apply_clahe(canvas), canvas.field)
        for values, box in zip(overlaps.values(), boxes, strict=True):
            values.append(box.compute_iou(truth) if box else 0.0)
    for name, values in overlaps.items():
        hits = np.array(values) >= 0.5
        print(
            f"{name}: IoU >= 0.5 on {hits.sum()} of {len(hits)}, {estimate_proportion(hits)}; "
            f"median IoU {np.median(values):.2f}"
        )


if __name__ == "__main__":
    typer.run(main)
