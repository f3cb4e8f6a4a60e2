"""Stored outcome classifiers, and the feature matrix that they take."""

from collections.abc import Sequence
from typing import Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy.special import logit

from serrata.laser.features import FEATURES, Features
from serrata.stats.arrays import FloatArray
from serrata.stats.estimators import Forest, LinearModel

Classifier = Literal["bayes", "tree", "forest"]
CLASSIFIERS: tuple[Classifier, ...] = get_args(Classifier)
MIN_SPOTS = 3

type FeatureMatrix = FloatArray
"""A row per plan, and a column for each of FEATURES."""

FEATURE_NAMES = tuple(FEATURES)
SHAPE_FEATURES = {name for name in FEATURES if name.endswith(("skewness", "kurtosis"))}
_MAX_VOTE = 0.98


def is_measurable(features: Features) -> bool:
    defined = all(features[name] is not None for name in FEATURES.keys() - SHAPE_FEATURES)
    return defined and (features["count"] or 0) >= MIN_SPOTS


def build_feature_matrix(plans: Sequence[Features]) -> FeatureMatrix:
    """Stack `plans`. Equal distances have no skewness or kurtosis, which become 0."""
    return np.array([[plan[name] or 0.0 for name in FEATURE_NAMES] for plan in plans], float)


def get_column_indices(names: Sequence[str]) -> list[int]:
    return [FEATURE_NAMES.index(name) for name in names]


def convert_votes_to_log_odds(votes: FloatArray, roots: Sequence[float]) -> FloatArray:
    """Subtract the prior at the trees' `roots`, which is biased against the held-out outcome."""
    log_odds = logit(np.clip([np.mean(roots), *votes], 1 - _MAX_VOTE, _MAX_VOTE))
    return log_odds[1:] - log_odds[0]


class OutcomePredictor(BaseModel, frozen=True):
    """A discriminant, trees, or trees on a discriminant's score."""

    features: tuple[str, ...] = Field(min_length=1)
    discriminant: LinearModel | None
    forest: Forest | None

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        if unknown := set(self.features) - set(FEATURE_NAMES):
            raise ValueError(f"{min(unknown)!r} is not a feature")
        if not (self.discriminant or self.forest):
            raise ValueError("there is neither a discriminant nor a forest")
        if self.discriminant and len(self.discriminant.weights) != len(self.features):
            raise ValueError("the weights do not match the features")
        if self.forest and self.forest.inputs != (1 if self.discriminant else len(self.features)):
            raise ValueError("the forest does not match the features")
        return self

    def predict_log_odds(self, plans: FeatureMatrix) -> FloatArray:
        """Return the log odds of a safe outcome at equal priors."""
        values = plans[:, get_column_indices(self.features)]
        if self.discriminant:
            values = self.discriminant(values)[:, None]
        if not self.forest:
            return values[:, 0]
        roots = [tree.probability[0] for tree in self.forest.trees]
        return convert_votes_to_log_odds(self.forest.predict(values), roots)
