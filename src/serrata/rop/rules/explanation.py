"""Explain a rule decision: its rule, and the unknown findings that could change it."""

from dataclasses import dataclass
from operator import attrgetter

from serrata.reporting.text import capitalize_first, format_count
from serrata.rop.findings import Coverage, Findings
from serrata.rop.rules.follow_up import FollowUpPlan, RuleDecision
from serrata.rop.rules.rule_schema import Action


@dataclass(frozen=True)
class Unknown:
    """An unsettled finding that could change the advice, and a sentence on what would settle it."""

    finding: str
    settled_by: str

    def __str__(self) -> str:
        return f"{capitalize_first(self.finding)}: {self.settled_by}"


_INSTRUCTIONS = {
    Action.TREAT: "Treat",
    Action.URGENT: "Have an ophthalmologist examine the eye",
    Action.REPEAT: "Repeat the photographs, or examine the eye,",
    Action.REVIEW: "Examine again",
}

_DISC_VIEW = Unknown("disc view", "Take a sharp, well-lit photograph that shows the optic disc.")
_COVERAGE = Unknown(
    "coverage",
    "Photograph five views (disc, temporal, nasal, superior, inferior) or examine the periphery.",
)
_UNKNOWN_BY_FIELD = {
    "plus": Unknown("plus", "Have a clinician grade the vessels around the disc."),
    "stage": Unknown(
        "stage", "Have a clinician grade the border between vascular and avascular retina."
    ),
    "zone": Unknown(
        "zone", "See the disc, the fovea and the most posterior end of the vessels together."
    ),
    "a_rop": Unknown("A-ROP", "Have a clinician examine the eye; photographs can only suspect it."),
    "day": Unknown(
        "days since treatment", "Give the date of the treatment and of the examination."
    ),
}


def describe_decision(findings: Findings, decision: RuleDecision) -> tuple[str, str, str]:
    """Return the `rule`, `reason` and `instruction` of the advice for `decision`."""
    plan, rule = decision.plan, decision.rule
    reason = capitalize_first(rule.finding) + (
        "" if decision.is_certain else " cannot be ruled out"
    )
    if plan.action is Action.REVIEW and _affects_plan("day", decision):
        reason = "The days since treatment are not known, so the earliest visit applies"
    listed = f" ({findings})" if plan.action in (Action.TREAT, Action.URGENT) else ""
    verb_phrase = (decision.is_certain and rule.instruction) or _INSTRUCTIONS[plan.action]
    instruction = f"{verb_phrase} {_describe_interval(plan)}."
    return f"{reason}{listed}. {instruction}", f"{reason}.", instruction


def list_unknowns(findings: Findings, decision: RuleDecision) -> tuple[Unknown, ...]:
    """List the uncertain `findings` that could change the action or the days of `decision`."""
    action = decision.plan.action
    if action is Action.TREAT:
        return ()
    # Without a usable view, the grades cannot be settled one by one.
    fields = ["day"] if action is Action.REPEAT else list(_UNKNOWN_BY_FIELD)
    unknowns = [_UNKNOWN_BY_FIELD[field] for field in fields if _affects_plan(field, decision)]
    if not findings.disc_seen:
        unknowns.insert(0, _DISC_VIEW)
    elif findings.coverage is Coverage.INCOMPLETE:
        unknowns.append(_COVERAGE)
    return tuple(unknowns)


def _affects_plan(field: str, decision: RuleDecision) -> bool:
    """Return whether two cases that differ only in `field` have different plans."""
    get_other_fields = attrgetter(*_UNKNOWN_BY_FIELD.keys() - {field})
    plan_by_other_fields: dict[object, FollowUpPlan] = {}
    return any(
        plan_by_other_fields.setdefault(get_other_fields(case), plan) != plan
        for case, plan in decision.plan_by_case.items()
    )


def _describe_interval(plan: FollowUpPlan) -> str:
    target = f"within {format_count(plan.within_days, 'day')}"
    if plan.latest_days == plan.within_days:
        return target
    return f"{target}, {plan.latest_days} at the latest"
