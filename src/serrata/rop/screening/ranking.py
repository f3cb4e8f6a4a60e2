"""Rank a batch's results, taking each eye's earlier and later visits into account."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from serrata.rop.advice import Action
from serrata.rop.analysis.classification import DETACHMENT_STAGES
from serrata.rop.analysis.grading import FindingSource
from serrata.rop.findings import ARop, Coverage, Stage
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.scheduling.appointments import FAILED_RETAKE_REASON
from serrata.rop.screening.results import EyeResult

ALARM_ACTIONS = frozenset({Action.TREAT, Action.URGENT})
_SEVERE_STAGES = frozenset({Stage.THREE, *DETACHMENT_STAGES})


def build_worklist(eyes: Sequence[EyeResult], today: date) -> tuple[EyeResult, ...]:
    """Relate each of `eyes` to its other visits, and sort by action and then by severity.

    Superseded results come last. A current result is overdue if it was due before `today`.
    """
    results_by_infant = defaultdict(list)
    for eye in eyes:
        if eye.infant:
            results_by_infant[eye.infant].append(eye)
    results = []
    for eye in eyes:
        others = [
            other for other in results_by_infant.get(eye.infant or "", []) if other is not eye
        ]
        results.append(_apply_history(eye, others, today))
    return tuple(sorted(results, key=_get_sort_key))


def _get_sort_key(eye: EyeResult) -> tuple[float, ...]:
    severity = eye.severity_score or 0
    if eye.sources.get("stage") is FindingSource.CLINICIAN and eye.a_rop is not ARop.SUSPECTED:
        severity = eye.a_rop is ARop.CONFIRMED or not _SEVERE_STAGES.isdisjoint(eye.stage)
    return (
        eye.superseded_on is not None,
        ACTION_RANK[eye.action],
        # Among alarms, severity matters more than the date.
        not eye.overdue_days or eye.action in ALARM_ACTIONS,
        not eye.disease_seen,
        -severity,
        *eye.urgency,
    )


def _apply_history(eye: EyeResult, others: Sequence[EyeResult], today: date) -> EyeResult:
    """Update `eye` from `others`, the same infant's other results as they were graded."""
    # A result has no `due_date` if its examination date is missing or in the future.
    visits = sorted(
        (visit for visit in others if eye.eye and visit.eye == eye.eye),
        key=lambda visit: (_get_date(visit), -ACTION_RANK[visit.action], visit.severity_score or 0),
    )
    visits = [visit for visit in visits if visit.due_date and eye.due_date]
    earlier = [visit for visit in visits if _get_date(visit) < _get_date(eye)]
    later = [visit for visit in visits if _get_date(visit) > _get_date(eye)]
    superseded_on = next((visit.date for visit in later if _is_superseded_by(eye, visit)), None)
    update: dict[str, object] = {"superseded_on": superseded_on}
    scores = [(visit.date, visit.severity_score) for visit in earlier if _is_graded(visit)]
    if scores and scores[-1][1] is not None and eye.severity_score is not None and _is_graded(eye):
        update["compared_with_date"] = scores[-1][0]
        update["severity_change"] = eye.severity_score - scores[-1][1]
    notes = [*eye.notes, *_list_history_notes(eye, earlier)]
    if later and not superseded_on:
        reason = "no treatment is recorded" if eye.action is Action.TREAT else "it was not graded"
        notes.append(f"This result still holds after the visit on {later[-1].date}: {reason}.")
    eye = _escalate_failed_retake(_keep_earlier_dates(eye, earlier), earlier)
    if eye.due_date and eye.due_date < today and not superseded_on:
        update["overdue_days"] = (today - eye.due_date).days
    update["notes"] = (*notes, *_list_same_day_notes(eye, others))
    return eye.model_copy(update=update)


def _get_date(eye: EyeResult) -> date:
    return eye.date or date.min


def _is_graded(eye: EyeResult) -> bool:
    # An eye with suspected A-ROP has a grade but no stage.
    return eye.action is not Action.REPEAT and ("stage" in eye.sources or eye.grade is not None)


def _is_treated_between(eye: EyeResult, later: EyeResult) -> bool:
    if later.treatment_date:
        return later.treatment_date >= _get_date(eye)
    return later.treatment not in (None, eye.treatment)


def _is_superseded_by(eye: EyeResult, later: EyeResult) -> bool:
    """Return whether `later` replaces `eye`. Only a treatment replaces the advice to treat."""
    if eye.action not in ALARM_ACTIONS or _is_treated_between(eye, later):
        return True
    if eye.action is Action.TREAT:
        return False
    return _is_graded(later)


def _escalate_failed_retake(eye: EyeResult, earlier: Sequence[EyeResult]) -> EyeResult:
    """Make an inadequate set of photographs urgent if the eye's previous set was inadequate too."""
    if not (eye.action is Action.REPEAT and earlier and earlier[-1].action is Action.REPEAT):
        return eye
    urgency = (ACTION_RANK[Action.URGENT], *eye.urgency[1:])
    update = {"action": Action.URGENT, "urgency": urgency, "rule": FAILED_RETAKE_REASON}
    return eye.model_copy(update=update)


def _keep_earlier_dates(eye: EyeResult, earlier: Sequence[EyeResult]) -> EyeResult:
    """Prevent an inadequate set of photographs from postponing the dates of the visit before it."""
    if eye.action is not Action.REPEAT or not (eye.date and eye.due_date and eye.latest_date):
        return eye
    previous = next((visit for visit in earlier[::-1] if visit.action is not Action.REPEAT), None)
    if not (previous and previous.due_date and previous.latest_date):
        return eye
    due, latest = min(previous.due_date, eye.due_date), min(previous.latest_date, eye.latest_date)
    if (due, latest) == (eye.due_date, eye.latest_date):
        return eye
    within_days, latest_days = (max((day - eye.date).days, 0) for day in (due, latest))
    rule = f"These photographs settle nothing, so the dates set on {previous.date} still hold."
    return eye.model_copy(
        update={
            "due_date": due,
            "latest_date": latest,
            "within_days": within_days,
            "latest_days": latest_days,
            "urgency": (eye.urgency[0], within_days, latest_days, *eye.urgency[3:]),
            "rule": rule,
        }
    )


def _list_history_notes(eye: EyeResult, earlier: Sequence[EyeResult]) -> Iterator[str]:
    if not earlier:
        return
    if (last_safe_date := earlier[-1].latest_date) and last_safe_date < _get_date(eye):
        yield f"This visit was overdue: the visit before it set {last_safe_date} at the latest."
    previous = next((visit for visit in earlier[::-1] if visit.action is not Action.REPEAT), None)
    is_partial_review = eye.action is Action.REVIEW and eye.coverage is Coverage.INCOMPLETE
    if previous and previous.action is Action.URGENT and is_partial_review:
        yield (
            f"This eye was urgent on {previous.date}, and these photographs show only part of "
            "the retina. Check that an ophthalmologist has examined it since."
        )


def _list_same_day_notes(eye: EyeResult, others: Sequence[EyeResult]) -> Iterator[str]:
    same_day = [other for other in others if other.date == eye.date]
    soonest = min((other.within_days for other in same_day), default=eye.within_days)
    if soonest < eye.within_days:
        yield f"Another entry makes this infant due sooner: on day {soonest}."
    if eye.eye and any(other.eye == eye.eye for other in same_day):
        yield "This eye has another entry, since its files' names may mean another visit."
