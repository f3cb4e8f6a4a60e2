"""The findings in one eye, in ICROP3 terms.

An uncertain finding is the set of values it could take. Every enum is declared in
clinical order and accepts the usual spellings:

>>> Zone("zone 2") is Zone.II
True
>>> str(Findings(zone=parse_zones("I, posterior 2"), stage=parse_stages("1-3")))
'zone I or posterior II, stage 1-3, plus unknown'
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin

from serrata.errors import InputError
from serrata.io.eyes import parse_eye


class ClinicalTerm(StrEnum):
    """A clinical term, parsed from its value or a synonym in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        if (term := cls.parse_or_none(value)) is None:
            raise cls.create_error(value)
        return term

    @classmethod
    def parse_or_none(cls, value: object) -> Self | None:
        """Return the term that `value` spells, or None."""
        spelling = _normalize_spelling(value)
        spelling = _SYNONYMS.get(cls, {}).get(spelling, spelling)
        return next(
            (term for term in cls if _normalize_spelling(term) == _normalize_spelling(spelling)),
            None,
        )

    @classmethod
    def create_error(cls, value: object) -> InputError:
        """Return the error for a `value` that spells no term."""
        name = "A-ROP" if cls is ARop else cls.__name__.lower()
        message = f"{name} {str(value)!r} is not known; use one of: {', '.join(cls)}"
        return InputError(message, parameter=name.lower().replace("-", "_"), value=value)


class Zone(ClinicalTerm):
    """The eye's most posterior zone. `II` is the part of zone II beyond posterior II."""

    I = "I"  # noqa: E741
    POSTERIOR_II = "posterior II"
    II = "II"
    III = "III"


class Stage(ClinicalTerm):
    """The eye's worst stage. Stage 0 is immature vessels; a mature retina is a separate state."""

    MATURE = "mature"
    ZERO = "0"
    ONE = "1"
    TWO = "2"
    THREE = "3"
    FOUR_A = "4A"
    FOUR_B = "4B"
    FIVE = "5"


class Plus(ClinicalTerm):
    """Tortuosity and dilation of the zone I vessels."""

    NONE = "none"
    PRE_PLUS = "pre-plus"
    PLUS = "plus"


class ARop(ClinicalTerm):
    """Aggressive ROP. Photographs can only suspect it."""

    NO = "no"
    SUSPECTED = "suspected"
    CONFIRMED = "confirmed"


class Course(ClinicalTerm):
    """How the disease is changing, as a clinician states it."""

    NEW = "new"
    REGRESSING = "regressing"
    REGRESSED = "regressed"
    REACTIVATED = "reactivated"


class Coverage(ClinicalTerm):
    """Whether the findings describe the whole retina, or only a part of it."""

    COMPLETE = "complete"
    INCOMPLETE = "incomplete"


class Eye(ClinicalTerm):
    RIGHT = "right"
    LEFT = "left"

    @classmethod
    def parse_or_none(cls, value: object) -> Self | None:
        return super().parse_or_none(parse_eye(str(value)))


class Treatment(ClinicalTerm):
    """An eye's latest treatment. An untreated eye has `None`: see `parse_treatment`."""

    ANTI_VEGF = "anti-VEGF"
    LASER = "laser"


def _index_synonyms(synonyms: Mapping[ClinicalTerm, str]) -> dict[str, str]:
    return {word: term for term, words in synonyms.items() for word in words.split(", ")}


_SYNONYMS: dict[type[ClinicalTerm], dict[str, str]] = {
    Zone: _index_synonyms(
        {
            Zone.I: "1",
            Zone.POSTERIOR_II: "posterior 2, post ii, post 2, ii posterior, 2 posterior, "
            "posteriorii, posterior2, pii, p2, iip, 2p",
            Zone.II: "2, anterior ii, anterior 2",
            Zone.III: "3",
        }
    ),
    Stage: _index_synonyms({Stage.ZERO: "immature", Stage.FIVE: "5a, 5b, 5c"}),
    Plus: _index_synonyms(
        {
            Plus.NONE: "no, n, no plus, absent, normal",
            Plus.PRE_PLUS: "preplus, pre",
            Plus.PLUS: "yes, y, present",
        }
    ),
    ARop: _index_synonyms({ARop.NO: "none, n, false, 0", ARop.CONFIRMED: "yes, y, true, 1"}),
    Course: _index_synonyms({Course.REACTIVATED: "reactivation, recurrence, recurrent"}),
    Treatment: _index_synonyms(
        {
            Treatment.ANTI_VEGF: "antivegf, injection, bevacizumab, avastin, ivb, ranibizumab, "
            "lucentis, ivr, aflibercept, eylea, conbercept",
            Treatment.LASER: "photocoagulation, laser photocoagulation",
        }
    ),
}


def _normalize_spelling(value: object) -> str:
    # Replace a separator with a space and never delete it, or "I-II" would read as "III".
    text = re.sub(r"\b(zone|stage|disease)|[-–_]", " ", str(value).lower())
    return " ".join(text.split()).removesuffix(".0")  # spreadsheets turn 2 into 2.0


ANY_ZONE = frozenset(Zone)
ANY_STAGE = frozenset({Stage.ZERO, Stage.ONE, Stage.TWO, Stage.THREE})
ANY_PLUS = frozenset(Plus)
NO_RIDGE = frozenset({Stage.MATURE, Stage.ZERO})
UNTREATED_SPELLINGS = frozenset({"none", "no", "n", "0", "false", "nil", "untreated"})


def parse_zones(text: str) -> frozenset[Zone]:
    """Parse a set of zones.

    Args:
        text: A zone, a list or a range. Blank, "any" and "unknown" mean any zone.

    >>> parse_zones("II-III") == {Zone.II, Zone.III}
    True
    """
    return _parse_set(Zone, text, ANY_ZONE)


def parse_stages(text: str) -> frozenset[Stage]:
    """Parse a set of stages.

    Args:
        text: A stage, a list or a range. Blank, "any" and "unknown" mean stage 0-3.

    >>> parse_stages("4") == {Stage.FOUR_A, Stage.FOUR_B}
    True
    """
    return _parse_set(Stage, text, ANY_STAGE)


def parse_plus(text: str) -> frozenset[Plus]:
    """Parse a set of plus grades.

    Args:
        text: A grade, a list or a range. Blank, "any" and "unknown" mean any grade.

    >>> parse_plus("pre-plus or plus") == {Plus.PRE_PLUS, Plus.PLUS}
    True
    """
    return _parse_set(Plus, text, ANY_PLUS)


def parse_treatment(text: str | None) -> Treatment | None:
    """Parse `text` as a treatment or a drug. Blank and `UNTREATED_SPELLINGS` give None."""
    if text is None or _normalize_spelling(text) in {"", *UNTREATED_SPELLINGS}:
        return None
    return Treatment(text)


def _parse_set[T: ClinicalTerm](
    term_type: type[T], text: str, unknown: frozenset[T]
) -> frozenset[T]:
    if text.strip().lower() in {"", "any", "unknown", "?"}:
        return unknown
    items = re.split(r"[,;/|]|\bor\b", text, flags=re.IGNORECASE)
    terms = [
        term for item in items if item.strip() for term in _parse_item(term_type, item.strip())
    ]
    if not terms:
        raise term_type.create_error(text)
    return frozenset(terms)


def _parse_item[T: ClinicalTerm](term_type: type[T], item: str) -> list[T]:
    if terms := _match_terms(term_type, item):
        return terms
    order = list(term_type)
    for dash in re.finditer(r"[-–]|\bto\b", item):
        first, last = (
            _match_terms(term_type, item[: dash.start()]),
            _match_terms(term_type, item[dash.end() :]),
        )
        if first and last:
            ends = [order.index(term) for term in first + last]
            return order[min(ends) : max(ends) + 1]
    raise term_type.create_error(item)


def _match_terms[T: ClinicalTerm](term_type: type[T], word: str) -> list[T]:
    word = word.strip()
    if word != word.strip("-–"):  # "-1" is a common code for "missing", and "2-" is half a range
        return []
    words = ["4A", "4B"] if _normalize_spelling(word) == "4" else [word]
    return [term for term in map(term_type.parse_or_none, words) if term is not None]


def sort_terms[T: ClinicalTerm](terms: Iterable[T]) -> tuple[T, ...]:
    """Sort `terms` of one type into clinical order."""
    return tuple(sorted(terms, key=lambda term: list(type(term).__members__).index(term.name)))


class FindingField(NamedTuple):
    """A finding that a clinician can state. One whose `default` is None is optional."""

    label: str
    term_type: type[ClinicalTerm]
    default: Any = None

    def parse_value(self, value: object) -> Any:
        """Convert text or terms to a term, or to a set of terms if the default is a set."""
        if not isinstance(self.default, frozenset):
            return None if value is None and self.default is None else self.term_type(str(value))
        # A string is iterable, and "II" must not be read as two zones I.
        items = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
        terms: set[ClinicalTerm] = set()
        for item in items:
            if isinstance(item, self.term_type):
                terms.add(item)
            else:
                terms |= _parse_set(self.term_type, str(item), self.default)
        if terms:
            return frozenset(terms)
        raise InputError(
            f"{self.label.lower()} is an empty set; give every value it could take, "
            f"from: {', '.join(self.term_type)}"
        )


@dataclass(frozen=True)
class Findings:
    """The findings in the retina that was seen. Each accepts text as well as terms.

    Args:
        zone: Every zone that the eye could be in. The default is any.
        stage: Every stage that it could have. The default is 0-3.
        plus: Every grade of plus disease that it could have. The default is any.
        a_rop: Aggressive ROP: no, suspected or confirmed.
        course: New, regressing, regressed or reactivated, if a clinician states it.
        coverage: Whether all of the retina was seen: complete or incomplete.
        disc_seen: False if there is no gradable view of the disc.
        laser_scars: True if the photographs show laser scars.
        unread_view: True if a photograph could not be read, or an opacity hides its retina.

    >>> print(Findings(zone="II", stage="1-2", plus="none"))
    zone II, stage 1 or 2, no plus
    """

    zone: Annotated[frozenset[Zone], FindingField("Zone", Zone)] = ANY_ZONE
    stage: Annotated[frozenset[Stage], FindingField("Stage", Stage)] = ANY_STAGE
    plus: Annotated[frozenset[Plus], FindingField("Plus", Plus)] = ANY_PLUS
    a_rop: Annotated[ARop, FindingField("A-ROP", ARop)] = ARop.NO
    course: Annotated[Course | None, FindingField("Course", Course)] = None
    coverage: Annotated[Coverage, FindingField("Retina seen", Coverage)] = Coverage.COMPLETE
    disc_seen: bool = True
    laser_scars: bool = False
    unread_view: bool = False

    def __post_init__(self) -> None:
        for name, finding in FINDING_FIELDS.items():
            object.__setattr__(self, name, finding.parse_value(getattr(self, name)))
        object.__setattr__(self, "disc_seen", bool(self.disc_seen))

    def __str__(self) -> str:
        parts = [_format_stages(self.stage), _format_plus(self.plus)]
        if self.stage != {Stage.MATURE}:
            zones = "unknown" if self.zone == ANY_ZONE else " or ".join(sort_terms(self.zone))
            parts.insert(0, f"zone {zones}")
        if self.a_rop is not ARop.NO:
            parts.append(f"A-ROP {self.a_rop}")
        return ", ".join([*parts, *get_optional_findings(self).values()])


@dataclass(frozen=True, slots=True)
class FindingOverrides:
    """The findings that a clinician states. None keeps the automatic finding."""

    zone: frozenset[Zone] | None = None
    stage: frozenset[Stage] | None = None
    plus: frozenset[Plus] | None = None
    a_rop: ARop | None = None
    course: Course | None = None
    coverage: Coverage | None = None

    def get_stated_findings(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in FINDING_FIELDS}
        return {name: value for name, value in values.items() if value is not None}


FINDING_FIELDS = {
    item.name: get_args(item.type)[1]._replace(default=item.default)
    for item in fields(Findings)
    if get_origin(item.type) is Annotated
}
"""By name. Forms, tables, reports and exports take their findings from this."""
OPTIONAL_FINDINGS = tuple(name for name, item in FINDING_FIELDS.items() if item.default is None)


def get_finding_values(source: object) -> dict[str, Any]:
    """Return each finding of `source` by name, with a set as a tuple in clinical order."""
    values = {name: getattr(source, name) for name in FINDING_FIELDS}
    return {
        name: sort_terms(value) if isinstance(value, frozenset) else value
        for name, value in values.items()
    }


def get_optional_findings(source: object) -> dict[str, ClinicalTerm]:
    """Return the optional findings, such as the course, that are set in `source`, by name."""
    return {name: value for name in OPTIONAL_FINDINGS if (value := getattr(source, name))}


def _format_stages(stages: frozenset[Stage]) -> str:
    if stages == ANY_STAGE:
        return "stage unknown"
    numbered = sort_terms(stages - {Stage.MATURE})
    words = ["mature retina"] if Stage.MATURE in stages else []
    if len(numbered) > 2 and " ".join(numbered) in " ".join(Stage):
        words.append(f"stage {numbered[0]}-{numbered[-1]}")
    elif numbered:
        words.append(f"stage {' or '.join(numbered)}")
    return " or ".join(words)


def _format_plus(grades: frozenset[Plus]) -> str:
    if grades == ANY_PLUS:
        return "plus unknown"
    words = {Plus.NONE: "no plus", Plus.PRE_PLUS: "pre-plus", Plus.PLUS: "plus disease"}
    return " or ".join(words[grade] for grade in sort_terms(grades))
