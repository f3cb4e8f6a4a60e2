"""A plan's exported files and HTML pages. Each page embeds its photograph."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from serrata.errors import InputError
from serrata.io.outputs import encode_csv
from serrata.laser import limits, overlays
from serrata.laser.features import FACTORS, FEATURES
from serrata.laser.plan import Plan
from serrata.laser.results import DISPLAY_SIZE_PX, PlanningContext
from serrata.reporting.pages import write_page
from serrata.reporting.pictures import encode_data_url


def encode_plan(plan: Plan, suffix: str) -> bytes:
    """Return `plan` as a "json" or "csv" file, or raise InputError if it fails its safety check."""
    if not plan.check.passed:
        violations = "; ".join(plan.describe_violations())
        raise InputError(f"The plan fails its safety check and is not exported. {violations}")
    if suffix == "json":
        return plan.model_dump_json(indent=1).encode()
    return encode_rows(plan.list_rows())


def encode_rows(rows: Sequence[Mapping[str, object]]) -> bytes:
    return encode_csv(list(rows[0]), (row.values() for row in rows))


def write_plan_page(path: Path, context: PlanningContext, plan: Plan) -> None:
    _write_laser_page(path, "plan", context, plan=plan, spots=overlays.draw_spots(plan))


def write_anatomy_page(path: Path, context: PlanningContext, reason: str) -> None:
    """Show the detected anatomy, and the `reason` that there is no plan."""
    _write_laser_page(path, "anatomy", context, reason=reason)


def write_comparison_page(path: Path, context: PlanningContext, plans: Mapping[str, Plan]) -> None:
    spots = {pattern: overlays.draw_spots(plan) for pattern, plan in plans.items()}
    treated = overlays.fit_spots_view(list(plans.values()))
    _write_laser_page(path, "comparison", context, plans=plans, spots=spots, treated=treated)


def _write_laser_page(path: Path, name: str, context: PlanningContext, **values: object) -> None:
    planner, pixels = context.planner, context.photograph.pixels
    if (scale := DISPLAY_SIZE_PX / min(pixels.shape[:2])) < 0.7:
        resized = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pixels = np.asarray(resized, np.uint8)
    write_page(
        path,
        f"laser/templates/laser-{name}.html",
        planner=planner,
        frame=planner.site.frame,
        settings=planner.settings,
        model=context.model,
        picture=encode_data_url(pixels),
        macula=overlays.fit_macula_view(planner.site.frame),
        layers=overlays.draw_site_layers(planner),
        legend=overlays.LAYERS,
        limits=limits,
        factors=FACTORS,
        features=FEATURES,
        **values,
    )
