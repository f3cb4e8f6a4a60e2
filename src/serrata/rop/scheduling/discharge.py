"""Check the discharge criteria and their preconditions against an eye's history."""

from datetime import date

from serrata.rop.findings import NO_RIDGE, Eye, Treatment, Zone
from serrata.rop.rules.ending import DischargeCriterion, match_discharge_criteria
from serrata.rop.scheduling.anti_vegf import compute_surveillance_end
from serrata.rop.scheduling.appointments import (
    InfantHistory,
    compute_postmenstrual_days,
    get_eye_appointment,
)


def list_discharge_criteria(history: InfantHistory, eye: Eye) -> tuple[DischargeCriterion, ...]:
    """List the criteria that the last signed examination of `eye` meets.

    That examination must be by ophthalmoscope, and must follow the eye's last treatment.
    """
    signed = [
        (event, event.findings)
        for event in sorted(history.examinations[eye], key=lambda event: event.on)
        if event.agreed and event.findings
    ]
    if not signed or get_eye_appointment(history, eye).pressing:
        return ()
    last, findings = signed[-1]
    treated = history.find_treatment_before(eye, date.max)
    if treated and treated.on >= last.on:
        return ()
    injections = [item.on for item in history.treatments[eye] if item.kind is Treatment.ANTI_VEGF]
    if injections and last.on < compute_surveillance_end(history, max(injections)):
        return ()
    was_posterior = any(item.stage - NO_RIDGE and item.zone != {Zone.III} for _, item in signed)
    gestation = history.gestation_days
    age_days = compute_postmenstrual_days(history.born_on, gestation, last.on) if gestation else 0
    criteria = match_discharge_criteria(
        findings,
        treated.kind if treated else None,
        guideline=history.guideline,
        by_photographs=last.by_photographs,
    )
    return tuple(
        criterion
        for criterion in criteria
        if not (criterion.never_posterior and was_posterior)
        if age_days >= 7 * criterion.postmenstrual_weeks
    )
