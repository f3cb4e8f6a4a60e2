"""The lock, state check and audit entry that the planner's services share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.models import Case, Patient


def record_action(
    actor: Actor, action: PlannerAction, subject: Patient | Case, detail: str = ""
) -> None:
    """Add an audit entry that starts with the patient's key, by which the trail finds it."""
    patient = subject.patient if isinstance(subject, Case) else subject
    about = f"{patient}, {subject}" if isinstance(subject, Case) else patient
    actor.record_action(action, detail=f"{patient.key}: {about}. {detail}".strip())


def require_state(case: Case, *states: Case.State) -> None:
    """Raise ConflictError unless `case` is in one of `states`."""
    if case.state not in states:
        now = "is open for editing" if case.is_open else f"has been {case.state}"
        raise ConflictError(f"This plan {now}, so that cannot be done. Reload the page.")


def lock_patient(patient_id: int) -> Patient:
    """Return the patient's row, locked until the transaction ends."""
    return Patient.objects.select_for_update(no_key=True).get(pk=patient_id)


@contextmanager
def lock_case_for_update(actor: Actor, case: Case) -> Iterator[None]:
    """Open a clinician's transaction, and reload `case` under its patient's lock.

    The lock is the patient's so that two plans of one eye cannot miss each other.
    """
    actor.require_clinician()
    with transaction.atomic():
        patient = lock_patient(case.patient_id)
        case.refresh_from_db()
        case.patient = patient
        yield
