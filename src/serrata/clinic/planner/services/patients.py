"""Add and correct laser patients."""

from datetime import date

from django.db import IntegrityError, transaction

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, check_and_increment_version, is_repeated_save
from serrata.clinic.identity import normalize_record_number
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.models import Patient
from serrata.clinic.planner.services.common import lock_patient, record_action
from serrata.errors import InputError


def create_patient(actor: Actor, *, name: str, record_number: str, born_on: date) -> Patient:
    """Add a patient whose `record_number`, in any spelling, is not in use."""
    patient = Patient(name=name, record_number=record_number, born_on=born_on)
    with transaction.atomic():
        _require_unused_number(record_number)
        _save_patient(patient)
        record_action(actor, PlannerAction.SAVED_PATIENT, patient)
    return patient


def correct_patient(
    actor: Actor,
    patient_id: int,
    seen_version: object,
    *,
    name: str,
    record_number: str,
    born_on: date,
) -> Patient:
    """Correct a patient's identity, and audit the old and new values."""
    with transaction.atomic():
        patient = lock_patient(patient_id)
        stored = patient.name, patient.record_number, patient.born_on
        submitted = name, record_number, born_on
        if is_repeated_save(patient, seen_version, stored=stored, submitted=submitted):
            return patient
        check_and_increment_version(patient, seen_version)
        if born_on != patient.born_on:
            for case in patient.cases.filter_in_use().order_by("taken_on")[:1]:
                require_birth_before_photograph(born_on, case.taken_on)
        if normalize_record_number(record_number) != patient.key:
            _require_unused_number(record_number)
            patient.is_duplicate = False
        before = patient.identity
        patient.name, patient.record_number, patient.born_on = submitted
        _save_patient(patient)
        changes = "; ".join(patient.identity.list_changes_since(before))
        record_action(actor, PlannerAction.SAVED_PATIENT, patient, changes)
    return patient


def _require_unused_number(record_number: str) -> None:
    if other := Patient.objects.filter(key=normalize_record_number(record_number)).first():
        raise InputError(
            f"{other}, born {other.born_on:%d %b %Y}, has this number ({other.record_number})."
        )


def require_birth_before_photograph(born_on: date, taken_on: date) -> None:
    if born_on > taken_on:
        raise InputError(
            f"The date of birth, {born_on:%d %b %Y}, is after this patient's photograph of "
            f"{taken_on:%d %b %Y}."
        )


def _save_patient(patient: Patient) -> None:
    try:
        patient.save()
    except IntegrityError:
        raise ConflictError("Someone else has just added a patient with this number.") from None
