"""Detection of columns that must not be predictors: identifiers and target leakage."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from serrata.io.headers import strip_punctuation
from serrata.reactivation.columns import FactorColumn, FactorMatrix
from serrata.reactivation.factors import FACTORS_BY_NAME
from serrata.stats.arrays import BoolArray, FloatArray
from serrata.stats.metrics import compute_auc

SUSPICIOUS_AUC = 0.85
_LEAKAGE_AUC = 0.95
_LEAKAGE_AGREEMENT = 0.9
_MIN_EVENT_FRACTION, _SIGNIFICANCE_LEVEL = 0.95, 0.001
_ID = re.compile(r"(^|_)(id|mrn|uuid|identifier|unnamed)(_|$)|(pat|patient|subj|subject|case)id$")
_MAYBE_ID = re.compile(r"(^|_)(no|nr|num|number|row|index|serial|record|code|case|patient)(_|$)")
_POST_TREATMENT = re.compile(
    r"reactivat|recurr|relaps|(^|_)re_?(treat|inject)|rescue|outcome|discharge|follow_?up|stay(_|$)"
    r"|(^|_)(los|fu|final|death|died|dead|survived|survival)(_|$)"
    r"|(after|post)_?(treat|inject|op(_|$)|anti)|second_(treat|inject)|(time|days|weeks)_to_event"
)


def has_post_treatment_name(name: str, outcome: str) -> bool:
    """Test whether the header `name` refers to something known only after treatment."""
    header = strip_punctuation(name)
    if factor := FACTORS_BY_NAME.get(header):
        return factor.after_treatment
    return (
        bool(_POST_TREATMENT.search(header)) or f"_{strip_punctuation(outcome)}_" in f"_{header}_"
    )


def is_identifier(column: FactorColumn, values: FloatArray, infants: Sequence[str]) -> bool:
    header, known = strip_punctuation(column.name), values[np.isfinite(values)]
    if _ID.search(header):
        return True
    distinct = np.unique(known)
    if column.unit or (known % 1).any() or len(distinct) < 0.9 * len(set(infants)):
        return False
    steps = np.diff(known)
    counts_up = (steps >= 0).all() or np.median(np.diff(distinct)) == 1 == np.diff(distinct).max()
    long_digits = distinct[0] >= 100_000 and distinct[-1] < 2 * distinct[0]
    return bool(_MAYBE_ID.search(header) or counts_up or long_digits)


def merge_fellow_eyes(
    columns: Sequence[FactorColumn], values: FactorMatrix, infants: Sequence[str]
) -> list[str]:
    """Return `infants`, with one id for rows whose measurements are identical.

    An id for each eye, or none at all, would put fellow eyes on both sides of a fold.
    """
    numbers = values[:, [not column.levels for column in columns]]
    combinations = math.prod(len(np.unique(cells)) for cells in numbers.T)
    if len(set(infants)) < len(infants) or combinations < 20 * len(infants):
        return list(infants)
    first: dict[bytes, str] = {}
    pairs = zip(numbers, infants, strict=True)
    merged = [first.setdefault(row.tobytes(), infant) for row, infant in pairs]
    sizes = Counter(Counter(merged).values())
    mostly_pairs = sizes[2] > len(infants) / 10 and sizes[2] > 5 * sizes[3]
    return merged if mostly_pairs else list(infants)


def detect_target_leakage(
    column: FactorColumn, values: FloatArray, events: BoolArray
) -> str | None:
    """Describe how `column` leaks the outcome; None if it does not."""
    if _compute_undirected_auc(events, np.isnan(values)) >= _LEAKAGE_AGREEMENT:
        return "whether it is filled in gives the outcome away"
    auc = compute_univariate_auc(column, values, events)
    few_values = len(np.unique(values[np.isfinite(values)])) <= 2
    if auc >= (_LEAKAGE_AGREEMENT if few_values else _LEAKAGE_AUC):
        return f"it gives the outcome away (AUC {auc:.2f} on its own)"
    if _varies_only_with_event(values, events):
        return "it gives the outcome away (it leaves its usual value only with the event)"
    return None


def _varies_only_with_event(values: FloatArray, events: BoolArray) -> bool:
    """Detect a second treatment, which only some events get, so that its AUC is unremarkable."""
    cells = np.nan_to_num(values, nan=np.inf)
    distinct, counts = np.unique(cells, return_counts=True)
    unusual_events = events[cells != distinct[counts.argmax()]]
    # A fellow eye repeats the evidence, so each row counts as half.
    p_value = events.mean() ** (unusual_events.sum() / 2)
    return bool(p_value < _SIGNIFICANCE_LEVEL and unusual_events.mean() >= _MIN_EVENT_FRACTION)


def compute_univariate_auc(column: FactorColumn, values: FloatArray, events: BoolArray) -> float:
    """Compute the AUC of `values` alone, in either direction, with missing values imputed."""
    known = np.isfinite(values)
    if not known.any():
        return 0.5
    if len(column.levels) > 2:
        codes = np.where(known, values, len(column.levels)).astype(int)
        # Rare levels are left at the mean: with one eye each, any column would look perfect.
        counts = np.bincount(codes)
        rates = np.where(counts >= 8, np.bincount(codes, events) / counts.clip(1), events.mean())
        return _compute_undirected_auc(events, rates[codes])
    return _compute_undirected_auc(events, np.where(known, values, np.median(values[known])))


def _compute_undirected_auc(events: BoolArray, scores: NDArray[np.generic]) -> float:
    auc = compute_auc(events, scores)
    return max(auc, 1 - auc)
