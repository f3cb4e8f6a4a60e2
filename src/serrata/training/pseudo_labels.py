"""Self-training: turn a graded photograph without masks into a training example."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from serrata.training.examples import StructureExample, make_example, sample_anchors
from serrata.vision.field import read_canvas
from serrata.vision.structures import StructureModel, average_over_flips

_MIRRORS = ((), (0,), (1,), (0, 1))
_MAX_BACKGROUND_LEVEL, _MIN_FOREGROUND_LEVEL = 0.15 * 255, 0.6 * 255
_MIN_HARD_NEGATIVE_LEVEL = 0.3 * 255
_GRADES_WITH_RIDGE = ("stage 1", "stage 2", "stage 3")


def make_pseudo_labelled_example(
    path: Path, grade: str, teacher: StructureModel
) -> StructureExample:
    """Label the pixels on which `teacher`, averaged over mirrors, is confident.

    `grade` overrules the teacher on the ridge. A normal photograph has none, and its crops are
    centred on the teacher's false positives. Any other photograph teaches the ridge only if its
    grade implies one and the teacher finds it, so that a missed ridge is never a negative.
    """
    canvas = read_canvas(path)
    levels = average_over_flips(canvas, teacher, _MIRRORS)
    foreground = {name: level >= _MIN_FOREGROUND_LEVEL for name, level in levels.items()}
    labelled = {name: foreground[name] | (levels[name] <= _MAX_BACKGROUND_LEVEL) for name in levels}
    if grade == "normal":
        foreground["ridge"][:], labelled["ridge"][:] = False, True
    elif grade not in _GRADES_WITH_RIDGE or not foreground["ridge"].any():
        foreground["ridge"][:], labelled["ridge"][:] = False, False
    example = make_example(
        canvas,
        {name: mask * np.uint8(255) for name, mask in foreground.items()},
        {name: mask * np.uint8(255) for name, mask in labelled.items()},
    )
    false_ridge = levels["ridge"] >= _MIN_HARD_NEGATIVE_LEVEL
    if grade == "normal" and false_ridge.any():
        return replace(example, anchors=example.anchors | {"ridge": sample_anchors(false_ridge)})
    return example
