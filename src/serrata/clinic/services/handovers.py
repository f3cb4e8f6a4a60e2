"""Hand an infant over to another unit or hospital, and record the acceptance."""

from datetime import date

from django.db import transaction

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.enrolment import check_number_unused
from serrata.clinic.models import AuditAction, Handover, HandoverPlan, Infant, Status, Unit
from serrata.clinic.scheduling import (
    lock_enrolments,
    lock_infant_at_version,
    require_active,
)
from serrata.clinic.services.movements import change_status
from serrata.clinic.worklist import summarize_tasks
from serrata.errors import InputError


def build_plan(infant: Infant) -> HandoverPlan:
    """Return the infant's current plan, as the receiving team is to be told it."""
    eyes = {eye: (plan.action, plan.due) for eye, plan in infant.eye_plans.items()}
    return HandoverPlan(summary=summarize_tasks(infant), eyes=eyes)


def check_transferable(infant: Infant) -> None:
    require_active(infant)
    if handover := infant.handovers.pending().first():
        raise ConflictError(f"A handover to {handover} is pending. Withdraw it first.")


def start_handover(
    actor: Actor,
    infant_id: int,
    *,
    on: date,
    destination: str,
    destination_unit: Unit | None,
    seen_version: object,
) -> Handover:
    """Record a transfer. The infant stays on this unit's worklist until `accept_handover`."""
    with lock_infant_at_version(infant_id, seen_version) as infant:
        check_transferable(infant)
        if not (destination or destination_unit):
            raise InputError("Choose a unit, or name the hospital.")
        if destination_unit == infant.unit:
            raise InputError(f"{infant} is in {infant.unit} already.")
        plan = build_plan(infant)
        handover = infant.handovers.create(
            origin_unit=infant.unit,
            destination_unit=destination_unit,
            destination=destination,
            transferred_on=on,
            plan_json=Handover.plan.serialize(plan),
            by=actor.user,
        )
        actor.record_action(AuditAction.STARTED_HANDOVER, infant, f"{handover}. {plan.summary}")
    return handover


def get_handover_to_accept(actor: Actor, infant: Infant) -> Handover:
    """Return the latest handover, or raise `Conflict` if `actor` cannot record its acceptance."""
    handover = infant.handovers.in_force().last()
    if handover is None or not infant.handover_pending:
        raise ConflictError(f"{infant} has no handover that awaits acceptance.")
    needs_clinician = infant.open_visit or any(plan.pressing for plan in infant.eye_plans.values())
    if needs_clinician and not (handover.destination_unit or actor.user.is_clinician):
        raise ConflictError(
            f"{infant} needs treatment, an urgent examination or the review of a visit. A "
            "clinician must speak to the receiving team, and record the acceptance."
        )
    return handover


@transaction.atomic
def accept_handover(
    actor: Actor,
    infant_id: int,
    *,
    on: date,
    accepted_by: str,
    shown_summary: str,
    seen_version: object,
) -> None:
    """Record that `accepted_by` has taken over the plan that `shown_summary` describes.

    The infant moves to the destination unit, or leaves the worklist if there is none. A plan that
    became more urgent after an acceptance is recorded as a further handover.
    """
    lock_enrolments()
    with lock_infant_at_version(infant_id, seen_version) as infant:
        handover, plan = get_handover_to_accept(actor, infant), build_plan(infant)
        if shown_summary != plan.summary:
            raise ConflictError(f"The plan has changed. It is now: {plan.summary}")
        handover.accepted_plan = plan
        if handover.accepted_on:
            handover = Handover(
                infant=infant,
                origin_unit=handover.origin_unit,
                destination=handover.destination,
                transferred_on=on,
                plan_json=handover.accepted_plan_json,
                accepted_plan_json=handover.accepted_plan_json,
                by=actor.user,
            )
        handover.accepted_on, handover.accepted_by = on, accepted_by
        handover.acceptance_recorded_by = actor.user
        handover.save()
        detail = f"{handover}. Accepted by {accepted_by}. {plan.summary}"
        actor.record_action(AuditAction.ACCEPTED_HANDOVER, infant, detail)
        if handover.destination_unit:
            infant.unit, infant.bed = handover.destination_unit, ""
            check_number_unused(infant)
        elif infant.status != Status.TRANSFERRED:
            transferred_on = handover.transferred_on
            change_status(actor, infant, Status.TRANSFERRED, transferred_on, str(handover))


def get_handover_to_retract(infant: Infant) -> Handover:
    handover = infant.handovers.in_force().last()
    if handover is None or infant.is_retracted:
        raise ConflictError(f"{infant} has no handover to withdraw.")
    return handover


@transaction.atomic
def retract_handover(actor: Actor, infant_id: int, *, reason: str, seen_version: object) -> None:
    """Withdraw the latest handover. If it was accepted, the infant returns to the sending unit."""
    lock_enrolments()
    with lock_infant_at_version(infant_id, seen_version) as infant:
        handover = get_handover_to_retract(infant)
        handover.save_retraction(actor.user, reason)
        actor.record_action(AuditAction.RETRACTED_HANDOVER, infant, f"{handover}. {reason}")
        if infant.status == Status.TRANSFERRED:
            change_status(actor, infant, Status.FOLLOWED, date.today(), reason)
        elif handover.accepted_on and infant.unit == handover.destination_unit:
            infant.unit = handover.origin_unit
            check_number_unused(infant)
