"""Compute an open visit's advice and plan, as the review page presents them for signing."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from serrata.clinic.models import EyeExam, Visit
from serrata.clinic.scheduling import build_history, list_visits
from serrata.rop.advice import Action, Advice
from serrata.rop.findings import Eye, Treatment
from serrata.rop.records.alerts import EyeAlerts, get_alerts
from serrata.rop.records.amendment import propose_amended_plan
from serrata.rop.records.models import EyeAnalysis
from serrata.rop.rules.plausibility import list_contradictions, list_queries
from serrata.rop.scheduling.appointments import (
    Appointment,
    TreatmentEvent,
    compute_postmenstrual_days,
    get_eye_appointment,
    merge_earliest,
    propose_appointment,
)
from serrata.rop.scheduling.overrides import (
    align_to_ward_round,
    apply_actions,
    apply_clinician_choices,
    limit_next_date,
    list_overrides,
)


@dataclass(frozen=True)
class EyeDraft:
    exam: EyeExam
    analysis: EyeAnalysis | None
    advice: Advice | None
    treated: TreatmentEvent | None
    standing: Appointment
    by_the_rules: Appointment
    proposed: Appointment
    """In an amendment, this also keeps what survives of the signed plan, and what is owing."""
    had_laser: bool

    @property
    def alerts(self) -> EyeAlerts | None:
        if self.analysis is None or self.advice is None:
            return None
        return get_alerts(Eye(self.exam.eye), self.analysis, self.advice, had_laser=self.had_laser)


@dataclass(frozen=True)
class PlanDecision:
    """The plan that a clinician's choices would sign."""

    agreed: Mapping[Eye, Appointment]
    next_date: date
    suggested_date: date
    """What `next_date` is unless the clinician chooses another."""
    overrides: list[str]


@dataclass(frozen=True)
class VisitDraft:
    """An open visit as it would be signed now."""

    visit: Visit
    eyes: Mapping[Eye, EyeDraft]

    @property
    def plans(self) -> dict[Eye, Appointment]:
        return {eye: draft.proposed for eye, draft in self.eyes.items()}

    @property
    def next(self) -> Appointment:
        return merge_earliest(*self.plans.values())

    def apply_choices(
        self, actions: Mapping[Eye, Action] | None = None, next_date: date | None = None
    ) -> PlanDecision:
        """Apply the clinician's choices. What is not chosen is taken from the proposed plan."""
        visit, plans = self.visit, self.plans
        actions = {eye: plan.action for eye, plan in plans.items()} | dict(actions or {})
        chosen_plans = apply_actions(plans, actions, visit.day)
        soonest = merge_earliest(*chosen_plans.values())
        signed_eyes = visit.signature.record.eyes if visit.signature else {}
        if chosen_plans == {eye: signed.agreed for eye, signed in signed_eyes.items()}:
            suggested_date = soonest.due
        else:
            suggested_date = align_to_ward_round(
                soonest, visit.infant.unit.round_days, date.today()
            )
        next_date = limit_next_date(plans, actions, next_date or suggested_date, visit.day)
        agreed = apply_clinician_choices(plans, actions, next_date, visit.day)
        return PlanDecision(
            agreed, next_date, suggested_date, list_overrides(plans, actions, next_date)
        )

    @property
    def contradictions(self) -> list[str]:
        return [
            f"{eye.capitalize()} eye: {message}"
            for eye, draft in self.eyes.items()
            for message in list_contradictions(draft.exam.verdict)
        ]

    @property
    def queries(self) -> list[str]:
        visit, infant = self.visit, self.visit.infant
        gestation_days = infant.gestation_days
        pma_days = gestation_days and compute_postmenstrual_days(
            infant.born_on, gestation_days, visit.day
        )
        by_ophthalmoscope = visit.method == Visit.Method.OPHTHALMOSCOPE
        return [
            f"{eye.capitalize()} eye: {message}"
            for eye, draft in self.eyes.items()
            for message in list_queries(
                draft.exam.verdict, pma_days, by_ophthalmoscope=by_ophthalmoscope
            )
        ]

    @property
    def waiting(self) -> bool:
        return any(draft.exam.waiting for draft in self.eyes.values())

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to sign. An amendment may remove every finding."""
        return not (self.visit.signature or any(draft.analysis for draft in self.eyes.values()))

    @property
    def overtaken(self) -> bool:
        return any(
            _get_sort_key(other) > (self.visit.day, self.visit.pk)
            for other in _list_other_signed_visits(self.visit)
        )

    @property
    def token(self) -> str:
        """A digest of the advice, which a treatment or another visit can also change."""
        advice = [
            (str(draft.analysis and draft.analysis.findings), draft.standing, draft.proposed)
            for draft in self.eyes.values()
        ]
        return hashlib.sha256(repr((advice, self.waiting)).encode()).hexdigest()[:16]


def _list_other_signed_visits(visit: Visit) -> list[Visit]:
    return [other for other in list_visits(visit.infant) if other.signature and other != visit]


def _get_sort_key(visit: Visit) -> tuple[date, int]:
    return visit.examined_on, visit.pk


def build_draft(visit: Visit) -> VisitDraft:
    examined_on, by_photographs = visit.day, visit.method == Visit.Method.PHOTOGRAPHS
    earlier = [
        entry
        for entry in _list_other_signed_visits(visit)
        if _get_sort_key(entry) < (examined_on, visit.pk)
    ]
    history = build_history(visit.infant, earlier)
    eyes = {}
    for exam in visit.eyes.all():
        eye, analysis = Eye(exam.eye), exam.analysis
        findings = analysis.findings if analysis else None
        advice = (
            history.compute_advice(eye, findings, examined_on, by_photographs=by_photographs)
            if findings
            else None
        )
        standing = get_eye_appointment(history.filter_signed_before(examined_on), eye)
        plan = by_the_rules = propose_appointment(standing, advice)
        if visit.signature:
            record = visit.signature.record
            plan = propose_amended_plan(
                record, eye, findings, examined_on, advised=plan, standing=standing
            )
        treated = history.find_treatment_before(eye, examined_on)
        had_laser = any(entry.kind is Treatment.LASER for entry in history.treatments[eye])
        eyes[eye] = EyeDraft(
            exam, analysis, advice, treated, standing, by_the_rules, plan, had_laser
        )
    return VisitDraft(visit, eyes)
