"""Sign, amend and withdraw plans."""

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError, check_and_increment_version, is_repeated_save
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.cached_planner import get_planner, load_installed_model
from serrata.clinic.planner.models import Case, PlanRecord, SignedPlan
from serrata.clinic.planner.services.common import (
    lock_case_for_update,
    record_action,
    require_state,
)
from serrata.errors import InputError
from serrata.laser.draft import PlanDraft
from serrata.laser.overlays import draw_spots, fit_macula_view
from serrata.laser.plan import Plan

OPEN, SIGNED, WITHDRAWN = Case.State.OPEN, Case.State.SIGNED, Case.State.WITHDRAWN
_CONFIRMATION_PROMPTS = {"fovea": "Confirm the eye and the fovea", "scars": "Look for old scars"}


def list_signing_obstacles(plan: Plan) -> list[str]:
    """Return one line for each thing that keeps `plan` from being signed."""
    return [*(_CONFIRMATION_PROMPTS[name] for name in plan.to_confirm), *plan.describe_violations()]


def sign_plan(
    actor: Actor,
    case: Case,
    seen_version: object,
    note: str = "",
    *,
    shown_draft: PlanDraft | None = None,
    shown_digest: str | None = None,
    shown_patient_version: int | None = None,
) -> SignedPlan:
    """Check the stored draft again, and sign it.

    The `shown_` arguments are what the clinician's page showed: the draft, the digest of the
    layers under the spots, and the version of the patient's identity. If one differs from what
    would be signed, ConflictError is raised.
    """
    with lock_case_for_update(actor, case):
        if case.state == SIGNED and (signature := case.signature):
            stored, submitted = (signature.by_id, signature.note), (actor.user.pk, note)
            if is_repeated_save(case, seen_version, stored=stored, submitted=submitted) and (
                shown_draft is None or shown_draft.replace_fields(note="") == case.draft
            ):
                return signature
        require_state(case, OPEN)
        check_and_increment_version(case, seen_version)
        draft, patient, model = (
            case.draft.replace_fields(note=""),
            case.patient,
            load_installed_model(),
        )
        cached = get_planner(case, draft)
        differences = {
            "its marks or spots": shown_draft is not None
            and shown_draft.replace_fields(note="") != draft,
            "what it must avoid": shown_digest not in (None, cached.digest),
            "the patient's details": shown_patient_version not in (None, patient.version),
        }
        if differing := [name for name, differs in differences.items() if differs]:
            raise ConflictError(
                f"The plan is not signed: it differs from this page in {' and '.join(differing)}. "
                "Reload the page, and look again."
            )
        plan = cached.build_plan(draft)
        if plan.status != "confirmed":
            raise InputError(f"The plan is not signed. {'. '.join(list_signing_obstacles(plan))}.")
        record = PlanRecord(
            name=patient.name,
            record_number=patient.record_number,
            born_on=patient.born_on,
            clinician=actor.user.full_name,
            plan=plan,
            draft=draft,
            networks=case.networks,
            prognosis_model=model.description if model else "",
            view_box=str(fit_macula_view(cached.planner.site.frame)),
            drawing=cached.layers + str(draw_spots(plan)),
        )
        signature = case.signatures.create(
            number=case.signatures.count() + 1,
            by=actor.user,
            record_json=SignedPlan.record.serialize(record),
            amendment_reason=case.reason,
            note=note,
        )
        case.signature, case.state, case.reason, case.draft = signature, SIGNED, "", draft
        case.save()
        record_action(actor, PlannerAction.SIGNED_PLAN, case, f"Version {signature.number}.")
    return signature


def require_amendable(case: Case) -> None:
    """Raise ConflictError unless `case` is signed and has not been given."""
    require_state(case, SIGNED)
    if case.follow_up_id:
        raise ConflictError("This plan has been used for a treatment. Start a new plan instead.")


def open_amendment(actor: Actor, case: Case, seen_version: object, reason: str) -> None:
    """Reopen a signed plan for editing."""
    with lock_case_for_update(actor, case):
        if _is_repeated_transition(case, seen_version, OPEN, reason):
            return
        require_amendable(case)
        check_and_increment_version(case, seen_version)
        case.state, case.reason = OPEN, reason
        case.save()
        record_action(actor, PlannerAction.OPENED_AMENDMENT, case, reason)


def discard_amendment(actor: Actor, case: Case, seen_version: object) -> None:
    """Return a plan that is being amended to its signed version."""
    with lock_case_for_update(actor, case):
        if not case.signature:
            raise ConflictError(
                "This plan has not been signed, so there is no version to go back to."
            )
        require_state(case, OPEN)
        check_and_increment_version(case, seen_version)
        case.state, case.reason, case.draft = SIGNED, "", case.signature.record.draft
        case.save()
        record_action(actor, PlannerAction.DISCARDED_AMENDMENT, case)


def withdraw_plan(actor: Actor, case: Case, seen_version: object, reason: str) -> None:
    """Withdraw a plan. If it was given, it still counts as burnt."""
    with lock_case_for_update(actor, case):
        if _is_repeated_transition(case, seen_version, WITHDRAWN, reason):
            return
        require_state(case, OPEN, SIGNED)
        check_and_increment_version(case, seen_version)
        case.state, case.reason = WITHDRAWN, reason
        case.save()
        reset_scar_reviews(case)
        record_action(actor, PlannerAction.WITHDREW_PLAN, case, reason)


def reset_scar_reviews(case: Case) -> None:
    """If `case` has stopped passing on its painted areas, reopen the eye's scar reviews."""
    if not case.signature or Case.objects.filter_burnt().contains(case):
        return
    if all(stroke.area == "oedema" for stroke in case.signature.record.draft.strokes):
        return
    for other in Case.objects.filter_same_eye(case.patient, case.eye).filter(state=OPEN):
        if other.draft.scars_reviewed:
            check_and_increment_version(other, other.version)
            other.draft = other.draft.replace_fields(scars_reviewed=False)
            other.save()


def _is_repeated_transition(
    case: Case, seen_version: object, state: Case.State, reason: str
) -> bool:
    stored = case.state, case.reason
    return is_repeated_save(case, seen_version, stored=stored, submitted=(state, reason))
