"""Check that a worse or less certain finding never gives an untreated eye a later date."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

from serrata.rop.findings import Course, Coverage, Plus, Stage, Zone
from serrata.rop.rules.evaluator import EyeCase, get_etrop_type
from serrata.rop.rules.follow_up import FollowUpPlan, evaluate_case
from serrata.rop.rules.rule_schema import FollowUpRule

# Each field's values, from the mildest to the worst.
_GRADES: dict[str, list[Any]] = {"zone": [*Zone][::-1], "stage": [*Stage], "plus": [*Plus]}
_FLAGS: dict[str, list[Any]] = {
    "a_rop": [False, True],
    "coverage": [Coverage.COMPLETE, Coverage.INCOMPLETE],
    "disc_seen": [True, False],
    "by_photographs": [False, True],
    "laser_scars": [False, True],
    "unread_view": [False, True],
}


def check_never_later(
    shared_rules: tuple[FollowUpRule, ...], own_rules: tuple[FollowUpRule, ...]
) -> None:
    """Raise `ValueError` if an eye matches no rule, or waits longer than a milder eye.

    Only the flags that `own_rules` test are varied: the test suite covers `shared_rules`.
    """
    rules = shared_rules + own_rules
    tested = {name for rule in own_rules for name in rule.when.field_names}
    axes = _GRADES | {name: values for name, values in _FLAGS.items() if name in tested}
    plans = {}
    for case in _list_cases(axes):
        if not any(rule.when.matches_case(case) for rule in rules):
            raise ValueError(f"no `follow_up` row covers {_describe_case(case)}")
        plans[case] = evaluate_case(case, rules)[0]
    next_worse = {name: dict(pairwise(values)) for name, values in axes.items()}
    for (case, plan), (name, steps) in product(plans.items(), next_worse.items()):
        if (value := getattr(case, name)) not in steps:
            continue
        worse = _build_case(case._asdict() | {name: steps[value]})
        if case.course is Course.REGRESSING and value is Zone.POSTERIOR_II:
            # Guidelines relax zone I for regression and not posterior II, so compare with zone II.
            case = _build_case(case._asdict() | {"zone": Zone.II})
            plan = plans[case]
        if plans[worse].within_days > plan.within_days or (
            plans[worse].latest_days > plan.latest_days
        ):
            raise ValueError(
                "a worse eye must never be examined later, but "
                f"{_describe_plan(worse, plans[worse], rules)}, "
                f"while {_describe_plan(case, plan, rules)}"
            )


def _list_cases(axes: dict[str, list[Any]]) -> Iterator[EyeCase]:
    for course, *values in product([None, *Course], *axes.values()):
        yield _build_case(dict(zip(axes, values, strict=True), course=course))


def _build_case(fields: dict[str, Any]) -> EyeCase:
    case = EyeCase(**fields)
    return case._replace(type=get_etrop_type(case.zone, case.stage, case.plus))


def _describe_case(case: EyeCase) -> str:
    fields = (
        f"{name} = {value}"
        for name, value in case._asdict().items()
        if name != "type" and value != EyeCase._field_defaults.get(name)
    )
    return f"{{{', '.join(fields)}}}"


def _describe_plan(case: EyeCase, plan: FollowUpPlan, rules: tuple[FollowUpRule, ...]) -> str:
    rule, _ = min(evaluate_case(case, rules)[1], key=lambda match: match[1])
    days = [plan.within_days, plan.latest_days]
    return f"{_describe_case(case)} gets days = {days} from `follow_up.{rule.name}`"
