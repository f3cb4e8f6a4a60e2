"""Train the ROP classifier, and attach it to a structure network."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from serrata.io.outputs import acquire_output_directory, write_csv
from serrata.jobs import (
    ProgressCallback,
    compute_job_fingerprint,
    ignore_progress,
    map_in_threads,
    require_extra,
)
from serrata.reporting.pages import write_page
from serrata.training.datasets.classifier_data import GradedData, read_graded_data
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.calibration import calibrate_classifier
from serrata.training.evaluation.infant import evaluate
from serrata.training.pipelines.structure_runs import CHECKPOINT, UNCALIBRATED
from serrata.vision.classifier import ClassifierSettings
from serrata.vision.structures import MODEL_FILE, load_structure_model

if TYPE_CHECKING:
    from serrata.training.classifier_examples import LabelledPhotograph

_SPLITS, _CARD = "splits.csv", "classifier-model-card.md"
_WORKING_FILES = "crops" + CHECKPOINT, "fields" + CHECKPOINT, "classifier" + UNCALIBRATED
_CROP_BATCH_SIZE, _FIELD_BATCH_SIZE = 16, 12


def train_classifier(
    data: str | Path,
    out: str | Path,
    *,
    extra: str | Path | None = None,
    adults: str | Path | None = None,
    structures: str | Path | None = None,
    crop_steps: int = 2500,
    field_steps: int = 500,
    weights: str | Path = "imagenet",
    seed: int = 0,
    device: str = "auto",
    workers: int = 1,
    credit: str | None = None,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Path:
    """Train and calibrate the classifier, and return the file that `structures=` takes.

    It learns first from crops at the likely lesion, which are cheap, and then from whole fields.
    Test photographs are never learnt from. The same call, interrupted, resumes.

    Args:
        data: A manifest with `image`, `label` and `infant` columns, or the ROP-VL download.
        out: The output directory.
        extra: A manifest of further infant photographs, labelled only by `rop` or a ridge mask.
        adults: A manifest of adult photographs, which the network learns to recognise.
        structures: The structure network to attach the classifier to; None for the shipped one.
        crop_steps: The number of batches of crops.
        field_steps: The number of batches of whole fields.
        weights: The encoder's initial weights: "imagenet", "random" or a file.
        seed: The random seed.
        device: "auto", "cpu" or "cuda".
        workers: The number of processes that augment photographs.
        credit: The credit for the data, for the model card.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task name, the completed count and the total.

    Example:
        >>> train_classifier("ROP-VL", "classifier")  # doctest: +SKIP
    """
    with require_extra("train"):
        from serrata.training.classifier_examples import load_graded_example
        from serrata.training.classifier_network import ClassifierNetwork
        from serrata.training.classifier_training import export_classifier, fit_classifier
        from serrata.training.export import attach_classifier, copy_with_settings
        from serrata.training.loop import TrainingSchedule

    crop_schedule = TrainingSchedule(crop_steps, _CROP_BATCH_SIZE, seed, device, workers)
    field_schedule = TrainingSchedule(field_steps, _FIELD_BATCH_SIZE, seed + 1, device, workers)
    structure_model = load_structure_model(Path(structures) if structures else None)
    graded = read_graded_data(Path(data), Path(out), seed, progress)
    extra_rows, adult_rows = (
        read_labelled_rows(Path(table), ["train"]) if table else [] for table in (extra, adults)
    )
    photographs = list(_list_training_photographs(graded, extra_rows, adult_rows))
    # Built first, so that a failed download comes before the photographs are loaded.
    network = ClassifierNetwork(str(weights), seed)

    inputs = [structure_model.source, *graded.tables]
    inputs += [Path(table) for table in (extra, adults) if table]
    inputs += [photograph.path for photograph in photographs]
    recipe = {"crop_steps": crop_steps, "field_steps": field_steps, "seed": seed}
    output = acquire_output_directory(
        Path(out),
        compute_job_fingerprint(("classifier", recipe, str(weights)), inputs),
        overwrite=overwrite,
        writes=(MODEL_FILE, _CARD, _SPLITS, *_WORKING_FILES),
        inputs=inputs,
    )
    crop_checkpoint, field_checkpoint, branch = map(output.register_file, _WORKING_FILES)
    write_csv(
        splits := output.register_file(_SPLITS),
        ["image", "infant", "eye", "label", "split"],
        [(p.path.absolute(), p.infant, p.eye, p.grade, p.split) for p in graded.photographs],
    )

    load_example = partial(load_graded_example, model=structure_model)
    examples = map_in_threads(load_example, photographs, "Reading", progress)
    fit_phase = partial(fit_classifier, examples=examples, progress=progress)
    trained = fit_phase(network, crop_schedule, crop_checkpoint, whole_fields=False)
    trained = fit_phase(trained, field_schedule, field_checkpoint, whole_fields=True)

    classifier = ClassifierSettings(detects_adults=bool(adult_rows))
    settings = structure_model.settings.model_copy(update={"classifier": classifier})
    export_classifier(trained, branch, settings)
    attach_classifier(structure_model.source, branch, branch, settings)
    settings = calibrate_classifier(load_structure_model(branch), graded, progress)
    copy_with_settings(branch, path := output.register_file(MODEL_FILE), settings)
    branch.unlink()
    figures = evaluate(splits, split="validation", structures=path, progress=progress)
    write_page(
        output.register_file(_CARD),
        "training/templates/classifier-card.md",
        grade_counts=graded.count_grades(),
        left_out=graded.left_out,
        extra_count=sum(photograph.source == "extra" for photograph in photographs),
        adult_count=len(adult_rows),
        classifier=settings.classifier,
        table=[row[:2] for row in figures.make_table()],
        credit=credit,
        **recipe,
    )
    return path


def _list_training_photographs(
    graded: GradedData, extra_rows: list[ManifestRow], adult_rows: list[ManifestRow]
) -> Iterator[LabelledPhotograph]:
    from serrata.training import classifier_examples as examples

    for item in graded.select_split("train"):
        yield examples.LabelledPhotograph(item.path, "graded", frozenset({item.grade}), item.eye)
    for row in extra_rows:
        if "ridge" in row.masks:
            yield examples.LabelledPhotograph(row.image, "extra", examples.RIDGE_GRADES)
        elif row.rop is not None:
            grades = examples.ROP_GRADES if row.rop else examples.NORMAL
            yield examples.LabelledPhotograph(row.image, "extra", grades)
    for row in adult_rows:
        yield examples.LabelledPhotograph(row.image, "adult")
