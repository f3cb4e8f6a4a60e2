"""`serrata laser study`: learn from treated eyes which plans have a safe outcome."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from serrata.io.outputs import acquire_output_directory
from serrata.io.sheets import TableSource
from serrata.io.unread import collect_unread
from serrata.jobs import ProgressCallback, compute_job_fingerprint, ignore_progress
from serrata.laser.prognosis.cohort import read_cohort
from serrata.laser.prognosis.fitting import DEFAULT_TREE_COUNT
from serrata.laser.prognosis.report import OUTPUT_FILES, write_study
from serrata.laser.prognosis.study import LaserStudy, check_choices, check_cohort_size, run_study


def laser_study(
    table: TableSource,
    out: str | Path | None = None,
    *,
    spots: TableSource | None = None,
    acuity: str | None = None,
    um_per_px: float | None = None,
    empirical: Sequence[str] = (),
    feature_set: str | None = None,
    classifier: str | None = None,
    trees: int = DEFAULT_TREE_COUNT,
    simulated: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> LaserStudy:
    """Learn from treated eyes which plans have a safe outcome.

    Args:
        table: A file or DataFrame with a row per eye: patient, acuity and thickness.
        out: The directory for the report, tables and model. With None, nothing is written.
        spots: A file or DataFrame with the spots of every eye, if `table` has no plans.
        acuity: The notation of bare numbers: snellen, decimal, logmar or letters.
        um_per_px: The scale of spots that are given in pixels.
        empirical: The features of the empirical set.
        feature_set: The set of the saved model; by default the best.
        classifier: The classifier of the saved model: bayes, tree or forest; by default the best.
        trees: The number of trees in a forest.
        simulated: Whether to label the study and its model as simulated.
        seed: The seed of the folds, forests and bootstrap.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task's description, completed count and total count.

    Returns:
        The study, whose `model` gives a plan its probability.

    Example:
        >>> import pandas as pd
        >>> from serrata.laser import plan_features
        >>> eyes = pd.DataFrame(
        ...     {"patient": n, "letters_before": 60, "letters_after": 50 if n < 10 else 70}
        ...     | {"thickness_before": 400, "thickness_after": 400}
        ...     | plan_features([(0, 0), (200 + 10 * n, 0), (0, 500)])
        ...     for n in range(20)
        ... )
        >>> laser_study(eyes, trees=1, simulated=True).model.beats_chance
        True
    """
    check_choices(empirical, feature_set, classifier, trees)
    with collect_unread() as unread:
        cohort = read_cohort(table, spots=spots, acuity=acuity, um_per_px=um_per_px)
    is_simulated = cohort.simulated or simulated
    cohort = replace(cohort, simulated=is_simulated, input_notes=unread.list_messages())
    check_cohort_size(cohort)
    output = None
    if out is not None:
        settings = acuity, um_per_px, empirical, feature_set, classifier, trees, simulated, seed
        job = compute_job_fingerprint(("laser study", settings), cohort.sources)
        output = acquire_output_directory(
            Path(out), job, overwrite=overwrite, writes=OUTPUT_FILES, inputs=cohort.sources
        )
    study = run_study(
        cohort,
        empirical=empirical,
        feature_set=feature_set,
        classifier=classifier,
        trees=trees,
        seed=seed,
        progress=progress,
    )
    if output:
        write_study(output, study, cohort)
    return study
