"""`serrata laser features`: the features of plans and spot tables, compared between groups."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from serrata.errors import InputError
from serrata.io.opening import is_path
from serrata.io.outputs import acquire_output_directory, list_output_files
from serrata.io.sheets import TABLE_SUFFIXES, TableSource
from serrata.io.unread import collect_unread
from serrata.jobs import ProgressCallback, compute_job_fingerprint, ignore_progress
from serrata.laser.features import plan_features
from serrata.laser.prognosis.feature_report import OUTPUT_FILES, write_comparison
from serrata.laser.prognosis.groups import (
    ALL_PLANS,
    DescribedPlan,
    FeatureComparison,
    compare_groups,
)
from serrata.laser.spot_tables import PLAN, SpotPlan, read_plans

_NO_GROUP = "No group"


def laser_features(
    paths: TableSource | Sequence[TableSource],
    out: str | Path | None = None,
    *,
    by: str | None = None,
    um_per_px: float | None = None,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> FeatureComparison:
    """Compute the 29 features of laser plans, and compare groups of plans.

    Args:
        paths: One or more tables of spot centres (files or DataFrames), plan.json files or
            directories of them.
        out: The directory for the report and tables. With None, nothing is written.
        by: The column of groups; by default `group`. Without such a column, each of `paths`
            is a group.
        um_per_px: The scale of spots that are given in pixels.
        overwrite: Whether to replace other results in `out`.
        progress: Called with a task's description, completed count and total count.

    Example:
        >>> import pandas as pd
        >>> spots = pd.DataFrame({"x_um": [0, 300, 0], "y_um": [0, 0, 400]})
        >>> laser_features(spots).to_dataframe()["nearest_median"].tolist()
        [300.0]
    """
    sources = [paths] if isinstance(paths, str) or not isinstance(paths, Sequence) else paths
    outputs: set[Path] = set()
    if out is not None:
        outputs = list_output_files(Path(out)) & {Path(out, n).resolve() for n in OUTPUT_FILES}
    tables = _list_tables(sources, outputs)
    plans, unread = [], []
    with collect_unread() as skipped:
        for done, (table, file, source) in enumerate(tables, 1):
            try:
                table_plans = read_plans(table, um_per_px=um_per_px, group=by or "group")
                plans += [(plan, file, source) for plan in table_plans]
            except InputError as error:
                unread.append(str(error))
            progress("Reading", done, len(tables))
    if not plans:
        raise InputError(unread[0] if unread else f"There is no spot table or {PLAN} to read.")
    if by and not any(plan.group for plan, _, _ in plans):
        message = f"`by` is {by!r}, but no table has values in such a column."
        raise InputError(message, parameter="by", value=by)
    described = _describe_plans(plans, progress)
    groups, differences = compare_groups(described)
    comparison = FeatureComparison(
        simulated=any(plan.simulated for plan, _, _ in plans),
        unread=tuple(unread),
        input_notes=skipped.list_messages(),
        groups=groups,
        differences=differences,
        plans=tuple(described),
    )
    if out is not None:
        inputs = [table for table, _, _ in tables]
        job = compute_job_fingerprint(("laser features", by, um_per_px), inputs)
        output = acquire_output_directory(
            Path(out), job, overwrite=overwrite, writes=OUTPUT_FILES, inputs=inputs
        )
        write_comparison(output, comparison, [plan.points_um for plan, _, _ in plans])
    return comparison


def _list_tables(
    sources: Sequence[TableSource], excluded: set[Path]
) -> list[tuple[TableSource, Path, Path]]:
    """Return each distinct table, with paths that name it and the source that contains it."""
    tables: dict[Path, tuple[TableSource, Path, Path]] = {}
    for number, source in enumerate(sources, 1):
        if is_path(source):
            tables |= {f.resolve(): (f, f, Path(source)) for f in _find_plan_files(Path(source))}
        else:
            name = Path(f"Table {number}")
            tables[name] = source, name, name
    return [table for path, table in tables.items() if path not in excluded]


def _describe_plans(
    plans: Sequence[tuple[SpotPlan, Path, Path]], progress: ProgressCallback
) -> list[DescribedPlan]:
    """Name, group and measure `plans`, each of which comes with its file and its source."""
    file_names = _make_relative_names({file for _, file, _ in plans})
    source_names = _make_relative_names({source for _, _, source in plans})
    has_groups = any(plan.group for plan, _, _ in plans)
    is_by_source = not has_groups and 1 < len(source_names) < len(plans)
    described: list[DescribedPlan] = []
    for plan, file, source in plans:
        prefix = file_names[file] if len(file_names) > 1 or not plan.name else ""
        fallback = source_names[source] if is_by_source else _NO_GROUP if has_groups else ALL_PLANS
        described.append(
            DescribedPlan(
                name=f"{prefix} {plan.name}".strip(),
                group=plan.group or fallback,
                patient=plan.eye.patient or None,
                features=plan_features(plan.points_um),
            )
        )
        progress("Measuring", len(described), len(plans))
    return described


def _find_plan_files(path: Path) -> Iterator[Path]:
    """Yield the inputs under `path`. A directory with a plan.json is that one plan."""
    if not path.is_dir():
        yield path
    elif (path / PLAN).is_file():
        yield path / PLAN
    else:
        for child in sorted(path.iterdir()):
            is_input = child.suffix.lower() in TABLE_SUFFIXES | {".json"}
            is_hidden = child.name.startswith((".", "~$"))
            if (is_input or child.is_dir(follow_symlinks=False)) and not is_hidden:
                yield from _find_plan_files(child)


def _make_relative_names(paths: set[Path]) -> dict[Path, str]:
    """Name each of `paths` relative to their common directory."""
    absolute = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    root = os.path.commonpath([full_path.parent for full_path in absolute.values()])
    return {path: full_path.relative_to(root).as_posix() for path, full_path in absolute.items()}
