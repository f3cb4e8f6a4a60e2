"""Decide whether an infant is screened for ROP, and schedule the first examination."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from serrata.errors import InputError
from serrata.rop.birth import (
    BIRTH_WEIGHT_RANGE_G,
    GESTATION_RANGE_DAYS,
    check_birth_weight,
    check_gestation,
    format_weeks_and_days,
)
from serrata.rop.dates import parse_past_date
from serrata.rop.rules.guideline_schema import FirstExaminationRow, ScreenedRow
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE, Guideline, GuidelineLike, load_guideline
from serrata.rop.rules.referral import Answer
from serrata.rop.rules.sources import RuleStatus


@dataclass(frozen=True)
class FirstExamination:
    """The target and the last safe day of the first examination. The day of birth is day 0."""

    due_day: int
    latest_day: int
    due_date: date | None
    latest_date: date | None
    rule: str
    citation: str
    status: RuleStatus


@dataclass(frozen=True)
class Eligibility:
    """Whether to screen an infant. `possible` means that a missing value could qualify it."""

    screen: Answer
    rule: str
    citation: str
    status: RuleStatus
    guideline: str
    first_examination: FirstExamination | None  # None when the infant is not screened


def eligibility(
    *,
    gestation_days: int | None = None,
    birth_weight_g: float | None = None,
    born_on: date | None = None,
    at_risk: bool = False,
    guideline: GuidelineLike = DEFAULT_GUIDELINE,
) -> Eligibility:
    """Decide whether an infant is screened, and when first.

    A missing value could be any, and gives the earliest date.

    Args:
        gestation_days: The gestational age at birth, in days.
        birth_weight_g: The birth weight in grams.
        born_on: The date of birth. Without it, the first examination has days but no dates.
        at_risk: Screen whatever the limits, because a clinician judges the infant to be at risk.
        guideline: The name of a built-in guideline, or the path of a TOML file.

    >>> result = eligibility(gestation_days=25 * 7, birth_weight_g=700)
    >>> str(result.screen), result.first_examination.due_day
    ('yes', 42)
    """
    if gestation_days is None and birth_weight_g is None and not at_risk:
        raise InputError("give the gestation, the birth weight or both")
    guideline = load_guideline(guideline)
    born_on = born_on and parse_past_date(born_on, "birth date")
    gestations = (
        GESTATION_RANGE_DAYS if gestation_days is None else [check_gestation(gestation_days)]
    )
    weights: Sequence[int] = (
        # Limits on weight are all upper limits, so the extremes stand for every weight.
        [BIRTH_WEIGHT_RANGE_G[0], BIRTH_WEIGHT_RANGE_G[-1]]
        if birth_weight_g is None
        else [check_birth_weight(birth_weight_g)]
    )
    births = [(gestation, weight) for gestation in gestations for weight in weights]

    limits = guideline.screened
    by_limits = Answer.from_booleans({_is_within_limits(limits, *birth) for birth in births})
    screen = Answer.YES if at_risk else by_limits
    screened = [birth for birth in births if at_risk or _is_within_limits(limits, *birth)]
    return Eligibility(
        screen,
        _describe_eligibility(limits, by_limits, at_risk),
        *limits.get_provenance(guideline.citations),
        guideline.name,
        _schedule_first_examination(guideline, screened, born_on) if screened else None,
    )


def _is_within_limits(
    row: ScreenedRow | FirstExaminationRow, gestation_days: int, weight_g: int
) -> bool:
    """Return whether the infant meets either limit of `row`, or `row` has no limit."""
    limits_met = []
    if row.max_gestation:
        limits_met.append(gestation_days <= row.max_gestation)
    if row.max_birth_weight_g:
        limits_met.append(weight_g <= row.max_birth_weight_g)
    return any(limits_met) or not limits_met


def _schedule_first_examination(
    guideline: Guideline, births: list[tuple[int, int]], born_on: date | None
) -> FirstExamination:
    options = []
    for gestation, weight in births:
        row = next(
            row for row in guideline.first_examination if _is_within_limits(row, gestation, weight)
        )
        options.append((_compute_window_days(row, gestation), row))
    (due_day, _), row = min(options, key=lambda option: option[0])
    latest_day = min(latest for (_, latest), _ in options)
    text = row.text
    if len({window for window, _ in options}) > 1:
        text += " This is the earliest date that the missing value allows."
    return FirstExamination(
        due_day,
        latest_day,
        born_on and born_on + timedelta(due_day),
        born_on and born_on + timedelta(latest_day),
        text,
        *row.get_provenance(guideline.citations),
    )


def _compute_window_days(row: FirstExaminationRow, gestation_days: int) -> tuple[int, int]:
    days = list(row.age_days)
    choose = min if row.whichever_is == "earlier" else max
    for end, postmenstrual_days in enumerate(row.postmenstrual_age or ()):
        reached_on = postmenstrual_days - gestation_days
        if reached_on > 0:  # a limit already reached at birth is ignored
            days[end] = choose(days[end], reached_on)
    due_day = max(min(days), row.not_before_days[0])
    return due_day, max(days[1], row.not_before_days[1])


def _describe_eligibility(limits: ScreenedRow, by_limits: Answer, at_risk: bool) -> str:
    gestation = format_weeks_and_days(limits.max_gestation)
    criteria = f"birth weight up to {limits.max_birth_weight_g} g, or gestation up to {gestation}"
    if by_limits is Answer.YES:
        return f"The infant is within the limits for screening ({criteria})."
    if at_risk:
        return f"An infant judged to be at risk is screened whatever the limits ({criteria})."
    if by_limits is Answer.POSSIBLE:
        return (
            f"The missing value could put the infant within the limits ({criteria}). "
            "Screen unless it is found to be above them."
        )
    return (
        f"The infant is outside the limits for screening ({criteria}). "
        "Screen all the same if a clinician judges the infant to be at risk."
    )
