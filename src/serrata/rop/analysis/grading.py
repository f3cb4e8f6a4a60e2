"""Derive an eye's findings from its measured views."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median, median_high

from serrata.rop.analysis.classification import (
    RIDGE_STAGES,
    ViewAssessment,
    assess_views,
    infer_laterality,
)
from serrata.rop.analysis.corrections import NO_OVERRIDES
from serrata.rop.analysis.coverage import ClockHourCoverage, measure_coverage
from serrata.rop.analysis.grader_predictions import GraderPrediction, run_graders
from serrata.rop.analysis.image import MeasuredView
from serrata.rop.analysis.narrowing import combine_views, narrow_findings
from serrata.rop.analysis.registration import RegisteredViews, register_views
from serrata.rop.analysis.tortuosity import FAR_OUTSIDE_DEVIATIONS, RAISED_DEVIATIONS
from serrata.rop.analysis.vascularisation import (
    VascularExtent,
    measure_vascular_extent,
    narrow_zone,
)
from serrata.rop.analysis.zones import ZoneScale
from serrata.rop.findings import (
    ANY_PLUS,
    ANY_STAGE,
    ANY_ZONE,
    NO_RIDGE,
    ARop,
    Coverage,
    Eye,
    FindingOverrides,
    Findings,
    Plus,
    Stage,
    Zone,
)
from serrata.vision.graders import Grader, GraderTask
from serrata.vision.quality import QualityFault

RAISED_PLUS = frozenset({Plus.PRE_PLUS, Plus.PLUS})
_BORDERLINE_PLUS = frozenset({Plus.NONE, Plus.PRE_PLUS})
_MILD_STAGES = frozenset({Stage.ZERO, Stage.ONE, Stage.TWO})
_POSTERIOR_ZONES = frozenset({Zone.I, Zone.POSTERIOR_II})

type Registrar = Callable[[tuple[MeasuredView, ...]], RegisteredViews]
"""`register_views`, or a cache of it."""


class FindingSource(StrEnum):
    """The source of a finding."""

    MODEL = "trained model"
    MEASUREMENT = "measurement"
    CLINICIAN = "clinician"


@dataclass(frozen=True, slots=True)
class EyeGrading:
    findings: Findings
    sources: Mapping[str, FindingSource]
    """By finding; one that is unknown has none."""
    registration: RegisteredViews
    hour_coverage: ClockHourCoverage | None
    most_tortuous_view: MeasuredView | None
    """The view of the disc on which plus was judged."""
    assessments: Sequence[ViewAssessment]
    """One for each view."""
    grader_predictions: tuple[GraderPrediction, ...] = ()
    notes: tuple[str, ...] = ()
    """Warnings about the graders, and their disagreements with the measurements."""
    vascular_extent: VascularExtent | None = None
    """None for an eye that has a ridge, or no trusted disc."""


def grade_eye(
    views: Sequence[MeasuredView],
    eye: Eye | None = None,
    scale: ZoneScale | None = None,
    overrides: FindingOverrides = NO_OVERRIDES,
    graders: Sequence[Grader] = (),
    unread_count: int = 0,
    register: Registrar = register_views,
) -> EyeGrading:
    """Derive each finding from those before it, so that a clinician's `overrides` carry through.

    `unread_count` is the number of the eye's photographs that could not be read.
    """
    registration, scale = register(tuple(views)), scale or ZoneScale.from_estimate()
    coverage = measure_coverage(registration, eye or _infer_eye(views), scale)
    scale = coverage.scale if coverage else scale
    disc_views = [view for view in views if view.vessels and view.tortuosity_deviations is not None]
    most_tortuous = max(disc_views, key=lambda view: view.tortuosity_deviations or 0, default=None)
    zone_one_ridges = [
        bool(view.ridge_pieces and position and Zone.I in find_ridge_zones(registration, i, scale))
        for i, (view, position) in enumerate(zip(views, registration.positions, strict=True))
    ]
    assessments = assess_views(views, zone_one_ridges)
    view_stages = {index: a.stages for index, a in enumerate(assessments) if a.stages}
    classified_normal = all(assessments[index].classified_normal for index in view_stages)
    deviations = _pool_deviations(disc_views, [assessments[index] for index in view_stages])
    predicted_a_rop = any(assessment.a_rop for assessment in assessments)

    stage = overrides.stage or (combine_views(view_stages.values()) if view_stages else ANY_STAGE)
    measured_plus = _grade_plus(views, deviations, classified_normal=classified_normal)
    # Tortuosity misses plus in many severe eyes, so it cannot clear one that looks like stage 3.
    looks_severe = predicted_a_rop or (
        Stage.THREE in stage and any(a.likeliest_stage is Stage.THREE for a in assessments)
    )
    plus = overrides.plus or (measured_plus | RAISED_PLUS if looks_severe else measured_plus)
    zone = overrides.zone or _grade_zone(registration, coverage, has_ridge=bool(stage - NO_RIDGE))
    far_outside = (deviations or 0) >= FAR_OUTSIDE_DEVIATIONS
    measured_a_rop = far_outside and bool(stage & NO_RIDGE or zone & _POSTERIOR_ZONES)
    is_suspected = (measured_a_rop or predicted_a_rop) and Plus.PLUS in plus
    is_complete = coverage is not None and coverage.is_complete and not registration.discs_disagree
    has_unread_view = unread_count > 0 or any(
        view.quality.fault is QualityFault.OPACITY for view in views
    )
    findings = Findings(
        zone=zone,
        stage=stage,
        plus=plus,
        a_rop=ARop.SUSPECTED if is_suspected else ARop.NO,
        coverage=Coverage.COMPLETE if is_complete else Coverage.INCOMPLETE,
        disc_seen=deviations is not None or overrides.plus is not None,
        # A clinician who gives the stage has judged the retina, which overrides both of these.
        laser_scars=any(a.laser_scars for a in assessments) and not overrides.stage,
        unread_view=has_unread_view and not overrides.stage,
    )
    findings = replace(findings, **overrides.get_stated_findings())
    sources = {}
    if stage != ANY_STAGE:
        sources["stage"] = FindingSource.MODEL
    if plus != ANY_PLUS:
        sources["plus"] = FindingSource.MEASUREMENT
    if predicted_a_rop or deviations is not None:
        sources["a_rop"] = FindingSource.MODEL if predicted_a_rop else FindingSource.MEASUREMENT
    predictions = run_graders(graders, views)
    for index in (p.view_index for p in predictions if p.task is GraderTask.STAGE and p.reliable):
        if views[index].ridge_pieces:  # A stage grader chooses among all the stages of a ridge.
            view_stages[index] |= RIDGE_STAGES
    raised_at_disc = (deviations or 0) >= RAISED_DEVIATIONS
    narrowed = narrow_findings(
        findings,
        predictions,
        stages=view_stages,
        pluses={
            index: _grade_plus(
                [view],
                view.tortuosity_deviations if view.vessels else None,
                classified_normal=classified_normal,
            )
            for index, view in enumerate(views)
            if view.shows_disc or (has_raised_tortuosity(view) and not raised_at_disc)
        },
        settled=overrides.get_stated_findings(),
    )
    findings, extent = narrowed.findings, None
    has_ridge = any(view.ridge_pieces for view in views) and bool(findings.stage - NO_RIDGE)
    if coverage and not (has_ridge or registration.discs_disagree):
        extent = measure_vascular_extent(registration, coverage)
        findings = replace(findings, zone=overrides.zone or narrow_zone(findings, extent))
    if findings.zone != ANY_ZONE:
        sources["zone"] = FindingSource.MEASUREMENT
    sources |= dict.fromkeys(narrowed.changed, FindingSource.MODEL)
    sources |= dict.fromkeys(overrides.get_stated_findings(), FindingSource.CLINICIAN)
    return EyeGrading(
        findings,
        sources,
        registration,
        coverage,
        most_tortuous,
        assessments,
        narrowed.predictions,
        narrowed.notes,
        extent,
    )


def has_raised_tortuosity(view: MeasuredView) -> bool:
    """Test `view`, with a higher threshold without a disc: peripheral vessels wind more."""
    threshold = RAISED_DEVIATIONS if view.vessels else FAR_OUTSIDE_DEVIATIONS
    return (view.tortuosity_deviations or 0) >= threshold


def find_ridge_zones(
    registration: RegisteredViews, index: int, scale: ZoneScale
) -> frozenset[Zone]:
    """Return the zones in which the most posterior ridge point of view `index` may lie."""
    position = registration.positions[index]
    if position is None or registration.discs_disagree:
        return ANY_ZONE
    nearest = position.measure_distance_dd(registration.views[index].ridge_outline)
    return scale.find_zones_at(nearest, position.error_dd)


def _infer_eye(views: Sequence[MeasuredView]) -> Eye | None:
    """Return the side that the views show, or None if none is sure or they disagree."""
    sides = {side for view in views if (side := infer_laterality(view))}
    return sides.pop() if len(sides) == 1 else None


def _pool_deviations(
    disc_views: Sequence[MeasuredView], assessments: Sequence[ViewAssessment]
) -> float | None:
    """Return the eye's tortuosity deviations, or None without `disc_views`.

    The views show the same vessels, so their maximum grows with their number. It is used only
    where `assessments` do not all classify the eye as normal or mild.
    """
    values = [view.tortuosity_deviations or 0 for view in disc_views]
    if not values:
        return None
    if all(assessment.classified_normal for assessment in assessments):
        return median(values)
    is_mild = all(a.likeliest_stage in _MILD_STAGES and not a.a_rop for a in assessments)
    return median_high(values) if is_mild else max(values)


def _grade_plus(
    views: Sequence[MeasuredView], deviations: float | None, *, classified_normal: bool
) -> frozenset[Plus]:
    """Grade plus from `deviations`, the tortuosity at the disc, and from views without the disc.

    In an eye that is `classified_normal`, only tortuosity far outside the normal range at the
    disc can be plus disease.
    """
    if deviations is None:
        return RAISED_PLUS if any(map(has_raised_tortuosity, views)) else ANY_PLUS
    if deviations < RAISED_DEVIATIONS:
        peripheral_views = (view for view in views if not view.vessels)
        hinted = not classified_normal and any(map(has_raised_tortuosity, peripheral_views))
        return ANY_PLUS if hinted else frozenset({Plus.NONE})
    borderline = classified_normal and deviations < FAR_OUTSIDE_DEVIATIONS
    return _BORDERLINE_PLUS if borderline else RAISED_PLUS


def _grade_zone(
    registration: RegisteredViews, coverage: ClockHourCoverage | None, *, has_ridge: bool
) -> frozenset[Zone]:
    if coverage is None or registration.discs_disagree:
        return ANY_ZONE
    with_ridge = [index for index, view in enumerate(registration.views) if view.ridge_pieces]
    if not (with_ridge and has_ridge):
        error_dd = max(position.error_dd for _, position in registration.list_joined_views())
        return coverage.scale.find_zones_beyond(min(coverage.reach_dd.values()), error_dd)
    # The eye takes the most posterior of its ridges, whichever zone each turns out to be in.
    order = list(Zone)
    spans = [
        [*map(order.index, find_ridge_zones(registration, i, coverage.scale))] for i in with_ridge
    ]
    return frozenset(order[min(map(min, spans)) : min(map(max, spans)) + 1])
