"""The model that a laser study saves, and its prognosis for a plan."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator
from scipy.special import expit

from serrata.laser.features import FEATURES, Features
from serrata.laser.prognosis.predictors import (
    FEATURE_NAMES,
    MIN_SPOTS,
    Classifier,
    OutcomePredictor,
    build_feature_matrix,
    is_measurable,
)
from serrata.stats.metrics import Estimate
from serrata.stats.model_files import read_model

SIMULATED_WARNING = "This model was fitted to simulated outcomes. It says nothing about a patient."
NO_EFFECT_WARNING = (
    "The study could not tell safe outcomes from dangerous ones better than chance, "
    "so every plan gets the cohort's own rate."
)

Band = Literal["90% or more", "80-90%", "under 80%"]
BANDS: dict[Band, tuple[float, str]] = {
    "90% or more": (0.9, "recommended"),
    "80-90%": (0.8, "may be considered"),
    "under 80%": (0.0, "not recommended"),
}
"""The paper's bands, each with its lower limit and its advice."""

MAX_LOG_ODDS = 10
"""Beyond this, one outlying plan would flatten the calibration for all the others."""

_ALWAYS_CHECKED = ("count", "nearest_median")  # An unseen dose or pitch matters to any model.
_MAX_PROBABILITY = 0.99


def get_band(probability: float) -> Band:
    return next(band for band, (minimum, _) in BANDS.items() if probability >= minimum)


class PlanPrognosis(BaseModel, frozen=True):
    probability: float | None
    """Of a safe outcome: neither acuity nor thickness worse."""
    band: Band | None
    simulated: bool
    summary: str
    warnings: tuple[str, ...]


class PlattCalibration(BaseModel, frozen=True):
    """Platt scaling, from log odds at equal priors to a probability in this cohort."""

    slope: FiniteFloat = Field(ge=0)
    intercept: FiniteFloat

    def __call__(self, log_odds: float) -> float:
        calibrated = self.slope * np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS) + self.intercept
        return float(np.clip(expit(calibrated), 1 - _MAX_PROBABILITY, _MAX_PROBABILITY))


class PrognosisModel(BaseModel, frozen=True):
    format: Literal[1] = 1
    simulated: bool
    eyes: int = Field(ge=1)
    patients: int
    safe_eyes: int
    feature_set: str
    classifier: Classifier
    auc: Estimate
    """By leave-one-patient-out, corrected for the choice among sets and classifiers."""
    ranges: dict[str, tuple[FiniteFloat, FiniteFloat]] = Field(repr=False)
    calibration: PlattCalibration
    predictor: OutcomePredictor = Field(repr=False)

    @model_validator(mode="after")
    def _validate_ranges(self) -> Self:
        if missing := set(FEATURE_NAMES) - set(self.ranges):
            raise ValueError(f"there is no range for {min(missing)}")
        return self

    @property
    def beats_chance(self) -> bool:
        return self.auc.low > 0.5

    @property
    def description(self) -> str:
        return (
            f"Fitted to {self.eyes:,} {'simulated ' * self.simulated}eyes of {self.patients:,} "
            f"patients, of which {self.safe_eyes / self.eyes:.0%} had a safe outcome; "
            f"AUC {self.auc} on patients left out."
        )

    @property
    def warnings(self) -> list[str]:
        return [SIMULATED_WARNING] * self.simulated + [NO_EFFECT_WARNING] * (not self.beats_chance)

    def predict_outcome(self, features: Features) -> PlanPrognosis:
        """Predict the outcome. Only a real, better-than-chance model advises, within its range."""
        if not is_measurable(features):
            return PlanPrognosis(
                probability=None,
                band=None,
                simulated=self.simulated,
                summary=f"No probability for fewer than {MIN_SPOTS} spots",
                warnings=tuple(self.warnings),
            )
        # Extrapolation can reach any certainty, so features are clipped to the training range.
        low, high = np.array([self.ranges[name] for name in FEATURE_NAMES]).T
        clipped = build_feature_matrix([features]).clip(low, high)
        probability = self.calibration(self.predictor.predict_log_odds(clipped)[0])
        band, outside = get_band(probability), self._list_range_warnings(features)
        caveats = {
            "SIMULATED model": self.simulated,
            "model no better than chance": not self.beats_chance,
            "plan outside the range seen": bool(outside),
        }
        advice = (
            ", ".join(caveat for caveat, applies in caveats.items() if applies) or BANDS[band][1]
        )
        return PlanPrognosis(
            probability=probability,
            band=band,
            simulated=self.simulated,
            # Rounded down, so that 89.7% does not read as the band above.
            summary=f"{int(100 * probability)}% safe outcome ({band}): {advice}",
            warnings=(*self.warnings, *outside),
        )

    def _list_range_warnings(self, features: Features) -> list[str]:
        warnings = []
        for name in dict.fromkeys([*_ALWAYS_CHECKED, *self.predictor.features]):
            feature, value, (low, high) = FEATURES[name], features[name], self.ranges[name]
            texts = [feature.format_value(number) for number in (value or 0, low, high)]
            if not low <= (value or 0) <= high and texts[0] not in texts[1:]:
                warnings.append(
                    f"{feature.label}: {feature.format_value(value)} is outside the range that the "
                    f"model has seen, {texts[1]} to {texts[2]}."
                )
        return warnings


def load_model(path: str | Path) -> PrognosisModel:
    """Load a model from its file, or from the directory of its study."""
    return read_model(path, PrognosisModel, "prognosis model", "laser study")
