"""The results of a study, as Python values and as `study.json`."""

from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from serrata.errors import InputError, check_choice
from serrata.reactivation.charts import plot_assessments
from serrata.reactivation.cohort import ColumnNote
from serrata.reactivation.model import ReactivationModel
from serrata.stats.baseline import BaselineRow
from serrata.stats.metrics import Estimate
from serrata.stats.risks import RiskAssessment

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

IMAGE, COMBINED = "image", "combined"
IMAGE_MODES = ("frozen", "full", "paper", "none")
PAPER_EPOCHS = 400


class ImageSettings(BaseModel, frozen=True):
    """Options of the image models.

    The `mode` "frozen" trains only the head, "full" the whole network, and "paper" that for 400
    epochs; "none" fits no image model.
    """

    mode: str = "frozen"
    network: str = "resnest14d.gluon_in1k"
    weights: str = "imagenet"
    """Where training starts: "imagenet", "random" or a file of the network's weights."""
    side_px: int = 400
    epochs: int | None = None
    loss_weight: float = 1
    """The b of the paper's weighted loss."""
    device: str = "auto"

    @property
    def epoch_count(self) -> int:
        return self.epochs or (PAPER_EPOCHS if self.mode == "paper" else 40)

    def check_limits(self) -> None:
        check_choice("images", self.mode, IMAGE_MODES)
        limits = {"side_px": (32, 1024), "epochs": (1, 10_000), "loss_weight": (0, 5)}
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                message = f"`{name}` is {value}; it must be from {low} to {high}."
                raise InputError(message, parameter=name, value=value)


class IntermediateTask(BaseModel, frozen=True):
    classes: tuple[str, ...]
    photographs: int
    accuracy: Estimate | None
    """On photographs that were held out."""


class ImageMethod(BaseModel, frozen=True):
    settings: ImageSettings
    photographs: int
    table_model: str
    """The clinical model whose score the combined model takes."""
    intermediate: IntermediateTask | None


class FactorImportance(BaseModel, frozen=True):
    """Normalised importances in the models fitted to every eye."""

    factor: str
    gbdt: float
    catboost: float | None
    selected: bool
    folds_selected: int


class ReactivationStudy(RiskAssessment, frozen=True):
    """The results of a study. The inherited metrics are those of the cross-validation."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    software: str
    table: str
    outcome: str
    simulated: bool
    seed: int
    left_out: dict[str, int]
    """Rows, by reason."""
    follow_up_checked: bool
    columns: list[ColumnNote]
    bad_cells: list[str]
    warnings: list[str]
    baseline: list[BaselineRow]
    importances: list[FactorImportance]
    titles: dict[str, str]
    grids: dict[str, dict[str, list[float]]]
    chosen: dict[str, dict[str, float]]
    """The settings of each saved model."""
    recommended: str
    images: ImageMethod | None
    external: RiskAssessment | None
    fitted_models: dict[str, ReactivationModel] = Field(default={}, exclude=True)
    """Every model, fitted to all eyes. They are saved in files of their own."""

    def __repr__(self) -> str:
        kind, auc = "simulated eyes" if self.simulated else "eyes", self.get_auc(self.recommended)
        return f"<ReactivationStudy of {self.rows} {kind}: {self.recommended}, AUC {auc}>"

    __str__ = __repr__

    @property
    def model(self) -> ReactivationModel:
        """The recommended model, for `predict_reactivation`."""
        return self.fitted_models[self.recommended]

    @property
    def assessments(self) -> dict[str, RiskAssessment]:
        external = {"External validation": self.external} if self.external else {}
        return {"Cross-validation": self, **external}

    def to_dataframe(self) -> DataFrame:
        """Return a row of metrics per validation and model."""
        import pandas as pd

        records = []
        for validation, assessment in self.assessments.items():
            for name, metrics in assessment.models.items():
                record: dict[str, object] = {"validation": validation, "model": name}
                for metric in ("auc", "sensitivity", "specificity"):
                    record[metric] = getattr(metrics, metric)
                    low, high = getattr(metrics, f"{metric}_ci")
                    record |= {f"{metric}_low": low, f"{metric}_high": high}
                records.append(record | {"brier": metrics.brier, "simulated": self.simulated})
        return pd.DataFrame(records)

    def plot(self) -> Figure:
        """Draw the ROC, calibration and decision curves of each validation in a new figure."""
        label = " (simulated)" if self.simulated else ""
        assessments = {title + label: value for title, value in self.assessments.items()}
        return plot_assessments(assessments, self.titles)
