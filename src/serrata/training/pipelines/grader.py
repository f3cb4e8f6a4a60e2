"""Train, cross-validate and calibrate a grader."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from serrata.errors import InputError
from serrata.io.outputs import acquire_output_directory, write_csv, write_text
from serrata.jobs import (
    ProgressCallback,
    compute_job_fingerprint,
    ignore_progress,
    map_in_threads,
    require_extra,
)
from serrata.rop.analysis.grader_predictions import prepare_grader_input
from serrata.rop.analysis.image import measure_view
from serrata.stats.calibration import fit_temperature
from serrata.stats.classification import ClassificationFigures, ClassScores, score_classifier
from serrata.training.datasets.grader_data import GraderData, GraderExample, check_data
from serrata.training.datasets.layouts import read_dataset
from serrata.training.pipelines.grader_card import GraderCard, write_grader_card
from serrata.vision.boxes import get_field_box, list_peripheral_windows
from serrata.vision.classifier import compute_softmax
from serrata.vision.field import read_canvas
from serrata.vision.graders import (
    DEFAULT_FOCUS,
    GRADER_FILE,
    ClassRecord,
    Grader,
    GraderFocus,
    GraderSettings,
    GraderTask,
    fit_grader_thresholds,
)
from serrata.vision.preparation import GRADER_INPUT_PX, GraderImage, apply_clahe, crop_square
from serrata.vision.structures import SHIPPED_MODEL, load_shipped_model, segment_canvas

REPORT, FIGURES, PREDICTIONS, _FOLD_DIRECTORY = (
    "report.html",
    "figures.json",
    "predictions.csv",
    "folds",
)


def train_grader(
    data: str | Path,
    out: str | Path,
    *,
    task: GraderTask | str,
    label: str | None = None,
    mapping: Mapping[str, str] | None = None,
    focus: GraderFocus | str | None = None,
    folds: int = 10,
    epochs: int = 50,
    rate: float = 0.001,
    frozen_stages: int = 0,
    weights: str | Path = "imagenet",
    drawn: bool = False,
    credit: str | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
    warn: Callable[[str], None] = warnings.warn,
) -> GraderCard:
    """Fit one network per fold for the figures and the calibration, then one on all the folds.

    A test split is only scored. The same call, interrupted, resumes from its last checkpoint.

    Args:
        data: Class directories, a table, or a published data set.
        out: The output directory.
        task: "plus", "stage", "treatable", "a-rop", "rop" or "other".
        label: The table's column of labels.
        mapping: The class of each label that is not recognised; "" leaves the label out.
        focus: The region shown to the network; None for the task's default.
        folds: The number of cross-validation folds, grouped by infant.
        epochs: The number of passes over the photographs.
        rate: The peak learning rate.
        frozen_stages: The number of early stages, 0 to 4, that are not trained.
        weights: The initial weights: "imagenet", "random" or a file.
        drawn: Whether the images are synthetic.
        seed: The random seed.
        device: "auto", "cpu" or "cuda".
        credit: The credit for the data, for the model card.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task name, the completed count and the total.
        warn: Called with each warning about the data, before training starts.

    Example:
        >>> train_grader("FARFUM-RoP", "plus", task="plus").cross_validated  # doctest: +SKIP
    """
    with require_extra("train"):
        from serrata.training.export import export_onnx
        from serrata.training.grader_network import GraderRecipe, fit_grader, predict_logits
        from serrata.training.pretrained import DEFAULT_BACKBONE

    data, out, mapping = Path(data), Path(out), mapping or {}
    task, focus = _parse_task_and_focus(task, focus)
    recipe = GraderRecipe(epochs, rate, frozen_stages, str(weights), seed, device)
    collection = read_dataset(data, exclude=out)
    checked = check_data(
        collection, task, column=label, mapping=mapping, folds=folds, seed=seed, progress=progress
    )
    for warning in checked.warnings:
        warn(warning)
    inputs = [*collection.tables, *(each.path for each in collection.photographs)]
    job = task, label, mapping, focus, folds, replace(recipe, device="auto"), drawn, credit
    folder = acquire_output_directory(
        out,
        compute_job_fingerprint(job, [*inputs, SHIPPED_MODEL]),
        overwrite=overwrite,
        writes=(GRADER_FILE, REPORT, FIGURES, PREDICTIONS, _FOLD_DIRECTORY),
        inputs=inputs,
    )
    if folder.register_file(FIGURES).exists() and folder.register_file(GRADER_FILE).exists():
        return GraderCard.model_validate_json(folder.register_file(FIGURES).read_bytes())

    examples = [*checked.training, *checked.test]
    prepared = map_in_threads(
        lambda each: _prepare_images(each, task, focus), examples, "Preparing", progress
    )
    pictures = [each for each, _ in prepared]
    truth = checked.get_class_indices(checked.training)

    def fit_rows(name: str, rows: Sequence[int]) -> Any:
        steps = recipe.make_schedule(len(rows)).steps
        return fit_grader(
            [pictures[index] for index in rows],
            truth[list(rows)],
            recipe,
            checkpoint=folder.register_file(f"{_FOLD_DIRECTORY}/{name}.pt"),
            on_step=lambda step, _: progress(f"Training ({name})", step, steps),
        )

    logits = np.zeros((len(truth), len(checked.classes)))
    for fold in np.unique(checked.folds):
        held, name = checked.folds == fold, f"fold {fold + 1}"
        if not (saved := folder.register_file(f"{_FOLD_DIRECTORY}/{name}.json")).exists():
            network = fit_rows(name, np.flatnonzero(~held).tolist())
            outputs = predict_logits(
                network, [pictures[index][0] for index in np.flatnonzero(held)]
            )
            if not np.isfinite(outputs).all():
                raise InputError(f"Training diverged at the rate {rate:g}. Lower `rate`.")
            write_text(saved, json.dumps(outputs.tolist()))
        saved.with_suffix(".pt").unlink(missing_ok=True)
        logits[held] = json.loads(saved.read_text(encoding="utf-8"))

    temperature = fit_temperature(logits, truth)
    probabilities = compute_softmax(logits, temperature)
    cross_validated = _compute_figures(checked, checked.training, probabilities)
    settings = GraderSettings(
        task=task,
        name=(label or checked.column) if task is GraderTask.OTHER else task,
        classes=checked.classes,
        focus=focus,
        temperature=temperature,
        trained_on=f"{len(truth):,} photographs from {credit or data.resolve().name}",
        drawn=drawn,
        cross_validated=_make_class_records(cross_validated),
        warnings=checked.warnings,
        thresholds=fit_grader_thresholds(task, probabilities, truth),
    )
    model = folder.register_file(GRADER_FILE)
    export_onnx(
        fit_rows("final", range(len(truth))), model, settings, (3, GRADER_INPUT_PX, GRADER_INPUT_PX)
    )

    grader = Grader(model)
    tested = np.array([[*grader(each[0]).values()] for each in pictures[len(truth) :]])
    _write_predictions(folder.register_file(PREDICTIONS), checked, data, [*probabilities, *tested])
    card = GraderCard(
        settings=settings,
        layout=collection.layout,
        network=DEFAULT_BACKBONE,
        started_from=Path(weights).name,
        folds=len(set(checked.folds)),
        epochs=epochs,
        rate=rate,
        frozen_stages=frozen_stages,
        seed=seed,
        left_out=dict(checked.left_out),
        remarks=Counter(remark for _, remark in prepared if remark),
        cross_validated=cross_validated,
        test=_compute_figures(checked, checked.test, tested) if checked.test else None,
    )
    write_grader_card(folder.register_file(REPORT), card)
    write_text(folder.register_file(FIGURES), card.model_dump_json(indent=1))
    folder.register_file(f"{_FOLD_DIRECTORY}/final.pt").unlink()
    return card


def _parse_task_and_focus(
    task: GraderTask | str, focus: GraderFocus | str | None
) -> tuple[GraderTask, GraderFocus]:
    for kind, value in ((GraderTask, task), (GraderFocus, focus)):
        if value is not None and value.lower() not in list(kind):
            name = kind.__name__.lower()
            raise InputError(f"The {name} is {value!r}; use one of: {', '.join(kind)}.")
    task = GraderTask(task.lower())
    return task, GraderFocus(focus.lower()) if focus else DEFAULT_FOCUS[task]


def _prepare_images(
    example: GraderExample, task: GraderTask, focus: GraderFocus
) -> tuple[list[GraderImage], str | None]:
    """Return the image that screening would use, then any extra negatives; and a remark."""
    canvas = read_canvas(example.source.path)
    enhanced = apply_clahe(canvas)
    if focus is GraderFocus.FIELD:
        return [crop_square(enhanced, get_field_box(canvas))], None
    model = load_shipped_model()
    view = measure_view(segment_canvas(canvas, model), model.settings)
    pictures = [prepare_grader_input(view, focus, enhanced)]
    if task is GraderTask.ROP and focus is GraderFocus.WINDOW and example.label == "no":
        # Normal eyes are mostly photographed at the disc. Without these, periphery means ROP.
        windows = list_peripheral_windows(canvas, view.disc)
        pictures += [prepare_grader_input(view, focus, enhanced, box) for box in windows]
    remark = None
    if not view.gradable:
        remark = "would fail the quality gate in screening"
    elif focus is GraderFocus.DISC and not view.disc:
        remark = "had no disc, so the middle of the field was used"
    elif focus is GraderFocus.RIDGE and not view.ridge_pieces:
        remark = "had no ridge, so the end of the vessels was used"
    return pictures, remark


def _compute_figures(
    data: GraderData, examples: Sequence[GraderExample], probabilities: ClassScores
) -> ClassificationFigures:
    groups = [each.group for each in examples]
    return score_classifier(probabilities, data.get_class_indices(examples), groups, data.classes)


def _make_class_records(figures: ClassificationFigures) -> dict[str, ClassRecord]:
    return {
        name: ClassRecord(
            photographs=each.photographs,
            auc=each.auc.value,
            auc_low=each.auc.low,
            sensitivity=each.sensitivity.value,
            specificity=each.specificity.value,
        )
        for name, each in figures.classes.items()
        if each.auc and each.sensitivity and each.specificity
    }


def _write_predictions(
    path: Path, data: GraderData, source: Path, probabilities: Sequence[ClassScores]
) -> None:
    root = (source if source.is_dir() else source.parent).absolute()
    folds = [*(data.folds + 1).tolist(), *["test"] * len(data.test)]
    rows = []
    for each, fold, shares in zip([*data.training, *data.test], folds, probabilities, strict=True):
        file = each.source.path.absolute()
        name = file.relative_to(root) if file.is_relative_to(root) else file
        rows.append([name.as_posix(), each.group, fold, each.label, *shares.round(5)])
    header = ["image", "group", "fold", "label", *(f"probability {name}" for name in data.classes)]
    write_csv(path, header, rows)
