"""Derive the current text of a parents' letter from the events since its visit."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from serrata.rop.advice import Action
from serrata.rop.findings import NO_RIDGE, Eye, Stage
from serrata.rop.records.models import SignedRecord
from serrata.rop.records.signed_wording import get_signed_wording, list_headlines
from serrata.rop.scheduling.appointments import (
    Appointment,
    InfantHistory,
    get_eye_appointments,
    merge_earliest,
)
from serrata.rop.scheduling.tasks import EyeTask, list_eye_tasks

_PAST_DECISIONS = {
    Action.TREAT: "there was ROP that needed treatment.",
    Action.URGENT: "there were changes that an eye doctor needed to look at.",
    Action.REPEAT: "we could not see well enough that day.",
}


def get_plans_for_parents(history: InfantHistory) -> dict[Eye, Appointment]:
    """Return each eye's signed plan. Unsigned advice only brings its dates forward."""
    current = get_eye_appointments(history)
    return {
        eye: replace(merge_earliest(signed, current[eye]), action=signed.action)
        for eye, signed in get_eye_appointments(history.filter_signed_before(date.max)).items()
    }


def list_tasks_for_parents(plans: Mapping[Eye, Appointment]) -> list[EyeTask]:
    """List each pressing task, then the earliest other one: parents need one date for a check."""
    tasks = list_eye_tasks(plans)
    checks = sorted((task for task in tasks if not task.pressing), key=lambda task: task.due)
    return [*(task for task in tasks if task.pressing), *checks[:1]]


def describe_for_letter(record: SignedRecord, eye: Eye, plan: Appointment | None) -> str:
    """Return the signed sentence for one eye, in the past tense if its plan no longer stands.

    `plan` is the eye's current plan, or None after a discharge.
    """
    signed, sentence = record.eyes[eye], get_signed_wording(record).eyes[eye].for_parents
    if signed.analysis is None or (plan and plan.action is signed.agreed.action):
        return sentence
    if signed.agreed.action in _PAST_DECISIONS:
        return _PAST_DECISIONS[signed.agreed.action]
    stages = signed.analysis.findings.stage
    if plan is None and stages == {Stage.MATURE}:
        return "the blood vessels are fully grown."
    if plan is None and stages <= NO_RIDGE:
        return "we saw no active ROP."
    return sentence if plan else "there was ROP that did not need treatment that day."


def describe_task_for_parents(task: EyeTask, first_task: EyeTask) -> str:
    """Return the start of the sentence that gives the date of `task`.

    A routine check names its eye if `first_task`, which is then the other eye's, is pressing.
    """
    eye = f"baby\N{RIGHT SINGLE QUOTATION MARK}s {task.eyes[0]} eye"
    is_one_eye = len(task.eyes) == 1
    if task.action is Action.TREAT:
        return f"Your {eye if is_one_eye else 'baby'} needs treatment"
    if task.action is Action.URGENT:
        return (
            f"An eye doctor must see your {eye}"
            if is_one_eye
            else "Your baby must see an eye doctor"
        )
    if first_task.pressing:
        return f"The next check of your {eye} is due"
    return "Your baby\N{RIGHT SINGLE QUOTATION MARK}s next eye check is due"


def is_signed_plan_current(record: SignedRecord, plans: Mapping[Eye, Appointment]) -> bool:
    """Return whether the current `plans` give the same tasks and dates as `record`."""
    signed_plans = {eye: signed.agreed for eye, signed in record.eyes.items()}
    return list_headlines(plans, date.min) == list_headlines(signed_plans, date.min)
