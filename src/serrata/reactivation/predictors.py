"""Stored classifiers, which need only NumPy.

Each returns a score that rises with the risk: log odds, or the support vector machine's margin.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from serrata.reactivation.inputs import DesignMatrix
from serrata.stats.arrays import FloatArray
from serrata.stats.estimators import Forest, LinearModel

type FiniteFloats = tuple[FiniteFloat, ...]

_MIN_VOTE = 0.005


def convert_votes_to_log_odds(fractions: FloatArray) -> FloatArray:
    """Smooth the vote `fractions`, so that a unanimous vote gives finite log odds."""
    smoothed = _MIN_VOTE + (1 - 2 * _MIN_VOTE) * fractions
    return np.log(smoothed / (1 - smoothed))


def compute_squared_distances(rows: DesignMatrix, others: DesignMatrix) -> FloatArray:
    return (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T


class LinearPredictor(LinearModel, frozen=True):
    method: Literal["linear"] = "linear"


class ForestPredictor(BaseModel, frozen=True):
    method: Literal["forest"] = "forest"
    forest: Forest

    def __call__(self, design: DesignMatrix) -> FloatArray:
        return convert_votes_to_log_odds(self.forest.predict(design))


class SvmPredictor(BaseModel, frozen=True):
    method: Literal["support vectors"] = "support vectors"
    vectors: tuple[FiniteFloats, ...]
    """Rows of the training table, encoded."""
    weights: FiniteFloats
    bias: FiniteFloat
    gamma: FiniteFloat

    def __call__(self, design: DesignMatrix) -> FloatArray:
        kernel = np.exp(-self.gamma * compute_squared_distances(design, np.array(self.vectors)))
        return kernel @ np.array(self.weights) + self.bias


class ObliviousTree(BaseModel, frozen=True):
    """CatBoost's tree: question n, "is this feature above this border?", is bit n of the leaf."""

    features: tuple[int, ...]
    borders: FiniteFloats
    leaves: FiniteFloats


class BoostedPredictor(BaseModel, frozen=True):
    method: Literal["boosted trees"] = "boosted trees"
    trees: tuple[ObliviousTree, ...]
    bias: FiniteFloat

    def __call__(self, design: DesignMatrix) -> FloatArray:
        values = design.astype(np.float32)  # The precision at which the trees were fitted.
        total = np.full(len(design), self.bias)
        for tree in self.trees:
            above = values[:, list(tree.features)] > np.array(tree.borders, np.float32)
            total += np.array(tree.leaves)[above @ (1 << np.arange(len(tree.features)))]
        return total


Predictor = Annotated[
    LinearPredictor | ForestPredictor | SvmPredictor | BoostedPredictor,
    Field(discriminator="method"),
]
