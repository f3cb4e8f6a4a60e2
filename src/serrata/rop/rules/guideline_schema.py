"""The schema of a guideline file."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, StrictBool, model_validator

from serrata.rop.birth import check_birth_weight, parse_gestation
from serrata.rop.rules.evaluator import Condition, When
from serrata.rop.rules.rule_schema import Action, Interval, check_day_order
from serrata.rop.rules.sources import CitedRow, NonEmptyText, RuleSchema

_MAX_FIRST_EXAMINATION_DAY = 90
_TREATED_EYE_FIELDS = {"treatment", "day", "returned"}


def _check_untreated(when: Condition) -> Condition:
    if fields := sorted(when.field_names & _TREATED_EYE_FIELDS):
        raise ValueError(f"`{fields[0]}` never matches, as a guideline covers only untreated eyes")
    return when


_UntreatedWhen = Annotated[When, AfterValidator(_check_untreated)]
_GestationDays = Annotated[int, PlainValidator(lambda text: parse_gestation(str(text)))]
_Grams = Annotated[int, Field(strict=True), AfterValidator(check_birth_weight)]
_AgeDay = Annotated[int, Field(strict=True, ge=1, le=_MAX_FIRST_EXAMINATION_DAY)]
_AgeWindow = Annotated[tuple[_AgeDay, _AgeDay], AfterValidator(check_day_order)]


class ScreenedRow(CitedRow, frozen=True):
    """The screening limits. Either one is sufficient, and both are inclusive."""

    max_birth_weight_g: _Grams
    max_gestation: _GestationDays


class FirstExaminationRow(CitedRow, frozen=True):
    """The first examination of the infants within either limit, or of all if it has none."""

    max_birth_weight_g: _Grams | None = None
    max_gestation: _GestationDays | None = None
    age_days: _AgeWindow
    postmenstrual_age: tuple[_GestationDays, _GestationDays] | None = None
    whichever_is: Literal["earlier", "later"] | None = None
    not_before_days: _AgeWindow = (1, 1)
    text: NonEmptyText

    @model_validator(mode="after")
    def check_paired_keys(self) -> Self:
        if (self.postmenstrual_age is None) != (self.whichever_is is None):
            raise ValueError("give `postmenstrual_age` and `whichever_is` together")
        return self


def _check_last_row(rows: list[FirstExaminationRow]) -> list[FirstExaminationRow]:
    unlimited = [not (row.max_birth_weight_g or row.max_gestation) for row in rows]
    if not rows or not unlimited[-1] or any(unlimited[:-1]):
        raise ValueError(
            "the last row, and no other, must have neither `max_gestation` nor "
            "`max_birth_weight_g`, so that it covers the remaining infants"
        )
    return rows


class FollowUpOverride(CitedRow, frozen=True):
    """A new follow-up row, or the changed keys of the extended guideline's row of that name."""

    when: _UntreatedWhen | None = None
    finding: NonEmptyText | None = None
    action: Action | None = None
    days: Interval | None = None
    replaces: frozenset[str] | None = None
    instruction: NonEmptyText | None = None


class ReferralRow(CitedRow, frozen=True):
    """A finding that warrants referral."""

    when: _UntreatedWhen


class EndingRestriction(CitedRow, frozen=True):
    """A restriction that disables a discharge criterion or adds a condition to it."""

    applies: StrictBool = True
    when: _UntreatedWhen | None = None


class GuidelineFile(RuleSchema, frozen=True):
    """One guideline file, before anything is taken from the one that it extends."""

    title: NonEmptyText
    extends: NonEmptyText | None = None
    sources: dict[str, NonEmptyText] = Field(default_factory=dict)
    screened: ScreenedRow | None = None
    first_examination: (
        Annotated[list[FirstExaminationRow], AfterValidator(_check_last_row)] | None
    ) = None
    follow_up: dict[str, FollowUpOverride] = Field(default_factory=dict)
    referral: tuple[ReferralRow, ...] = ()
    ending: dict[str, EndingRestriction] = Field(default_factory=dict)

    def list_cited_rows(self) -> list[tuple[str, CitedRow]]:
        """List every row that names a source, with its key."""
        rows: list[tuple[str, CitedRow]] = [("screened", self.screened)] if self.screened else []
        rows += [("first_examination", row) for row in self.first_examination or ()]
        rows += [("referral", row) for row in self.referral]
        rows += [(f"follow_up.{name}", row) for name, row in self.follow_up.items()]
        rows += [(f"ending.{name}", row) for name, row in self.ending.items()]
        return rows
