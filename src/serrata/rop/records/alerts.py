"""The alerts that the visit and review pages show for an eye's photographs."""

from dataclasses import dataclass

from serrata.rop.advice import Action, Advice
from serrata.rop.analysis.notes import list_record_conflicts
from serrata.rop.findings import Eye, Treatment
from serrata.rop.records.models import EyeAnalysis
from serrata.rop.records.wording import format_grade


@dataclass(frozen=True)
class EyeAlerts:
    """Disease and photograph quality are separate: an eye can have both, or either."""

    grade: str
    """The classifier's likeliest grade with its probability, or empty without one."""
    is_alarm: bool
    """Whether the ophthalmologist must be told today."""
    disease_seen: bool
    needs_disc_view: bool
    a_rop_assessed: bool
    warnings: tuple[str, ...]


def get_alerts(eye: Eye, analysis: EyeAnalysis, advice: Advice, *, had_laser: bool) -> EyeAlerts:
    """Summarise an analysis. `had_laser` is whether any laser treatment of the eye is recorded."""
    grade = ""
    if analysis.grade and analysis.grade_probability is not None:
        grade = format_grade(analysis.grade, analysis.grade_probability)
    treatment = Treatment.LASER if had_laser else None
    lacks_disc = not analysis.automatic.disc_seen or "disc" in analysis.missing_views
    return EyeAlerts(
        grade=grade,
        is_alarm=advice.action in (Action.TREAT, Action.URGENT),
        disease_seen=analysis.disease_seen,
        needs_disc_view=bool(analysis.photographs) and lacks_disc,
        a_rop_assessed=analysis.a_rop is not None,
        warnings=tuple(list_record_conflicts(analysis, eye, treatment)),
    )
