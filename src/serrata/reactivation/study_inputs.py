"""Read and validate all inputs of a reactivation study, before any training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from serrata.errors import InputError
from serrata.io.headers import get_aliases
from serrata.io.opening import NamedPath, get_source_path
from serrata.io.sheets import TableSource
from serrata.io.tables import read_table
from serrata.jobs import ProgressCallback
from serrata.reactivation.cohort import MAX_EYES, ReactivationCohort, read_cohort
from serrata.reactivation.external import read_external_cohort
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.factors import OUTCOME, ColumnKind
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.photographs import (
    MEASUREMENTS,
    PhotographsByEye,
    check_photographs,
    measure_eyes,
)
from serrata.training.datasets.grader_data import GraderData, check_data
from serrata.training.datasets.layouts import read_dataset
from serrata.vision.graders import GraderTask


@dataclass(frozen=True, slots=True)
class StudyRequest:
    layout: ColumnLayout
    outcome: OutcomeDefinition
    ignore: Sequence[str]
    keep: Sequence[str]
    kinds: Mapping[str, ColumnKind]
    photographs: bool
    """Whether the photographs that the table lists will be used."""
    measure: bool


@dataclass(frozen=True, slots=True, eq=False)
class CohortDataset:
    cohort: ReactivationCohort
    photographs: PhotographsByEye | None

    @property
    def files(self) -> list[Path]:
        return [path for paths in self.photographs or () for path in paths]

    @property
    def bad_cells(self) -> list[str]:
        """Messages without the table's directory, since a report may be shared."""
        return [
            f"{NamedPath(row.table.path)}, {row.location}, {error.detail}"
            for row, _, error in self.cohort.bad_cells
        ]

    def add_measurements(self, progress: ProgressCallback) -> Self:
        values = measure_eyes(self.photographs or (), self.cohort.eyes.sides, progress)
        return replace(self, cohort=self.cohort.add_columns(MEASUREMENTS, values))


def read_datasets(
    tables: Sequence[TableSource], request: StudyRequest, progress: ProgressCallback
) -> list[CohortDataset]:
    """Read the training table, then any external table with the same columns."""
    layout, outcome = request.layout, request.outcome
    read = partial(
        read_table,
        aliases=get_aliases(OUTCOME) if outcome.column == OUTCOME else {},
        max_rows=MAX_EYES,
        merge_sheets=True,
    )
    overrides = [*request.ignore, *request.keep, *request.kinds]
    table = read(tables[0], [outcome.column, *layout.column_names, *overrides])
    cohorts = [read_cohort(table, layout, outcome, request.ignore, request.keep, request.kinds)]
    for source in tables[1:]:
        table = read(source, [outcome.column, *ColumnLayout(layout.infant).column_names])
        cohorts.append(read_external_cohort(table, cohorts[0], outcome))
    datasets = []
    for source, cohort in zip(tables, cohorts, strict=True):
        photographs = None
        if request.photographs and cohort.layout.photographs:
            photographs = check_photographs(cohort.eyes, cohort.layout, progress)
        elif request.measure:
            path = get_source_path(source)
            raise InputError(f"`measure` needs photographs, and {path} has no column of them.")
        datasets.append(CohortDataset(cohort, photographs))
    return datasets


def read_intermediate_task(
    data: str | Path | None,
    label: str | None,
    datasets: Sequence[CohortDataset],
    out: Path | None,
    seed: int,
    progress: ProgressCallback,
) -> GraderData | None:
    """Read labelled photographs in any layout that `train grader` accepts."""
    if data is None:
        return None
    labelled = read_dataset(Path(data), exclude=out)
    studied = {path.resolve() for dataset in datasets for path in dataset.files}
    for photo in labelled.photographs:
        if photo.path.resolve() in studied:
            raise InputError(
                f"{photo.path} is in both the study and the intermediate task, which would let "
                "the network see it before it is tested. Take it out of the intermediate task."
            )
    return check_data(
        labelled, GraderTask.OTHER, column=label, mapping={}, folds=5, seed=seed, progress=progress
    )
