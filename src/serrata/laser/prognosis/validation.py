"""Score every feature set and classifier on patients excluded from selection and fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from serrata.jobs import ProgressCallback, ignore_progress
from serrata.laser.prognosis.fitting import ClassifierFitter
from serrata.laser.prognosis.predictors import CLASSIFIERS, Classifier
from serrata.laser.prognosis.selection import select_features
from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.bootstrap import compute_resampled_aucs, make_estimate
from serrata.stats.metrics import Estimate, compute_auc

MAX_FOLDS = 250
HOLDOUT_FRACTION = 0.3
RESAMPLE_COUNT = 1000

type Candidate = tuple[str, Classifier]
"""A set of features, and a classifier."""


@dataclass(frozen=True)
class HeldOutScores:
    log_odds: dict[Candidate, FloatArray]
    """For each eye; NaN for one that was never held out."""
    chosen: list[dict[str, list[int]]]
    """Each fold's sets."""


class ClassifierPerformance(BaseModel, frozen=True):
    """Metrics at a threshold of even odds, with equal priors."""

    auc: Estimate
    accuracy: float
    sensitivity: float
    """The fraction of safe outcomes that were predicted safe."""
    specificity: float


def measure_classifiers(
    scores: HeldOutScores, safe: BoolArray, counts: IntArray, rows: BoolArray, feature_set: str
) -> dict[Classifier, ClassifierPerformance]:
    """Measure each classifier of `feature_set` on `rows`, with the bootstrap `counts`."""
    safe, counts, results = safe[rows], counts[:, rows], {}
    for classifier in CLASSIFIERS:
        log_odds = scores.log_odds[feature_set, classifier][rows]
        correct, aucs = (log_odds > 0) == safe, compute_resampled_aucs(safe, log_odds, counts)
        results[classifier] = ClassifierPerformance(
            auc=make_estimate(compute_auc(safe, log_odds), aucs, len(safe)),
            accuracy=correct.mean(),
            sensitivity=correct[safe].mean(),
            specificity=correct[~safe].mean(),
        )
    return results


def score_folds(
    fitter: ClassifierFitter,
    folds: Sequence[BoolArray],
    empirical: Sequence[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> HeldOutScores:
    """Hold out each of `folds` in turn, and repeat feature selection and fitting without it."""
    result = HeldOutScores({}, [])
    for held_out in folds:
        selection = select_features(fitter.plans[~held_out], fitter.safe[~held_out], empirical)
        for name in selection.sets:
            for classifier, scores in fitter.score_held_out(name, selection, ~held_out).items():
                unscored = np.full(len(held_out), np.nan)
                result.log_odds.setdefault((name, classifier), unscored)[held_out] = scores
        result.chosen.append(selection.sets)
        progress("Leaving out patients", len(result.chosen), len(folds))
    return result
