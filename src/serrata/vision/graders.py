"""Graders: classifiers that users train on their own labels, each one ONNX file."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator

from serrata.errors import InputError
from serrata.vision.classifier import compute_softmax
from serrata.vision.inference import OnnxModel
from serrata.vision.prediction_sets import (
    ConformalThreshold,
    fit_alarm_threshold,
    fit_interval_threshold,
)
from serrata.vision.preparation import GraderImage, convert_to_planes
from serrata.vision.structures import MODEL_FILE as STRUCTURE_FILE

GRADER_FILE = "grader.onnx"
MIN_AUC_LOWER_BOUND = 0.6
MIN_CLASS_SIZE = 10


class GraderTask(StrEnum):
    PLUS = "plus"
    STAGE = "stage"
    TREATABLE = "treatable"
    A_ROP = "a-rop"
    ROP = "rop"
    OTHER = "other"
    """Any label. Its opinion is shown, and changes no finding."""


class GraderFocus(StrEnum):
    """The part of a photograph that a grader is shown."""

    FIELD = "field"
    DISC = "disc"
    RIDGE = "ridge"
    CANNY = "canny"
    WINDOW = "window"


TASK_CLASSES: Mapping[GraderTask, tuple[str, ...]] = {
    GraderTask.PLUS: ("none", "pre-plus", "plus"),
    GraderTask.STAGE: ("0", "1", "2", "3", "4", "5"),
    GraderTask.TREATABLE: ("mild", "treatable"),
    GraderTask.A_ROP: ("type 1", "A-ROP"),
    GraderTask.ROP: ("no", "yes"),
}
"""Mildest first. A grader has those of which it saw examples."""

DEFAULT_FOCUS: Mapping[GraderTask, GraderFocus] = {
    GraderTask.PLUS: GraderFocus.DISC,
    GraderTask.STAGE: GraderFocus.RIDGE,
    GraderTask.TREATABLE: GraderFocus.FIELD,
    GraderTask.A_ROP: GraderFocus.RIDGE,
    GraderTask.ROP: GraderFocus.WINDOW,
    GraderTask.OTHER: GraderFocus.FIELD,
}


class ClassRecord(BaseModel, frozen=True):
    """One class against the rest, out of fold."""

    photographs: int
    auc: float
    auc_low: float
    """The lower end of the 95% interval."""
    sensitivity: float
    specificity: float


class GraderThresholds(BaseModel, frozen=True):
    """A grader's conformal thresholds."""

    interval: ConformalThreshold
    """For the interval of classes that a view may show."""
    alarm: ConformalThreshold
    """For contradicting a measurement, and for the worse class of a two-class task."""


def get_default_thresholds(task: GraderTask) -> GraderThresholds:
    """Return the thresholds of a grader whose file holds none."""
    # The ROP grader sees every view, and clears only 87% of normal ones even at 0.5.
    alarm = ConformalThreshold(value=0.5 if task is GraderTask.ROP else 0.25)
    return GraderThresholds(interval=ConformalThreshold(value=0.05), alarm=alarm)


def fit_grader_thresholds(
    task: GraderTask, probabilities: NDArray[np.float64], truth: NDArray[np.int64]
) -> GraderThresholds:
    """Fit thresholds on out-of-fold `probabilities` and their column indices `truth`."""
    abnormal = 1 - probabilities[:, 0]
    max_value = get_default_thresholds(task).alarm.value
    return GraderThresholds(
        interval=fit_interval_threshold(probabilities, truth),
        alarm=fit_alarm_threshold(abnormal[truth > 0], abnormal[truth == 0], max_value),
    )


class GraderSettings(BaseModel, frozen=True):
    format: Literal[1, 2] = 2
    kind: Literal["grader"] = "grader"
    task: GraderTask
    name: str
    """The task, or for the task "other" the label."""
    classes: tuple[str, ...] = Field(min_length=2)
    focus: GraderFocus
    temperature: float = Field(gt=0)
    trained_on: str
    drawn: bool
    """Trained on drawings, and so of no use on patients."""
    cross_validated: Mapping[str, ClassRecord]
    warnings: tuple[str, ...] = ()
    thresholds: GraderThresholds | None = None

    @model_validator(mode="after")
    def _has_known_classes(self) -> Self:
        known = TASK_CLASSES.get(self.task, self.classes)
        if self.classes != tuple(name for name in known if name in self.classes):
            raise ValueError(f"The classes must be among {known}, in that order.")
        return self

    @property
    def reliable(self) -> bool:
        """Whether every class was told from the rest clearly better than by chance."""
        records = map(self.cross_validated.get, self.classes)
        return all(
            record
            and record.auc_low >= MIN_AUC_LOWER_BOUND
            and record.photographs >= MIN_CLASS_SIZE
            for record in records
        )


class Grader:
    """Threads may share one."""

    def __init__(self, path: Path, device: str = "auto") -> None:
        self.path = path
        self._model = OnnxModel(path, GraderSettings, device)
        self.settings = self._model.settings

    def compute_logits(self, picture: GraderImage) -> NDArray[np.float32]:
        return self._model(convert_to_planes(picture))

    def __call__(self, picture: GraderImage) -> dict[str, float]:
        """Return each class's calibrated probability, mildest first."""
        probabilities = compute_softmax(self.compute_logits(picture), self.settings.temperature)
        return dict(zip(self.settings.classes, probabilities.tolist(), strict=True))


def load_graders(directory: str | Path, device: str = "auto") -> tuple[Grader, ...]:
    """Load every grader under `directory`, which may also be one grader's file."""
    directory = Path(directory)
    if not directory.exists():
        raise InputError(f"{directory} does not exist. Give the directory that holds the graders.")
    graders: dict[tuple[GraderTask, str], Grader] = {}
    for path in [directory] if directory.is_file() else sorted(directory.rglob("*.onnx")):
        if path.name == STRUCTURE_FILE or path.name.startswith("."):
            continue
        grader = Grader(path, device)
        first = graders.setdefault((grader.settings.task, grader.settings.name), grader)
        if first is not grader:
            raise InputError(
                f"{first.path} and {path} are both graders of {grader.settings.name!r}. "
                f"Move one of them out of {directory}."
            )
    if not graders:
        raise InputError(f"There is no grader in {directory}. `serrata train grader` makes one.")
    return tuple(graders.values())
