"""Decide which parts of a signed plan survive an amendment of its visit."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from serrata.rop.findings import Eye, Findings
from serrata.rop.records.models import SignedRecord
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.scheduling.appointments import (
    Appointment,
    find_unresolved_appointments,
    merge_earliest,
)
from serrata.rop.scheduling.overrides import EyeAppointments, list_overrides


def propose_amended_plan(
    record: SignedRecord,
    eye: Eye,
    findings: Findings | None,
    on: date,
    *,
    advised: Appointment,
    standing: Appointment,
) -> Appointment:
    """Return the plan to offer for one eye while `record` is being amended.

    The signed plan is kept while the findings, the date and the advice are as they were signed.
    Otherwise `advised` replaces it, except where the clinician had asked for more than the advice.
    `standing` is what the eye was due for before the visit.
    """
    signed, plan = record.eyes[eye], advised
    agreed, was_advised = signed.agreed, signed.proposed
    signed_findings = signed.analysis.findings if signed.analysis else None
    is_unchanged = (on, findings) == (record.examined_on, signed_findings)
    if is_unchanged and _is_same_task(advised, was_advised):
        plan = agreed
    # A routine date that the corrected examination date has passed was a part of the error.
    elif agreed.pressing or not record.examined_on < agreed.due <= on:
        if ACTION_RANK[agreed.action] < ACTION_RANK[was_advised.action]:
            plan = merge_earliest(advised, agreed)
        elif agreed.due < was_advised.due:
            plan = replace(advised, due=min(advised.due, agreed.due))
    return merge_earliest(plan, *find_unresolved_appointments(standing, signed.answered, on))


def list_retained_overrides(
    record: SignedRecord, advised: EyeAppointments, agreed: Mapping[Eye, Appointment]
) -> list[str]:
    """List the overrides of `record` that the amendment's `agreed` plan still makes."""
    retained = {
        eye: plan for eye, plan in agreed.items() if plan.action is record.eyes[eye].agreed.action
    }
    if not (record.overrides and retained):
        return []
    return list_overrides(
        {eye: advised[eye] for eye in retained},
        {eye: plan.action for eye, plan in retained.items()},
        merge_earliest(*retained.values()).due,
    )


def _is_same_task(first: Appointment, second: Appointment) -> bool:
    return (first.action, first.due, first.latest) == (second.action, second.due, second.latest)
