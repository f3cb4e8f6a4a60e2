"""Do the results hold under other colours, sizes, rotations, mirroring, captions and glare?

python benchmarks/robustness.py MANIFEST
"""

import cv2
import numpy as np
from common import each, labelled_rows, view_of_pixels
from variations import as_saved, captioned, glared, mirrored, recoloured, turned

from serrata.io.masks import read_mask
from serrata.io.photographs import read_photograph
from serrata.training.evaluation.infant import score_view
from serrata.training.evaluation.infant_figures import InfantFigures
from serrata.vision.structures import STRUCTURES

CHANGES = {
    "cooler, darker": recoloured(np.array([0.7, 0.85, 1.1]), 1.2),
    "warmer, paler": recoloured(np.array([1.1, 0.9, 0.7]), 0.8),
    "size × 0.6": turned(0, 0.6),
    "size × 1.5": turned(0, 1.5),
    "turned 35°": turned(35),
    "turned 90°": turned(90),
    "mirrored": mirrored,
    "captions": captioned,
    "glare": glared,
}


def clipped_size(row):
    """The disc's diameter with the rim through its middle, as a share of the whole one's."""
    whole = view_of_pixels(read_photograph(row.image, min_size_px=640).pixels)
    canvas, disc = whole.structures.canvas, whole.disc
    outward = (disc.centre - canvas.centre) / np.linalg.norm(disc.centre - canvas.centre)
    centre = (disc.centre - 312 * outward).round().astype(int).tolist()
    field = cv2.circle(np.zeros_like(canvas.pixels), centre, 315, (1, 1, 1), -1)
    cut = view_of_pixels((canvas.pixels * field).clip(0, 255).astype(np.uint8))
    return cut.disc.diameter * cut.placement.scale / disc.diameter if cut.disc else np.nan


def score(row, change):
    photograph = read_photograph(row.image)
    truth = {name: change(read_mask(path, photograph.size)) for name, path in row.masks.items()}
    return score_view(row, view_of_pixels(as_saved(change(photograph.pixels))), truth)


def main():
    rows = labelled_rows(__doc__)
    print(
        "change",
        *STRUCTURES,
        "wrong discs",
        "AUC",
        "sensitivity",
        "specificity",
        "ungradable",
        sep=" | ",
    )
    for name, change in CHANGES.items():
        figures = InfantFigures.from_cases(
            each(lambda row, change=change: score(row, change), rows)
        )
        dice = [f"{figures.dice[structure].value:.2f}" for structure in STRUCTURES]
        rop = [
            f"{e.value:.2f}" for e in (figures.rop_auc, figures.sensitivity, figures.specificity)
        ]
        wrong = figures.discs_missed + figures.discs_invented
        print(name, *dice, wrong, *rop, figures.ungradable, sep=" | ", flush=True)
    sizes = np.array(each(clipped_size, [row for row in rows if "disc" in row.masks]))
    print(
        f"discs cut in half: {np.isfinite(sizes).sum()} of {len(sizes)} found; smallest, median "
        f"and largest share of the whole diameter {np.nanpercentile(sizes, [0, 50, 100]).round(2)}"
    )


if __name__ == "__main__":
    main()
