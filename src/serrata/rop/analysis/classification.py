"""Reconcile the classifier's prediction sets with what was measured in each view."""

from collections.abc import Sequence
from dataclasses import dataclass

from serrata.rop.analysis.image import STRONG_RIDGE_RATIO, MeasuredView
from serrata.rop.findings import ANY_STAGE, Eye, Stage, parse_stages
from serrata.vision.classifier import ClassifierPrediction
from serrata.vision.grade_sets import DETACHMENT_STAGE, GradeSet, predict_grade_sets

RIDGE_STAGES = frozenset({Stage.ONE, Stage.TWO, Stage.THREE})
DETACHMENT_STAGES = frozenset(Stage) - ANY_STAGE - {Stage.MATURE}
SEVERE_GRADES = ("stage 3", "stage 4", "stage 5", "A-ROP")
MIN_SIDE_PROBABILITY = 0.9
_NO_RIDGE_SEEN = frozenset({Stage.ZERO})
_FAINT_LINE_STAGES = frozenset({Stage.ZERO, Stage.ONE})


@dataclass(frozen=True, slots=True)
class ViewAssessment:
    """What one view shows, by the classifier and the ridge finder together."""

    stages: frozenset[Stage]
    """Empty if the view is ungradable and shows nothing alarming."""
    likeliest_stage: Stage | None = None
    a_rop: bool = False
    laser_scars: bool = False
    classified_normal: bool = False
    """The classifier's prediction set holds "normal" alone."""


def assess_views(
    views: Sequence[MeasuredView], zone_one_ridges: Sequence[bool]
) -> list[ViewAssessment]:
    """Assess the views of one eye. `zone_one_ridges` marks each ridge that may be in zone I."""
    predictions = {
        index: view.prediction
        for index, view in enumerate(views)
        if view.prediction and (view.gradable or _is_alarming(view.prediction))
    }
    grade_sets: dict[int, GradeSet] = {}
    if predictions:
        rows = [list(prediction.probabilities.values()) for prediction in predictions.values()]
        thresholds = next(iter(predictions.values())).thresholds
        grade_sets = dict(zip(predictions, predict_grade_sets(rows, thresholds), strict=True))
    return [
        _assess_view(view, grade_sets.get(index), zone_one_ridge=zone_one_ridges[index])
        for index, view in enumerate(views)
    ]


def compute_severity(prediction: ClassifierPrediction) -> float:
    """Return the probability of stage 3 or worse, or A-ROP."""
    return min(sum(prediction.probabilities[grade] for grade in SEVERE_GRADES), 1.0)


def get_reported_prediction(view: MeasuredView) -> ClassifierPrediction | None:
    """Return the view's prediction, unless it would call an ungradable photograph normal."""
    prediction = view.prediction
    return prediction if prediction and (view.gradable or prediction.grade != "normal") else None


def infer_laterality(view: MeasuredView) -> Eye | None:
    """Return the side that an upright view of the disc shows, or None if it is in doubt."""
    if not (view.prediction and view.shows_disc):
        return None
    left_probability = view.prediction.left_probability
    if left_probability >= MIN_SIDE_PROBABILITY:
        return Eye.LEFT
    return Eye.RIGHT if 1 - left_probability >= MIN_SIDE_PROBABILITY else None


def _is_alarming(prediction: ClassifierPrediction) -> bool:
    """Return whether severe disease or laser scars are probable, which can hide the vessels."""
    return compute_severity(prediction) + prediction.probabilities["laser"] >= 0.5


def _assess_view(
    view: MeasuredView, grade_set: GradeSet | None, *, zone_one_ridge: bool
) -> ViewAssessment:
    measured = _measure_stages(view)
    if not (grade_set and view.prediction):
        return ViewAssessment(measured)
    classified_normal = grade_set.stages == range(1) and not (grade_set.a_rop or grade_set.laser)
    predicted = frozenset().union(*(parse_stages(str(stage)) for stage in grade_set.stages))
    grade = view.prediction.grade
    if not view.gradable:
        stages = ANY_STAGE  # It may raise an alarm, but it rules nothing out.
    elif view.marks.ridge_visible is False or grade == "laser":
        stages = measured
    elif grade == "A-ROP":  # This label, like "laser", carries no stage.
        stages = RIDGE_STAGES if view.ridge_pieces else ANY_STAGE
    elif not view.ridge_pieces:
        stages = predicted | _FAINT_LINE_STAGES if view.hints_at_ridge else predicted
    elif grade_set.likeliest_stage == 0:
        # The two disagree. Only a weak line in a view that is surely normal is left in doubt.
        doubtful = classified_normal and view.ridge_ratio < STRONG_RIDGE_RATIO
        stages = _FAINT_LINE_STAGES if doubtful else RIDGE_STAGES
    else:
        stages = predicted - _NO_RIDGE_SEEN
        if zone_one_ridge:
            # Stage 3 in zone I needs treatment, and is flat; the training labels have no zones.
            stages |= {stage for stage in RIDGE_STAGES if stage > min(stages)}
    likeliest = grade_set.likeliest_stage
    return ViewAssessment(
        stages=stages | (predicted & DETACHMENT_STAGES),
        likeliest_stage=Stage.FOUR_A if likeliest == DETACHMENT_STAGE else Stage(str(likeliest)),
        a_rop=grade_set.a_rop,
        laser_scars=grade_set.laser,
        classified_normal=classified_normal,
    )


def _measure_stages(view: MeasuredView) -> frozenset[Stage]:
    """Return the stages that the ridge finder alone allows."""
    if view.ridge_pieces:
        return RIDGE_STAGES
    if view.hints_at_ridge:
        return ANY_STAGE
    return _NO_RIDGE_SEEN if view.gradable else frozenset()
