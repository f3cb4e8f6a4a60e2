"""Store the network's outputs for a photograph, so that it runs only once."""

import io
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from serrata.io.outputs import write_bytes
from serrata.vision.classifier import ClassifierPrediction
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import Canvas
from serrata.vision.grade_sets import GradeThresholds
from serrata.vision.structures import Structures


def save_structures(path: Path, structures: Structures) -> None:
    """Write the maps and the prediction of `structures` to `path`, as a NumPy archive."""
    arrays: dict[str, Any] = dict(structures.maps)
    if prediction := structures.prediction:
        values = {field.name: getattr(prediction, field.name) for field in fields(prediction)}
        arrays["evidence"] = values.pop("evidence")
        arrays["prediction"] = json.dumps(values, default=GradeThresholds.model_dump)
    np.savez(archive := io.BytesIO(), allow_pickle=False, **arrays)
    write_bytes(path, archive.getvalue())


def load_structures(path: Path, canvas: Canvas) -> Structures:
    """Read what `save_structures` wrote to `path` for `canvas`."""
    with np.load(path) as archive:
        arrays = {**archive}
    prediction = None
    if "prediction" in arrays:
        values = json.loads(arrays.pop("prediction").item())
        values["thresholds"] = GradeThresholds.model_validate(values["thresholds"])
        prediction = ClassifierPrediction(**values, evidence=arrays.pop("evidence"))
    contrast = compute_local_contrast(canvas.pixels, canvas.field)[1].copy()
    return Structures(canvas, contrast, arrays, prediction)
