"""The report of plan features, by prognostic factor, for each plan and each group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from serrata.io.outputs import OutputDirectory, write_csv, write_text
from serrata.laser.features import FACTORS, FEATURES, LINKING_GAPS, MODE_BIN_UM
from serrata.laser.frame import Points
from serrata.laser.prognosis.groups import (
    CRITERION,
    MIN_TESTED_GROUP_SIZE,
    FeatureComparison,
    Quartiles,
)
from serrata.reporting.pages import write_page
from serrata.stats.metrics import format_p_value

REPORT, TABLE, RESULTS = OUTPUT_FILES = "report.html", "features.csv", "features.json"
_MAX_COLUMNS = 6
_MAX_SKETCHES = 12
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class PlanSketch:
    name: str
    group: str
    points_um: Points


def write_comparison(
    output: OutputDirectory, comparison: FeatureComparison, points_um: Sequence[Points]
) -> None:
    plans, records = comparison.plans, comparison.list_records()
    write_text(output.register_file(RESULTS), comparison.model_dump_json(indent=1))
    write_csv(output.register_file(TABLE), list(records[0]), (row.values() for row in records))
    sketches = _build_sketches(comparison, points_um)
    per_plan = len(plans) <= _MAX_COLUMNS and len({plan.name for plan in plans}) == len(plans)
    has_summary = len(comparison.groups) > 1 or not per_plan
    write_page(
        output.register_file(REPORT),
        "laser/prognosis/templates/laser-features.html",
        comparison=comparison,
        factors=FACTORS,
        features=FEATURES,
        criterion=CRITERION,
        headline=format_headline(comparison),
        columns={plan.name: plan.features for plan in plans} if per_plan else None,
        summary=_build_summary_columns(comparison) if has_summary else None,
        sketches=sketches,
        reach_um=max(1000, *(1.05 * np.abs(plan.points_um).max(initial=0) for plan in sketches)),
        linking_gaps=LINKING_GAPS,
        mode_bin_um=MODE_BIN_UM,
        min_tested_group_size=MIN_TESTED_GROUP_SIZE,
    )


def format_headline(comparison: FeatureComparison) -> str:
    """Format the quartiles of `CRITERION` in each group, with the p value."""
    figures = [
        f"{group} {_format_quartiles(CRITERION, features.get(CRITERION))}"
        for group, features in comparison.groups.items()
    ]
    if difference := comparison.differences.get(CRITERION):
        figures.append("p < 0.001" if difference.p < 0.001 else f"p = {difference.p:.3f}")
    return f"{FEATURES[CRITERION].label}: {'; '.join(figures)}."


def _build_summary_columns(comparison: FeatureComparison) -> dict[str, dict[str, str]]:
    sizes = Counter(plan.group for plan in comparison.plans)
    columns = {
        f"{group} (n = {sizes[group]:,})": {n: _format_quartiles(n, row.get(n)) for n in FEATURES}
        for group, row in comparison.groups.items()
    }
    tested, untested = comparison.differences, dict.fromkeys(FEATURES, "–")
    if chances := {
        name: f"{test.first_is_greater:.0%}"
        for name, test in tested.items()
        if test.first_is_greater is not None
    }:
        columns[f"Chance that {next(iter(comparison.groups))} is greater"] = untested | chances
    if tested:
        columns["Adjusted p"] = untested | {
            name: format_p_value(test.adjusted_p) + " ●" * (test.adjusted_p < _SIGNIFICANCE_LEVEL)
            for name, test in tested.items()
        }
    return columns


def _format_quartiles(name: str, quartiles: Quartiles | None) -> str:
    feature = FEATURES[name]
    if quartiles is None or quartiles.plans == 1:
        return feature.format_value(quartiles.median if quartiles else None)
    bounds = (feature.format_number(bound) for bound in (quartiles.low, quartiles.high))
    return f"{feature.format_value(quartiles.median)} ({' to '.join(bounds)})"


def _build_sketches(comparison: FeatureComparison, points_um: Sequence[Points]) -> list[PlanSketch]:
    """Centre the first few plans of each group, for drawing."""
    sketches, pairs = [], list(zip(comparison.plans, points_um, strict=True))
    for group in comparison.groups:
        members = [(plan, points) for plan, points in pairs if plan.group == group]
        for plan, points in members[: _MAX_SKETCHES // len(comparison.groups)]:
            centre = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else 0
            sketches.append(PlanSketch(plan.name, group, points - centre))
    return sketches
