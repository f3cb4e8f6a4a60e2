"""The standardisation and penalty of an image head, fitted on training eyes only."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit

from serrata.stats.arrays import BoolArray, IntArray

PENALTIES = (300, 30, 3, 0.3)
_TARGET_NORM = 5


def fit_standardisation(features: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a centre and a scale that give `features` a typical norm, whatever their number.

    A feature that is nearly constant here may vary in the next eye, so its scale has a floor.
    """
    spread = features.std(axis=0)
    scale = spread + 0.2 * spread.mean() + 1e-12
    return features.mean(axis=0), scale * (np.linalg.norm(spread / scale) or 1) / _TARGET_NORM


def choose_penalty(standardised: NDArray[Any], events: BoolArray, folds: IntArray) -> float:
    """Choose by inner cross-validation, on the principal components for speed."""
    axes, lengths, _ = np.linalg.svd(standardised, full_matrices=False)
    search = GridSearchCV(
        LogisticRegression(max_iter=1000),
        {"alpha": PENALTIES},
        scoring=_compute_log_likelihood,
        cv=PredefinedSplit(folds),
        refit=False,
    )
    return PENALTIES[search.fit(axes * lengths, events).best_index_]


def _compute_log_likelihood(model: Any, rows: NDArray[Any], events: BoolArray) -> float:
    """Score `model`. Unlike scikit-learn's scorer, this accepts a fold with one class."""
    return -np.logaddexp(0, np.where(events, -1, 1) * model.decision_function(rows)).sum()
