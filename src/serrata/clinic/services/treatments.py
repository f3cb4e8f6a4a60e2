"""Record an injection or laser treatment, and strike one out."""

from collections.abc import Sequence
from datetime import date

from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import AuditAction, TreatmentGiven
from serrata.clinic.scheduling import lock_infant_for_update, require_active, require_undischarged
from serrata.clinic.services.confirmation import require_confirmation
from serrata.errors import InputError
from serrata.rop.findings import Eye, Treatment
from serrata.rop.scheduling.treatment_checks import list_dose_queries, list_unplanned_eye_queries


def record_treatment(
    actor: Actor,
    infant_id: int,
    *,
    eyes: Sequence[Eye],
    kind: Treatment,
    given_on: date,
    drug: str = "",
    dose_mg: float | None = None,
    note: str = "",
    confirmation: str = "",
) -> None:
    """Record one treatment for each of `eyes`.

    An eye that was not to be treated, or an unusual `dose_mg`, raises `ConfirmationRequired`.
    """
    actor.require_clinician()
    if dose_mg and kind is Treatment.LASER:
        raise InputError(f"Laser has no dose, but {dose_mg:g} mg is given. Correct one of them.")
    with lock_infant_for_update(infant_id) as infant:
        require_active(infant)
        same_day = infant.treatments.in_force().filter(eye__in=eyes, kind=kind, given_on=given_on)
        if recorded := same_day.first():
            raise InputError(f"Nothing was saved: {recorded} is on record for that day.")
        queries = list_unplanned_eye_queries(infant.eye_plans, eyes) + list_dose_queries(
            drug, dose_mg
        )
        require_confirmation(queries, confirmation)
        for eye in dict.fromkeys(eyes):
            treatment = infant.treatments.create(
                eye=eye,
                kind=kind,
                given_on=given_on,
                drug=drug,
                dose_mg=dose_mg,
                note=note,
                by=actor.user,
            )
            detail = f"{treatment}, {given_on:%d %b %Y}"
            if queries:
                detail += f". Confirmed: {' '.join(queries)}"
            actor.record_action(AuditAction.RECORDED_TREATMENT, infant, detail)


def strike_out_treatment(actor: Actor, treatment: TreatmentGiven, *, reason: str) -> None:
    actor.require_clinician()
    with lock_infant_for_update(treatment.infant_id) as infant:
        require_undischarged(infant)
        if not infant.treatments.in_force().filter(pk=treatment.pk).update(struck_out=reason):
            raise ConflictError("This treatment has been struck out already.")
        detail = f"{treatment}, {treatment.given_on:%d %b %Y}: {reason}"
        actor.record_action(AuditAction.STRUCK_OUT_TREATMENT, infant, detail)
