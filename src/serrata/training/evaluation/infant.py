"""Measure the structure networks, as they are used, against a manifest's labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from serrata.io.masks import read_mask
from serrata.io.outputs import acquire_output_directory, write_text
from serrata.jobs import (
    ProgressCallback,
    compute_job_fingerprint,
    ignore_progress,
    map_in_threads,
)
from serrata.rop.analysis.description import describe_view
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import MeasuredView, measure_view
from serrata.stats.metrics import compute_dice
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.training.datasets.labels import parse_grade
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.adult import (
    evaluate_adult_rows,
    is_adult_manifest,
    render_worst_adult_cases,
)
from serrata.training.evaluation.adult_figures import AdultEvaluation
from serrata.training.evaluation.infant_figures import InfantCase, InfantEvaluation
from serrata.training.evaluation.report import (
    Gallery,
    render_comparison,
    select_worst_cases,
    write_evaluation,
)
from serrata.vision.adult_models import AdultModels, load_adult_models
from serrata.vision.classifier import GRADES
from serrata.vision.disc import DiscFit
from serrata.vision.field import read_canvas
from serrata.vision.structures import (
    STRUCTURES,
    StructureModel,
    load_structure_model,
    segment_canvas,
)

_REPORT, _FIGURES = "report.html", "evaluation.json"


def evaluate(
    manifest: str | Path,
    out: str | Path | None = None,
    *,
    split: str = "test",
    structures: str | Path | None = None,
    disc_fit: DiscFit | str = DiscFit.AREA,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> InfantEvaluation | AdultEvaluation:
    """Evaluate the infant or the adult networks, as the labels say, on each photograph alone.

    Args:
        manifest: A table of photographs and their labels.
        out: The directory for the report and `evaluation.json`; None writes nothing.
        split: "test", "validation" or "train".
        structures: A trained model or its directory; None for the shipped networks.
        disc_fit: "area" or "hough".
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task name, the completed count and the total.

    Example:
        >>> evaluate("manifest.csv").cameras["all"].rop_auc  # doctest: +SKIP
    """
    fit, source = DiscFit(disc_fit), Path(structures) if structures else None
    rows = read_labelled_rows(Path(manifest), [split.lower()])
    models = load_adult_models(source) if is_adult_manifest(rows) else load_structure_model(source)
    folder = None
    if out is not None:
        networks = models.sources if isinstance(models, AdultModels) else [models.source]
        inputs = [Path(manifest), *networks]
        inputs += [file for row in rows for file in row.files]
        job, writes = compute_job_fingerprint(("evaluate", split, fit), inputs), (_REPORT, _FIGURES)
        folder = acquire_output_directory(
            Path(out), job, overwrite=overwrite, writes=writes, inputs=inputs
        )

    evaluation: InfantEvaluation | AdultEvaluation
    if isinstance(models, AdultModels):
        evaluation = evaluate_adult_rows(rows, models, progress)
        sheet = render_worst_adult_cases(rows, evaluation, models) if folder else {}
    else:
        evaluation = evaluate_rows(rows, models, fit, progress)
        sheet = _render_worst_cases(rows, evaluation, models, fit) if folder else {}
    if folder:
        write_evaluation(folder.register_file(_REPORT), evaluation, sheet, split)
        write_text(folder.register_file(_FIGURES), evaluation.model_dump_json(indent=1))
    return evaluation


def _render_worst_cases(
    rows: Sequence[ManifestRow], evaluation: InfantEvaluation, model: StructureModel, fit: DiscFit
) -> Gallery:
    def render_case(index: int, structure: str) -> tuple[InfantCase, str, str]:
        view = measure_row(rows[index], model, fit)
        truth = read_true_masks(rows[index], view).get(structure)
        picture = render_comparison(view.structures.canvas, truth, view.compute_mask(structure))
        return evaluation.cases[index], structure, picture

    chosen = select_worst_cases(evaluation.cases)
    return {title: [render_case(*case) for case in cases] for title, cases in chosen.items()}


def evaluate_rows(
    rows: Sequence[ManifestRow],
    model: StructureModel,
    disc_fit: DiscFit = DiscFit.AREA,
    progress: ProgressCallback = ignore_progress,
) -> InfantEvaluation:
    def evaluate_row(row: ManifestRow) -> InfantCase:
        view = measure_row(row, model, disc_fit)
        return score_view(row, view, read_true_masks(row, view))

    return InfantEvaluation.from_cases(map_in_threads(evaluate_row, rows, "Evaluating", progress))


def measure_row(
    row: ManifestRow, model: StructureModel, disc_fit: DiscFit = DiscFit.AREA
) -> MeasuredView:
    structures = segment_canvas(read_canvas(row.image), model)
    return measure_view(structures, model.settings, camera=row.camera, disc_fit=disc_fit)


def read_true_masks(row: ManifestRow, view: MeasuredView) -> dict[str, NDArray[np.bool_]]:
    size = view.placement.photograph_size
    return {name: read_mask(row.masks[name], size) for name in STRUCTURES if name in row.masks}


def score_view(
    row: ManifestRow, view: MeasuredView, truth: dict[str, NDArray[np.bool_]]
) -> InfantCase:
    image = describe_view(row.row.cells["image"], grade_eye([view]), 0)
    centre_error = diameter_error = None
    if image.disc and "disc" in truth and len(pixels := np.argwhere(truth["disc"])):
        diameter = 2 * np.sqrt(len(pixels) / np.pi)
        centre_error = np.hypot(*(pixels.mean(axis=0) - (image.disc.y, image.disc.x))) / diameter
        diameter_error = abs(image.disc.diameter_px / diameter - 1)
    grade, prediction = _get_grade(row), view.structures.prediction
    rop = grade != "normal" if row.rop is None and grade not in (None, "laser") else row.rop
    return InfantCase(
        file=image.file,
        camera=view.camera,
        group=row.row.get_text("infant") or row.group,
        gradable=view.gradable,
        dice={name: compute_dice(view.compute_mask(name), mask) for name, mask in truth.items()},
        disc_visible=bool(truth["disc"].any()) if "disc" in truth else row.disc_visible,
        disc_found=image.disc is not None,
        disc_centre_error_dd=centre_error,
        disc_diameter_error=diameter_error,
        rop=rop,
        rop_found=image.rop,
        rop_score=image.rop_score,
        grade=grade if prediction else None,
        grade_probabilities=dict(prediction.probabilities) if prediction else {},
    )


def _get_grade(row: ManifestRow) -> str | None:
    """Return the grade in the row's `label` column, which must be blank or name a grade."""
    label = row.row.get_text("label")
    if label and not parse_grade(label):
        raise row.row.make_error("label", f"is not one of: {', '.join(GRADES)}.")
    return parse_grade(label) if label else None
