"""The reactivation study, from a table to validated models and a report."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from serrata.errors import InputError, check_choice
from serrata.io.dates import DateOrder
from serrata.io.headers import normalise_header
from serrata.io.opening import NamedPath, get_source_path
from serrata.io.outputs import OutputDirectory, acquire_output_directory, list_output_files
from serrata.io.sheets import TableSource
from serrata.io.unread import collect_unread
from serrata.jobs import ProgressCallback, compute_job_fingerprint, ignore_progress, require_extra
from serrata.reactivation.cohort import ReactivationCohort
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.factors import OUTCOME, ColumnKind
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.learners import LEARNERS, CatBoostLearner, Learner
from serrata.reactivation.model import ReactivationModel
from serrata.reactivation.prediction import extract_pooled_features
from serrata.reactivation.report import (
    MODELS_DIRECTORY,
    STUDY_FILES,
    ScoredEyes,
    read_study,
    write_study,
)
from serrata.reactivation.study import ImageMethod, ImageSettings, ReactivationStudy
from serrata.reactivation.study_inputs import (
    CohortDataset,
    StudyRequest,
    read_datasets,
    read_intermediate_task,
)
from serrata.reactivation.summary import assess_fits, summarise_study
from serrata.reactivation.validation import ModelFit, assign_infant_folds, cross_validate
from serrata.stats.arrays import FloatArray
from serrata.stats.risks import RiskAssessment

_WORK_DIRECTORY = "work"


def study_reactivation(
    table: TableSource,
    out: str | Path | None = None,
    *,
    outcome: str = OUTCOME,
    event: str | None = None,
    infant: str | None = None,
    eye: str | None = None,
    follow_up: str | None = None,
    follow_up_unit: str | None = None,
    treatment_date: str | None = None,
    photographs: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    external: TableSource | None = None,
    measure: bool = False,
    images: ImageSettings = ImageSettings(),  # noqa: B008 - frozen
    intermediate: str | Path | None = None,
    intermediate_label: str | None = None,
    intermediate_epochs: int = 20,
    date_order: DateOrder | None = None,
    simulated: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
    on_read: Callable[[ReactivationCohort], None] = lambda cohort: None,
) -> ReactivationStudy:
    """Cross-validate and fit every model that the table and the installed extras allow.

    Args:
        table: A file or DataFrame with a row per eye.
        out: The directory for the report, predictions and models, in which an interrupted study
            resumes. With None nothing is kept on disk, so the image models cannot be applied later.
        outcome: The column to predict.
        event: The value of `outcome` that marks an event, if it is not yes or 1.
        infant: The column of infant ids. Columns that are not named are found by their headers.
        eye: The column that says right or left.
        follow_up: The column of follow-up lengths, or of the dates of the last visit.
        follow_up_unit: years, months, weeks or days, if the header does not say.
        treatment_date: The column of injection dates.
        photographs: The column of each eye's files or directory, separated by semicolons.
        ignore: Columns that are not predictors.
        keep: Columns that are predictors although they resemble an id or a leak.
        types: Corrections of inferred types, as in `{"ward": "category"}`.
        external: A second hospital's table, for external validation.
        measure: Whether to add tortuosity, ridge distance and vessel reach as predictors.
        images: The options of the image models.
        intermediate: Labelled photographs on which to fine-tune the network first.
        intermediate_label: Their column of labels.
        intermediate_epochs: The number of epochs on them.
        date_order: dmy, mdy or ymd, for ambiguous dates.
        simulated: Whether to label the study and its models as simulated.
        seed: The seed of the folds and the models.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task's description, completed count and total count.
        on_read: Called with each cohort before any training.

    Returns:
        The study, whose `model` is the one to give to `predict_reactivation`.

    Example:
        >>> import pandas as pd
        >>> from serrata.synthetic.cohort import simulate_cohort
        >>> eyes = pd.DataFrame(eye.cells for eye in simulate_cohort(40, table_signal=3))
        >>> study_reactivation(eyes).to_dataframe()["model"].tolist()[:3]
        ['logistic', 'random_forest', 'svm']
    """
    images.check_limits()
    kinds = {normalise_header(name): kind.strip().lower() for name, kind in (types or {}).items()}
    for kind in kinds.values():
        check_choice("types", kind, list(ColumnKind))
    request = StudyRequest(
        ColumnLayout(infant, eye, follow_up, photographs, treatment_date),
        OutcomeDefinition(normalise_header(outcome), event, follow_up_unit, date_order),
        ignore=[*map(normalise_header, ignore)],
        keep=[*map(normalise_header, keep)],
        kinds={name: ColumnKind(kind) for name, kind in kinds.items()},
        photographs=images.mode != "none" or measure,
        measure=measure,
    )
    tables, out = [table] if external is None else [table, external], Path(out) if out else None
    with collect_unread(log=False) as unread:
        datasets = read_datasets(tables, request, progress)
    training, path = datasets[0], get_source_path(table)
    eyes = training.cohort.eyes
    folds = assign_infant_folds(eyes.events, eyes.infants, seed)
    if not training.photographs and (intermediate or images.mode in ("full", "paper")):
        raise InputError(f"{path} lists no photographs. Name their column with `photographs`.")
    task = read_intermediate_task(intermediate, intermediate_label, datasets, out, seed, progress)
    warnings: list[str] = []
    learners, backbone = _make_learners(seed, warnings), None
    if training.photographs and images.mode != "none":
        backbone = _load_backbone(images, seed, warnings)

    inputs = [*tables, *(file for dataset in datasets for file in dataset.files)]
    inputs += [example.source.path for example in task.training] if task else []
    inputs += [weights] if (weights := Path(images.weights)).is_file() else []
    settings = request, images, intermediate_label, intermediate_epochs, seed, warnings, simulated
    job = compute_job_fingerprint((version("serrata"), settings), inputs)
    with _open_output(out, job, inputs, overwrite=overwrite) as output:
        if output.resumed and (finished := read_study(output.directory)):
            return finished
        if measure:
            datasets = [dataset.add_measurements(progress) for dataset in datasets]
        warnings += unread.list_messages()
        for dataset in datasets:
            on_read(dataset.cohort)
            warnings += dataset.cohort.warnings
        cohort = datasets[0].cohort
        validation = cross_validate(cohort, folds, learners, seed, progress)
        fits: dict[str, ModelFit] = dict(validation.models)
        method = None
        if backbone is not None and training.photographs:
            from serrata.reactivation.image_models import ImageStudy

            run = ImageStudy(
                backbone, images, training.photographs, eyes.events, folds, output, seed, progress
            )
            table_model = validation.models.get(CatBoostLearner.name, validation.models["logistic"])
            first_task = run.train_intermediate_task(task, intermediate_epochs) if task else None
            method = ImageMethod(
                settings=images.model_copy(update={"weights": Path(images.weights).name}),
                photographs=len(training.files),
                table_model=table_model.learner.title,
                intermediate=first_task,
            )
            fits |= run.fit_models(table_model)

        simulated = simulated or any(dataset.cohort.simulated for dataset in datasets)
        outcome = request.outcome.column
        models, risks, internal = assess_fits(fits, cohort, folds, outcome, simulated=simulated)
        scored: list[ScoredEyes] = [(eyes, (folds + 1).tolist(), risks)]
        assessment, rate = None, eyes.events.mean()
        for dataset in datasets[1:]:
            other = dataset.cohort.eyes
            risks = _predict_external_risks(models, dataset, output.directory, progress)
            assessment = RiskAssessment.from_risks(risks, other.events, other.infants, rate)
            scored.append((other, ["external"] * len(other.rows), risks))
        study = summarise_study(
            cohort,
            validation,
            internal,
            models,
            warnings,
            table=f"{NamedPath(path)}",
            seed=seed,
            bad_cells=[cell for dataset in datasets for cell in dataset.bad_cells],
            images=method,
            external=assessment,
        )
        if out:
            write_study(output, study, scored)
            _delete_work_files(output.directory)
    return study


@contextmanager
def _open_output(
    out: Path | None, job: str, inputs: Sequence[TableSource], *, overwrite: bool
) -> Generator[OutputDirectory]:
    """Yield `out`, or a temporary directory for the networks and checkpoints of image models."""
    if out:
        writes = (*STUDY_FILES, _WORK_DIRECTORY)
        yield acquire_output_directory(out, job, overwrite=overwrite, writes=writes, inputs=inputs)
    else:
        with TemporaryDirectory() as directory:
            yield OutputDirectory(Path(directory), resumed=False)


def _make_learners(seed: int, warnings: list[str]) -> list[Learner]:
    try:
        with require_extra("study"):
            import catboost  # noqa: F401
    except InputError as error:
        warnings.append(f"CatBoost was left out. {error}")
        return [learner(seed) for learner in LEARNERS if learner is not CatBoostLearner]
    return [learner(seed) for learner in LEARNERS]


def _load_backbone(images: ImageSettings, seed: int, warnings: list[str]) -> Any:
    try:
        with require_extra("train"):
            from serrata.reactivation.image_models import load_backbone
    except InputError as error:
        if images != ImageSettings():
            raise
        warnings.append(f"The image and combined models were left out. {error}")
        return None
    return load_backbone(images, seed)


def _predict_external_risks(
    models: Mapping[str, ReactivationModel],
    dataset: CohortDataset,
    directory: Path,
    progress: ProgressCallback,
) -> dict[str, FloatArray]:
    """Apply `models` to `dataset`, skipping the image models if it has no photographs."""
    risks, features = {}, {}  # The image and combined models may share a network.
    for name, model in models.items():
        values = dataset.cohort.select_values(model.columns)
        if not (part := model.images):
            risks[name] = model.predict_risks(values)
        elif dataset.photographs:
            if part.network not in features:
                features[part.network] = extract_pooled_features(
                    part, directory / MODELS_DIRECTORY, dataset.photographs, progress
                )
            risks[name] = model.predict_risks(values, part.head(features[part.network]))
    return risks


def _delete_work_files(directory: Path) -> None:
    work = (directory / _WORK_DIRECTORY).resolve()
    for path in list_output_files(directory):
        if path.parent == work:
            path.unlink(missing_ok=True)
    with suppress(OSError):
        work.rmdir()
