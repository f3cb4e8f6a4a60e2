"""The criteria for ending screening. They apply only to an examination by ophthalmoscope."""

from dataclasses import dataclass

from serrata.rop.findings import ARop, Course, Coverage, Findings, Treatment, Zone, parse_treatment
from serrata.rop.rules.evaluator import list_possible_cases
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE, GuidelineLike, load_guideline
from serrata.rop.rules.rule_schema import read_discharge_rows
from serrata.rop.rules.sources import RuleStatus


@dataclass(frozen=True)
class DischargeCriterion:
    """A criterion for ending screening, with the preconditions that remain to be confirmed."""

    text: str
    citation: str
    status: RuleStatus
    never_posterior: bool = False
    """The precondition that there was never ROP in zone I or II."""
    postmenstrual_weeks: int = 0
    """The minimum postmenstrual age."""


def match_discharge_criteria(
    findings: Findings,
    treatment: Treatment | None = None,
    *,
    guideline: GuidelineLike = DEFAULT_GUIDELINE,
    by_photographs: bool = False,
) -> tuple[DischargeCriterion, ...]:
    """Return the criteria that hold for every case that `findings` allow."""
    restrictions, treatment = load_guideline(guideline).ending, parse_treatment(treatment)
    if (
        by_photographs
        or findings.coverage is Coverage.INCOMPLETE
        or not findings.disc_seen
        or findings.unread_view
        or findings.a_rop is not ARop.NO
        or findings.course is Course.REACTIVATED
        or findings.zone == {Zone.I}  # A stated zone I contradicts even a mature retina.
    ):
        return ()
    cases = list_possible_cases(findings)
    excluded = {
        name
        for name, restriction in restrictions
        if not restriction.applies
        or (restriction.when and not all(map(restriction.when.matches_case, cases)))
    }
    return tuple(
        DischargeCriterion(
            row.text, *row.get_provenance(), row.never_posterior, row.postmenstrual_weeks
        )
        for name, row in read_discharge_rows().items()
        if row.treatment is treatment
        and name not in excluded
        and all(map(row.when.matches_case, cases))
    )
