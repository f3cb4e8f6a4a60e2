"""The schemas and readers of the built-in rules that apply under every guideline."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from serrata.rop.findings import Treatment
from serrata.rop.rules.evaluator import Condition, EyeCase, When
from serrata.rop.rules.sources import (
    CitedRow,
    NonEmptyText,
    RuleSchema,
    RuleStatus,
    read_builtin_rules,
)

MAX_INTERVAL_DAYS = 42
"""Twice the longest interval of any built-in guideline. A larger value is a typing error."""


class Action(StrEnum):
    """The next action for an eye, most urgent first."""

    TREAT = "treat"
    URGENT = "urgent"
    REPEAT = "repeat"
    REVIEW = "review"


def check_day_order(days: tuple[int, int]) -> tuple[int, int]:
    """Return `days` if its target is not after its last safe day."""
    if days[0] > days[1]:
        raise ValueError(f"the target, {days[0]}, is after the last safe day, {days[1]}")
    return days


_DayCount = Annotated[int, Field(strict=True, ge=1, le=MAX_INTERVAL_DAYS)]
Interval = Annotated[tuple[_DayCount, _DayCount], AfterValidator(check_day_order)]


@dataclass(frozen=True, eq=False)
class FollowUpRule:
    """One follow-up row of a rule file, with its citation resolved."""

    name: str
    when: Condition
    finding: str
    action: Action
    days: tuple[int, int]
    counted_from_treatment: bool
    replaces: frozenset[str]
    instruction: str | None
    citation: str
    status: RuleStatus

    def get_interval(self, case: EyeCase) -> tuple[int, int]:
        """Return the target and the last safe day, counted from the examination."""
        elapsed = (case.day or 0) if self.counted_from_treatment else 0
        return self.days[0] - elapsed, self.days[1] - elapsed


class FollowUpRow(CitedRow, frozen=True):
    """A `[follow_up.NAME]` table."""

    when: When
    finding: NonEmptyText
    action: Action = Action.REVIEW
    days: Interval | None = None
    days_from_treatment: Interval | None = None
    replaces: frozenset[str] = frozenset()
    instruction: NonEmptyText | None = None

    @model_validator(mode="after")
    def check_one_interval(self) -> Self:
        if (self.days is None) == (self.days_from_treatment is None):
            raise ValueError("give exactly one of `days` and `days_from_treatment`")
        return self

    def build_rule(self, name: str, citations: Mapping[str, str] | None = None) -> FollowUpRule:
        days = self.days or self.days_from_treatment
        assert days
        return FollowUpRule(
            name,
            self.when,
            self.finding,
            self.action,
            days,
            self.days is None,
            self.replaces,
            self.instruction,
            *self.get_provenance(citations),
        )


class _FollowUpFile(RuleSchema, frozen=True):
    follow_up: dict[str, FollowUpRow]


class _DurationRow(CitedRow, frozen=True):
    text: NonEmptyText
    least_days: int = 0
    postmenstrual_weeks: int = 0


class TreatedFile(_FollowUpFile, frozen=True):
    last_day: int
    duration: dict[Treatment, _DurationRow]


class _RetakeRow(CitedRow, frozen=True):
    days: _DayCount
    text: NonEmptyText


class _ActionRow(CitedRow, frozen=True):
    days: Interval


class EveryEyeFile(_FollowUpFile, frozen=True):
    retake: _RetakeRow
    chosen_action: dict[Action, _ActionRow]


class DischargeCriterionRow(CitedRow, frozen=True):
    treatment: Treatment | None = None
    when: When
    text: NonEmptyText
    never_posterior: bool = False
    postmenstrual_weeks: int = 0


class _EndingFile(RuleSchema, frozen=True):
    ending: dict[str, DischargeCriterionRow]


def read_discharge_rows() -> Mapping[str, DischargeCriterionRow]:
    """Return the built-in discharge criteria by name."""
    return read_builtin_rules("ending", _EndingFile).ending


def read_treated_rules() -> TreatedFile:
    return read_builtin_rules("treated", TreatedFile)


def read_every_eye_rules() -> EveryEyeFile:
    return read_builtin_rules("every_eye", EveryEyeFile)


@cache
def get_shared_rules(*, treated: bool) -> tuple[FollowUpRule, ...]:
    """Return the follow-up rules that no guideline changes, for a treated or an untreated eye."""
    specific = read_treated_rules() if treated else read_builtin_rules("untreated", _FollowUpFile)
    rows = read_every_eye_rules().follow_up | specific.follow_up
    return tuple(row.build_rule(name) for name, row in rows.items())
