"""Sign a visit, and reopen a signed one for amendment."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from importlib.metadata import version

from serrata.clinic import analysis
from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import (
    ConflictError,
    check_and_increment_version,
    is_repeated_save,
    require_version,
)
from serrata.clinic.guidelines import get_guideline
from serrata.clinic.models import AuditAction, Signature, User, Visit
from serrata.clinic.scheduling import (
    lock_infant_for_update,
    lock_visit_for_update,
    require_undischarged,
)
from serrata.clinic.signing import PlanDecision, VisitDraft, build_draft
from serrata.errors import InputError
from serrata.rop.advice import Action
from serrata.rop.analysis.corrections import serialize_overrides
from serrata.rop.findings import Eye
from serrata.rop.records.amendment import list_retained_overrides
from serrata.rop.records.models import SignedEye, SignedRecord
from serrata.rop.records.signed_wording import describe_record
from serrata.rop.scheduling.appointments import merge_earliest

_SOFTWARE = version("serrata")
_MAX_INTERVAL = timedelta(days=366)


@dataclass(frozen=True)
class SigningRequest:
    """What the review page showed, and what the clinician chose on it."""

    seen_version: object
    token: str
    shown_findings: Mapping[Eye, Mapping[str, str]]
    """As `serialize_verdict` gives them."""
    actions: Mapping[Eye, Action]
    next_date: date
    queries_confirmed: bool = False
    override_reason: str = ""
    note: str = ""


def sign_visit(actor: Actor, visit: Visit, submitted: SigningRequest) -> bool:
    """Sign `visit`. Return False, and write nothing, if this same request has signed it already.

    Raises `Conflict` if the page differs from the stored visit, before any `InputError`.
    """
    actor.require_clinician()
    try:
        require_current(visit, submitted.seen_version)
        with lock_visit_for_update(visit, submitted.seen_version) as visit:
            draft = build_draft(visit)
            _require_as_shown(draft, submitted)
            decision = draft.apply_choices(submitted.actions, submitted.next_date)
            _validate_signing(draft, decision, submitted)
            signature = create_signature(
                draft, actor.user, decision, submitted.override_reason, submitted.note
            )
            action = (
                AuditAction.SIGNED_VISIT if signature.number == 1 else AuditAction.SIGNED_AMENDMENT
            )
            confirmations = [f"Confirmed: {query}" for query in draft.queries]
            detail = " ".join([*signature.record.overrides, *confirmations])
            actor.record_action(action, visit.infant, detail)
    except ConflictError:
        if _is_repeated_signing(Visit.objects.get(pk=visit.pk), actor.user, submitted):
            return False
        raise
    analysis.delete_unreferenced_images(visit)
    return True


def require_current(visit: Visit, seen_version: object) -> None:
    """Raise `Conflict` unless `visit` is open and at the version that the page showed."""
    if not visit.is_open:
        raise ConflictError(
            f"This visit was {visit.state} after you opened this page, so nothing was changed. "
            "Reload the page to see it."
        )
    require_version(visit, seen_version)


def create_signature(
    draft: VisitDraft, user: User, decision: PlanDecision, override_reason: str = "", note: str = ""
) -> Signature:
    """Store the signature and close the visit, without checks. Call it under the infant's lock."""
    visit, infant, previous = draft.visit, draft.visit.infant, draft.visit.signature
    overrides, reasons = decision.overrides, [override_reason] if decision.overrides else []
    if previous:
        advised = {eye: eye_draft.by_the_rules for eye, eye_draft in draft.eyes.items()}
        retained = list_retained_overrides(previous.record, advised, decision.agreed)
        if retained := [text for text in retained if text not in overrides]:
            overrides, reasons = [*retained, *overrides], [previous.override_reason, *reasons]
    guideline = get_guideline(infant.unit.guideline)
    record = SignedRecord(
        name=str(infant),
        record_number=infant.record_number,
        unit=infant.unit.name,
        born_on=infant.born_on,
        gestation_days=infant.gestation_days,
        birth_weight_g=infant.birth_weight_g,
        examined_on=visit.day,
        eyes={
            eye: SignedEye(
                analysis=eye_draft.analysis,
                advice=eye_draft.advice,
                treated=eye_draft.treated,
                proposed=eye_draft.by_the_rules,
                agreed=decision.agreed[eye],
                answered=eye_draft.standing,
            )
            for eye, eye_draft in draft.eyes.items()
        },
        overrides=tuple(overrides),
        clinician=user.full_name,
        software=_SOFTWARE,
        guideline=infant.unit.guideline,
        rules_version=guideline.version,
    )
    record = record.model_copy(update={"wording": describe_record(record, guideline.title)})
    signature = Signature.objects.create(
        visit=visit,
        number=previous.number + 1 if previous else 1,
        by=user,
        record_json=Signature.record.serialize(record),
        override_reason="\n".join(reasons),
        amendment_reason=visit.amending_because,
        note=note,
    )
    visit.signature, visit.state, visit.examined_on = signature, Visit.State.SIGNED, visit.day
    visit.amending_because, visit.amended_date = "", None
    visit.save()
    return signature


def require_amendable(visit: Visit) -> None:
    if visit.state != Visit.State.SIGNED:
        raise ConflictError("This visit is not signed, or is being amended already.")
    require_undischarged(visit.infant)


def begin_amendment(
    actor: Actor, visit: Visit, reason: str, examined_on: date, seen_version: object
) -> None:
    """Reopen a signed visit. Its signature stays in force until the amendment is signed."""
    actor.require_clinician()
    with lock_infant_for_update(visit.infant_id) as infant:
        visit.infant = infant
        require_amendable(visit)
        check_and_increment_version(visit, seen_version)
        visit.state, visit.amending_because = Visit.State.OPEN, reason
        visit.amended_date = examined_on
        visit.save()
        actor.record_action(AuditAction.BEGAN_AMENDMENT, infant, f"{examined_on}: {reason}")


def _require_as_shown(draft: VisitDraft, submitted: SigningRequest) -> None:
    if draft.waiting:
        raise ConflictError(
            "The photographs are still being analysed. Look at them before you sign."
        )
    for eye, eye_draft in draft.eyes.items():
        if submitted.shown_findings[eye] != serialize_overrides(eye_draft.exam.verdict):
            raise ConflictError(
                f"The {eye} eye's findings on this page differ from the stored ones, so nothing "
                "was signed. Reload the page, and check them."
            )
    if draft.token != submitted.token:
        raise ConflictError("The advice changed after you opened this visit. Reload it, then sign.")


def _validate_signing(draft: VisitDraft, decision: PlanDecision, submitted: SigningRequest) -> None:
    if draft.is_empty:
        raise InputError("There is nothing to sign: add photographs, or give the findings.")
    if draft.contradictions:
        raise InputError(" ".join(draft.contradictions))
    if draft.queries and not submitted.queries_confirmed:
        raise InputError(f"{' '.join(draft.queries)} Correct the findings, or confirm them.")
    examined_on = draft.visit.day
    if not min(examined_on, draft.next.due) <= decision.next_date <= examined_on + _MAX_INTERVAL:
        raise InputError("The next date must be in the year after the examination.")
    if decision.overrides and not submitted.override_reason:
        raise InputError(f"Give a reason for overriding the advice. {' '.join(decision.overrides)}")


def _is_repeated_signing(visit: Visit, user: User, submitted: SigningRequest) -> bool:
    signature = visit.signature
    if visit.state != Visit.State.SIGNED or signature is None:
        return False
    agreed = {eye: signed.agreed for eye, signed in signature.record.eyes.items()}
    stored = (
        signature.by,
        {Eye(exam.eye): serialize_overrides(exam.verdict) for exam in visit.eyes.all()},
        {eye: plan.action for eye, plan in agreed.items()},
        merge_earliest(*agreed.values()).due,
        signature.note,
    )
    choices = submitted.shown_findings, submitted.actions, submitted.next_date, submitted.note
    return is_repeated_save(
        visit, submitted.seen_version, stored=stored, submitted=(user, *choices)
    )
