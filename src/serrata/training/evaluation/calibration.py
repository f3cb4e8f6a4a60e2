"""Set a trained model's thresholds and its normal range of tortuosity. No test row is read."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from serrata.jobs import ProgressCallback, map_in_threads
from serrata.rop.analysis.image import measure_view
from serrata.rop.analysis.tortuosity import VesselMeasure, fit_normal_range
from serrata.rop.analysis.vascular_severity import fit_severity_anchors
from serrata.stats.calibration import fit_temperature
from serrata.stats.metrics import compute_dice
from serrata.training.datasets.classifier_data import GradedData, GradedPhotograph
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.infant import measure_row, read_true_masks
from serrata.vision.classifier import GRADES, compute_softmax
from serrata.vision.field import read_canvas
from serrata.vision.grade_sets import fit_grade_thresholds
from serrata.vision.structures import STRUCTURES, StructureModel, StructureSettings, segment_canvas

_THRESHOLDS = np.arange(0.3, 0.76, 0.05).round(2)
_FAINT_RIDGE_FRACTION = 0.4
_EVIDENCE_RANGE = (0.5, 2.0)
_ANCHOR_GRADES = ("normal", "A-ROP")


def calibrate_structures(
    model: StructureModel,
    training: Sequence[ManifestRow],
    validation: Sequence[ManifestRow],
    progress: ProgressCallback,
    graded: Sequence[GradedPhotograph] = (),
) -> StructureSettings:
    """Fit the mask thresholds, the ridge evidence and the reference ranges of the vessels.

    The normal and A-ROP photographs of `graded` add to those of the manifest.
    """
    thresholds = _fit_mask_thresholds(model, training, validation, progress)
    settings = model.settings.model_copy(update={"thresholds": thresholds})
    sources: list[tuple[Path, str | None, str]] = [
        (row.image, row.camera, "normal" if row.rop is False else "ridge")
        for row in (*training, *validation)
        if row.rop is False or "ridge" in row.masks
    ]
    sources += [(item.path, None, item.grade) for item in graded if item.grade in _ANCHOR_GRADES]

    def measure(source: tuple[Path, str | None, str]) -> tuple[str, float, VesselMeasure | None]:
        path, camera, _ = source
        view = measure_view(segment_canvas(read_canvas(path), model), settings, camera=camera)
        evidence = view.ridge.evidence if view.ridge else 0.0
        return view.camera, evidence, view.vessels.whole if view.vessels else None

    evidence_by_label, vessels_by_label = defaultdict(list), defaultdict(list)
    tortuosities = defaultdict(list)
    measurements = map_in_threads(measure, sources, "Measuring reference eyes", progress)
    for (_, _, label), (camera, evidence, vessels) in zip(sources, measurements, strict=True):
        evidence_by_label[label].append(evidence)
        if vessels and vessels.tortuosity:
            vessels_by_label[label].append(vessels)
            if label == "normal":
                tortuosities[camera].append(vessels.tortuosity)

    # Well below the faint ridges, since unseen ones are fainter, and above nearly all normals.
    faint = np.percentile(evidence_by_label["ridge"] or [0], 5)
    busy = np.percentile(evidence_by_label["normal"] or [0], 95)
    enough = np.clip(max(_FAINT_RIDGE_FRACTION * faint, busy), *_EVIDENCE_RANGE)
    ranges = {camera: fit_normal_range(values) for camera, values in tortuosities.items()}
    anchors = fit_severity_anchors(vessels_by_label["normal"], vessels_by_label["A-ROP"])
    return settings.model_copy(
        update={
            "ridge_evidence": round(float(enough), 2),
            "normal_tortuosity": {camera: normal for camera, normal in ranges.items() if normal},
            "severity_anchors": anchors or settings.severity_anchors,
        }
    )


def calibrate_classifier(
    model: StructureModel, data: GradedData, progress: ProgressCallback
) -> StructureSettings:
    """Return the settings of `model` with its classifier calibrated on the validation split."""

    def predict_probabilities(photograph: GradedPhotograph) -> list[float]:
        prediction = segment_canvas(read_canvas(photograph.path), model).prediction
        assert prediction is not None
        return list(prediction.probabilities.values())

    assert model.settings.classifier is not None
    validation = data.select_split("validation")
    truth = np.array([GRADES.index(photograph.grade) for photograph in validation])
    probabilities = map_in_threads(predict_probabilities, validation, "Calibrating", progress)
    logits = np.log(np.maximum(probabilities, 1e-30)) * model.settings.classifier.temperature
    temperature = round(fit_temperature(logits, truth, balanced=False), 3)
    thresholds = fit_grade_thresholds(compute_softmax(logits, temperature), truth)
    classifier = model.settings.classifier.model_copy(
        update={"temperature": temperature, "thresholds": thresholds}
    )
    return model.settings.model_copy(update={"classifier": classifier})


def _fit_mask_thresholds(
    model: StructureModel,
    training: Sequence[ManifestRow],
    validation: Sequence[ManifestRow],
    progress: ProgressCallback,
) -> dict[str, float]:
    """Maximise Dice. Both sets count equally, as `training` is biased and `validation` small."""

    def compute_dice_curves(row: ManifestRow) -> dict[str, list[float]]:
        view = measure_row(row, model)
        curves = {}
        for name, mask in read_true_masks(row, view).items():
            probability = view.structures.maps[name]
            truth = view.placement.resample_to_canvas(mask, probability.shape) > 127
            curves[name] = [compute_dice(probability >= 255 * at, truth) for at in _THRESHOLDS]
        return curves

    totals = {name: np.zeros(len(_THRESHOLDS)) for name in STRUCTURES}
    for use, rows in {"training": training, "validation": validation}.items():
        masked = [row for row in rows if row.masks]
        curves = map_in_threads(compute_dice_curves, masked, f"Thresholds, {use}", progress)
        for name in STRUCTURES:
            if of_structure := [each[name] for each in curves if name in each]:
                totals[name] += np.mean(of_structure, axis=0)
    return {name: float(_THRESHOLDS[total.argmax()]) for name, total in totals.items()}
