"""The paper's feature sets, selected on training eyes only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from serrata.laser.prognosis.discriminant import ClassScatter
from serrata.laser.prognosis.enumeration import find_best_subsets
from serrata.laser.prognosis.predictors import FEATURE_NAMES, FeatureMatrix, get_column_indices
from serrata.stats.arrays import BoolArray, FloatArray
from serrata.stats.metrics import compute_auc

MAX_CORRELATION = 0.9
MIN_WEIGHT = 0.1
MAX_ENUMERATED = 16
STRICT_AUC = 0.65

COMBINATIONS = {f"comb-{size}": size for size in range(5, 10)}
INFORMATIVE, EMPIRICAL = "informative", "empirical"
FEATURE_SETS = ("initial", "threshold", *COMBINATIONS, INFORMATIVE, "strict", EMPIRICAL)

# Of two correlated features the earlier stays. This order follows what the paper kept.
_STATISTICS = ("count", "areas", "mean", "sd", "kurtosis", "skewness", "min", "median", "max")
_RANKS = [(*_STATISTICS, "mode", "variance").index(name.split("_")[-1]) for name in FEATURE_NAMES]
_PREFERENCE = sorted(range(len(_RANKS)), key=_RANKS.__getitem__)


@dataclass(frozen=True)
class FeatureSelection:
    """The selected sets and their statistics. A feature is identified by its column index."""

    scatter: ClassScatter
    correlated: dict[int, tuple[int, float]]
    """Each feature that was dropped, with the one that replaces it and their correlation."""
    weights: dict[int, float]
    """The discriminant on the uncorrelated features, as a vector of length 1."""
    univariate_auc: FloatArray
    """Each feature's AUC by itself: above 0.5 where safe eyes have more of it."""
    sets: dict[str, list[int]]
    combinations: int


def select_features(
    plans: FeatureMatrix, safe: BoolArray, empirical: Sequence[str] = ()
) -> FeatureSelection:
    """Form every set. If no feature qualifies for one, it gets the best feature."""
    scatter = ClassScatter.from_features(plans, safe)
    varying = [column for column in _PREFERENCE if scatter.varies[column]] or [0]
    correlated = _find_correlated_features((plans - plans.mean(axis=0)) / scatter.scale, varying)
    kept = sorted(set(varying) - set(correlated))

    weights = scatter.compute_weights(kept)
    weights /= np.linalg.norm(weights) or 1
    aucs = np.where(scatter.varies, [compute_auc(safe, values) for values in plans.T], 0.5)
    strength = np.maximum(aucs, 1 - aucs)[kept]
    pool = sorted(kept[index] for index in np.argsort(-strength, stable=True)[:MAX_ENUMERATED])
    best = find_best_subsets(scatter.within[np.ix_(pool, pool)], scatter.difference[pool])

    def select_at_least(minimum: float, values: FloatArray) -> list[int]:
        return np.compress(values >= min(minimum, values.max()), kept).tolist()

    sets = {
        "initial": sorted(varying),
        "threshold": select_at_least(MIN_WEIGHT, np.abs(weights)),
        **{
            name: [pool[index] for index in best[min(size, len(pool))]]
            for name, size in COMBINATIONS.items()
        },
        INFORMATIVE: kept,
        "strict": select_at_least(STRICT_AUC, strength),
    }
    if empirical:
        sets[EMPIRICAL] = sorted(set(get_column_indices(empirical)))
    by_column = dict(zip(kept, weights.tolist(), strict=True))
    return FeatureSelection(scatter, correlated, by_column, aucs, sets, 2 ** len(pool) - 1)


def _find_correlated_features(
    standardised: FeatureMatrix, columns: list[int]
) -> dict[int, tuple[int, float]]:
    correlation = standardised.T @ standardised / len(standardised)
    kept, dropped = columns[:1], {}
    for column in columns[1:]:
        nearest = kept[np.abs(correlation[column, kept]).argmax()]
        if abs(correlation[column, nearest]) > MAX_CORRELATION:
            dropped[column] = nearest, float(correlation[column, nearest])
        else:
            kept.append(column)
    return dropped
