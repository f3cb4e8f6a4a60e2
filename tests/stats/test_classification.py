import numpy as np
import pytest
from scipy.special import expit

from serrata.stats.calibration import fit_temperature
from serrata.stats.classification import score_classifier, score_single_attribute
from serrata.stats.splits import assign_folds
from serrata.vision.classifier import compute_softmax


def test_folds_keep_groups_whole_and_classes_even():
    groups = np.arange(60) // 3
    truth = groups % 2
    folds = assign_folds(truth, groups.astype(str), 5, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert np.bincount(folds, truth).tolist() == [6] * 5


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 2, 5000)
    truth = (random.random(5000) < expit(log_odds)).astype(int)
    logits = np.column_stack([0 * log_odds, 3 * log_odds])
    assert fit_temperature(logits, truth) == pytest.approx(3, rel=0.07)


def test_a_few_right_answers_do_not_make_for_certainty():
    truth = np.array([0, 1] * 4)
    logits = 20.0 * np.eye(2)[truth]
    assert compute_softmax(logits, fit_temperature(logits, truth)).max() == pytest.approx(
        5 / 6, 0.01
    )


def test_figures():
    chance = np.array([0.1, 0.2, 0.6, 0.4, 0.9])
    truth = np.array([0, 0, 0, 1, 1])
    figures = score_classifier(
        np.column_stack([1 - chance, chance]), truth, list("aabcd"), ["no", "yes"]
    )
    yes = figures.classes["yes"]
    assert (figures.correct, figures.confusion) == (3, [[2, 1], [1, 1]])
    values = yes.auc.value, yes.sensitivity.value, yes.specificity.value
    assert values == pytest.approx((5 / 6, 1 / 2, 2 / 3))
    assert (yes.roc[0], yes.roc[-1], figures.classes["no"].groups) == ((0, 0), (1, 1), 2)


def test_only_a_property_that_carries_over_predicts_the_label():
    rows = np.arange(24)
    truth, folds = rows % 2, rows // 8
    assert score_single_attribute(truth.tolist(), truth, folds) == 1
    assert score_single_attribute(rows.tolist(), truth, folds) == 0.5
    assert score_single_attribute(["same"] * 24, truth, folds) == 0.5
