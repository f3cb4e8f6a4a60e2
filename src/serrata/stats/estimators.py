"""Fitted linear models and decision trees as JSON data, so that a saved model contains no code.

>>> from sklearn.tree import DecisionTreeClassifier
>>> forest = Forest.from_estimator(DecisionTreeClassifier().fit([[0], [1]], [False, True]))
>>> Forest.model_validate_json(forest.model_dump_json()).predict([[0.2], [0.9]]).tolist()
[0.0, 1.0]
"""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from serrata.stats.arrays import FloatArray

LEAF = -1
_MAX_FLOAT32 = float(np.finfo(np.float32).max)


def fit_tree(tree: Any, rows: NDArray[np.float32], targets: ArrayLike, weights: Any = None) -> Any:
    """Fit a scikit-learn `tree` of a bagged ensemble, without the checks that outlast the fit."""
    from sklearn import config_context  # Prediction does not import scikit-learn.

    with config_context(skip_parameter_validation=True):
        return tree.fit(rows, targets, weights, check_input=False)


class LinearModel(BaseModel, frozen=True):
    weights: tuple[FiniteFloat, ...]
    bias: FiniteFloat

    def __call__(self, rows: FloatArray) -> FloatArray:
        return rows @ np.array(self.weights) + self.bias


class Tree(BaseModel, frozen=True):
    """Arrays with one entry per node, root first. A leaf's feature and children are `LEAF`."""

    feature: tuple[int, ...] = Field(min_length=1)
    threshold: tuple[FiniteFloat, ...]
    """A value up to and including this goes left."""
    missing_left: tuple[bool, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    probability: tuple[Annotated[float, Field(ge=0, le=1)], ...]

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        nodes = estimator.tree_
        if nodes.value.shape[1:] != (1, 2 if hasattr(estimator, "classes_") else 1):
            raise ValueError("Only a tree fitted to two classes, or to 0 and 1, can be stored.")
        return cls(
            feature=np.maximum(nodes.feature, LEAF).tolist(),
            # A split that only separates missing values from the rest has an infinite threshold.
            threshold=np.minimum(nodes.threshold, _MAX_FLOAT32).tolist(),
            missing_left=nodes.missing_go_to_left.astype(bool).tolist(),
            left=nodes.children_left.tolist(),
            right=nodes.children_right.tolist(),
            probability=nodes.value[:, 0, -1].clip(0, 1).tolist(),
        )

    @model_validator(mode="after")
    def _validate_nodes(self) -> Self:
        size = len(self.feature)
        if any(len(column) != size for _, column in self):
            raise ValueError("a tree's lists differ in length")
        for node, row in enumerate(zip(self.feature, self.left, self.right, strict=True)):
            feature, left, right = row
            is_split = feature >= 0 and node < left < size and node < right < size
            if not (is_split or row == (LEAF, LEAF, LEAF)):
                raise ValueError(f"node {node} is neither a leaf nor a split into later nodes")
        return self


class Forest(BaseModel, frozen=True):
    """An ensemble that averages its trees. A single decision tree is a forest of one."""

    inputs: int = Field(ge=1)
    trees: tuple[Tree, ...] = Field(min_length=1)

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        """Convert a scikit-learn random forest, decision tree or list of decision trees."""
        trees = (
            estimator
            if isinstance(estimator, Sequence)
            else getattr(estimator, "estimators_", [estimator])
        )
        return cls(inputs=trees[0].n_features_in_, trees=tuple(map(Tree.from_estimator, trees)))

    @model_validator(mode="after")
    def _validate_feature_indices(self) -> Self:
        if max(max(tree.feature) for tree in self.trees) >= self.inputs:
            raise ValueError(f"a tree reads past the {self.inputs} inputs")
        return self

    def predict(self, rows: ArrayLike) -> FloatArray:
        """Return each row's probability of the second class. NaN is a missing value."""
        return self.predict_per_tree(rows).mean(axis=1)

    def predict_per_tree(self, rows: ArrayLike, depth: int | None = None) -> FloatArray:
        """Return a probability per row and tree, with the trees truncated at `depth`."""
        values = np.asarray(rows, np.float32)  # The precision at which the trees were fitted.
        if values.ndim != 2 or values.shape[1] != self.inputs:
            raise ValueError(f"Rows have the shape {values.shape}; (n, {self.inputs}) is needed.")
        feature, threshold, missing_left, left, right, probability = (
            np.concatenate([getattr(tree, name) for tree in self.trees])
            for name in Tree.model_fields
        )
        roots = np.cumsum([0, *(len(tree.feature) for tree in self.trees[:-1])])
        nodes = np.tile(roots, (len(values), 1))
        row, tree = np.nonzero(feature[nodes] != LEAF)
        steps = 0
        while len(row) and steps != depth:
            steps += 1
            current = nodes[row, tree]
            value = values[row, feature[current]]
            goes_left = np.where(
                np.isnan(value), missing_left[current], value <= threshold[current]
            )
            nodes[row, tree] = current = roots[tree] + np.where(
                goes_left, left[current], right[current]
            )
            descending = feature[current] != LEAF
            row, tree = row[descending], tree[descending]
        return probability[nodes]
