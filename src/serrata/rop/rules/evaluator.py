"""The rule evaluator: expand uncertain findings into definite cases, and match conditions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator

from serrata.rop.findings import (
    FINDING_FIELDS,
    ARop,
    ClinicalTerm,
    Course,
    Coverage,
    Findings,
    Plus,
    Stage,
    Treatment,
    Zone,
    sort_terms,
)
from serrata.rop.rules.sources import CitedRow, RuleSchema, read_builtin_rules


class RopType(ClinicalTerm):
    """The ETROP type, worst first. `atypical plus` is plus disease where ETROP is silent."""

    DETACHMENT = "detachment"
    A_ROP = "A-ROP"
    TYPE_1 = "type 1"
    ATYPICAL_PLUS = "atypical plus"
    TYPE_2 = "type 2"
    MILD = "mild"
    IMMATURE = "immature"
    MATURE = "mature"


class EyeCase(NamedTuple):
    """One eye that the findings could describe. Rule files name these fields under `when`."""

    zone: Zone
    stage: Stage
    plus: Plus
    a_rop: bool = False
    type: RopType | None = None  # from zone, stage and plus alone
    course: Course | None = None
    coverage: Coverage = Coverage.COMPLETE
    disc_seen: bool = True
    treatment: Treatment | None = None
    day: int | None = None  # since treatment
    by_photographs: bool = False
    laser_scars: bool = False
    unread_view: bool = False
    returned: bool = False  # plus or stage 3, which an examination since treatment had ruled out


_TERM_TYPES = {name: finding.term_type for name, finding in FINDING_FIELDS.items()}
_TERM_TYPES |= {"type": RopType, "treatment": Treatment}
del _TERM_TYPES["a_rop"]  # A boolean in a case.


@dataclass(frozen=True)
class Condition:
    """A `when` clause. It matches if, in any alternative, every field has a listed value."""

    alternatives: tuple[tuple[tuple[int, frozenset[object]], ...], ...]

    @classmethod
    def parse_tables(cls, when: object) -> Condition:
        """Parse a `when` table, or a list of them. Raise `ValueError` for anything else."""
        tables: list[Any] = when if isinstance(when, list) else [when]
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise ValueError('expected a table such as { zone = "II" }, or a list of tables')
        return cls(
            tuple(
                tuple(_parse_condition_field(*item) for item in table.items()) for table in tables
            )
        )

    @property
    def field_names(self) -> set[str]:
        return {EyeCase._fields[index] for clause in self.alternatives for index, _ in clause}

    def matches_case(self, case: EyeCase) -> bool:
        for clause in self.alternatives:
            for index, values in clause:
                if case[index] not in values:
                    break
            else:
                return True
        return False


When = Annotated[Condition, PlainValidator(Condition.parse_tables)]


class _TypeRow(CitedRow, frozen=True):
    name: RopType
    when: When


class _TypeFile(RuleSchema, frozen=True):
    type: tuple[_TypeRow, ...]


def _parse_condition_field(name: str, raw_value: Any) -> tuple[int, frozenset[object]]:
    """Parse one key of a `when` table. A key or value that could never match is an error."""
    if name not in EyeCase._fields:
        raise ValueError(f"unknown key `{name}`; use one of: {', '.join(EyeCase._fields)}")
    values = raw_value if isinstance(raw_value, list) else [raw_value]
    if not values:
        raise ValueError(f"`{name}` is an empty list, which never matches")
    if name in _TERM_TYPES:
        values = [_TERM_TYPES[name](str(value)) for value in values]
    elif any(type(value) is not (int if name == "day" else bool) for value in values):
        raise ValueError(f"`{name}` must be {'an integer' if name == 'day' else 'true or false'}")
    return EyeCase._fields.index(name), frozenset(values)


def list_possible_cases(
    findings: Findings,
    treatment: Treatment | None = None,
    days: Iterable[int | None] = (None,),
    *,
    by_photographs: bool = False,
    cleared: frozenset[Plus | Stage] = frozenset(),
) -> list[EyeCase]:
    """List every case that the findings allow, on each of `days` since treatment.

    `cleared` holds the grades that an earlier examination since the treatment ruled out.
    """
    a_rop = {ARop.NO: [False], ARop.SUSPECTED: [False, True], ARop.CONFIRMED: [True]}
    copied = {name: value for name, value in vars(findings).items() if name in EyeCase._fields}
    template = EyeCase(**copied, treatment=treatment, by_photographs=by_photographs)
    return [
        template._replace(
            zone=zone,
            stage=stage,
            plus=plus,
            a_rop=aggressive,
            type=get_etrop_type(zone, stage, plus),
            day=day,
            returned=plus in cleared or stage in cleared,
        )
        for zone, stage, plus, aggressive, day in product(
            sort_terms(findings.zone),
            sort_terms(findings.stage),
            sort_terms(findings.plus),
            a_rop[findings.a_rop],
            days,
        )
    ]


def list_possible_types(cases: Iterable[EyeCase]) -> tuple[RopType, ...]:
    """List the types of `cases`, worst first. A-ROP outranks all but a detachment."""
    possible_types = {
        RopType.A_ROP if case.a_rop and case.type is not RopType.DETACHMENT else case.type
        for case in cases
    }
    return tuple(rop_type for rop_type in RopType if rop_type in possible_types)


@cache
def get_etrop_type(zone: Zone, stage: Stage, plus: Plus) -> RopType:
    """Return the one row of the type table that matches these findings."""
    case, rows = EyeCase(zone, stage, plus), read_builtin_rules("types", _TypeFile).type
    (rop_type,) = (row.name for row in rows if row.when.matches_case(case))
    return rop_type
