import numpy as np
import pytest
from catboost import CatBoostClassifier
from pydantic import TypeAdapter
from sklearn.ensemble import RandomForestClassifier

from serrata.reactivation import learners
from serrata.reactivation.learners import (
    CatBoostLearner,
    LogisticLearner,
    RandomForestLearner,
    SvmLearner,
)
from serrata.reactivation.predictors import Predictor

pytestmark = pytest.mark.usefixtures("small_grids")

rng = np.random.default_rng(0)
DESIGN, HELD_OUT = rng.normal(size=(120, 6)), rng.normal(size=(60, 6))
EVENTS = DESIGN[:, 0] + DESIGN[:, 1] + rng.logistic(size=120) / 2 > 0.8


@pytest.mark.parametrize("learner_type", [LogisticLearner, SvmLearner, CatBoostLearner])
def test_shared_work_and_saved_numbers_equal_a_fit_of_the_library(learner_type):
    learner = learner_type(0)
    grid = learner.score_grid(DESIGN, EVENTS, HELD_OUT)
    for settings, scores in zip(learner.candidates, grid, strict=True):
        reference = learner.make_estimator(**settings).fit(DESIGN, EVENTS.astype(int))
        raw = learner_type is CatBoostLearner
        expected = (
            reference.predict(HELD_OUT, "RawFormulaVal")
            if raw
            else reference.decision_function(HELD_OUT)
        )
        saved = learner.fit(DESIGN, EVENTS, settings)[0].model_dump_json()
        np.testing.assert_allclose(scores, expected, atol=0.01)
        np.testing.assert_allclose(TypeAdapter(Predictor).validate_json(saved)(HELD_OUT), expected)


def test_the_upper_nodes_of_a_forest_are_a_shallower_forest(monkeypatch):
    monkeypatch.setattr(RandomForestLearner, "grid", {"max_depth": (2, 6), "n_estimators": (200,)})
    shallow, deep = RandomForestLearner(0).score_grid(DESIGN, EVENTS, HELD_OUT)
    library = RandomForestClassifier(200, max_depth=2, min_samples_leaf=3, random_state=0)
    expected = library.fit(DESIGN, EVENTS).predict_proba(HELD_OUT)[:, 1]
    near, far = (np.abs(1 / (1 + np.exp(-scores)) - expected).mean() for scores in (shallow, deep))
    assert near < 0.025 < far


def test_a_kernel_is_never_larger_than_its_limit(monkeypatch):
    monkeypatch.setattr(learners, "MAX_KERNEL_ROWS", 40)
    predictor, _ = SvmLearner(0).fit(DESIGN, EVENTS, {"gamma": 0.1, "C": 1})
    assert len(predictor.vectors) <= 40
    assert np.corrcoef(predictor(HELD_OUT), HELD_OUT[:, :2].sum(axis=1))[0, 1] > 0.6


def test_catboost_never_fits_in_two_threads_at_once(monkeypatch):
    fit, locked = CatBoostClassifier.fit, []

    def record_lock(model, *rows):
        locked.append(learners._CATBOOST_LOCK.locked())
        return fit(model, *rows)

    monkeypatch.setattr(CatBoostClassifier, "fit", record_lock)
    learner = CatBoostLearner(0)
    learner.score_grid(DESIGN, EVENTS, HELD_OUT)
    learner.fit(DESIGN, EVENTS, learner.candidates[0])
    assert locked == [True, True]
