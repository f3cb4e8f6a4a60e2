"""Run the graders on an eye's views. Training prepares its inputs by the same functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from serrata.rop.analysis.image import MeasuredView
from serrata.vision import boxes
from serrata.vision.boxes import WINDOW_PX, Box
from serrata.vision.graders import (
    Grader,
    GraderFocus,
    GraderSettings,
    GraderTask,
    GraderThresholds,
    get_default_thresholds,
)
from serrata.vision.preparation import GraderImage, apply_clahe, crop_square, insert_ridge_channel

_POSTERIOR_POLE_PX = 400
_VESSEL_END_PX = 400
_SEVERITY_BY_PLUS_GRADE = {"none": 1, "pre-plus": 5, "plus": 9}


@dataclass(frozen=True, slots=True)
class GraderPrediction:
    """One grader's output for one photograph."""

    task: GraderTask
    name: str
    view_index: int
    """The photograph's index among the eye's views."""
    probabilities: Mapping[str, float]
    """By class, mildest first."""
    thresholds: GraderThresholds
    severity: float | None = None
    """For plus, from 1 to 9: none counts 1, pre-plus 5 and plus 9, weighted by probability."""
    drawn: bool = False
    reliable: bool = True
    """If not, the prediction changes no finding."""


def prepare_grader_input(
    view: MeasuredView, focus: GraderFocus, enhanced: GraderImage, box: Box | None = None
) -> GraderImage:
    """Crop `enhanced` to `box`, or by default to the region of interest for `focus`."""
    box = box or _find_region_of_interest(view, focus, enhanced)
    if focus is GraderFocus.WINDOW:
        enhanced = insert_ridge_channel(enhanced, view.structures.maps["ridge"])
    return crop_square(enhanced, box)


def _find_region_of_interest(view: MeasuredView, focus: GraderFocus, enhanced: GraderImage) -> Box:
    canvas = view.structures.canvas
    if focus is GraderFocus.FIELD:
        return boxes.get_field_box(canvas)
    if focus is GraderFocus.DISC:
        return Box.from_centre(view.disc.centre if view.disc else canvas.centre, _POSTERIOR_POLE_PX)
    if focus is GraderFocus.WINDOW:
        box, side_px = boxes.find_likeliest_ridge_box(view.structures.maps["ridge"]), WINDOW_PX
    elif focus is GraderFocus.CANNY:
        box, side_px = boxes.find_canny_box(enhanced, canvas.field), _VESSEL_END_PX
    else:
        box, side_px = boxes.get_ridge_box(view.ridge_pieces), _VESSEL_END_PX
    box = box.expand_to_square() if box else None
    box = box or boxes.find_vessel_end_box(canvas, view.lines, view.disc, side_px)
    return box.shift_into(boxes.get_field_box(canvas))


def run_graders(
    graders: Sequence[Grader], views: Sequence[MeasuredView]
) -> tuple[GraderPrediction, ...]:
    predictions = []
    for index, view in enumerate(views):
        applicable = [grader for grader in graders if _is_applicable(grader.settings, view, views)]
        if not (applicable and view.gradable):
            continue
        enhanced = apply_clahe(view.structures.canvas)
        for grader in applicable:
            image = prepare_grader_input(view, grader.settings.focus, enhanced)
            predictions.append(_build_prediction(grader.settings, index, grader(image)))
    return tuple(predictions)


def _is_applicable(
    grader: GraderSettings, view: MeasuredView, views: Sequence[MeasuredView]
) -> bool:
    """Return whether one of the grader's classes can apply to `view`, since it must choose one."""
    if grader.task is GraderTask.PLUS:
        return view.disc is not None
    if grader.task is GraderTask.STAGE:
        return bool(view.ridge_pieces) or "0" in grader.classes
    if grader.task is GraderTask.A_ROP:  # Away from its ridge, a type 1 eye looks like A-ROP.
        return bool(view.ridge_pieces) or not any(other.ridge_pieces for other in views)
    return True


def _build_prediction(
    grader: GraderSettings, view_index: int, probabilities: Mapping[str, float]
) -> GraderPrediction:
    severity = None
    if grader.task is GraderTask.PLUS:
        severity = sum(
            _SEVERITY_BY_PLUS_GRADE[name] * probability
            for name, probability in probabilities.items()
        )
    return GraderPrediction(
        task=grader.task,
        name=grader.name,
        view_index=view_index,
        probabilities=probabilities,
        thresholds=grader.thresholds or get_default_thresholds(grader.task),
        severity=severity,
        drawn=grader.drawn,
        reliable=grader.reliable,
    )
