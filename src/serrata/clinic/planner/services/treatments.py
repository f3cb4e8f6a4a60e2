"""Record a plan's treatment and outcome, or retract one that was entered in error."""

from datetime import date
from typing import Any

from django.utils import timezone

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, check_and_increment_version, is_repeated_save
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.models import Case, FollowUp, TreatmentRetraction
from serrata.clinic.planner.services.common import (
    lock_case_for_update,
    record_action,
    require_state,
)
from serrata.clinic.planner.services.signing import reset_scar_reviews
from serrata.errors import InputError


def record_treatment(actor: Actor, case: Case, seen_version: object, **values: Any) -> FollowUp:
    """Add a `FollowUp` with the fields in `values`. It replaces the current one, which is kept."""
    with lock_case_for_update(actor, case):
        require_state(case, Case.State.SIGNED)
        if current := case.follow_up:
            stored = {name: getattr(current, name) for name in values}
            if is_repeated_save(case, seen_version, stored=stored, submitted=values):
                return current
        check_and_increment_version(case, seen_version)
        treated_on = values["treated_on"]
        if not (current and current.treated_on == treated_on):
            _require_signed_by_date(case, treated_on)
        case.follow_up = entry = case.follow_ups.create(by=actor.user, **values)
        case.save()
        detail = f"Treated on {treated_on:%d %b %Y}."
        record_action(actor, PlannerAction.RECORDED_TREATMENT, case, detail)
    return entry


def require_treatment(case: Case) -> FollowUp:
    """Return the treatment in force, or raise ConflictError if `case` has none."""
    if not case.follow_up:
        raise ConflictError("No treatment is recorded for this plan, so none can be struck out.")
    return case.follow_up


def retract_treatment(actor: Actor, case: Case, seen_version: object, reason: str) -> None:
    """Strike out the treatment of `case`, which then counts as never given. No row is deleted."""
    with lock_case_for_update(actor, case):
        latest = TreatmentRetraction.objects.filter(follow_up__case=case).order_by("id").last()
        stored = case.follow_up_id, latest and latest.reason
        if is_repeated_save(case, seen_version, stored=stored, submitted=(None, reason)):
            return
        entry = require_treatment(case)
        check_and_increment_version(case, seen_version)
        TreatmentRetraction.objects.create(follow_up=entry, by=actor.user, reason=reason)
        case.follow_up = None
        case.save()
        reset_scar_reviews(case)
        detail = f"It was recorded for {entry.treated_on:%d %b %Y}. {reason}"
        record_action(actor, PlannerAction.RETRACTED_TREATMENT, case, detail)


def _require_signed_by_date(case: Case, treated_on: date) -> None:
    assert case.signature
    if treated_on < (signed_on := timezone.localdate(case.signature.at)):
        raise InputError(
            f"The treatment on {treated_on:%d %b %Y} cannot be before this plan was signed, on "
            f"{signed_on:%d %b %Y}. Check the date, and that this is the right plan."
        )
