"""Summarise a graded eye: its likeliest findings, its severity, and the photographs to retake."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from serrata.rop.analysis.classification import (
    DETACHMENT_STAGES,
    compute_severity,
    get_reported_prediction,
    infer_laterality,
)
from serrata.rop.analysis.grading import EyeGrading, FindingSource
from serrata.rop.analysis.results import EyeSummary, MostLikelyFindings, RetakeRequest
from serrata.rop.analysis.vascular_severity import compute_vascular_severity
from serrata.rop.findings import ANY_STAGE, NO_RIDGE, ARop, Eye, Plus, Stage, Zone, sort_terms
from serrata.rop.rules.evaluator import list_possible_cases, list_possible_types
from serrata.vision.prediction_sets import pool_views

_GRADES_BY_SEVERITY = (
    *("normal", "stage 1", "stage 2", "laser"),
    *("stage 3", "A-ROP", "stage 4", "stage 5"),
)


def summarise_eye(
    grading: EyeGrading, eye: Eye | None, files: Sequence[str], unread_files: Sequence[str]
) -> EyeSummary:
    """Summarise `grading`. `files` names its views, which are filed under `eye`."""
    views, findings = grading.registration.views, grading.findings
    predictions = {
        file: prediction
        for file, view, assessment in zip(files, views, grading.assessments, strict=True)
        if assessment.stages and (prediction := get_reported_prediction(view))
    }
    grade_file = max(
        predictions,
        key=lambda file: (
            _GRADES_BY_SEVERITY.index(predictions[file].grade),
            max(predictions[file].probabilities.values()),
        ),
        default=None,
    )
    worst = None if grade_file is None else predictions[grade_file]
    severities = [compute_severity(prediction) for prediction in predictions.values()]
    most_likely = _find_most_likely(grading)
    return EyeSummary(
        grade=worst.grade if worst else None,
        grade_probability=worst.probabilities[worst.grade] if worst else None,
        grade_file=grade_file,
        most_likely=most_likely,
        severity_score=pool_views(severities) if severities else None,
        vascular_severity=compute_vascular_severity(views),
        vascular_extent=grading.vascular_extent,
        disease_seen=(
            most_likely.stage not in {None, *NO_RIDGE}
            or Plus.NONE not in findings.plus
            or findings.a_rop is not ARop.NO
            or findings.laser_scars
            or not findings.stage.isdisjoint(DETACHMENT_STAGES)
        ),
        retakes=tuple(_list_retakes(grading, files, unread_files)),
        laser_scars=any(assessment.laser_scars for assessment in grading.assessments),
        wrong_side_files=tuple(
            file
            for file, view in zip(files, views, strict=True)
            if eye and infer_laterality(view) not in (None, eye)
        ),
    )


def find_unjoined_files(grading: EyeGrading, files: Sequence[str]) -> list[str]:
    """Return the gradable photographs that could not be registered to the view of the disc."""
    joined = [view for view, _ in grading.registration.list_joined_views()]
    pairs = zip(files, grading.registration.views, strict=True)
    return [file for file, view in pairs if joined and view.gradable and view not in joined]


def _list_retakes(
    grading: EyeGrading, files: Sequence[str], unread_files: Sequence[str]
) -> Iterator[RetakeRequest]:
    if not grading.findings.disc_seen:
        yield RetakeRequest(reason="no disc view")
    yield from (RetakeRequest(reason="unread", file=file) for file in unread_files)
    unjoined_files = find_unjoined_files(grading, files)
    for file, view in zip(files, grading.registration.views, strict=True):
        if not view.gradable:
            yield RetakeRequest(reason="ungradable", file=file)
        elif view.hints_at_ridge:
            yield RetakeRequest(reason="ridge at edge", file=file)
        elif file in unjoined_files:
            yield RetakeRequest(reason="not joined", file=file)


def _find_most_likely(grading: EyeGrading) -> MostLikelyFindings:
    findings = grading.findings
    a_rop = findings.a_rop is ARop.CONFIRMED or (
        findings.a_rop is ARop.SUSPECTED
        and any(v.prediction and v.prediction.grade == "A-ROP" for v in grading.registration.views)
    )
    zone, stage = _find_likeliest_zone(grading), _find_likeliest_stage(grading)
    plus = None
    if "plus" in grading.sources or a_rop:
        # A-ROP has plus by definition. Otherwise the mildest grade of a set is the commonest.
        plus = sort_terms(findings.plus)[-1 if a_rop else 0]
    if stage is None:
        return MostLikelyFindings(zone=zone, plus=plus)
    likeliest = replace(
        findings,
        zone=frozenset({zone or Zone.II}),
        stage=frozenset({stage}),
        plus=frozenset({plus or Plus.NONE}),
        a_rop=ARop.CONFIRMED if a_rop else ARop.NO,
    )
    (rop_type,) = list_possible_types(list_possible_cases(likeliest))
    return MostLikelyFindings(zone=zone, stage=stage, plus=plus, type=rop_type)


def _find_likeliest_stage(grading: EyeGrading) -> Stage | None:
    """Return the member of the eye's set that is nearest to its worst view's likeliest stage."""
    stages = grading.findings.stage
    by_view = [a.likeliest_stage for a in grading.assessments if a.likeliest_stage]
    if not by_view:
        return None if stages == ANY_STAGE else sort_terms(stages)[0]
    order = list(Stage)
    worst_index = max(map(order.index, by_view))
    return min(sort_terms(stages), key=lambda stage: abs(order.index(stage) - worst_index))


def _find_likeliest_zone(grading: EyeGrading) -> Zone | None:
    """Return the zone of the nearest ridge or vessel front, or else zone II, the commonest."""
    zones, coverage = sort_terms(grading.findings.zone), grading.hour_coverage
    if "zone" not in grading.sources and (coverage is None or grading.registration.discs_disagree):
        return None
    borders_dd = list(coverage.ridge_dd.values()) if coverage else []
    if (extent := grading.vascular_extent) and extent.ends_seen:
        borders_dd = [extent.distance_dd]
    if coverage and borders_dd and grading.sources.get("zone") is not FindingSource.CLINICIAN:
        nearest_dd, edges_dd = min(borders_dd), coverage.scale.edges_dd
        return next((zone for zone in zones[:-1] if nearest_dd <= edges_dd[zone]), zones[-1])
    return Zone.II if Zone.II in zones else zones[0]
