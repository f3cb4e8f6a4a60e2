"""Query a treatment whose eye or dose is unusual, before it is recorded."""

from collections.abc import Mapping, Sequence

from serrata.rop.advice import Action
from serrata.rop.findings import Eye
from serrata.rop.scheduling.appointments import Appointment

# The doses for ROP in the studies whose retreatment rates `reactivation.published` gives.
USUAL_DOSES_MG = {"aflibercept": 0.4, "bevacizumab": 0.625, "conbercept": 0.25, "ranibizumab": 0.25}
_MISPLACED_DECIMAL_FACTOR = 10


def list_unplanned_eye_queries(plans: Mapping[Eye, Appointment], eyes: Sequence[Eye]) -> list[str]:
    """List a query for each of `eyes` whose entry in `plans` does not call for treatment."""
    eyes_to_treat = [eye for eye, plan in plans.items() if plan.action is Action.TREAT]
    expected_eyes = eyes_to_treat or [eye for eye, plan in plans.items() if plan.pressing]
    advice = f"The eye to treat is the {eyes_to_treat[0]}. " if eyes_to_treat else ""
    return [
        f"{advice}No treatment of the {eye} eye is advised or decided."
        for eye in eyes
        if eye not in expected_eyes
    ]


def list_dose_queries(drug: str, dose_mg: float | None) -> list[str]:
    """List a query if `dose_mg` is above the usual dose of `drug`, or at most a tenth of it."""
    usual_mg = USUAL_DOSES_MG.get(drug, max(USUAL_DOSES_MG.values()))
    if dose_mg is None or (usual_mg < dose_mg * _MISPLACED_DECIMAL_FACTOR and dose_mg <= usual_mg):
        return []
    usual = f"of {drug} for ROP is" if drug else "for ROP is at most"
    return [f"The dose is {dose_mg:g} mg. The usual dose {usual} {usual_mg:g} mg."]
