"""Nested cross-validation of the clinical models, with every fitted step inside the fold.

The inner folds of an outer fold are the other outer folds. So the fit that leaves out folds i and
j tunes both i and j, and the outer fits tune the final model: 15 training sets in place of 30.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier

from serrata.errors import InputError
from serrata.jobs import ProgressCallback, ignore_progress, map_in_threads
from serrata.reactivation.cohort import ReactivationCohort
from serrata.reactivation.columns import FactorMatrix
from serrata.reactivation.inputs import (
    DesignMatrix,
    ModelInput,
    encode_inputs,
    fit_inputs,
    sum_by_input,
)
from serrata.reactivation.learners import Hyperparameters, Learner
from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.calibration import compute_log_loss, fit_platt_scaling
from serrata.stats.metrics import compute_auc
from serrata.stats.splits import assign_folds

FOLD_COUNT = 5
KEPT_IMPORTANCE = 0.98
_TASK = "Clinical models"


def assign_infant_folds(events: BoolArray, infants: Sequence[str], seed: int) -> IntArray:
    folds = assign_folds(events.astype(np.int64), infants, FOLD_COUNT, seed)
    if min(len(set(folds[events])), len(set(folds[~events]))) < FOLD_COUNT - 1:
        raise InputError("Too few infants of one class to spread over five folds.")
    return folds


def adjust_to_cohort_event_rate(
    out_of_fold: FloatArray, events: BoolArray, folds: IntArray
) -> FloatArray:
    """Shift log odds from each training set's event rate to the cohort's, for pooling.

    A fold with more events leaves fewer to train on, so all of its risks are lower. In a small
    study that alone distorts the calibration, the sensitivity and the specificity.
    """
    rates = np.array([events[folds != fold].mean() for fold in range(folds.max() + 1)])
    return out_of_fold + logit(events.mean()) - logit(rates[folds])


def make_importance_estimator(seed: int) -> Any:
    return GradientBoostingClassifier(
        n_estimators=80, max_depth=2, subsample=0.8, max_features=0.5, random_state=seed
    )


def select_important_columns(importance: FloatArray) -> BoolArray:
    """Select the fewest columns whose `importance` sums to `KEPT_IMPORTANCE`."""
    order = np.argsort(-importance, kind="stable")
    before = np.cumsum(importance[order]) - importance[order]
    return np.isin(range(len(order)), order[before < KEPT_IMPORTANCE])


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The inputs and their selection, fitted on training rows. Keys are column indices."""

    inputs: Mapping[int, ModelInput]
    importance: Mapping[int, float]
    selected: Mapping[int, ModelInput]

    @classmethod
    def from_cohort(cls, cohort: ReactivationCohort, rows: BoolArray, seed: int) -> Self:
        values = cohort.values[rows]
        if not (inputs := fit_inputs(cohort.columns, values)):
            raise InputError("In one fold, every column is constant or over 20% missing.")
        design, events = _build_design_matrix(inputs, values), cohort.eyes.events[rows]
        trees = make_importance_estimator(seed).fit(design, events)
        weights = sum_by_input([*inputs.values()], np.nan_to_num(trees.feature_importances_))
        kept = np.array([*inputs])[select_important_columns(weights)].tolist()
        return cls(inputs, dict(zip(inputs, weights, strict=True)), {i: inputs[i] for i in kept})

    def get_inputs(self, learner: Learner) -> Mapping[int, ModelInput]:
        return self.selected if learner.selects else self.inputs


def _build_design_matrix(inputs: Mapping[int, ModelInput], values: FactorMatrix) -> DesignMatrix:
    return encode_inputs([*inputs.values()], values[:, [*inputs]])


def _select_candidate(
    learner: Learner, scores: FloatArray, events: BoolArray
) -> tuple[int, float, float]:
    """Return the best row of out-of-fold `scores`, and the slope and intercept of its log odds."""
    if learner.gives_log_odds:
        return int(compute_log_loss(scores, events).argmin()), 1, 0
    best = int(np.argmax([compute_auc(events, margins) for margins in scores]))
    return best, *fit_platt_scaling(scores[best], events)


@dataclass(frozen=True, eq=False)
class ModelFit:
    out_of_fold: FloatArray
    """Log odds."""
    fields: Mapping[str, Any]
    """The fields of its `ReactivationModel` that come from fitting to every eye."""


@dataclass(frozen=True, eq=False)
class ValidatedModel(ModelFit):
    learner: Learner
    within_fold: Sequence[FloatArray]
    """For each outer fold, every eye's log odds from fits that excluded it and that fold."""
    settings: Hyperparameters
    importance: Mapping[str, float]
    """CatBoost's importances, by column name."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    models: Mapping[str, ValidatedModel]
    final: Preprocessing
    outer: Sequence[Preprocessing]


def cross_validate(
    cohort: ReactivationCohort,
    folds: IntArray,
    learners: Sequence[Learner],
    seed: int,
    progress: ProgressCallback = ignore_progress,
) -> CrossValidation:
    events, numbers = cohort.eyes.events, range(folds.max() + 1)

    def fit_excluding(excluded: tuple[int, ...]) -> tuple[Preprocessing, dict[str, FloatArray]]:
        held_out = np.isin(folds, excluded)
        preprocessing = Preprocessing.from_cohort(cohort, ~held_out, seed)
        scores = {}
        for learner in learners if excluded else ():
            design = _build_design_matrix(preprocessing.get_inputs(learner), cohort.values)
            scores[learner.name] = grid = np.full((len(learner.candidates), len(held_out)), np.nan)
            grid[:, held_out] = learner.score_grid(
                design[~held_out], events[~held_out], design[held_out]
            )
        return preprocessing, scores

    splits = [excluded for size in (1, 2, 0) for excluded in combinations(numbers, size)]
    fits = dict(zip(splits, map_in_threads(fit_excluding, splits, _TASK, progress), strict=True))
    final = fits[()][0]

    def tune_and_fit(learner: Learner) -> ValidatedModel:
        def gather_scores(*outer: int) -> FloatArray:
            """Return each fold's scores from the fit that excluded both it and `outer`."""
            grids = [fits[tuple(sorted({fold, *outer}))][1][learner.name] for fold in numbers]
            return np.choose(folds, grids)

        within = []
        for fold in numbers:
            scores, inner = gather_scores(fold), folds != fold
            best, slope, intercept = _select_candidate(learner, scores[:, inner], events[inner])
            within.append(slope * scores[best] + intercept)
        best, slope, intercept = _select_candidate(learner, gather_scores(), events)
        settings, indexed_inputs = learner.candidates[best], final.get_inputs(learner)
        predictor, weights = learner.fit(
            _build_design_matrix(indexed_inputs, cohort.values), events, settings
        )
        inputs, importance = [*indexed_inputs.values()], {}
        if weights is not None:
            weights = sum_by_input(inputs, np.nan_to_num(weights) / (np.nansum(weights) or 1))
            importance = {i.column.name: weight for i, weight in zip(inputs, weights, strict=True)}
        fields: dict[str, Any] = {"title": learner.title, "inputs": inputs, "predictor": predictor}
        fields |= {"slope": slope, "intercept": intercept}
        out_of_fold = np.choose(folds, within)
        return ValidatedModel(out_of_fold, fields, learner, within, settings, importance)

    models = {
        fit.learner.name: fit for fit in map_in_threads(tune_and_fit, learners, _TASK, progress)
    }
    return CrossValidation(models, final, [fits[fold,][0] for fold in numbers])
