"""Compute an infant's next appointment from the history of each eye.

Only a clinician's signature or a treatment moves a date later. Unsigned advice can only bring it
forward, and an inconclusive visit does not restart the interval. A signature covers the record at
the time of signing: a later entry or correction can still bring its date forward.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from typing import Self

from serrata.rop.advice import Action, Advice, Answer, advise
from serrata.rop.findings import ANY_STAGE, Coverage, Eye, Findings, Treatment
from serrata.rop.rules.eligibility import Eligibility, eligibility
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.rules.guidelines import GuidelineLike
from serrata.rop.rules.rule_schema import read_every_eye_rules

FAILED_RETAKE_SENTENCES = (
    "Adequate photographs could not be had twice in a row, and a pupil that will not dilate may "
    "itself be ROP.",
    "Have an ophthalmologist examine the eye by ophthalmoscope.",
)
FAILED_RETAKE_REASON = " ".join(FAILED_RETAKE_SENTENCES)
_LATE_CHANGE_PREFIX = "From an earlier visit, read late or changed: "


@dataclass(frozen=True)
class Appointment:
    """The next action, with its target date and its last safe date."""

    action: Action
    due: date
    latest: date
    reason: str
    first: bool = False
    """The infant's first examination."""
    unsigned: bool = False
    """Set by advice that no clinician has signed yet."""
    retake_on: date | None = field(default=None, compare=False)
    """When to complete an incomplete set of photographs. It is a task apart from `action`."""
    instruction: str = field(default="", compare=False)
    """The end of `reason` that says what to do, if it has one."""

    @property
    def summary(self) -> str:
        """`reason` without the `instruction`, which counts days where a page shows a date."""
        return self.reason.removesuffix(self.instruction).rstrip()

    def replace_reason(self, summary: str, instruction: str = "") -> Self:
        return replace(self, reason=f"{summary} {instruction}".rstrip(), instruction=instruction)

    @property
    def pressing(self) -> bool:
        return self.action in (Action.TREAT, Action.URGENT)

    @classmethod
    def from_advice(cls, advice: Advice) -> Appointment:
        assert advice.due_date and advice.latest_date
        return cls(
            advice.action,
            advice.due_date,
            advice.latest_date,
            advice.rule,
            retake_on=advice.retake_date,
            instruction=advice.instruction,
        )

    @classmethod
    def from_action(cls, action: Action, examined_on: date) -> Appointment:
        """Return the dates for a clinician's choice of treat, urgent or repeat."""
        days = read_every_eye_rules().chosen_action[action].days
        due, latest = (examined_on + timedelta(count) for count in days)
        return cls(action, due, latest, "The clinician's decision.")


@dataclass(frozen=True)
class TreatmentEvent:
    on: date
    kind: Treatment


@dataclass(frozen=True)
class ExaminationEvent:
    """One eye at one visit. `findings` is None if that eye was not examined."""

    on: date
    findings: Findings | None
    agreed: Appointment | None = None
    """The signed appointment, or None before signing."""
    known_treatment: TreatmentEvent | None = None
    """The eye's latest treatment, as far as the record showed at signing."""
    proposed: Appointment | None = None
    """The advised appointment at signing, if that may differ from `agreed`."""
    answered: Appointment | None = None
    """The appointment that this visit fulfilled, as the record showed it at signing."""
    by_photographs: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class InfantHistory:
    born_on: date
    gestation_days: int | None
    birth_weight_g: int | None
    guideline: GuidelineLike
    examinations: Mapping[Eye, Sequence[ExaminationEvent]]
    treatments: Mapping[Eye, Sequence[TreatmentEvent]]

    def find_treatment_before(self, eye: Eye, day: date) -> TreatmentEvent | None:
        """Return the last treatment of `eye` before `day`. One on `day` follows the examination."""
        earlier = (event for event in self.treatments[eye] if event.on < day)
        return max(earlier, key=_get_event_order, default=None)

    def compute_advice(
        self, eye: Eye, findings: Findings, on: date, *, by_photographs: bool = False
    ) -> Advice:
        """Advise on `findings`, given the eye's treatments and signed examinations before `on`."""
        treated = self.find_treatment_before(eye, on)
        since_treatment = [
            visit.findings
            for visit in self.examinations[eye]
            if treated and visit.agreed and visit.findings and treated.on < visit.on < on
        ]
        return advise(
            findings,
            guideline=self.guideline,
            examined_on=on,
            treatment=treated.kind if treated else None,
            treatment_date=treated.on if treated else None,
            by_photographs=by_photographs,
            since_treatment=since_treatment,
        )

    def filter_signed_before(self, day: date) -> InfantHistory:
        """Keep the signed examinations up to `day`, and the treatments before it."""
        return replace(
            self,
            examinations={
                eye: [event for event in visits if event.agreed and event.on <= day]
                for eye, visits in self.examinations.items()
            },
            treatments={
                eye: [event for event in treatments if event.on < day]
                for eye, treatments in self.treatments.items()
            },
        )


def compute_postmenstrual_days(born_on: date, gestation_days: int, on: date) -> int:
    return gestation_days + (on - born_on).days


def assess_enrolment(
    born_on: date,
    gestation_days: int | None,
    birth_weight_g: int | None,
    guideline: GuidelineLike,
    *,
    at_risk: bool,
) -> Eligibility:
    """Apply `eligibility`, but screen an infant with no gestation and no birth weight."""
    assess = partial(
        eligibility,
        gestation_days=gestation_days,
        birth_weight_g=birth_weight_g,
        born_on=born_on,
        guideline=guideline,
    )
    if gestation_days is None and birth_weight_g is None:
        unknown = "Neither gestation nor birth weight is known, so the infant is screened."
        return replace(assess(at_risk=True), screen=Answer.POSSIBLE, rule=unknown)
    by_limits = assess()
    return assess(at_risk=True) if at_risk and by_limits.screen is not Answer.YES else by_limits


def merge_earliest(*appointments: Appointment) -> Appointment:
    """Merge `appointments`: take the most urgent action and each earliest date independently."""
    most_urgent = min(
        appointments, key=lambda item: (ACTION_RANK[item.action], item.due, item.latest)
    )
    due, latest = min(item.due for item in appointments), min(item.latest for item in appointments)
    retake_on = min((item.retake_on for item in appointments if item.retake_on), default=None)
    return replace(most_urgent, due=due, latest=latest, retake_on=retake_on)


def propose_appointment(standing: Appointment, advice: Advice | None) -> Appointment:
    """Combine one eye's `advice` with `standing`, its appointment before the visit."""
    if advice is None:
        return standing
    advised = Appointment.from_advice(advice)
    if standing.action is Action.TREAT and advised.action is not Action.TREAT:
        reason = "Treatment was decided on earlier, and none has been recorded since."
        return merge_earliest(standing, advised).replace_reason(reason)
    if advised.action is not Action.REPEAT:
        return advised
    merged = merge_earliest(advised, standing)
    if standing.action is Action.REPEAT:
        return replace(merged, action=Action.URGENT).replace_reason(*FAILED_RETAKE_SENTENCES)
    if merged != advised:
        reason = "This visit settles nothing, so the dates set before it still hold."
        return merged.replace_reason(reason)
    return advised


def find_unresolved_appointments(
    standing: Appointment, known: Appointment | None, on: date
) -> list[Appointment]:
    """Return `standing` if the visit on date `on`, signed for `known`, does not resolve it.

    A routine appointment that was due by then is resolved. An urgent one that was unknown is not.
    """
    is_resolved = not standing.pressing and (standing.first or standing.due <= on)
    if is_resolved or known in (None, standing):
        return []
    return [
        replace(
            standing, reason=_LATE_CHANGE_PREFIX + standing.reason.removeprefix(_LATE_CHANGE_PREFIX)
        )
    ]


def get_eye_appointments(history: InfantHistory) -> dict[Eye, Appointment]:
    """Return each eye's own next appointment. `tasks.list_eye_tasks` turns them into tasks."""
    return {eye: get_eye_appointment(history, eye) for eye in Eye}


def get_infant_appointment(history: InfantHistory) -> Appointment:
    """Return the sort key of an infant: its action and its date may come from different eyes."""
    appointments = get_eye_appointments(history).values()
    return replace(
        merge_earliest(*appointments), first=all(appointment.first for appointment in appointments)
    )


def get_eye_appointment(history: InfantHistory, eye: Eye) -> Appointment:
    standing, stage = _get_first_appointment(history), ANY_STAGE
    as_signed = standing  # `standing`, without the effect of later changes to the rules.
    unsigned: list[Appointment] = []
    chosen_due = date.min  # A date that a clinician chose ahead of the advice.
    events: list[ExaminationEvent | TreatmentEvent] = [
        *history.examinations[eye],
        *history.treatments[eye],
    ]
    for event in sorted(events, key=_get_event_order):
        if isinstance(event, TreatmentEvent):
            # The stage is carried over since no injection or laser resolves a detachment.
            first_advice = advise(
                Findings(stage=stage),
                examined_on=event.on,
                treatment=event.kind,
                treatment_date=event.on,
            )
            standing, unsigned = Appointment.from_advice(first_advice), []
            if event.on < chosen_due < standing.due:
                standing = replace(standing, due=chosen_due)
            as_signed = standing
            continue
        findings = event.findings
        advice = (
            history.compute_advice(eye, findings, event.on, by_photographs=event.by_photographs)
            if findings
            else None
        )
        if event.agreed:
            treated = history.find_treatment_before(eye, event.on)
            unresolved = find_unresolved_appointments(standing, event.answered, event.on)
            if event.answered == as_signed and standing.action is as_signed.action:
                unresolved = []
            as_signed = merge_earliest(event.agreed, *unresolved)
            standing = merge_earliest(
                _get_effective_appointment(event, propose_appointment(standing, advice), treated),
                *unresolved,
            )
            is_earlier = event.proposed and event.agreed.due < event.proposed.due
            chosen_due = event.agreed.due if is_earlier else date.min
        if not (findings and advice):
            continue
        stage |= findings.stage
        if not event.agreed:
            unsigned.append(replace(Appointment.from_advice(advice), unsigned=True))
        elif advice.action is not Action.REPEAT:
            # Normal findings in a part of the retina do not resolve an alarm about the rest.
            is_partial = findings.coverage is Coverage.INCOMPLETE
            stage, unsigned = (
                findings.stage,
                [item for item in unsigned if is_partial and item.pressing],
            )
    return merge_earliest(standing, *unsigned)


def _get_effective_appointment(
    visit: ExaminationEvent, recomputed: Appointment, treated: TreatmentEvent | None
) -> Appointment:
    """Return the signed appointment, or an earlier one if later changes require it."""
    assert visit.agreed
    shown = visit.proposed or visit.agreed
    if visit.known_treatment == treated and merge_earliest(shown, recomputed) == shown:
        return visit.agreed
    return merge_earliest(visit.agreed, replace(recomputed, unsigned=True))


def _get_event_order(event: ExaminationEvent | TreatmentEvent) -> tuple[date, int]:
    """Order a day's events: signed, unsigned, laser, then injection (the shorter interval)."""
    if isinstance(event, ExaminationEvent):
        return event.on, 0 if event.agreed else 1
    return event.on, 2 if event.kind is Treatment.LASER else 3


def _get_first_appointment(history: InfantHistory) -> Appointment:
    birth = history.born_on, history.gestation_days, history.birth_weight_g
    first = assess_enrolment(*birth, history.guideline, at_risk=True).first_examination
    assert first and first.due_date and first.latest_date
    appointment = Appointment(Action.REVIEW, first.due_date, first.latest_date, "", first=True)
    return appointment.replace_reason("First examination.", first.rule)
