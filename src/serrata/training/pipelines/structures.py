"""Train the structure networks: for infants or for adults, as the manifest's labels say."""

from collections.abc import Sequence
from pathlib import Path

from serrata.errors import InputError
from serrata.io.outputs import acquire_output_directory, write_csv
from serrata.io.tables import read_table
from serrata.jobs import (
    ProgressCallback,
    compute_job_fingerprint,
    ignore_progress,
    require_extra,
)
from serrata.stats.splits import select_holdout_groups
from serrata.training.datasets.classifier_data import read_graded_data
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.adult import is_adult_manifest
from serrata.training.pipelines.structure_runs import CARD, CHECKPOINT, UNCALIBRATED, StructureRun
from serrata.vision.adult_models import (
    ADULT_FILES,
    LESIONS,
)
from serrata.vision.structures import (
    MODEL_FILE,
    STRUCTURES,
)

DEFAULT_STEPS = 13_000
_BATCH_SIZE = 8
_SPLITS = "splits.csv"


def train_structures(
    manifest: str | Path,
    out: str | Path,
    *,
    disc_labels: str | Path | None = None,
    graded: str | Path | None = None,
    start_from: str | Path | None = None,
    weights: str | Path = "imagenet",
    steps: int = DEFAULT_STEPS,
    validation_share: float = 0.15,
    seed: int = 0,
    device: str = "auto",
    workers: int = 1,
    credit: str | None = None,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Path:
    """Train on the manifest's train split and return what `structures=` takes.

    Test rows are only checked. The same call, interrupted, resumes from its last checkpoint.

    Args:
        manifest: A table of photographs and their masks, points and `rop` labels.
        out: The output directory.
        disc_labels: A table that adds `disc_visible`, `disc_x` and `disc_y`.
        graded: Infant photographs that have a grade but no masks, to add by self-training.
        start_from: The output directory of an earlier run, whose weights are the initial ones.
        weights: The initial weights of the adult fovea's encoder: "imagenet", "random" or a file.
        steps: The number of batches.
        validation_share: The fraction of groups held out, if no row is marked as validation.
        workers: The number of processes that augment crops.
        seed: The random seed.
        device: "auto", "cpu" or "cuda".
        credit: The credit for the data, for the model card.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task name, the completed count and the total.

    Example:
        >>> train_structures("manifest.csv", "model")  # doctest: +SKIP
    """
    with require_extra("train"):
        from serrata.training.loop import TrainingSchedule

    schedule = TrainingSchedule(steps, _BATCH_SIZE, seed, device, workers)
    labels = Path(disc_labels) if disc_labels else None
    rows = read_labelled_rows(Path(manifest), ["train", "validation"], labels)
    training, validation = split_rows(rows, validation_share, seed)
    adult = is_adult_manifest(rows)
    for name in ("disc", "vessels", *LESIONS) if adult else STRUCTURES:
        if not any(name in row.masks for row in training):
            raise InputError(f"No training photograph has a mask in the column {name}_mask.")
    if adult and not all(any(row.fovea for row in part) for part in (training, validation)):
        raise InputError("Both training and validation need photographs with fovea_x and fovea_y.")
    if adult and graded:
        raise InputError(f"graded is for infant photographs, but {manifest} has adult labels.")
    graded_data = read_graded_data(Path(graded), Path(out), seed, progress) if graded else None
    graded_training = graded_data.select_split("train") if graded_data else []

    models = [Path(name) for name in (ADULT_FILES if adult else (MODEL_FILE,))]
    earlier = [Path(start_from, name.stem + CHECKPOINT) for name in models] if start_from else []
    if missing := [file for file in earlier if not file.is_file()]:
        raise InputError(f"{missing[0]} does not exist. Give the `out` of an earlier run.")
    inputs = [Path(manifest), *filter(None, [labels]), *earlier]
    inputs += [file for row in rows for file in row.files]
    if graded_data:
        inputs += [*graded_data.tables, *(photograph.path for photograph in graded_training)]
    endings = ".onnx", CHECKPOINT, UNCALIBRATED
    folder = acquire_output_directory(
        Path(out),
        compute_job_fingerprint(
            ("structures", steps, validation_share, seed, str(weights)), inputs
        ),
        overwrite=overwrite,
        writes=(*(name.stem + ending for name in models for ending in endings), _SPLITS, CARD),
        inputs=inputs,
    )
    parts = {"train": training, "validation": validation}
    splits = [(row.row.get_text("image"), row.group, use) for use in parts for row in parts[use]]
    write_csv(folder.register_file(_SPLITS), ["image", "group", "split"], splits)

    labellers = (
        {row.get_text("labelled_by") for row in read_table(labels).rows} if labels else set()
    )
    card: dict[str, object] = {
        "steps": steps,
        "seed": seed,
        "continued": bool(earlier),
        "credit": credit,
        "graded_count": len(graded_training),
        "added_labels": labels and labels.name,
        "labelled_by": " and ".join(sorted(filter(None, labellers))),
    }
    run = StructureRun(
        training, validation, schedule, folder, start_from, card, progress, graded_training
    )
    return run.train_adult_networks(str(weights)) if adult else run.train_infant_network()


def split_rows(
    rows: Sequence[ManifestRow], share: float, seed: int
) -> tuple[list[ManifestRow], list[ManifestRow]]:
    """The manifest's own validation rows if it has any; otherwise whole groups are held out."""
    if not 0 < share <= 0.5:
        raise InputError(f"The validation share is {share:g}; it must be above 0 and at most 0.5.")
    held = {row.group for row in rows if row.split == "validation"}
    if not held:
        strata = [f"{sorted(row.masks)} {row.camera} {row.rop}" for row in rows]
        held = select_holdout_groups([row.group for row in rows], strata, share, seed)
    if not held:
        raise InputError("There are too few groups to hold any out. Raise `validation_share`.")
    return [row for row in rows if row.group not in held], [
        row for row in rows if row.group in held
    ]
