"""Evaluation of predicted risks: discrimination, calibration, net benefit and paired tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.bootstrap import make_estimate, resample_statistic
from serrata.stats.classification import estimate_recalls
from serrata.stats.metrics import Estimate, compute_auc

type Curve = list[tuple[float, float]]

DECISION_THRESHOLDS = np.arange(1, 81) / 100
_MAX_ROC_POINTS = 400


class RiskPerformance(BaseModel, frozen=True):
    """Metrics of one model, with 95% intervals from the cluster bootstrap."""

    auc: float
    auc_ci: tuple[float, float]
    sensitivity: float
    sensitivity_ci: tuple[float, float]
    specificity: float
    specificity_ci: tuple[float, float]
    brier: float
    roc: Curve
    """False and true positive rates."""
    calibration: Curve
    """Mean risk and event rate, in bins of equal size."""
    net_benefit: Curve
    """By threshold."""


class AucDifference(BaseModel, frozen=True):
    """The AUC of `model` minus that of `against`, on the same resamples."""

    model: str
    against: str
    auc: Estimate
    p: float


class RiskAssessment(BaseModel, frozen=True):
    rows: int
    events: int
    infants: int
    models: dict[str, RiskPerformance]
    differences: list[AucDifference]

    @classmethod
    def from_risks(
        cls,
        risks: Mapping[str, FloatArray],
        events: BoolArray,
        groups: Sequence[str],
        threshold: float,
        folds: IntArray | None = None,
    ) -> Self:
        """Assess each model. Risks from `threshold` up are positive; both classes must occur."""
        folds = np.zeros(len(events), np.int64) if folds is None else folds
        models, resampled, differences = {}, {}, []
        for name, values in risks.items():
            columns = events, values, folds
            resampled[name] = resample_statistic(compute_within_fold_auc, *columns, groups=groups)
            auc = make_estimate(compute_within_fold_auc(*columns), resampled[name], len(events))
            sensitivity, specificity = estimate_recalls(events, values >= threshold, groups)
            assert sensitivity and specificity
            models[name] = RiskPerformance(
                auc=auc.value,
                auc_ci=(auc.low, auc.high),
                sensitivity=sensitivity.value,
                sensitivity_ci=(sensitivity.low, sensitivity.high),
                specificity=specificity.value,
                specificity_ci=(specificity.low, specificity.high),
                brier=float(np.mean((values - events) ** 2)),
                roc=_compute_within_fold_roc(*columns),
                calibration=compute_calibration_curve(values, events),
                net_benefit=compute_net_benefit(values, events),
            )
        for against, model in combinations(risks, 2):
            deltas = resampled[model] - resampled[against]
            deltas = deltas[np.isfinite(deltas)]
            p = min(2 * (min((deltas <= 0).sum(), (deltas >= 0).sum()) + 1) / (len(deltas) + 1), 1)
            auc = make_estimate(models[model].auc - models[against].auc, deltas, len(events))
            differences.append(AucDifference(model=model, against=against, auc=auc, p=p))
        return cls(
            rows=len(events),
            events=int(events.sum()),
            infants=len(set(groups)),
            models=models,
            differences=differences,
        )

    def get_auc(self, model: str) -> Estimate:
        low, high = self.models[model].auc_ci
        return Estimate(value=self.models[model].auc, low=low, high=high, count=self.rows)


def compute_within_fold_auc(events: BoolArray, risks: FloatArray, folds: IntArray) -> float:
    """Compute the AUC over pairs of rows in the same fold, which is 0.5 on noise.

    A pooled AUC is biased downwards: the fold that agrees least with the others is scored by the
    most confident model.
    """
    positives, negatives = (np.bincount(folds, side) for side in (events, ~events))
    if not (pairs := positives @ negatives):
        return float("nan")
    # Offsetting the folds allows one sort. The pairs won against earlier folds are subtracted.
    concordant = compute_auc(events, risks + 2 * folds) * positives.sum() * negatives.sum()
    return float(round(concordant - positives @ (negatives.cumsum() - negatives), 1) / pairs)


def compute_net_benefit(risks: FloatArray, events: BoolArray) -> Curve:
    """Compute Vickers's net benefit at each of `DECISION_THRESHOLDS`."""
    is_positive = risks >= DECISION_THRESHOLDS[:, None]
    odds = DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS)
    benefit = (is_positive & events).mean(axis=1) - odds * (is_positive & ~events).mean(axis=1)
    return _make_curve(DECISION_THRESHOLDS, benefit)


def compute_calibration_curve(risks: FloatArray, events: BoolArray) -> Curve:
    count = min(int(np.clip(events.sum() // 10, 4, 10)), len(events))
    bins = np.array_split(np.argsort(risks, kind="stable"), count)
    return _make_curve(*np.array([(risks[rows].mean(), events[rows].mean()) for rows in bins]).T)


def _make_curve(x: FloatArray, y: FloatArray) -> Curve:
    return list(zip(x.round(4).tolist(), y.round(4).tolist(), strict=True))


def _compute_within_fold_roc(events: BoolArray, risks: FloatArray, folds: IntArray) -> Curve:
    ranks = np.zeros(len(risks))
    for rows in (folds == fold for fold in np.unique(folds)):
        ranks[rows] = (rankdata(risks[rows]) - 0.5) / rows.sum()
    points = np.array(roc_curve(events, ranks)[:2])
    indices = np.unique(np.linspace(0, points.shape[1] - 1, _MAX_ROC_POINTS).round().astype(int))
    return _make_curve(*points[:, indices])
