"""Enrol an infant, and change the details and notes on the record."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from serrata.clinic.audit import Actor
from serrata.clinic.census_reader import CensusRow
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.enrolment import (
    CensusMatch,
    check_birth_date,
    check_number_unused,
    match_census_rows,
)
from serrata.clinic.models import AuditAction, AuditEntry, Infant, Status, Unit
from serrata.clinic.scheduling import (
    lock_enrolments,
    lock_infant_at_version,
    reschedule_infant,
)
from serrata.clinic.services.movements import change_status

_IDENTITY_FIELDS = ("record_number", "unit", "born_on", "birth_order")


@transaction.atomic
def enrol_infant(actor: Actor, **details: Any) -> Infant:
    """Create an infant from `details`, by field name, or raise `ValidationError`."""
    infant = Infant(**details)
    check_birth_date(infant.born_on)
    if not (infant.gestation_days or infant.birth_weight_g):
        raise ValidationError("Give the gestation, the birth weight or both.")
    lock_enrolments()
    check_number_unused(infant)
    infant.save()
    reschedule_infant(infant)
    actor.record_action(AuditAction.ENROLLED_INFANT, infant)
    return infant


@transaction.atomic
def enrol_census(actor: Actor, unit: Unit, rows: Sequence[CensusRow]) -> list[CensusMatch]:
    """Enrol the new infants among `rows`, and return the outcome of each row."""
    lock_enrolments()
    matches = match_census_rows(rows, unit)
    infants = [match.infant for match in matches if match.infant and match.new]
    Infant.objects.bulk_create(infants)
    AuditEntry.objects.bulk_create(
        actor.build_entry(AuditAction.ENROLLED_INFANT, infant, "from a census")
        for infant in infants
    )
    return matches


@transaction.atomic
def update_infant(
    actor: Actor, infant_id: int, changes: str, *, seen_version: object, **details: Any
) -> None:
    """Save `details`, which `changes` describes for the audit trail, or raise `ValidationError`.

    A transferred infant who is given another unit has come back, and returns to the worklist.
    """
    lock_enrolments()
    with lock_infant_at_version(infant_id, seen_version) as infant:
        if infant.is_retracted:
            raise ConflictError(
                f"This record cannot be edited: {infant.get_status_display().lower()}."
            )
        changed = {name for name, value in details.items() if getattr(infant, name) != value}
        for name in changed:
            setattr(infant, name, details[name])
        if "born_on" in changed:
            check_birth_date(infant.born_on)
            check_born_before_care(infant.born_on, infant)
        if not changed.isdisjoint(_IDENTITY_FIELDS):
            check_number_unused(infant)
        actor.record_action(AuditAction.EDITED_INFANT, infant, changes)
        if "unit" in changed and infant.status == Status.TRANSFERRED:
            change_status(actor, infant, Status.FOLLOWED, date.today(), f"Now in {infant.unit}.")


def check_born_before_care(born_on: date, infant: Infant) -> None:
    """Raise `ValidationError` if `infant` has a visit or treatment before `born_on`."""
    visits = infant.visits.in_force().filter(examined_on__lt=born_on)
    if visits.exists() or infant.treatments.in_force().filter(given_on__lt=born_on).exists():
        raise ValidationError(f"The infant was seen before this date of birth, {born_on:%d %b %Y}.")


def update_risk_factors(
    actor: Actor, infant_id: int, changes: str, *, seen_version: object, **factors: Any
) -> None:
    with lock_infant_at_version(infant_id, seen_version) as infant:
        infant.factors = {name: value for name, value in factors.items() if value not in ("", None)}
        actor.record_action(AuditAction.EDITED_RISK_FACTORS, infant, changes)


@transaction.atomic
def add_note(actor: Actor, infant: Infant, text: str) -> None:
    infant.notes.create(text=text, by=actor.user)
    actor.record_action(AuditAction.ADDED_NOTE, infant)
