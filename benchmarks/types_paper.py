"""Train the recipe of the paper on ROP types as the classifier's baseline, on the same split.

The recipe is RegNetY-002 from ImageNet on the whole field, with CLAHE, at 224 px, for 50 epochs.
Usage: python benchmarks/types_paper.py MANIFEST --work DIR. An interrupted run resumes.
"""

from pathlib import Path

import numpy as np
import typer

from serrata.jobs import ignore_progress
from serrata.training.datasets.classifier_data import read_graded_data
from serrata.training.evaluation.grade_figures import compute_grade_figures
from serrata.training.grader_network import GraderRecipe, fit_grader, predict_logits
from serrata.vision.boxes import get_field_box
from serrata.vision.classifier import GRADES, compute_softmax
from serrata.vision.field import read_canvas
from serrata.vision.preparation import GraderImage, apply_clahe, crop_square


def prepare_picture(path: Path) -> GraderImage:
    canvas = read_canvas(path)
    return crop_square(apply_clahe(canvas), get_field_box(canvas))


def main(manifest: Path, work: Path = Path("types-paper"), epochs: int = 50) -> None:
    work.mkdir(exist_ok=True)
    data = read_graded_data(manifest, work, 0, ignore_progress)
    training, test = data.select_split("train"), data.select_split("test")
    network = fit_grader(
        [[prepare_picture(item.path)] for item in training],
        np.array([GRADES.index(item.grade) for item in training]),
        GraderRecipe(
            epochs, rate=0.001, frozen_stages=0, weights="imagenet", seed=0, device="auto"
        ),
        checkpoint=work / "checkpoint.pt",
    )
    probabilities = compute_softmax(
        predict_logits(network, [prepare_picture(item.path) for item in test])
    )
    truth = [GRADES.index(item.grade) for item in test]
    figures = compute_grade_figures(probabilities, truth, [item.infant for item in test])
    for name, estimate in figures.items():
        print(f"{name:36}{estimate}")


if __name__ == "__main__":
    typer.run(main)
