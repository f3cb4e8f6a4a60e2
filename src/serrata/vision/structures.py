"""A structure network takes a canvas and gives a map of each structure. The infant one is here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from serrata.vision.classifier import ClassifierPrediction, ClassifierSettings, decode_prediction
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import Canvas
from serrata.vision.inference import OnnxModel

STRUCTURES = ("disc", "vessels", "ridge")
MODEL_FILE = "structures.onnx"
SHIPPED_MODEL = Path(__file__).parent / "weights" / MODEL_FILE

ProbabilityMap = NDArray[np.uint8]
"""A probability from 0 to 255 for each canvas pixel."""


class NormalRange(BaseModel, frozen=True):
    """The mean and standard deviation of a measurement's logarithm in `count` normal eyes."""

    mean: float
    deviation: float
    count: int

    def get_value_at(self, deviations: float) -> float:
        return float(np.exp(self.mean + deviations * self.deviation))


class SeverityAnchors(BaseModel, frozen=True):
    """The median vascular severity index of normal eyes and of eyes with A-ROP."""

    normal: float = -1.27
    a_rop: float = -0.9


class MapSettings(BaseModel, frozen=True):
    """What was calibrated with the weights, and so holds only for them."""

    format: Literal[1, 2] = 1
    structures: tuple[str, ...]
    thresholds: Mapping[str, float] = {}
    """The probability at which each mask is cut; 0.5 where none is given."""

    def get_threshold(self, structure: str) -> int:
        return round(255 * self.thresholds.get(structure, 0.5))


class StructureSettings(MapSettings, frozen=True):
    format: Literal[1, 2] = 2
    kind: Literal["structures"] = "structures"
    structures: tuple[str, ...] = STRUCTURES
    ridge_evidence: float = 1.0
    """The evidence from which a ridge counts as ROP."""
    normal_tortuosity: Mapping[str, NormalRange] = {}
    """By camera. The range of "unknown" serves every camera that has none of its own."""
    severity_anchors: SeverityAnchors = SeverityAnchors()
    classifier: ClassifierSettings | None = None
    """None for a network that only outlines structures; the shipped one then grades."""


StructureModel = OnnxModel[StructureSettings]
Settings = TypeVar("Settings", bound=MapSettings)


@dataclass(frozen=True, slots=True)
class Structures:
    canvas: Canvas
    contrast: NDArray[np.float32]
    """The green channel of the local contrast, in which vessels show best."""
    maps: Mapping[str, ProbabilityMap]
    prediction: ClassifierPrediction | None = None
    """None for the adult networks, and for a synthetic image: the classifier knows real eyes."""


@cache
def load_shipped_model(device: str = "auto") -> StructureModel:
    return OnnxModel(SHIPPED_MODEL, StructureSettings, device)


def load_structure_model(path: Path | None, device: str = "auto") -> StructureModel:
    """Load the model in the file or training directory `path`; the shipped one if it is None."""
    if path is None:
        return load_shipped_model(device)
    return OnnxModel(path / MODEL_FILE if path.is_dir() else path, StructureSettings, device)


def segment_canvas[Settings: MapSettings](canvas: Canvas, model: OnnxModel[Settings]) -> Structures:
    planes = compute_local_contrast(canvas.pixels, canvas.field)
    size = canvas.field.shape[::-1]
    maps = {}
    outputs = model.compute_outputs(planes)
    for name, logits in zip(model.settings.structures, outputs[0], strict=True):
        probability = 127.5 + 127.5 * np.tanh(logits / 2)
        enlarged = cv2.resize(
            probability.round().astype(np.uint8), size, interpolation=cv2.INTER_CUBIC
        )
        maps[name] = np.asarray(enlarged * canvas.field, np.uint8)
    prediction = None
    if isinstance(model.settings, StructureSettings) and not canvas.is_synthetic:
        prediction = _decode_classifier_outputs(planes, outputs, model.settings.classifier)
    return Structures(canvas, planes[1].copy(), maps, prediction)


def _decode_classifier_outputs(
    planes: NDArray[np.float32],
    outputs: Sequence[NDArray[np.float32]],
    settings: ClassifierSettings | None,
) -> ClassifierPrediction | None:
    """Decode `outputs`; the shipped network supplies what a user's own was not trained for."""
    prediction = decode_prediction(outputs[1], settings) if settings else None
    if settings and settings.detects_adults:
        return prediction
    model = load_shipped_model()
    assert model.settings.classifier is not None
    shipped = decode_prediction(model.compute_outputs(planes)[1], model.settings.classifier)
    return (
        replace(prediction, adult_probability=shipped.adult_probability) if prediction else shipped
    )


def average_over_flips[Settings: MapSettings](
    canvas: Canvas, model: OnnxModel[Settings], mirrors: Sequence[tuple[int, ...]]
) -> dict[str, NDArray[np.float32]]:
    """Average each map, from 0 to 255, over the canvas flipped about each set of axes."""
    means = {name: np.zeros(canvas.field.shape, np.float32) for name in model.settings.structures}
    for axes in mirrors:
        pixels, field = np.flip(canvas.pixels, axes).copy(), np.flip(canvas.field, axes).copy()
        for name, plane in segment_canvas(
            replace(canvas, pixels=pixels, field=field), model
        ).maps.items():
            means[name] += np.flip(plane, axes) / np.float32(len(mirrors))
    return means
