"""Measure the adult networks against a manifest's labels, and calibrate them."""

from collections.abc import Sequence
from math import dist

import numpy as np

from serrata.io.masks import read_mask
from serrata.jobs import ProgressCallback, map_in_threads
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.evaluation.adult_figures import (
    AdultCase,
    AdultEvaluation,
    compute_dice_by_level,
    count_pixels,
)
from serrata.training.evaluation.report import Gallery, render_comparison, select_lowest_dice
from serrata.vision.adult_models import (
    LESIONS,
    AdultModels,
    DetailSettings,
    DiscSettings,
    FoveaSettings,
)
from serrata.vision.field import read_canvas
from serrata.vision.macula import segment_anatomy

_LEVELS = np.arange(51, 180)
_DICE_TOLERANCE = 0.005


def is_adult_manifest(rows: Sequence[ManifestRow]) -> bool:
    """Return whether `rows` label lesions or the fovea, and not ROP."""
    infant = any("ridge" in row.masks or row.rop is not None for row in rows)
    return not infant and any(row.fovea or row.masks.keys() & LESIONS for row in rows)


def evaluate_adult_rows(
    rows: Sequence[ManifestRow], models: AdultModels, progress: ProgressCallback
) -> AdultEvaluation:
    cases = map_in_threads(lambda row: _evaluate_row(row, models), rows, "Evaluating", progress)
    return AdultEvaluation.from_cases(cases, LESIONS)


def _evaluate_row(row: ManifestRow, models: AdultModels) -> AdultCase:
    anatomy, maps = segment_anatomy(row.image, models)
    placement, disc, fovea = anatomy.placement, anatomy.disc, anatomy.fovea
    counts = {
        name: count_pixels(
            placement.resample_to_image(maps[name]), read_mask(path, placement.photograph_size)
        )
        for name, path in row.masks.items()
        if name in maps
    }
    error_dd = error_df = None
    if row.fovea and fovea and disc:
        error = dist(row.fovea, (fovea.x, fovea.y))
        error_dd = error / disc.diameter_px
        error_df = error / dist((disc.x, disc.y), (fovea.x, fovea.y))
    return AdultCase(
        file=row.row.cells["image"],
        group=row.group,
        dice={
            name: compute_dice_by_level(each)[models.get_threshold(name)]
            for name, each in counts.items()
        },
        counts=counts,
        fovea_labelled=bool(row.fovea),
        fovea_error_dd=error_dd,
        fovea_error_df=error_df,
        fovea_allowance_df=fovea.error_df if fovea else None,
    )


def render_worst_adult_cases(
    rows: Sequence[ManifestRow], evaluation: AdultEvaluation, models: AdultModels
) -> Gallery:
    def render_case(index: int, structure: str) -> tuple[AdultCase, str, str]:
        row = rows[index]
        anatomy = segment_anatomy(row.image, models)[0]
        size = anatomy.placement.photograph_size
        found = anatomy.placement.resample_to_image(anatomy.masks[structure] * np.uint8(255)) > 127
        truth = read_mask(row.masks[structure], size) if structure in row.masks else None
        foveae = row.fovea, (anatomy.fovea.x, anatomy.fovea.y) if anatomy.fovea else None
        picture = render_comparison(read_canvas(row.image), truth, found, foveae)
        return evaluation.cases[index], structure, picture

    errors = [
        (np.inf if case.fovea_error_dd is None else case.fovea_error_dd, index)
        for index, case in enumerate(evaluation.cases)
        if case.fovea_labelled
    ]
    sections = {"Furthest foveae": [(at, "disc") for _, at in sorted(errors, reverse=True)[:8]]}
    sections |= select_lowest_dice([case.dice for case in evaluation.cases])
    return {
        title: [render_case(*case) for case in cases] for title, cases in sections.items() if cases
    }


def calibrate_adult_models(
    models: AdultModels, validation: Sequence[ManifestRow], progress: ProgressCallback
) -> tuple[DiscSettings, FoveaSettings, DetailSettings]:
    cases = evaluate_adult_rows(validation, models, progress).cases

    def threshold(name: str, allowance: float) -> float:
        counts = [case.counts[name] for case in cases if name in case.counts]
        if not counts:
            return 0.5
        dice = compute_dice_by_level(np.sum(counts, axis=0))[_LEVELS]
        return round(float(_LEVELS[np.argmax(dice >= dice.max() - allowance)]) / 255, 2)

    # So few eyes can show that the allowance is too narrow, but not that it is too wide.
    used = [(c.fovea_error_df or 0) / c.fovea_allowance_df for c in cases if c.fovea_allowance_df]
    widening = FoveaSettings().widening * max([1, *used])
    # What a laser must avoid is cut generously: a miss is worse than a false alarm.
    cuts = {name: threshold(name, _DICE_TOLERANCE) for name in ("vessels", *LESIONS)}
    return (
        DiscSettings(thresholds={"disc": threshold("disc", 0)}),
        FoveaSettings(widening=widening),
        DetailSettings(thresholds=cuts),
    )
