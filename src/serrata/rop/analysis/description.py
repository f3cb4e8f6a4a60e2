"""Convert an eye's grading to results, in the photographs' own pixels."""

from typing import Any, Literal

import numpy as np

from serrata.rop.analysis.classification import (
    DETACHMENT_STAGES,
    get_reported_prediction,
    infer_laterality,
)
from serrata.rop.analysis.coverage import ClockHourCoverage
from serrata.rop.analysis.grading import EyeGrading, find_ridge_zones, has_raised_tortuosity
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.registration import ViewPosition, has_same_disc
from serrata.rop.analysis.results import (
    ClockResult,
    DiscResult,
    FieldResult,
    GraderResult,
    ImageResult,
    MaculaResult,
    RidgeResult,
)
from serrata.rop.analysis.tortuosity import FAR_OUTSIDE_DEVIATIONS
from serrata.rop.analysis.vascular_severity import compute_vascular_severity
from serrata.rop.findings import NO_RIDGE, ARop, Plus, Stage, sort_terms


def describe_view(file: str, grading: EyeGrading, index: int) -> ImageResult:
    view, position = grading.registration.views[index], grading.registration.positions[index]
    canvas, transform = view.structures.canvas, view.placement
    x, y = transform.to_photograph(canvas.centre).round(1).tolist()
    fields: dict[str, Any] = {
        "file": file,
        "size": transform.photograph_size,
        "camera": view.camera,
        "pixel_digest": canvas.compute_digest(),
        "field": FieldResult(x=x, y=y, diameter_px=round(2 * canvas.radius * transform.scale, 1)),
    }
    if prediction := get_reported_prediction(view):
        fields["grade"] = prediction.grade
        fields["grade_probabilities"] = dict(prediction.probabilities)
        fields["rop_score"] = 1 - prediction.probabilities["normal"]
    if not view.gradable:
        return ImageResult(status="ungradable", reason=view.quality.fault, **fields)
    if position and grading.hour_coverage:
        fields |= _describe_geometry(view, position, grading.hour_coverage)
    if view.vessels:
        fields["tortuosity"] = view.vessels.whole.tortuosity
        fields["tortuosity_deviations"] = view.tortuosity_deviations
        fields["calibre_dd"] = view.vessels.whole.calibre_dd
        fields["vascular_severity"] = compute_vascular_severity([view])
        fields["quadrants"] = view.vessels.quadrants
    if view.ridge_pieces:
        fields["ridge"] = _describe_ridge(grading, index)
    fields["graders"] = tuple(
        GraderResult(
            grader=prediction.name,
            probabilities=dict(prediction.probabilities),
            severity=prediction.severity,
            drawn=prediction.drawn,
            used=prediction.reliable,
        )
        for prediction in grading.grader_predictions
        if prediction.view_index == index
    )
    fields["rop_score"] = max(fields.get("rop_score", 0), _score_measurements(grading, index))
    rop = _classify_rop(grading, index, fields["rop_score"])
    return ImageResult(status="ok", rop=rop, laterality=infer_laterality(view), **fields)


def _score_measurements(grading: EyeGrading, index: int) -> float:
    """Score an accepted ridge, or vessels far outside the normal range, from 0.5 to 1; else 0."""
    view = grading.registration.views[index]
    ratio = 0 if Stage.ZERO in grading.assessments[index].stages else view.ridge_ratio
    if view.vessels:
        ratio = max(ratio, (view.tortuosity_deviations or 0) / FAR_OUTSIDE_DEVIATIONS)
    return ratio / (1 + ratio) if ratio >= 1 else 0


def _classify_rop(grading: EyeGrading, index: int, score: float) -> Literal["yes", "no", "unknown"]:
    """Call a clear view "no" even if another view has a ridge; an uncertain one is "unknown"."""
    findings, assessment = grading.findings, grading.assessments[index]
    view = grading.registration.views[index]
    eye_wide_disease = (
        Plus.NONE not in findings.plus
        or findings.a_rop is not ARop.NO
        or not findings.stage.isdisjoint(DETACHMENT_STAGES)
    )
    staged = bool(findings.stage - NO_RIDGE)
    if score >= 0.5:
        return "yes" if staged or eye_wide_disease else "unknown"
    # A stage that no view accounts for comes from a clinician or a grader.
    unexplained = staged and all(other.stages <= NO_RIDGE for other in grading.assessments)
    tortuous = Plus.PLUS in findings.plus and has_raised_tortuosity(view)
    clear = assessment.stages <= NO_RIDGE and not assessment.laser_scars
    return "no" if clear and not (eye_wide_disease or unexplained or tortuous) else "unknown"


def _describe_geometry(
    view: MeasuredView, position: ViewPosition, coverage: ClockHourCoverage
) -> dict[str, object]:
    transform = view.placement
    own_disc = view.disc if has_same_disc(view, position) else None
    disc = own_disc or position.disc
    x, y = transform.to_photograph(disc.centre).round(1).tolist()
    diameter = disc.diameter * transform.scale
    source: Literal["detected", "registered", "marked"]
    source = "registered" if not own_disc else "marked" if view.disc_marked else "detected"
    macula = transform.to_photograph(position.to_eye.apply_inverse(coverage.fovea)).round(1)
    vessels = (
        position.to_eye(view.lines.confident_vessel_points) if view.lines else np.empty((0, 2))
    )
    return {
        "disc": DiscResult(x=x, y=y, diameter_px=round(diameter, 1), source=source),
        "macula": MaculaResult(
            x=macula[0], y=macula[1], source="marked" if coverage.fovea_marked else "estimated"
        ),
        "zone_radii_px": {
            zone: round(edge * diameter, 1) for zone, edge in coverage.scale.edges_dd.items()
        },
        "vessel_reach_dd": round(np.hypot(*vessels.T).max(), 2) if len(vessels) else None,
    }


def _describe_ridge(grading: EyeGrading, index: int) -> RidgeResult:
    view, position = grading.registration.views[index], grading.registration.positions[index]
    outline = view.ridge_outline
    corners = view.placement.to_photograph([outline.min(axis=0), outline.max(axis=0)])
    box = corners.round().astype(int).ravel().tolist()
    if not (position and grading.hour_coverage) or grading.registration.discs_disagree:
        return RidgeResult(box=box, zone=None, distance_dd=None)
    return RidgeResult(
        box=box,
        zone=sort_terms(find_ridge_zones(grading.registration, index, grading.hour_coverage.scale)),
        distance_dd=round(position.measure_distance_dd(outline), 2),
    )


def describe_clock(coverage: ClockHourCoverage) -> ClockResult:
    seen, reach, ridge = (
        {hour: round(distance, 2) for hour, distance in by_hour.items()}
        for by_hour in (coverage.seen_dd, coverage.reach_dd, coverage.ridge_dd)
    )
    return ClockResult(
        zone_edges_dd=coverage.scale.edges_dd, seen_dd=seen, vessel_reach_dd=reach, ridge_dd=ridge
    )
