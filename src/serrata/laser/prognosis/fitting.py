"""Fit the Bayes classifier, a decision tree and a random forest to a set of features.

A forest's trees each take a bootstrap sample of patients. About a third of those samples miss any
one patient, and their trees are just what a forest trained without that patient would hold. Folds
that chose the same features therefore share trees, and none of them has seen a held-out eye.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from serrata.laser.prognosis.predictors import (
    FEATURE_NAMES,
    Classifier,
    FeatureMatrix,
    OutcomePredictor,
    convert_votes_to_log_odds,
)
from serrata.laser.prognosis.selection import INFORMATIVE, FeatureSelection
from serrata.stats.arrays import BoolArray, FloatArray, IntArray
from serrata.stats.estimators import Forest, fit_tree

DEFAULT_TREE_COUNT = 100
_TREE_PARAMETERS = {"max_depth": 3, "min_samples_leaf": 5}
_FOREST_PARAMETERS = {"max_depth": 6, "min_samples_leaf": 5, "max_features": "sqrt"}
_SAMPLES_PER_TREE = 4

type TreeInputs = NDArray[np.float32]


class ClassifierFitter:
    """A fitter of classifiers to subsets of one cohort. `folds` numbers each eye's patient."""

    def __init__(
        self, plans: FeatureMatrix, safe: BoolArray, folds: IntArray, trees: int, seed: int
    ) -> None:
        self.plans, self.safe, self._trees, self._seed = plans, safe, trees, seed
        # Poisson counts are independent, so leaving a patient out does not bias the others'.
        size = _SAMPLES_PER_TREE * trees, folds.max() + 1
        self._samples = np.random.default_rng(seed).poisson(size=size)[:, folds]
        self._random = np.random.RandomState()  # Reseeding it is quicker than making another.
        self._tree_cache: dict[Hashable, Any] = {}

    def score_held_out(
        self, name: str, selection: FeatureSelection, training: BoolArray
    ) -> dict[Classifier, FloatArray]:
        """Return the log odds that `fit_predictor` would give the eyes outside `training`."""
        columns = selection.sets[name]
        scores = selection.scatter.fit_discriminant(columns)(self.plans[:, columns])
        inputs = self._make_inputs(name, columns, scores)
        forest = self._fit_forest(name, columns, inputs, training)
        return {
            "bayes": scores[~training],
            "tree": _predict_log_odds([self._fit_tree(inputs, training)], inputs[~training]),
            "forest": _predict_log_odds(forest, inputs[~training]),
        }

    def fit_predictor(
        self, name: str, classifier: Classifier, selection: FeatureSelection, training: BoolArray
    ) -> OutcomePredictor:
        columns = selection.sets[name]
        features = tuple(FEATURE_NAMES[column] for column in columns)
        discriminant = selection.scatter.fit_discriminant(columns)
        if classifier == "bayes":
            return OutcomePredictor(features=features, discriminant=discriminant, forest=None)
        inputs = self._make_inputs(name, columns, discriminant(self.plans[:, columns]))
        if classifier == "forest":
            trees = self._fit_forest(name, columns, inputs, training)
        else:
            trees = [self._fit_tree(inputs, training)]
        return OutcomePredictor(
            features=features,
            discriminant=discriminant if name == INFORMATIVE else None,
            forest=Forest.from_estimator(trees),
        )

    def _make_inputs(self, name: str, columns: list[int], scores: FloatArray) -> TreeInputs:
        values = scores[:, None] if name == INFORMATIVE else self.plans[:, columns]
        return np.ascontiguousarray(values, np.float32)

    def _fit_forest(
        self, name: str, columns: list[int], inputs: TreeInputs, training: BoolArray
    ) -> list[Any]:
        """Fit trees, preferring samples without held-out eyes; other samples have them removed."""
        has_held_out = self._samples[:, ~training].sum(axis=1) > 0
        trees = []
        for sample in has_held_out.argsort(stable=True)[: self._trees].tolist():
            if name == INFORMATIVE or has_held_out[sample]:  # Not reusable in other folds.
                trees.append(self._fit_tree(inputs, training, sample))
                continue
            if (key := (tuple(columns), sample)) not in self._tree_cache:
                self._tree_cache[key] = self._fit_tree(inputs, training, sample)
            trees.append(self._tree_cache[key])
        return trees

    def _fit_tree(self, inputs: TreeInputs, training: BoolArray, sample: int | None = None) -> Any:
        counts = training * (1 if sample is None else self._samples[sample])
        rows = np.arange(len(counts)).repeat(counts if counts.any() else training)
        self._random.seed((self._seed + (sample or 0)) % 2**32)
        # On 0 and 1, squared error is Gini impurity, and the regressor has half the overhead.
        parameters = _TREE_PARAMETERS if sample is None else _FOREST_PARAMETERS
        tree = DecisionTreeRegressor(**parameters, random_state=self._random)
        return fit_tree(tree, inputs[rows], self.safe[rows])


def _predict_log_odds(trees: list[Any], inputs: TreeInputs) -> FloatArray:
    votes = np.mean([tree.tree_.predict(inputs)[:, 0] for tree in trees], axis=0)
    return convert_votes_to_log_odds(votes, [tree.tree_.value[0, 0, 0] for tree in trees])
