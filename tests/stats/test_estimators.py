import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from serrata.stats.estimators import Forest


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(min_samples_leaf=200),
        RandomForestClassifier(20, min_samples_leaf=3, class_weight="balanced", random_state=0),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_stored_forest_predicts_as_scikit_learn_does(model, missing):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 5)).round(1)
    truth = rows[:, 0] + rng.normal(size=400) > 0.5
    rows[rng.random(rows.shape) < missing] = np.nan
    model.fit(rows[:200], truth[:200])
    stored = Forest.model_validate_json(Forest.from_estimator(model).model_dump_json())
    assert stored.predict(rows + 0.05) == pytest.approx(model.predict_proba(rows + 0.05)[:, 1])


@pytest.mark.parametrize(
    "damage",
    [
        {"left": [0, -1, -1]},
        {"right": [3, -1, -1]},
        {"feature": [1, -1, -1]},
        {"probability": [0.5, 0, 1.5]},
        {"threshold": [0.5]},
    ],
)
def test_a_damaged_forest_is_refused_on_loading(damage):
    stored = Forest.from_estimator(DecisionTreeClassifier().fit([[0], [1]], [0, 1])).model_dump()
    stored["trees"][0].update(damage)
    with pytest.raises(ValidationError):
        Forest.model_validate(stored)


def test_a_deep_tree_cut_short_votes_as_a_shallow_one():
    rng = np.random.default_rng(1)
    rows, truth = rng.normal(size=(200, 1)), rng.random(200) < 0.4
    deep = Forest.from_estimator(DecisionTreeClassifier().fit(rows, truth))
    shallow = DecisionTreeClassifier(max_depth=2).fit(rows, truth)
    assert deep.predict_per_tree(rows, depth=2)[:, 0] == pytest.approx(
        shallow.predict_proba(rows)[:, 1]
    )
