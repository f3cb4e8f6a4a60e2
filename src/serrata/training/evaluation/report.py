"""The report of an evaluation, with a sheet of the worst cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.reporting.pages import write_page
from serrata.reporting.pictures import encode_data_url
from serrata.training.evaluation.adult_figures import AdultCase, AdultEvaluation
from serrata.training.evaluation.infant_figures import InfantCase, InfantEvaluation
from serrata.vision.field import Canvas

_WORST_CASE_COUNT = 4
_MAX_MISTAKES = 24
_COLOURS = (0, 255, 255), (255, 43, 214)

CaseSelection = dict[str, list[tuple[int, str]]]
"""Under each heading, the cases to show and the structure to draw on each."""
Gallery = Mapping[str, Sequence[tuple[InfantCase | AdultCase, str, str]]]
"""Under each heading, cases with their structure and picture."""
Point = tuple[float, float] | None


def select_worst_cases(cases: Sequence[InfantCase]) -> CaseSelection:
    wrong = [
        (index, "disc" if any("disc" in mistake for mistake in case.mistakes) else "ridge")
        for index, case in enumerate(cases)
        if case.mistakes
    ]
    mistakes = {"Mistakes": wrong[:_MAX_MISTAKES]} if wrong else {}
    return mistakes | select_lowest_dice([case.dice for case in cases])


def select_lowest_dice(scores: Sequence[Mapping[str, float]]) -> CaseSelection:
    sections = {}
    for name in sorted({name for dice in scores for name in dice}):
        ranked = sorted((dice[name], at) for at, dice in enumerate(scores) if name in dice)
        title = f"Lowest Dice: {name.replace('_', ' ')}"
        sections[title] = [(at, name) for _, at in ranked[:_WORST_CASE_COUNT]]
    return sections


def render_comparison(
    canvas: Canvas,
    truth: NDArray[np.bool_] | None,
    found: NDArray[np.bool_],
    points: tuple[Point, Point] = (None, None),
) -> str:
    """Render the labelled and predicted outlines and points on `canvas`, as a data URL."""
    pixels = canvas.pixels.copy()
    for mask, point, colour in zip((truth, found), points, _COLOURS, strict=True):
        if mask is not None:
            inside = (canvas.placement.resample_to_canvas(mask, pixels.shape) > 127).view(np.uint8)
            outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(pixels, outlines, -1, colour)
        if point:
            cv2.drawMarker(pixels, canvas.placement.to_canvas(point).astype(int).tolist(), colour)
    return encode_data_url(pixels)


def write_evaluation(
    path: Path, evaluation: InfantEvaluation | AdultEvaluation, sheet: Gallery, split: str
) -> None:
    adult = isinstance(evaluation, AdultEvaluation)
    table = evaluation.make_table()
    write_page(
        path,
        "training/templates/evaluation.html",
        table=table,
        sheet=sheet,
        split=split,
        adult=adult,
    )
