from dataclasses import replace

import numpy as np
import pytest

from serrata.io.tables import read_table
from serrata.reactivation.cohort import read_cohort
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.learners import LEARNERS
from serrata.reactivation.validation import (
    assign_infant_folds,
    cross_validate,
    select_important_columns,
)
from serrata.stats.metrics import compute_auc

pytestmark = pytest.mark.usefixtures("small_grids")


def read_cohort_and_folds(path):
    cohort = read_cohort(read_table(path), ColumnLayout(), OutcomeDefinition("reactivation"))
    return cohort, assign_infant_folds(cohort.eyes.events, cohort.eyes.infants, 0)


def validate_models(cohort, folds):
    learners = [kind(0) for kind in LEARNERS]
    return cross_validate(cohort, folds, learners, 0).models


def test_nothing_in_a_held_out_fold_reaches_what_scores_it(tmp_path, rows, save_rows):
    cohort, folds = read_cohort_and_folds(save_rows(tmp_path / "eyes.csv", rows))
    assert all(folds[::2] == folds[1::2])
    corrupted = np.flatnonzero(folds == 0)[1:]
    values, events = cohort.values.copy(), cohort.eyes.events ^ (folds == 0)
    numbers = np.flatnonzero([not column.levels for column in cohort.columns])
    values[np.ix_(corrupted, numbers)] *= 50
    values[corrupted, 0] = np.nan
    other = replace(cohort, values=values, eyes=replace(cohort.eyes, events=events))
    before, after = validate_models(cohort, folds), validate_models(other, folds)
    for name in before:
        first, second = (np.delete(run[name].within_fold[0], corrupted) for run in (before, after))
        np.testing.assert_allclose(first, second)
        assert not np.allclose(before[name].within_fold[1], after[name].within_fold[1])


def test_twin_eyes_of_noise_cannot_be_predicted(tmp_path, save_rows):
    """Folds that split an infant, or selection outside the folds, would score far higher."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(150, 40)).repeat(2, axis=0) + rng.normal(0, 0.01, (300, 40))
    rows = [
        {"infant": index // 2, "reactivation": int(index < 120)}
        | {f"x{n}": v for n, v in enumerate(eye)}
        for index, eye in enumerate(noise)
    ]
    cohort, folds = read_cohort_and_folds(save_rows(tmp_path / "noise.csv", rows))
    grouped, split = validate_models(cohort, folds), validate_models(cohort, rng.permutation(folds))
    assert all(
        compute_auc(cohort.eyes.events, model.out_of_fold) < 0.62 for model in grouped.values()
    )
    assert compute_auc(cohort.eyes.events, split["svm"].out_of_fold) > 0.75


def test_selection_drops_only_the_least_important():
    assert select_important_columns(np.array([0.005, 0.6, 0.385, 0.01])).tolist() == [0, 1, 1, 0]
