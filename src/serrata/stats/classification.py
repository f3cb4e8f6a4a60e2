"""Evaluation of a multi-class classifier. Classes are numbered from 0."""

from collections.abc import Hashable, Sequence

import numpy as np
from pydantic import BaseModel
from sklearn.metrics import confusion_matrix, roc_curve

from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.bootstrap import bootstrap_statistic, estimate_grouped_proportion
from serrata.stats.metrics import Estimate, compute_auc

type ClassIndices = IntArray
type ClassScores = FloatArray
"""One row per photograph, one column per class."""


class ClassFigures(BaseModel, frozen=True):
    """One-versus-rest metrics of a class. A metric is None if either side is empty."""

    photographs: int
    groups: int
    auc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    roc: list[tuple[float, float]]
    """False and true positive rates."""


class ClassificationFigures(BaseModel, frozen=True):
    """Metrics of predicting the most probable class of each photograph."""

    correct: int
    accuracy: Estimate | None
    confusion: list[list[int]]
    """Rows are labels and columns are predictions."""
    classes: dict[str, ClassFigures]


def score_classifier(
    probabilities: ClassScores, truth: ClassIndices, groups: Sequence[str], classes: Sequence[str]
) -> ClassificationFigures:
    predicted, figures = probabilities.argmax(axis=1), {}
    for index, name in enumerate(classes):
        positive, scores = truth == index, probabilities[:, index]
        auc = bootstrap_statistic(compute_auc, positive, scores, groups=groups)
        sensitivity, specificity = estimate_recalls(positive, predicted == index, groups)
        figures[name] = ClassFigures(
            photographs=int(positive.sum()),
            groups=len(set(np.asarray(groups)[positive])),
            auc=auc,
            sensitivity=sensitivity,
            specificity=specificity,
            roc=np.column_stack(roc_curve(positive, scores)[:2]).round(4).tolist() if auc else [],
        )
    return ClassificationFigures(
        correct=int((predicted == truth).sum()),
        accuracy=estimate_grouped_proportion(predicted == truth, groups),
        confusion=confusion_matrix(truth, predicted, labels=range(len(classes))).tolist(),
        classes=figures,
    )


def estimate_recalls(
    truth: BoolArray, predicted: BoolArray, groups: Sequence[str]
) -> list[Estimate | None]:
    """Return the sensitivity and the specificity."""
    return [
        estimate_grouped_proportion((predicted == truth)[rows], np.asarray(groups)[rows].tolist())
        for rows in (truth, ~truth)
    ]


def score_single_attribute(
    values: Sequence[Hashable], truth: ClassIndices, folds: ClassIndices
) -> float:
    """Compute the out-of-fold balanced accuracy of predicting `truth` from `values` alone."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    value_codes, size = np.array([codes[value] for value in values]), truth.max() + 1
    credit = np.zeros(len(truth))
    for fold in np.unique(folds):
        held_out = folds == fold
        frequencies = np.zeros((len(codes), size))
        np.add.at(frequencies, (value_codes[~held_out], truth[~held_out]), 1)
        frequencies /= np.maximum(frequencies.sum(axis=0), 1)
        is_best = frequencies == frequencies.max(axis=1, keepdims=True)
        credit[held_out] = (is_best / is_best.sum(axis=1, keepdims=True))[
            value_codes[held_out], truth[held_out]
        ]
    return float((np.bincount(truth, credit) / np.bincount(truth)).mean())
