"""Surveillance after an anti-VEGF injection: its duration, its visits and its outcome."""

from dataclasses import dataclass
from datetime import date, timedelta

from serrata.rop.birth import GESTATION_RANGE_DAYS
from serrata.rop.findings import Course, Eye, Treatment
from serrata.rop.rules.rule_schema import read_treated_rules
from serrata.rop.scheduling.appointments import InfantHistory


@dataclass(frozen=True)
class InjectionOutcome:
    """The outcome of an injection. `reactivated` is None until surveillance is complete."""

    reactivated: bool | None
    on: date | None
    """The day of the reactivation, or else of the last signed examination."""


def compute_surveillance_end(history: InfantHistory, injected_on: date) -> date:
    """Return the last date of surveillance. An unknown gestation gives the latest one."""
    rule = read_treated_rules().duration[Treatment.ANTI_VEGF]
    gestation = history.gestation_days or GESTATION_RANGE_DAYS[0]
    age_reached_on = history.born_on + timedelta(7 * rule.postmenstrual_weeks - gestation)
    return max(age_reached_on, injected_on + timedelta(rule.least_days))


def get_routine_interval() -> tuple[int, int]:
    """Return the target and the maximum number of days between surveillance visits."""
    days = read_treated_rules().follow_up["anti-vegf-routine"].days
    assert days
    return days


def list_planned_visits(next_due: date, end: date) -> list[date]:
    """List routine visits from `next_due` to `end`. Each examination sets the actual next one."""
    step = get_routine_interval()[0]
    days = range(0, max((end - next_due).days, 0) + step, step)
    return [next_due + timedelta(day) for day in days]


def get_injection_outcome(history: InfantHistory, eye: Eye, injected_on: date) -> InjectionOutcome:
    """Return whether `eye` had a signed reactivation or a retreatment after `injected_on`."""
    courses = [
        (event.on, event.findings.course)
        for event in history.examinations[eye]
        if event.agreed and event.findings and event.on > injected_on
    ]
    events = [on for on, course in courses if course is Course.REACTIVATED]
    events += [event.on for event in history.treatments[eye] if event.on > injected_on]
    if events:
        return InjectionOutcome(True, min(events))
    last = max((on for on, _ in courses), default=None)
    return InjectionOutcome(
        False if last and last >= compute_surveillance_end(history, injected_on) else None, last
    )
