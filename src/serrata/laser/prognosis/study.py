"""The laser study: validation of every candidate, and the model that is saved."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel
from scipy.special import logit

from serrata.errors import InputError, check_choice
from serrata.jobs import ProgressCallback, ignore_progress
from serrata.laser.prognosis.cohort import LaserCohort
from serrata.laser.prognosis.fitting import DEFAULT_TREE_COUNT, ClassifierFitter
from serrata.laser.prognosis.model import MAX_LOG_ODDS, PlattCalibration, PrognosisModel
from serrata.laser.prognosis.predictors import (
    CLASSIFIERS,
    FEATURE_NAMES,
    Classifier,
    build_feature_matrix,
)
from serrata.laser.prognosis.selection import (
    EMPIRICAL,
    FEATURE_SETS,
    FeatureSelection,
    select_features,
)
from serrata.laser.prognosis.validation import (
    HOLDOUT_FRACTION,
    MAX_FOLDS,
    RESAMPLE_COUNT,
    ClassifierPerformance,
    measure_classifiers,
    score_folds,
)
from serrata.stats.arrays import BoolArray, FloatArray
from serrata.stats.bootstrap import compute_bias_corrected_auc, sample_row_counts
from serrata.stats.calibration import fit_logistic_scaling
from serrata.stats.metrics import compute_auc
from serrata.stats.splits import assign_leave_one_out_folds, select_holdout_groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

MIN_PATIENTS = 20
MIN_PATIENTS_PER_CLASS = 8


class FeatureResult(BaseModel, frozen=True):
    """Descriptive statistics on the whole cohort, which do not estimate accuracy."""

    auc_alone: float
    weight: float | None
    """In the discriminant; None if the feature was dropped or never varies."""
    correlated_with: tuple[str, float] | None


class SetResult(BaseModel, frozen=True):
    features: dict[str, float]
    """Those chosen on the whole cohort, each with the fraction of folds that also chose it."""
    separability: float
    leave_one_out: dict[Classifier, ClassifierPerformance]
    hold_out: dict[Classifier, ClassifierPerformance]


class LaserStudy(BaseModel, frozen=True):
    format: Literal[1] = 1
    seed: int
    folds: int
    trees: int
    held_out_eyes: int
    combinations: int
    """The subsets that were enumerated on the whole cohort. Each fold enumerates its own."""
    left_out: tuple[str, ...]
    outcomes: dict[str, int]
    features: dict[str, FeatureResult]
    sets: dict[str, SetResult]
    probabilities: tuple[float, ...]
    """Each eye's, from the saved model's set and classifier fitted without that patient."""
    model: PrognosisModel
    input_notes: tuple[str, ...] = ()
    """The sheets, columns and lines that were not read."""

    def __repr__(self) -> str:
        model, kind = self.model, "simulated eyes" if self.model.simulated else "eyes"
        choice = f"{model.classifier} on {model.feature_set}"
        return f"<LaserStudy of {model.eyes} {kind}: {choice}, AUC {model.auc}>"

    __str__ = __repr__

    def to_dataframe(self) -> DataFrame:
        """Return a row of metrics per validation, feature set and classifier."""
        import pandas as pd

        return pd.DataFrame(
            {"validation": validation, "feature_set": name, "classifier": classifier}
            | dict(metrics)
            | {"auc": metrics.auc.value, "auc_low": metrics.auc.low, "auc_high": metrics.auc.high}
            | {"simulated": self.model.simulated}
            for validation in ("leave_one_out", "hold_out")
            for name, result in self.sets.items()
            for classifier, metrics in getattr(result, validation).items()
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each leave-one-patient-out AUC with its interval, on `ax` or in a new figure."""
        import matplotlib.pyplot as plt

        axes = ax or plt.figure(layout="constrained").add_subplot()
        for index, classifier in enumerate(CLASSIFIERS):
            aucs = [result.leave_one_out[classifier].auc for result in self.sets.values()]
            y, colour = np.arange(len(aucs)) + (index - 1) / 4, f"C{index}"
            axes.hlines(y, [auc.low for auc in aucs], [auc.high for auc in aucs], colour)
            axes.scatter([auc.value for auc in aucs], y, color=colour, label=classifier)
        axes.axvline(0.5, color="grey", linestyle="dashed")
        axes.set_yticks(range(len(self.sets)), list(self.sets))
        axes.set(xlabel="AUC (95% CI)", title="Simulated outcomes" if self.model.simulated else "")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return axes


def run_study(
    cohort: LaserCohort,
    *,
    empirical: Sequence[str] = (),
    feature_set: str | None = None,
    classifier: str | None = None,
    trees: int = DEFAULT_TREE_COUNT,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> LaserStudy:
    """Validate every candidate, and fit the best that `feature_set` and `classifier` allow."""
    patients = [eye.patient for eye in cohort.eyes]
    safe = np.array([eye.outcome.safe for eye in cohort.eyes], bool)
    plans = build_feature_matrix([eye.features for eye in cohort.eyes])
    folds, all_rows = assign_leave_one_out_folds(patients, MAX_FOLDS, seed), np.ones_like(safe)
    fitter, fold_count = ClassifierFitter(plans, safe, folds, trees, seed), int(folds.max()) + 1
    crossed = score_folds(fitter, [folds == n for n in range(fold_count)], empirical, progress)
    holdout_patients = select_holdout_groups(patients, list(map(str, safe)), HOLDOUT_FRACTION, seed)
    holdout_rows = np.isin(patients, list(holdout_patients))
    holdout = score_folds(fitter, [holdout_rows], empirical)

    counts = sample_row_counts(patients, RESAMPLE_COUNT, seed)
    selection, sets = select_features(plans, safe, empirical), {}
    for name, columns in selection.sets.items():
        chosen = Counter(column for fold_sets in crossed.chosen for column in fold_sets[name])
        sets[name] = SetResult(
            features={FEATURE_NAMES[column]: chosen[column] / fold_count for column in columns},
            separability=selection.scatter.compute_separability(columns),
            leave_one_out=measure_classifiers(crossed, safe, counts, all_rows, name),
            hold_out=measure_classifiers(holdout, safe, counts, holdout_rows, name),
        )
    scores = crossed.log_odds
    allowed = [c for c in scores if feature_set in (None, c[0]) and classifier in (None, c[1])]
    best = max(allowed, key=lambda candidate: compute_auc(safe, scores[candidate]))
    auc = compute_bias_corrected_auc(safe, [scores[c] for c in allowed], counts)
    calibration = _fit_calibration(scores[best], safe, beats_chance=auc.low > 0.5)
    model = PrognosisModel(
        simulated=cohort.simulated,
        eyes=len(safe),
        patients=len(set(patients)),
        safe_eyes=safe.sum(),
        feature_set=best[0],
        classifier=best[1],
        auc=auc,
        ranges={name: (min(v), max(v)) for name, v in zip(FEATURE_NAMES, plans.T, strict=True)},
        calibration=calibration,
        predictor=fitter.fit_predictor(*best, selection, all_rows),
    )
    return LaserStudy(
        seed=seed,
        folds=fold_count,
        trees=trees,
        held_out_eyes=int(holdout_rows.sum()),
        combinations=selection.combinations,
        left_out=cohort.left_out,
        input_notes=cohort.input_notes,
        outcomes=Counter(eye.outcome.detail for eye in cohort.eyes),
        features={name: _summarise_feature(selection, i) for i, name in enumerate(FEATURE_NAMES)},
        sets=sets,
        probabilities=tuple(map(calibration, scores[best])),
        model=model,
    )


def check_choices(
    empirical: Sequence[str], feature_set: str | None, classifier: str | None, trees: int
) -> None:
    if trees < 1:
        raise InputError(f"`trees` is {trees}; it must be 1 or more.", parameter="trees")
    check_choice("feature_set", feature_set, FEATURE_SETS)
    check_choice("classifier", classifier, CLASSIFIERS)
    for name in empirical:
        check_choice("empirical", name, FEATURE_NAMES)
    if feature_set == EMPIRICAL and not empirical:
        raise InputError("The empirical set has no features. Name them with `empirical`.")


def check_cohort_size(cohort: LaserCohort) -> None:
    safe, dangerous = (
        {eye.patient for eye in cohort.eyes if eye.outcome.safe == side} for side in (True, False)
    )
    total = len(safe | dangerous)
    if total < MIN_PATIENTS or min(len(safe), len(dangerous)) < MIN_PATIENTS_PER_CLASS:
        note = [f" Rows left out: {len(cohort.left_out)}, as {why}" for why in cohort.left_out[:1]]
        raise InputError(
            f"The cohort has {total} patients: {len(safe)} with a safe outcome and "
            f"{len(dangerous)} with a dangerous one. A study needs {MIN_PATIENTS}, and "
            f"{MIN_PATIENTS_PER_CLASS} of each.{''.join(note)}"
        )


def _fit_calibration(
    log_odds: FloatArray, safe: BoolArray, *, beats_chance: bool
) -> PlattCalibration:
    if beats_chance:
        slope, intercept = fit_logistic_scaling(log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS), safe)
        if slope > 0:
            return PlattCalibration(slope=slope, intercept=intercept)
    return PlattCalibration(slope=0, intercept=logit(safe.mean()))


def _summarise_feature(selection: FeatureSelection, column: int) -> FeatureResult:
    correlated = selection.correlated.get(column)
    return FeatureResult(
        auc_alone=selection.univariate_auc[column],
        weight=selection.weights.get(column),
        correlated_with=(FEATURE_NAMES[correlated[0]], correlated[1]) if correlated else None,
    )
