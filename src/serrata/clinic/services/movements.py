"""End an infant's follow-up by discharge, death or retraction of the enrolment, and resume it."""

from datetime import date

from django.db import transaction

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.enrolment import check_number_unused
from serrata.clinic.models import AuditAction, Infant, Status, Unit
from serrata.clinic.scheduling import (
    build_history,
    lock_enrolments,
    lock_infant_at_version,
    require_active,
)
from serrata.errors import InputError
from serrata.rop.findings import Eye
from serrata.rop.scheduling.discharge import list_discharge_criteria


def change_status(
    actor: Actor,
    infant: Infant,
    status: Status,
    on: date,
    reason: str,
    action: AuditAction = AuditAction.CHANGED_FOLLOW_UP,
) -> None:
    """Record a movement, which withdraws any pending handover. Call it within `changing`."""
    infant.status = status
    infant.movements.create(status=status, on=on, reason=reason, by=actor.user)
    actor.record_action(action, infant, f"{status.label}. {reason}")
    for handover in infant.handovers.pending():
        handover.save_retraction(actor.user, f"{status.label}.")
        actor.record_action(AuditAction.RETRACTED_HANDOVER, infant, f"{handover}. {status.label}.")


def check_not_before_care(infant: Infant, on: date) -> None:
    """Raise `InputError` if `on` precedes the infant's last signed examination or treatment."""
    care_dates = [
        *infant.visits.signed().values_list("examined_on", flat=True),
        *infant.treatments.in_force().values_list("given_on", flat=True),
    ]
    if on < (last_date := max(care_dates, default=on)):
        raise InputError(
            f"The date, {on:%d %b %Y}, is before the last examination or treatment, "
            f"on {last_date:%d %b %Y}."
        )


def assess_discharge(infant: Infant) -> tuple[bool, list[str]]:
    """Return whether both eyes have grounds for discharge, and a sentence about each eye."""
    require_active(infant)
    if infant.open_visit:
        raise ConflictError(f"{infant} has a visit that awaits review. Sign or cancel it first.")
    history = build_history(infant)
    grounds = {eye: list_discharge_criteria(history, eye) for eye in Eye}
    sentences = [
        f"{eye.capitalize()} eye: "
        + (criteria[0].text if criteria else "the signed findings give no ground for discharge.")
        for eye, criteria in grounds.items()
    ]
    return all(grounds.values()), sentences


def discharge_infant(
    actor: Actor, infant_id: int, *, on: date, reason: str, seen_version: object
) -> None:
    actor.require_clinician()
    with lock_infant_at_version(infant_id, seen_version) as infant:
        has_grounds, sentences = assess_discharge(infant)
        if not (has_grounds or reason):
            raise InputError("Give a reason for discharging without grounds for both eyes.")
        check_not_before_care(infant, on)
        change_status(actor, infant, Status.DISCHARGED, on, " ".join([*sentences, reason]).strip())


def record_death(
    actor: Actor, infant_id: int, *, on: date, reason: str, seen_version: object
) -> None:
    with lock_infant_at_version(infant_id, seen_version) as infant:
        require_active(infant)
        check_not_before_care(infant, on)
        change_status(actor, infant, Status.DIED, on, reason)


def check_enrolment_retractable(infant: Infant) -> None:
    if infant.is_retracted:
        raise ConflictError(
            f"This record is closed already: {infant.get_status_display().lower()}."
        )
    if infant.has_clinical_entries:
        raise ConflictError(
            f"{infant} has visits or treatments. If this record is a duplicate, merge it. "
            "Otherwise a clinician must first retract each of them."
        )
    if infant.merges.in_force().exists():
        raise ConflictError(
            f"Another record was merged into that of {infant}. Undo the merge first."
        )


def retract_enrolment(actor: Actor, infant_id: int, *, reason: str, seen_version: object) -> None:
    """Mark a record that has no clinical entry as entered in error."""
    with lock_infant_at_version(infant_id, seen_version) as infant:
        check_enrolment_retractable(infant)
        action = AuditAction.RETRACTED_ENROLMENT
        change_status(actor, infant, Status.IN_ERROR, date.today(), reason, action)


def check_resumable(infant: Infant) -> None:
    if infant.status == Status.MERGED:
        raise ConflictError(
            f"This record of {infant} was merged into another. Undo the merge there."
        )
    if infant.followed:
        raise ConflictError(f"{infant} is in follow-up already.")


@transaction.atomic
def resume_follow_up(
    actor: Actor, infant_id: int, *, on: date, reason: str, unit: Unit | None, seen_version: object
) -> None:
    """Put the infant back on the worklist, in `unit` if that is given."""
    lock_enrolments()
    with lock_infant_at_version(infant_id, seen_version) as infant:
        check_resumable(infant)
        previous_unit, infant.unit = infant.unit, unit or infant.unit
        if infant.unit != previous_unit:
            reason += f" Unit: {previous_unit} → {infant.unit}"
        if infant.is_retracted or infant.unit != previous_unit:
            check_number_unused(infant)
        change_status(actor, infant, Status.FOLLOWED, on, reason)
