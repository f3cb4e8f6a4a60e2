"""Derive the next action, its dates and its rule from the findings in one eye."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache

from pydantic import TypeAdapter

from serrata.errors import InputError
from serrata.rop.dates import parse_past_date
from serrata.rop.findings import Coverage, Findings, Plus, Stage, Treatment, parse_treatment
from serrata.rop.rules.evaluator import RopType, list_possible_cases, list_possible_types
from serrata.rop.rules.explanation import Unknown, describe_decision, list_unknowns
from serrata.rop.rules.follow_up import ACTION_RANK, evaluate_rules
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE, Guideline, GuidelineLike, load_guideline
from serrata.rop.rules.referral import Answer, assess_referral
from serrata.rop.rules.rule_schema import Action, read_every_eye_rules, read_treated_rules
from serrata.rop.rules.sources import RuleStatus

__all__ = ["Action", "Advice", "Answer", "RopType", "Unknown", "advise"]

_TYPE_RANK = {rop_type: rank for rank, rop_type in enumerate(RopType)}
_INACTIVE_STAGES = frozenset({Stage.MATURE, Stage.ZERO, Stage.ONE, Stage.TWO})


@dataclass(frozen=True)
class Advice:
    """The next action for one eye. Days are counted from the examination."""

    type: tuple[RopType, ...]  # every possible type, worst first
    action: Action
    within_days: int
    latest_days: int
    rule: str
    reason: str
    """The first sentence of `rule`, without its list of findings."""
    instruction: str
    """The second sentence of `rule`."""
    citation: str
    status: RuleStatus
    guideline: str
    unknowns: tuple[Unknown, ...]
    referral_warranted: Answer
    notes: tuple[str, ...] = ()
    due_date: date | None = None
    latest_date: date | None = None
    retake_within_days: int | None = None
    """Set when an incomplete set of photographs must be completed before the next examination."""
    retake_date: date | None = None

    @property
    def urgency(self) -> tuple[int, ...]:
        """The sort key that puts the most urgent eye first."""
        worst, mildest = _TYPE_RANK[self.type[0]], _TYPE_RANK[self.type[-1]]
        return ACTION_RANK[self.action], self.within_days, self.latest_days, worst, mildest

    def as_dict(self) -> dict[str, object]:
        """Return the advice as JSON-compatible values."""
        return _ADVICE_ADAPTER.dump_python(self, mode="json", exclude={"reason", "instruction"})


_ADVICE_ADAPTER = TypeAdapter(Advice)


def advise(
    findings: Findings,
    *,
    guideline: GuidelineLike = DEFAULT_GUIDELINE,
    examined_on: date | None = None,
    treatment: Treatment | None = None,
    treatment_date: date | None = None,
    by_photographs: bool = False,
    since_treatment: Iterable[Findings] = (),
) -> Advice:
    """Advise for the most urgent eye that the findings could describe.

    Args:
        findings: The findings in one eye.
        guideline: The name of a built-in guideline, or the path of a TOML file.
        examined_on: The date of the examination. Without it, the advice has days but no dates.
        treatment: The eye's latest treatment: anti-VEGF, a drug's name, or laser.
        treatment_date: Its date. If either date is missing, the earliest visit of any day applies.
        by_photographs: Apply the limits on screening by photographs alone.
        since_treatment: The eye's earlier findings since `treatment`. Recurrent disease is urgent.

    Raises:
        InputError: The guideline is unknown, a date is in the future, or `treatment_date` is
            after `examined_on` or has no `treatment`.

    >>> advise(Findings(zone="II", stage="2", plus="none")).rule
    'Stage 2 ROP in zone II. Examine again within 7 days, 14 at the latest.'
    """
    treatment = parse_treatment(treatment)
    examined_on = examined_on and parse_past_date(examined_on, "examination date")
    treatment_date = treatment_date and parse_past_date(treatment_date, "treatment date")
    days = _list_days_since_treatment(treatment, treatment_date, examined_on)
    cleared = _find_cleared_grades(since_treatment if treatment else ())
    advice = _compute_undated_advice(
        findings, load_guideline(guideline), treatment, days, by_photographs, cleared
    )
    if examined_on is None:
        return advice
    retake_days = advice.retake_within_days
    return replace(
        advice,
        due_date=examined_on + timedelta(advice.within_days),
        latest_date=examined_on + timedelta(advice.latest_days),
        retake_date=examined_on + timedelta(retake_days) if retake_days else None,
    )


def _find_cleared_grades(examinations: Iterable[Findings]) -> frozenset[Plus | Stage]:
    """Return the grades of active disease that any of `examinations` ruled out."""
    cleared: set[Plus | Stage] = set()
    for findings in examinations:
        if findings.disc_seen and Plus.PLUS not in findings.plus:
            cleared.add(Plus.PLUS)
        if findings.coverage is Coverage.COMPLETE and findings.stage <= _INACTIVE_STAGES:
            cleared |= set(Stage) - _INACTIVE_STAGES
    return frozenset(cleared)


def _list_days_since_treatment(
    treatment: Treatment | None, treatment_date: date | None, examined_on: date | None
) -> tuple[int | None, ...]:
    if treatment is None:
        if treatment_date is not None:
            raise InputError(
                f"the treatment date {treatment_date} comes without a treatment; "
                f"give one of: {', '.join(Treatment)}",
                parameter="treatment",
            )
        return (None,)
    last_day = read_treated_rules().last_day
    if treatment_date is None or examined_on is None:
        return tuple(range(last_day + 1))
    if treatment_date > examined_on:
        raise InputError(
            f"the treatment date {treatment_date} is after the examination on {examined_on}; "
            "correct the date, or leave out a treatment that had not yet been given",
            parameter="treatment_date",
            value=treatment_date,
        )
    return (min((examined_on - treatment_date).days, last_day),)


@lru_cache(maxsize=4096)
def _compute_undated_advice(
    findings: Findings,
    guideline: Guideline,
    treatment: Treatment | None,
    days: tuple[int | None, ...],
    by_photographs: bool,
    cleared: frozenset[Plus | Stage],
) -> Advice:
    cases = list_possible_cases(
        findings, treatment, days, by_photographs=by_photographs, cleared=cleared
    )
    decision = evaluate_rules(
        findings, cases, guideline.get_follow_up_rules(treated=bool(treatment))
    )
    action, retake = decision.plan.action, read_every_eye_rules().retake
    is_incomplete = by_photographs and findings.coverage is Coverage.INCOMPLETE
    needs_retake = is_incomplete and action is Action.REVIEW
    notes = [retake.text] if needs_retake or action is Action.REPEAT else []
    if treatment:
        notes.append(read_treated_rules().duration[treatment].text)
    rule, reason, instruction = describe_decision(findings, decision)
    return Advice(
        type=list_possible_types(cases),
        action=action,
        within_days=decision.plan.within_days,
        latest_days=decision.plan.latest_days,
        rule=rule,
        reason=reason,
        instruction=instruction,
        citation=decision.rule.citation,
        status=decision.rule.status,
        guideline=guideline.name,
        unknowns=list_unknowns(findings, decision),
        referral_warranted=assess_referral(findings, guideline),
        notes=tuple(notes),
        retake_within_days=retake.days if needs_retake else None,
    )
