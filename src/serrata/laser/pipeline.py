"""Plan macular laser on a photograph, compare the patterns, or check a plan made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from serrata.errors import InputError
from serrata.io.masks import write_mask
from serrata.io.opening import PathSource, is_path
from serrata.io.outputs import (
    OutputDirectory,
    acquire_output_directory,
    list_output_files,
    write_bytes,
)
from serrata.io.pixels import ImageSource
from serrata.jobs import ProgressCallback, compute_job_fingerprint, ignore_progress, map_in_threads
from serrata.laser import report
from serrata.laser.case import LaserCase, prepare_case
from serrata.laser.importing import SpotSource, import_spots
from serrata.laser.patterns import Pattern, parse_pattern
from serrata.laser.planner import EmptyRegionError
from serrata.laser.results import PatternComparison, PlanningContext, PlanResult

REPORT_FILE = "report.html"
PLAN_FILE = "plan.json"
SPOTS_FILE = "spots.csv"
COMPARISON_FILE = "comparison.csv"
MASKS_DIRECTORY = "masks"


def plan_laser(
    case: LaserCase | ImageSource,
    out: PathSource | None = None,
    *,
    pattern: Pattern | str = Pattern.EVEN,
    masks: bool = False,
    overwrite: bool = False,
    **inputs: Any,
) -> PlanResult:
    """Place laser spots in the oedema on a photograph, and check them.

    Args:
        case: A `LaserCase`, or its photograph: a path, an RGB array or a PIL image.
        out: A directory for `report.html` and, if the check passes, `plan.json` and `spots.csv`.
            With None, nothing is written.
        pattern: The arrangement of the spots; see `serrata.laser.Pattern`.
        masks: Whether to write a PNG per structure in `out`.
        overwrite: Whether to replace another job's results in `out`.
        **inputs: Fields of `LaserCase`, such as `oedema` and `fovea`. They override `case`.

    Raises:
        InputError: An input is invalid, or no spot fits. In the second case, the report in `out`
            shows the anatomy.

    Example:
        >>> from skimage.data import retina
        >>> plan_laser(retina(), sectors="outer-temporal", max_spots=20, demonstration=True)
        <Plan: left eye, 20 spots, even, draft, demonstration>
    """
    case, pattern = _resolve_case(case, inputs), parse_pattern(pattern)
    context = prepare_case(case)
    if out is None:
        return context.apply_pattern(pattern)
    job = _OutputJob(case, context, Path(out), overwrite, masks)
    return job.write_plan(job.apply_pattern(pattern), str(pattern))


def compare_patterns(
    case: LaserCase | ImageSource,
    out: PathSource | None = None,
    *,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
    **inputs: Any,
) -> PatternComparison:
    """Plan one eye with every pattern, and return the plans by pattern name.

    Args:
        case: A `LaserCase`, or its photograph: a path, an RGB array or a PIL image.
        out: A directory for `report.html` and `comparison.csv`. No plan is exported.
        overwrite: Whether to replace another job's results in `out`.
        progress: Called with the task's name, the patterns done and their total.
        **inputs: Fields of `LaserCase`. They override `case`.

    Example:
        >>> from skimage.data import retina
        >>> plans = compare_patterns(retina(), sectors="inner-temporal", max_spots=3)
        >>> len(plans), plans["dense"].check.passed
        (11, True)
    """
    case = _resolve_case(case, inputs)
    context = prepare_case(case)
    job = None if out is None else _OutputJob(case, context, Path(out), overwrite)
    # The first pattern computes the region and the check, which the others share.
    plans = PatternComparison(even=(job or context).apply_pattern(Pattern.EVEN))
    others = [pattern for pattern in Pattern if pattern != Pattern.EVEN]
    for plan in map_in_threads(context.apply_pattern, others, "Patterns", progress):
        plans[str(plan.pattern)] = plan
    if job:
        directory = job.acquire_directory("compare", [COMPARISON_FILE])
        write_bytes(directory.register_file(COMPARISON_FILE), report.encode_rows(plans.list_rows()))
        report.write_comparison_page(directory.register_file(REPORT_FILE), context, plans)
    return plans


def check_plan(
    case: LaserCase | ImageSource,
    spots: SpotSource,
    out: PathSource | None = None,
    *,
    masks: bool = False,
    overwrite: bool = False,
    **inputs: Any,
) -> PlanResult:
    """Check edited or imported spots. A failure is reported in the result's `check`.

    Args:
        case: A `LaserCase`, or its photograph: a path, an RGB array or a PIL image.
        spots: An (n, 2) array of pixels, a table of them, a plan, or the path of a `plan.json`.
            A plan supplies its sizes, marked points and device scale where `case` has none, and
            adds its scars, no-go areas and earlier burns to those of `case`.
        out: A directory for the files that `plan_laser` writes.
        masks: Whether to write a PNG per structure in `out`.
        overwrite: Whether to replace another job's results in `out`.
        **inputs: Fields of `LaserCase`. They override `case`.

    Example:
        >>> from skimage.data import retina
        >>> plan = check_plan(retina(), [(700, 700)], sectors="all", fovea=(700, 700))
        >>> plan.check.broken[0].rule
        'fovea'
    """
    case, imported = _resolve_case(case, inputs), import_spots(spots)
    context = prepare_case(case, imported)
    if not context.planner.site.oedema.mask.any():
        message = "No oedema is marked. The check needs it, to tell spots on dry retina."
        raise InputError(message, parameter="oedema")
    plan = context.build_result(imported.spots_px)
    if out is None:
        return plan
    job = _OutputJob(case, context, Path(out), overwrite, masks)
    if is_path(spots):
        return job.write_plan(plan, "check", Path(spots))
    return job.write_plan(plan, f"check {plan.model_dump_json()}")


def _resolve_case(case: LaserCase | ImageSource, inputs: dict[str, Any]) -> LaserCase:
    return replace(case, **inputs) if isinstance(case, LaserCase) else LaserCase(case, **inputs)


@dataclass(frozen=True, slots=True)
class _OutputJob:
    """The writing of one call's results to the directory `out`."""

    case: LaserCase
    context: PlanningContext
    out: Path
    overwrite: bool
    masks: bool = False

    def apply_pattern(self, pattern: Pattern) -> PlanResult:
        """Build the plan, or write the anatomy page and raise InputError if no spot fits."""
        try:
            return self.context.apply_pattern(pattern)
        except EmptyRegionError as error:
            try:  # Existing results are never overwritten by a page without a plan.
                directory = replace(self, overwrite=False).acquire_directory("anatomy", [])
            except InputError:
                raise EmptyRegionError(
                    f"{error} {self.out} is left as it was, so any plan there is an earlier one. "
                    "To see the anatomy, give a new `out`."
                ) from None
            path = directory.register_file(REPORT_FILE)
            report.write_anatomy_page(path, self.context, str(error))
            raise EmptyRegionError(f"{error} {path} shows the anatomy.", path=path) from None

    def acquire_directory(
        self, task: str, writes: Sequence[str], *other_inputs: Path
    ) -> OutputDirectory:
        # A report with no other output only asks for a correction, so any job may replace it.
        if list_output_files(self.out) == {(self.out / REPORT_FILE).resolve()}:
            (self.out / REPORT_FILE).unlink(missing_ok=True)
        inputs = [*self.case.files, *other_inputs]
        return acquire_output_directory(
            self.out,
            compute_job_fingerprint((task, self.case.hash_memory_sources(), self.masks), inputs),
            overwrite=self.overwrite,
            writes=[REPORT_FILE, *writes, *[MASKS_DIRECTORY] * self.masks],
            inputs=inputs,
        )

    def write_plan(self, plan: PlanResult, task: str, *other_inputs: Path) -> PlanResult:
        """Write the report, and export `plan` if it passes. Return it with its masks' paths."""
        directory = self.acquire_directory(task, [PLAN_FILE, SPOTS_FILE], *other_inputs)
        if plan.check.passed:
            if self.masks:
                paths = _write_masks(plan, list(self.context.planner.layers), directory)
                plan = plan.model_copy(update={"masks": paths})
            write_bytes(directory.register_file(SPOTS_FILE), report.encode_plan(plan, "csv"))
            write_bytes(directory.register_file(PLAN_FILE), report.encode_plan(plan, "json"))
        else:  # The same job may have passed before, with another network.
            for path in list_output_files(self.out):
                path.unlink(missing_ok=True)
        report.write_plan_page(directory.register_file(REPORT_FILE), self.context, plan)
        return plan


def _write_masks(plan: PlanResult, names: list[str], directory: OutputDirectory) -> dict[str, str]:
    paths = {name: f"{MASKS_DIRECTORY}/{name}.png" for name in names}

    def write_layer(name: str) -> None:
        write_mask(directory.register_file(paths[name]), plan.compute_masks(name)[name])

    map_in_threads(write_layer, names, "Masks", ignore_progress)
    return paths
