"""Merge a duplicate record into the one that is kept, and undo that."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from django.db import transaction
from django.db.models import F

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, check_and_increment_version
from serrata.clinic.duplicates import are_twins
from serrata.clinic.models import AuditAction, EyeExam, Infant, Merge, Status
from serrata.clinic.scheduling import (
    lock_enrolments,
    lock_infant_for_update,
    require_active,
    require_undischarged,
)
from serrata.clinic.services.infants import check_born_before_care
from serrata.clinic.services.movements import change_status

_COPIED_FIELDS = (
    *("name", "sex", "gestation_days", "birth_weight_g"),
    *("at_risk", "parent", "phone", "factors"),
)


@contextmanager
def _lock_records(duplicate_id: int, survivor_id: int) -> Iterator[tuple[Infant, Infant]]:
    with transaction.atomic():
        lock_enrolments()  # One merge at a time, so the order of the next two locks is free.
        with (
            lock_infant_for_update(duplicate_id) as duplicate,
            lock_infant_for_update(survivor_id) as survivor,
        ):
            if EyeExam.objects.filter(visit__infant__in=[duplicate, survivor], waiting=True):
                raise ConflictError("Photographs are being analysed. Try again in a moment.")
            yield duplicate, survivor


def check_mergeable(actor: Actor, duplicate: Infant, survivor: Infant) -> None:
    if duplicate == survivor or duplicate.is_retracted:
        raise ConflictError("This record is closed already, or is the one to keep.")
    require_active(survivor)
    if are_twins(duplicate, survivor):
        raise ConflictError(
            f"{duplicate} and {survivor} have different birth orders: they are twins."
        )
    if duplicate.handover_pending:
        raise ConflictError(f"{duplicate} has a pending handover. Withdraw it first.")
    if duplicate.has_clinical_entries and not actor.user.is_clinician:
        raise ConflictError(
            "Only a clinician can merge away a record that has visits or treatments."
        )


def merge_records(
    actor: Actor, duplicate_id: int, survivor_id: int, *, reason: str, seen_version: object
) -> Merge:
    """Move the duplicate's visits and treatments to the survivor, and close the duplicate.

    The survivor's details are kept, and its blank ones are filled from the duplicate. A treatment
    that both records hold stays with the duplicate, because two would count as a retreatment.
    """
    with _lock_records(duplicate_id, survivor_id) as (duplicate, survivor):
        check_and_increment_version(duplicate, seen_version)
        check_mergeable(actor, duplicate, survivor)
        check_born_before_care(survivor.born_on, duplicate)
        check_and_increment_version(survivor, survivor.version)
        known = set(survivor.treatments.in_force().values_list("eye", "kind", "given_on"))
        merge = Merge.objects.create(
            duplicate=duplicate,
            survivor=survivor,
            visit_ids=list(duplicate.visits.values_list("pk", flat=True)),
            treatment_ids=[
                treatment.pk
                for treatment in duplicate.treatments.all()
                if (treatment.eye, treatment.kind, treatment.given_on) not in known
            ],
            copied_details={
                name: getattr(duplicate, name)
                for name in _COPIED_FIELDS
                if getattr(duplicate, name) and not getattr(survivor, name)
            },
            reason=reason,
            by=actor.user,
        )
        _move_entries(merge, duplicate, survivor)
        for name, value in merge.copied_details.items():
            setattr(survivor, name, value)
        if duplicate.followed:
            survivor.status = Status.FOLLOWED
        detail = f"{_describe_merge(merge)}. {reason}"
        action = AuditAction.MERGED_RECORDS
        change_status(actor, duplicate, Status.MERGED, date.today(), detail, action)
        actor.record_action(action, survivor, detail)
    return merge


def retract_merge(actor: Actor, merge: Merge, *, reason: str, seen_version: object) -> None:
    """Give the duplicate its entries back, and put it on the worklist. Later entries stay."""
    with _lock_records(merge.duplicate_id, merge.survivor_id) as (duplicate, survivor):
        check_and_increment_version(survivor, seen_version)
        merge.refresh_from_db()
        if merge.retracted_at:
            raise ConflictError("This merge has been undone already.")
        require_undischarged(survivor)
        if (merge.visit_ids or merge.treatment_ids) and not actor.user.is_clinician:
            raise ConflictError(
                "Only a clinician can undo a merge that moved visits or treatments."
            )
        check_and_increment_version(duplicate, duplicate.version)
        _move_entries(merge, survivor, duplicate)
        for name, value in merge.copied_details.items():
            if getattr(survivor, name) == value:
                setattr(survivor, name, getattr(Infant(), name))
        merge.save_retraction(actor.user, reason)
        detail = f"Merge undone: {_describe_merge(merge)}. {reason}"
        action = AuditAction.RETRACTED_MERGE
        change_status(actor, duplicate, Status.FOLLOWED, date.today(), detail, action)
        actor.record_action(action, survivor, detail)


def _move_entries(merge: Merge, source: Infant, target: Infant) -> None:
    source.visits.filter(pk__in=merge.visit_ids).update(infant=target, version=F("version") + 1)
    source.treatments.filter(pk__in=merge.treatment_ids).update(infant=target)


def _describe_merge(merge: Merge) -> str:
    duplicate, survivor = merge.duplicate, merge.survivor
    return (
        f"{duplicate.record_number} ({duplicate.unit}) into "
        f"{survivor.record_number} ({survivor.unit})"
    )
