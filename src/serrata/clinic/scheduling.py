"""Lock an infant's record for a change, and recompute the stored appointment afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q, QuerySet

from serrata.clinic.conflicts import ConflictError, check_and_increment_version
from serrata.clinic.guidelines import get_guideline
from serrata.clinic.models import Infant, Status, Unit, Visit
from serrata.rop.findings import Eye, Findings, Treatment
from serrata.rop.scheduling.appointments import (
    ExaminationEvent,
    InfantHistory,
    TreatmentEvent,
    get_eye_appointments,
    get_infant_appointment,
)


@contextmanager
def lock_infant_for_update(infant_id: int) -> Iterator[Infant]:
    """Yield the locked infant in a transaction, then reschedule it. Every write uses this."""
    with transaction.atomic():
        infant = Infant.objects.select_for_update(no_key=True).get(pk=infant_id)
        yield infant
        reschedule_infant(infant)


@contextmanager
def lock_infant_at_version(infant_id: int, seen_version: object) -> Iterator[Infant]:
    """Lock the infant, and raise `ConflictError` unless the record is at `seen_version`."""
    with lock_infant_for_update(infant_id) as infant:
        check_and_increment_version(infant, seen_version)
        yield infant


def lock_enrolments() -> None:
    """Serialise the transactions that check a hospital number and then save it."""
    list(Unit.objects.select_for_update(no_key=True))


@contextmanager
def lock_visit_for_update(visit: Visit, seen_version: object) -> Iterator[Visit]:
    """Lock the infant, and raise `ConflictError` unless `visit` is open and at `seen_version`."""
    with lock_infant_for_update(visit.infant_id) as infant:
        if not visit.is_open:
            raise ConflictError(f"This visit has been {visit.state}, so your change was not saved.")
        check_and_increment_version(visit, seen_version)
        visit.infant = infant
        yield visit


def require_active(infant: Infant) -> None:
    if infant.status == Status.MERGED:
        raise ConflictError(f"This record of {infant} was merged into another. Use that one.")
    if infant.has_left:
        raise ConflictError(f"{infant} has left follow-up ({infant.status}). Resume it first.")


def require_undischarged(infant: Infant) -> None:
    """Raise `ConflictError` if the record is retracted, or a discharge depends on its content."""
    if infant.status == Status.DISCHARGED or infant.is_retracted:
        require_active(infant)


def reschedule_infants(infants: QuerySet[Infant]) -> None:
    """Reschedule `infants` after a change of rules. Inactive ones are rescheduled on resumption."""
    active = infants.filter(
        Q(status__in=[Status.FOLLOWED, Status.NOT_SCREENED]) | Q(handover_pending=True)
    )
    for infant_id in list(active.values_list("pk", flat=True)):
        with lock_infant_for_update(infant_id):
            pass


def reschedule_infant(infant: Infant) -> None:
    """Recompute and save the columns that the worklist filters and sorts by."""
    visits = list_visits(infant)
    infant.open_visit = next((visit for visit in reversed(visits) if visit.is_open), None)
    update_next_appointment(infant, build_history(infant, visits))
    unsigned = [exam.analysis for visit in visits if visit.is_open for exam in visit.eyes.all()]
    infant.unread_severity = max(
        (analysis.severity_score or 0 for analysis in unsigned if analysis), default=0
    )
    infant.handover_pending = _is_handover_pending(infant)
    infant.save()


def _is_handover_pending(infant: Infant) -> bool:
    """Return whether the receiving team has yet to accept the infant, or a more urgent plan."""
    handover = infant.handovers.in_force().last()
    if handover is None:
        return False
    if (accepted_plan := handover.accepted_plan) is None:
        return True
    return infant.status == Status.TRANSFERRED and not accepted_plan.covers(infant.eye_plans)


def update_next_appointment(infant: Infant, history: InfantHistory) -> None:
    """Set the infant's appointment fields from `history`, without saving.

    This can put an infant on the worklist, but only a status change takes one off it.
    """
    has_clinical_entries = any(history.examinations.values()) or any(history.treatments.values())
    if infant.status == Status.NOT_SCREENED and (
        has_clinical_entries or infant.screening.first_examination
    ):
        infant.status = Status.FOLLOWED
    appointment = get_infant_appointment(history)
    infant.action, infant.reason = appointment.action, appointment.reason
    infant.due, infant.latest = appointment.due, appointment.latest
    infant.first, infant.unsigned = appointment.first, appointment.unsigned
    infant.eye_plans = get_eye_appointments(history)
    infant.retake_on = min((task.due for task in infant.tasks if task.retake), default=None)


def list_visits(infant: Infant) -> list[Visit]:
    return list(infant.visits.in_force().select_related("signature"))


def build_history(infant: Infant, visits: list[Visit] | None = None) -> InfantHistory:
    """Return the scheduler's input. `visits` defaults to all of the infant's visits in force."""
    examinations: dict[Eye, list[ExaminationEvent]] = {eye: [] for eye in Eye}
    for visit in list_visits(infant) if visits is None else visits:
        examined_on, by_photographs = visit.examined_on, visit.method == Visit.Method.PHOTOGRAPHS
        for eye, signed in visit.signature.record.eyes.items() if visit.signature else ():
            findings = signed.analysis.findings if signed.analysis else None
            signed_fields = signed.treated, signed.proposed, signed.answered
            examinations[eye].append(
                ExaminationEvent(
                    examined_on,
                    findings,
                    signed.agreed,
                    *signed_fields,
                    by_photographs=by_photographs,
                )
            )
        for eye, findings in _list_unsigned_findings(visit) if visit.is_open else ():
            # Dated before its own signature, an alarm in it would count as resolved.
            examinations[eye].append(
                ExaminationEvent(
                    max(examined_on, visit.day), findings, by_photographs=by_photographs
                )
            )
    treatments: dict[Eye, list[TreatmentEvent]] = {eye: [] for eye in Eye}
    for treatment in infant.treatments.in_force() if infant.pk else ():
        treatments[Eye(treatment.eye)].append(
            TreatmentEvent(treatment.given_on, Treatment(treatment.kind))
        )
    birth = infant.born_on, infant.gestation_days, infant.birth_weight_g
    return InfantHistory(*birth, get_guideline(infant.unit.guideline), examinations, treatments)


def _list_unsigned_findings(visit: Visit) -> list[tuple[Eye, Findings | None]]:
    """List an open visit's findings and retained alarms, except those that are as signed."""
    unsigned = [
        (Eye(exam.eye), analysis.findings if (analysis := exam.analysis) else None)
        for exam in visit.eyes.all()
    ]
    unsigned += [(Eye(alarm.exam.eye), alarm.findings) for alarm in visit.retained_alarms]
    if visit.signature is None or visit.day != visit.examined_on:
        return unsigned
    signed = [
        (eye, signed_eye.analysis.findings if signed_eye.analysis else None)
        for eye, signed_eye in visit.signature.record.eyes.items()
    ]
    return [item for item in unsigned if item not in signed]
