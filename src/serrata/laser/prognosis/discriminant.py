"""Fisher's linear discriminant for two classes, which is also the paper's Bayes classifier."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from serrata.laser.prognosis.predictors import FeatureMatrix
from serrata.stats.arrays import BoolArray, FloatArray
from serrata.stats.estimators import LinearModel

_RIDGE = 1e-6  # Some features are sums of others, and some never vary.


@dataclass(frozen=True)
class ClassScatter:
    """Class means and within-class scatter of standardised features."""

    scale: FloatArray
    varies: BoolArray
    midpoint: FloatArray
    difference: FloatArray
    """From the dangerous class's mean to the safe one's."""
    residuals: FeatureMatrix
    within: FeatureMatrix
    balance: float
    """The product of the class proportions, which scales `difference` to Sb."""

    @classmethod
    def from_features(cls, plans: FeatureMatrix, safe: BoolArray) -> Self:
        # The spacing of lattices at one pitch differs by rounding alone.
        varies = plans.std(axis=0) > 1e-6 * np.maximum(np.abs(plans).max(axis=0), 1)
        scale = np.where(varies, plans.std(axis=0), np.inf)
        standardised = plans / scale
        means = np.array([standardised[~safe].mean(axis=0), standardised[safe].mean(axis=0)])
        residuals = standardised - means[safe.astype(int)]
        within = residuals.T @ residuals / len(plans) + _RIDGE * np.eye(len(scale))
        balance, difference = float(safe.mean() * (1 - safe.mean())), means[1] - means[0]
        return cls(scale, varies, means.mean(axis=0), difference, residuals, within, balance)

    def compute_separability(self, columns: list[int]) -> float:
        """Compute tr(Sw⁻¹Sb) of `columns`."""
        difference = self.difference[columns]
        solved = np.linalg.solve(self.within[np.ix_(columns, columns)], difference)
        return float(self.balance * difference @ solved)

    def compute_weights(self, columns: list[int]) -> FloatArray:
        """Compute standardised weights, regularised by Ledoit–Wolf shrinkage."""
        within = self.within[np.ix_(columns, columns)]
        shrinkage = ledoit_wolf_shrinkage(self.residuals[:, columns], assume_centered=True)
        target = np.eye(len(columns)) * within.diagonal().mean()
        return np.linalg.solve(within + shrinkage * (target - within), self.difference[columns])

    def fit_discriminant(self, columns: list[int]) -> LinearModel:
        """Return the log odds of Gaussian classes with one covariance, from unscaled features."""
        weights = self.compute_weights(columns)
        return LinearModel(
            weights=(weights / self.scale[columns]).tolist(),
            bias=float(-weights @ self.midpoint[columns]),
        )
