"""List what is to be done for an infant, keeping each eye's action with its own date."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

from serrata.reporting.text import format_date
from serrata.rop.advice import Action
from serrata.rop.findings import Eye
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.rules.rule_schema import read_every_eye_rules
from serrata.rop.scheduling.appointments import Appointment

_TITLES = {
    Action.TREAT: "Treat {eyes}",
    Action.URGENT: "Examine {eyes} urgently",
    Action.REPEAT: "Retake photographs of {eyes}",
    Action.REVIEW: "Examine {eyes}",
}


@dataclass(frozen=True, kw_only=True)
class EyeTask(Appointment):
    """The appointment of one eye, or of both if their actions and dates are the same."""

    eyes: tuple[Eye, ...]
    retake: bool = False
    """It completes a set of photographs, and comes in addition to the eye's next examination."""

    @property
    def title(self) -> str:
        eyes = f"{self.eyes[0]} eye" if len(self.eyes) == 1 else "both eyes"
        if self.first and self.action is Action.REVIEW:
            return "First examination" + (f" of {eyes}" if len(self.eyes) == 1 else "")
        return _TITLES[self.action].format(eyes=eyes)

    def is_overdue(self, today: date) -> bool:
        """Return whether the target date is before `today`."""
        return self.due < today

    def describe(self, today: date | None = None) -> str:
        """Return the title with its date. Given `today`, say if the date has passed."""
        due = format_date(self.due)
        if today and self.is_overdue(today):
            return f"{self.title}: overdue since {due}"
        return f"{self.title} by {due}"


def list_eye_tasks(plans: Mapping[Eye, Appointment]) -> tuple[EyeTask, ...]:
    """List the tasks of these eyes, the most pressing action first, then the earliest date."""
    groups: dict[tuple[int, date, date, bool], list[EyeTask]] = defaultdict(list)
    for eye in Eye:
        for task in _build_tasks(eye, plans[eye]) if eye in plans else ():
            groups[ACTION_RANK[task.action], task.due, task.latest, task.retake].append(task)
    return tuple(_merge_tasks(groups[key]) for key in sorted(groups))


def _build_tasks(eye: Eye, plan: Appointment) -> Iterator[EyeTask]:
    yield EyeTask(**vars(plan), eyes=(eye,))
    # Any earlier visit, or one by an ophthalmologist, makes the retake unnecessary.
    if plan.retake_on and plan.action is Action.REVIEW and plan.retake_on < plan.due:
        on, reason = plan.retake_on, read_every_eye_rules().retake.text
        yield EyeTask(
            Action.REPEAT, on, on, reason, unsigned=plan.unsigned, eyes=(eye,), retake=True
        )


def _merge_tasks(tasks: list[EyeTask]) -> EyeTask:
    return replace(
        tasks[0],
        eyes=tuple(task.eyes[0] for task in tasks),
        first=all(task.first for task in tasks),
        unsigned=any(task.unsigned for task in tasks),
    ).replace_reason(
        _join_by_eye({task.eyes[0]: task.summary for task in tasks}),
        _join_by_eye({task.eyes[0]: task.instruction for task in tasks}),
    )


def _join_by_eye(texts: Mapping[Eye, str]) -> str:
    """Return the text that the eyes share, or each eye's own with its side."""
    if len(distinct := set(texts.values())) == 1:
        return distinct.pop()
    return " ".join(f"{eye.capitalize()} eye: {text}" for eye, text in texts.items() if text)
