import numpy as np
import pytest

from serrata.vision.grade_sets import GradeThresholds, fit_grade_thresholds, predict_grade_sets
from serrata.vision.prediction_sets import (
    INTERVAL_COVERAGE,
    ConformalThreshold,
    fit_alarm_threshold,
    fit_interval_threshold,
    pool_views,
    predict_intervals,
    raises_alarm,
)

THRESHOLD = ConformalThreshold(value=0.1)


def sample_predictions(row_count, class_count, seed):
    """Return overconfident probabilities of ordered classes, and the true classes."""
    random = np.random.default_rng(seed)
    truth = random.integers(class_count, size=row_count)
    estimates = truth + random.normal(0, 0.6, row_count)
    odds = np.exp(-2 * (np.arange(class_count) - estimates[:, None]) ** 2)
    return odds / odds.sum(axis=1, keepdims=True), truth


def test_intervals_reach_the_stated_coverage_on_new_data():
    threshold = fit_interval_threshold(*sample_predictions(2000, 4, seed=0))
    probabilities, truth = sample_predictions(2000, 4, seed=1)
    intervals = [predict_intervals([row], threshold)[0] for row in probabilities]
    coverage = np.mean([label in each for label, each in zip(truth, intervals, strict=True)])
    assert coverage == pytest.approx(INTERVAL_COVERAGE, abs=0.02)
    assert threshold.coverage == pytest.approx(INTERVAL_COVERAGE, abs=0.002)
    assert np.mean([len(each) for each in intervals]) < 2.2


def test_an_interval_has_no_gap():
    assert predict_intervals([[0.5, 0, 0.5, 0]], THRESHOLD) == [range(3)]


def test_one_mislabelled_positive_does_not_make_every_photograph_an_alarm():
    threshold = fit_alarm_threshold([0.001] + [0.9] * 16, np.linspace(0, 0.1, 101))
    assert threshold.value == pytest.approx(0.097)
    assert (threshold.coverage, threshold.photograph_count) == (16 / 18, 17)


def test_easy_positives_do_not_raise_the_alarm_threshold_past_its_limit():
    assert fit_alarm_threshold([0.99] * 40, [0] * 40).value == 0.25


def test_a_class_with_no_photographs_claims_no_coverage():
    thresholds = fit_grade_thresholds(*sample_predictions(60, 8, seed=0))
    assert thresholds.laser.coverage > 0
    probabilities, truth = sample_predictions(60, 8, seed=0)
    assert fit_grade_thresholds(probabilities[truth < 7], truth[truth < 7]).laser.coverage is None


def test_copies_of_a_view_change_nothing():
    assert pool_views([0.3] * 5) == pytest.approx(0.3)


def test_false_alarms_do_not_grow_with_the_number_of_views():
    scores = np.random.default_rng(0).beta(0.4, 18, (4000, 5))
    one_view, five_views = (
        np.mean([raises_alarm(row[:count], THRESHOLD) for row in scores]) for count in (1, 5)
    )
    assert one_view > 0.02
    assert five_views < one_view


def test_a_probable_finding_survives_any_number_of_normal_views():
    assert raises_alarm([0.5] + [0] * 59, THRESHOLD)


def test_a_severe_alarm_sums_a_rop_and_detachment():
    (grade_set,) = predict_grade_sets([[0, 0, 0, 0.85, 0.05, 0.04, 0.06, 0]], GradeThresholds())
    assert (grade_set.stages, grade_set.a_rop) == (range(3, 5), True)


def test_laser_scars_do_not_inflate_a_trace_of_detachment():
    (grade_set,) = predict_grade_sets([[0.01, 0, 0, 0, 0.02, 0, 0, 0.97]], GradeThresholds())
    assert (grade_set.laser, grade_set.stages[-1]) == (True, 3)
