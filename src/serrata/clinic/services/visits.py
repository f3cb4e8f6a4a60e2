"""Open a visit; cancel, retract or restore it; discard an amendment."""

from datetime import date

from serrata.clinic import analysis
from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, check_and_increment_version
from serrata.clinic.models import AuditAction, EyeExam, Photograph, Signature, Visit
from serrata.clinic.scheduling import (
    lock_infant_for_update,
    lock_visit_for_update,
    require_active,
    require_undischarged,
)
from serrata.clinic.services.photographs import check_not_filed, queue_analysis
from serrata.rop.analysis.corrections import NO_OVERRIDES
from serrata.rop.findings import Eye


def open_visit(actor: Actor, infant_id: int, *, examined_on: date, method: str) -> Visit:
    """Open a visit. A repeated call returns the visit that the first one opened."""
    with lock_infant_for_update(infant_id) as infant:
        require_active(infant)
        fields = {"examined_on": examined_on, "method": method, "state": Visit.State.OPEN}
        # A merge can leave several matching visits, on which `get_or_create` would fail.
        visit = infant.visits.filter(signature=None, **fields).first()
        if visit is None:
            visit = infant.visits.create(**fields)
            EyeExam.objects.bulk_create(EyeExam(visit=visit, eye=eye) for eye in Eye)
        actor.record_action(AuditAction.OPENED_VISIT, infant, f"{examined_on:%d %b %Y}, {method}")
    return visit


def check_cancellable(actor: Actor, visit: Visit) -> None:
    # Removed photographs count too, or emptying a visit would hide its alarm from every clinician.
    has_entries = Photograph.objects.filter(exam__visit=visit).exists()
    has_entries |= any(exam.verdict != NO_OVERRIDES for exam in visit.eyes.all())
    if (has_entries or visit.signature) and not actor.user.is_clinician:
        raise ConflictError(
            "Only a clinician can cancel a visit that has had photographs or findings."
        )


def cancel_visit(actor: Actor, visit: Visit, *, reason: str, seen_version: object) -> None:
    """Cancel an unsigned visit, or discard the amendment of a signed one."""
    with lock_visit_for_update(visit, seen_version):
        check_cancellable(actor, visit)
        visit.eyes.update(waiting=False)
        if visit.signature:
            action = AuditAction.DISCARDED_AMENDMENT
            for alarm in visit.retained_alarms:
                alarm.save_retraction(actor.user, reason)
            _revert_to_signature(visit, visit.signature)
        else:
            action, visit.state = AuditAction.CANCELLED_VISIT, Visit.State.CANCELLED
            visit.save_retraction(actor.user, reason)
        actor.record_action(action, visit.infant, f"{visit.examined_on:%d %b %Y}: {reason}")
    analysis.delete_unreferenced_images(visit)


def _revert_to_signature(visit: Visit, signature: Signature) -> None:
    Photograph.objects.filter(exam__visit=visit).update(removed=True)
    for exam in visit.eyes.all():
        exam.analysis = signed = signature.record.eyes[Eye(exam.eye)].analysis
        exam.verdict = signed.verdict if signed else NO_OVERRIDES
        exam.save()
        for signed_photograph in signed.photographs if signed else ():
            photograph = Photograph.objects.get(pk=signed_photograph.id)
            photograph.exam, photograph.name = exam, signed_photograph.image.file
            photograph.marks = signed_photograph.marks
            photograph.removed, photograph.removed_by = False, None
            photograph.save()
    visit.state, visit.amending_because, visit.amended_date = Visit.State.SIGNED, "", None
    visit.save()


def check_retractable(visit: Visit) -> None:
    require_undischarged(visit.infant)
    if visit.state != Visit.State.SIGNED:
        raise ConflictError("This visit is not signed, or is being amended.")


def retract_visit(actor: Actor, visit: Visit, *, reason: str, seen_version: object) -> None:
    """Mark a signed visit as entered in error. Its signatures are kept, with none in force."""
    actor.require_clinician()
    with lock_infant_for_update(visit.infant_id) as visit.infant:
        check_and_increment_version(visit, seen_version)
        check_retractable(visit)
        visit.state, visit.signature = Visit.State.CANCELLED, None
        visit.save_retraction(actor.user, reason)
        detail = f"{visit.examined_on:%d %b %Y}: {reason}"
        actor.record_action(AuditAction.RETRACTED_VISIT, visit.infant, detail)


def check_restorable(visit: Visit) -> None:
    require_undischarged(visit.infant)
    if visit.state != Visit.State.CANCELLED:
        raise ConflictError("This visit is not cancelled.")
    if visit.examined_on < visit.infant.born_on:
        raise ConflictError("This visit is dated before the infant's birth.")
    for photograph in Photograph.objects.in_force().filter(exam__visit=visit):
        check_not_filed(photograph)


def restore_visit(actor: Actor, visit: Visit, *, reason: str, seen_version: object) -> None:
    """Undo a cancellation or a retraction: the visit is open again, or as it was last signed."""
    actor.require_clinician()
    with lock_infant_for_update(visit.infant_id) as visit.infant:
        check_and_increment_version(visit, seen_version)
        check_restorable(visit)
        visit.signature = visit.signatures.last()
        visit.state = Visit.State.SIGNED if visit.signature else Visit.State.OPEN
        visit.clear_retraction()
        for exam in visit.eyes.all() if visit.is_open else ():
            queue_analysis(exam)  # Its draft pictures were deleted when it was cancelled.
        detail = f"{visit.examined_on:%d %b %Y}: {reason}"
        actor.record_action(AuditAction.RESTORED_VISIT, visit.infant, detail)
