"""Derive an injected eye's risk factors, surveillance schedule and reactivation risk."""

from dataclasses import dataclass, field, replace
from datetime import date

from django.conf import settings

from serrata.clinic.models import Infant, Signature, TreatmentGiven
from serrata.errors import InputError
from serrata.reactivation.model import ReactivationModel, load_model
from serrata.reactivation.published import (
    FOLLOW_UP_CAUTION,
    PUBLISHED_CAUTION,
    PublishedRate,
    get_published_rate,
)
from serrata.reactivation.risk import EyeRisk, predict_eye_risk
from serrata.rop.birth import format_weeks_and_days
from serrata.rop.findings import ARop, Eye, Zone
from serrata.rop.records.models import EyeAnalysis
from serrata.rop.scheduling.anti_vegf import (
    InjectionOutcome,
    compute_surveillance_end,
    get_injection_outcome,
    get_routine_interval,
    list_planned_visits,
)
from serrata.rop.scheduling.appointments import (
    InfantHistory,
    compute_postmenstrual_days,
    get_eye_appointment,
)

MODEL_FILE_NAME = "reactivation.json"
DERIVED_FACTORS = (
    *("gestational_age_weeks", "birth_weight_g", "sex"),
    *("pma_at_treatment_weeks", "zone_i", "a_rop", "drug"),
)

FactorValues = dict[str, str | float | bool | None]


@dataclass(frozen=True)
class InjectionSurveillance:
    """The follow-up after an eye's latest injection."""

    eyes: str = field(compare=False)
    injected_on: date
    ends: date
    visits: list[tuple[date, bool]]
    """Each planned date, and whether it lies in the published window of reactivation."""
    outcome: InjectionOutcome
    published: PublishedRate | None
    model: ReactivationModel | None
    risk: EyeRisk | None

    gap_days = get_routine_interval()
    published_caution, caution = PUBLISHED_CAUTION, FOLLOW_UP_CAUTION


def load_installed_risk_model() -> ReactivationModel | None:
    """Load the clinic's model, if any. One fitted on simulated data is allowed only in the demo."""
    path = settings.DATA.models / MODEL_FILE_NAME
    model = load_model(path) if path.exists() else None
    if model and model.simulated and not settings.DEMO:
        raise InputError(
            f"{path} was fitted on simulated data, and is not for patients. Remove it."
        )
    return model


def find_preceding_signature(injection: TreatmentGiven) -> Signature | None:
    """Return the latest signature that examined the eye on or before the day of `injection`."""
    visits = injection.infant.visits.filter(examined_on__lte=injection.given_on)
    signatures = (visit.signature for visit in visits.select_related("signature").reverse())
    return next((s for s in signatures if s and s.record.eyes[Eye(injection.eye)].analysis), None)


def collect_risk_factors(injection: TreatmentGiven) -> FactorValues:
    """Return the factors by name. A missing or None value is unknown."""
    infant, analysis = injection.infant, _get_analysis_before(injection)
    findings = analysis.findings if analysis else None
    factors: FactorValues = {
        **infant.factors,
        "birth_weight_g": infant.birth_weight_g,
        "sex": infant.sex or None,
        "drug": injection.drug or None,
    }
    if infant.birth_order:
        factors["multiple_birth"] = "yes"
    if gestation := infant.gestation_days:
        age = compute_postmenstrual_days(infant.born_on, gestation, injection.given_on)
        factors["gestational_age_weeks"] = format_weeks_and_days(gestation)
        factors["pma_at_treatment_weeks"] = format_weeks_and_days(age)
    if findings and (findings.zone == {Zone.I} or Zone.I not in findings.zone):
        factors["zone_i"] = "yes" if Zone.I in findings.zone else "no"
    if analysis and analysis.a_rop not in (None, ARop.SUSPECTED):
        factors["a_rop"] = "yes" if analysis.a_rop is ARop.CONFIRMED else "no"
    return factors


def list_surveillances(infant: Infant, history: InfantHistory) -> list[InjectionSurveillance]:
    """List the surveillance of each injected eye, or one for both if they are equal."""
    injections = infant.treatments.injections()
    latest = {Eye(injection.eye): injection for injection in injections}
    surveillances = [_build_surveillance(latest[eye], history) for eye in Eye if eye in latest]
    are_equal = len(surveillances) == 2 and surveillances[0] == surveillances[1]
    return [replace(surveillances[0], eyes="each eye")] if are_equal else surveillances


def _build_surveillance(injection: TreatmentGiven, history: InfantHistory) -> InjectionSurveillance:
    eye, given_on, analysis = (
        Eye(injection.eye),
        injection.given_on,
        _get_analysis_before(injection),
    )
    findings = analysis.findings if analysis else None
    zone = min(findings.zone) if findings and len(findings.zone) == 1 else None
    published = get_published_rate(injection.drug, zone, given_on) if injection.drug else None
    start, end = (published.window_start, published.window_end) if published else (None, None)
    ends = compute_surveillance_end(history, given_on)
    planned_dates = (
        list_planned_visits(get_eye_appointment(history, eye).due, ends)
        if injection.infant.followed
        else []
    )
    try:
        model = load_installed_risk_model()
        risk = predict_eye_risk(model, collect_risk_factors(injection)) if model else None
    except InputError as error:  # An invalid model must not break the infant's page.
        model, risk = None, EyeRisk(risk=None, warnings=(str(error),))
    visits = [(day, bool(start and end and start <= day <= end)) for day in planned_dates]
    return InjectionSurveillance(
        f"{eye} eye",
        given_on,
        ends,
        visits,
        get_injection_outcome(history, eye, given_on),
        published,
        model,
        risk,
    )


def _get_analysis_before(injection: TreatmentGiven) -> EyeAnalysis | None:
    signature = find_preceding_signature(injection)
    return signature.record.eyes[Eye(injection.eye)].analysis if signature else None
