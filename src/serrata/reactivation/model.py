"""The saved model: its parameters, training statistics and validation AUC."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from serrata.reactivation.columns import FactorColumn, FactorMatrix
from serrata.reactivation.inputs import ModelInput, encode_inputs
from serrata.reactivation.predictors import LinearPredictor, Predictor
from serrata.stats.arrays import FloatArray
from serrata.stats.metrics import Estimate
from serrata.stats.model_files import read_model

SIMULATED_CAUTION = "SIMULATED DATA. This shows that the software works, and is not for patients."
MIN_RELIABLE_EVENTS = 100


def convert_to_probability(log_odds: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


class ImagePart(BaseModel, frozen=True):
    network: str = Field(pattern=r"^[\w-]+\.onnx$")
    """The file, beside the model, that turns a photograph into features."""
    sha256: str
    head: LinearPredictor


class ReactivationModel(BaseModel, frozen=True):
    """A model whose log odds are `slope` × the table's score + `intercept` + the image score."""

    format: Literal[1] = 1
    kind: Literal["reactivation model"] = "reactivation model"
    name: str
    title: str
    outcome: str
    infant_column: str | None = None
    """The header under which the hospital keeps its infants' ids."""
    simulated: bool
    rows: int
    events: int
    auc: Estimate
    """Cross-validated."""
    inputs: tuple[ModelInput, ...] = Field(default=(), repr=False)
    predictor: Predictor | None = Field(default=None, repr=False)
    slope: FiniteFloat = 1
    intercept: FiniteFloat = 0
    images: ImagePart | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        try:
            self.predict_risks(np.full((1, len(self.inputs)), np.nan))
        except IndexError as error:
            raise ValueError("its inputs do not match its predictor") from error
        return self

    @property
    def columns(self) -> list[FactorColumn]:
        return [item.column for item in self.inputs]

    @property
    def cautions(self) -> list[str]:
        """The warnings to show beside every risk."""
        cautions = {
            SIMULATED_CAUTION: self.simulated,
            f"In validation this model did no better than chance (AUC {self.auc}).": (
                self.auc.low <= 0.5
            ),
            f"It was fitted to only {self.events} events, so its risks are rough.": (
                self.events < MIN_RELIABLE_EVENTS
            ),
            "Its file holds rows of the training table, as a support vector machine must: "
            "keep it as you would the table.": self.name == "svm",
        }
        return [text for text, applies in cautions.items() if applies]

    def predict_risks(self, values: FactorMatrix, image_scores: ArrayLike = 0) -> FloatArray:
        """Predict from `values` of this model's `columns`, and the output of `images.head`."""
        log_odds = np.full(len(values), self.intercept, float)
        if self.predictor:
            log_odds += self.slope * self.predictor(encode_inputs(self.inputs, values))
        return convert_to_probability(log_odds + np.asarray(image_scores))


def load_model(path: str | Path) -> ReactivationModel:
    """Load a model from its file, or the recommended one from the directory of its study."""
    return read_model(path, ReactivationModel, "reactivation model", "reactivation study")
