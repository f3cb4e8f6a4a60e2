"""Select the action, the interval and the rule to cite, over every possible case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from serrata.rop.findings import NO_RIDGE, ARop, Course, Findings, Plus, Stage
from serrata.rop.rules.evaluator import EyeCase
from serrata.rop.rules.rule_schema import Action, FollowUpRule

ACTION_RANK = {action: rank for rank, action in enumerate(Action)}


class FollowUpPlan(NamedTuple):
    """An action, with its target and its last safe day counted from the examination."""

    action: Action
    within_days: int
    latest_days: int


class RuleDecision(NamedTuple):
    """The plan for an eye, and the rule behind it."""

    plan: FollowUpPlan
    rule: FollowUpRule
    is_certain: bool  # the rule's finding holds for every possible case, not only the worst
    plan_by_case: Mapping[EyeCase, FollowUpPlan]


def evaluate_rules(
    findings: Findings, cases: list[EyeCase], rules: tuple[FollowUpRule, ...]
) -> RuleDecision:
    """Apply `rules` to `cases`, and keep the most urgent action and the earliest days."""
    plan_by_case = {}
    cases_matched: Counter[FollowUpRule] = Counter()
    cases_by_finding: dict[str, set[EyeCase]] = defaultdict(set)
    min_intervals: dict[FollowUpRule, tuple[int, int]] = {}
    for case in cases:
        plan_by_case[case], intervals = evaluate_case(case, rules)
        for rule, interval in intervals:
            cases_matched[rule] += 1
            cases_by_finding[rule.finding].add(case)
            min_intervals[rule] = min(interval, min_intervals.get(rule, interval))

    plans = set(plan_by_case.values())
    plan = _merge_most_urgent(plans)
    if _needs_only_retake(findings):
        plan = plan._replace(action=Action.REPEAT)
    elif plan.action is Action.TREAT and any(other.action is not Action.TREAT for other in plans):
        plan = plan._replace(action=Action.URGENT)

    citable_actions = {plan.action, Action.TREAT} if plan.action is Action.URGENT else {plan.action}
    # Where a ridge gives the same date, it is a better reason than a partial view.
    rank_penalties = {"incomplete": int(findings.stage.isdisjoint(NO_RIDGE)), "photographs": 2}
    rule = min(
        (rule for rule in rules if rule in min_intervals and rule.action in citable_actions),
        key=lambda rule: (
            min_intervals[rule],
            rank_penalties.get(rule.name, 0),
            cases_matched[rule] < len(cases),
        ),
    )
    return RuleDecision(plan, rule, len(cases_by_finding[rule.finding]) == len(cases), plan_by_case)


@lru_cache(maxsize=8192)
def evaluate_case(
    case: EyeCase, rules: tuple[FollowUpRule, ...]
) -> tuple[FollowUpPlan, list[tuple[FollowUpRule, tuple[int, int]]]]:
    """Return the plan for one case, and each rule that applies to it with its interval."""
    matching = [rule for rule in rules if rule.when.matches_case(case)]
    replaced = {name for rule in matching for name in rule.replaces}
    intervals = [(rule, rule.get_interval(case)) for rule in matching if rule.name not in replaced]
    return _merge_most_urgent(
        FollowUpPlan(rule.action, *days) for rule, days in intervals
    ), intervals


def _merge_most_urgent(plans: Iterable[FollowUpPlan]) -> FollowUpPlan:
    # Merge each field independently, so that an alarm never postpones a visit that was due sooner.
    actions, targets, last_days = zip(*plans, strict=True)
    return FollowUpPlan(min(actions, key=ACTION_RANK.__getitem__), min(targets), min(last_days))


def _needs_only_retake(findings: Findings) -> bool:
    """Return whether `findings` lack only a disc view, so that an alarm would be a false one."""
    return (
        not findings.disc_seen
        and not findings.stage.isdisjoint(NO_RIDGE)
        and findings.stage.isdisjoint({Stage.FOUR_A, Stage.FOUR_B, Stage.FIVE})
        and not findings.laser_scars
        and Plus.NONE in findings.plus
        and findings.a_rop is ARop.NO
        and findings.course is not Course.REACTIVATED
    )
