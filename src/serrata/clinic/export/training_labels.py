"""Derive a photograph's training labels from the signed findings of its eye."""

from collections.abc import Iterable
from dataclasses import replace

from serrata.rop.advice import RopType, advise
from serrata.rop.findings import ANY_PLUS, ANY_STAGE, ANY_ZONE, NO_RIDGE, ARop, Stage
from serrata.rop.records.models import AnalysedPhotograph, EyeAnalysis
from serrata.training.datasets.labels import parse_class
from serrata.vision.graders import GraderTask

_PUBLISHED_LABELS: dict[str, str] = {Stage.MATURE: "normal", RopType.DETACHMENT: "stage 4"}


def derive_training_labels(
    photograph: AnalysedPhotograph, eye: EyeAnalysis, *, treated: bool
) -> dict[str, str | None]:
    """Return the label of `photograph` for each task, or None where it has none.

    Automatic findings give no label, or a grader would train on Serrata's own predictions. A plus
    label requires a visible disc, and a stage label a visible ridge.
    """
    overrides, marks, image = eye.verdict, photograph.marks, photograph.image
    disc_shown = _resolve_visibility(
        marks.disc_visible, bool(image.disc and _is_disc_in_view(photograph))
    )
    ridge_shown = _resolve_visibility(marks.ridge_visible, image.ridge is not None)
    stages = overrides.stage or ()
    if not (ridge_shown or NO_RIDGE.issuperset(stages)):
        stages = ()
    types = () if treated else _list_stated_types(eye)  # The types are those of untreated eyes.
    return {
        "stage": _find_common_class(stages, GraderTask.STAGE),
        "rop": _find_common_class(
            (_PUBLISHED_LABELS.get(stage, f"stage {stage}") for stage in stages), GraderTask.ROP
        ),
        "plus": _find_common_class(overrides.plus or (), GraderTask.PLUS) if disc_shown else None,
        "type": str(types[0]) if len(types) == 1 else None,
        "treatable": _find_common_class(types, GraderTask.TREATABLE),
    }


def _resolve_visibility(marked: bool | None, detected: bool) -> bool:
    return detected if marked is None else marked


def _is_disc_in_view(photograph: AnalysedPhotograph) -> bool:
    """Return whether the disc is in `photograph`. A registered disc may lie outside it."""
    disc, field = photograph.image.disc, photograph.image.field
    assert disc and field and photograph.image.size
    width, height = photograph.image.size
    in_frame = 0 <= disc.x < width and 0 <= disc.y < height
    return in_frame and abs(complex(disc.x - field.x, disc.y - field.y)) < field.diameter_px / 2


def _list_stated_types(eye: EyeAnalysis) -> tuple[RopType, ...]:
    overrides = eye.verdict
    if overrides.a_rop is ARop.CONFIRMED:
        return (RopType.A_ROP,)
    stated = replace(
        eye.findings,
        zone=overrides.zone or ANY_ZONE,
        stage=overrides.stage or ANY_STAGE,
        plus=overrides.plus or ANY_PLUS,
    )
    return advise(stated).type


def _find_common_class(terms: Iterable[str], task: GraderTask) -> str | None:
    """Return the class of `task` that all `terms` share, or None."""
    classes = {parse_class(_PUBLISHED_LABELS.get(term, term), task) for term in terms}
    return classes.pop() if len(classes) == 1 else None
