"""Apply a clinician's choices to the advised appointments, and list the overrides."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date, timedelta

from serrata.reporting.text import format_date
from serrata.rop.advice import Action
from serrata.rop.findings import Eye
from serrata.rop.scheduling.appointments import Appointment, merge_earliest

EyeAppointments = Mapping[Eye, Appointment]


def list_overrides(
    plans: EyeAppointments, actions: Mapping[Eye, Action], next_date: date
) -> list[str]:
    """Describe how `actions` and `next_date` override `plans`. An earlier date is no override."""
    overrides = [
        f"{eye.capitalize()} eye: {actions[eye]} in place of {plan.action}."
        for eye, plan in plans.items()
        if actions[eye] is not plan.action
    ]
    latest = merge_earliest(*plans.values()).latest
    if next_date > latest:
        overrides.append(f"The date is after the last safe one, {format_date(latest)}.")
    return overrides


def apply_clinician_choices(
    plans: EyeAppointments, actions: Mapping[Eye, Action], next_date: date, examined_on: date
) -> dict[Eye, Appointment]:
    """Return each eye's appointment under the chosen `actions` and the infant's `next_date`."""
    chosen_plans = apply_actions(plans, actions, examined_on)
    earliest_due = merge_earliest(*chosen_plans.values()).due
    agreed = {}
    for eye, chosen in chosen_plans.items():
        due = next_date if chosen.due == earliest_due else max(chosen.due, next_date)
        if _is_escalated(plans[eye], chosen.action):
            due = min(due, chosen.due)
        if chosen.action is not plans[eye].action or due > chosen.latest:
            chosen = chosen.replace_reason("The clinician's decision, in place of the advice.")
        latest = max(chosen.latest, due)
        agreed[eye] = replace(chosen, due=due, latest=latest, unsigned=False)
    return agreed


def apply_actions(
    plans: EyeAppointments, actions: Mapping[Eye, Action], examined_on: date
) -> dict[Eye, Appointment]:
    """Give each plan its chosen action. A routine date never delays a more pressing action."""
    chosen_plans = {}
    for eye, plan in plans.items():
        chosen = replace(plan, action=actions[eye])
        if _is_escalated(plan, chosen.action):
            limit = Appointment.from_action(chosen.action, examined_on)
            due, latest = min(plan.due, limit.due), min(plan.latest, limit.latest)
            chosen = replace(chosen, due=due, latest=latest, first=False)
        chosen_plans[eye] = chosen
    return chosen_plans


def limit_next_date(
    plans: EyeAppointments, actions: Mapping[Eye, Action], next_date: date, examined_on: date
) -> date:
    """Return `next_date`, or the earlier date that raising a routine plan's action sets."""
    chosen_plans = apply_actions(plans, actions, examined_on)
    limits = [chosen_plans[eye].due for eye in plans if _is_escalated(plans[eye], actions[eye])]
    return min([next_date, *limits])


def _is_escalated(plan: Appointment, action: Action) -> bool:
    return plan.action is Action.REVIEW and action is not Action.REVIEW


def align_to_ward_round(plan: Appointment, weekdays: Collection[int], after: date) -> date:
    """Move a routine `plan` back to the last ward round after `after`, if any. Monday is 0."""
    days = (plan.due - timedelta(offset) for offset in range(7))
    rounds = (day for day in days if day.weekday() in weekdays and day > after)
    return next(rounds, plan.due) if plan.action is Action.REVIEW else plan.due
