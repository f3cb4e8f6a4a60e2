"""Match an enrolment or census row to existing records, distinguishing twins."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from django.core.exceptions import ValidationError

from serrata.clinic.census_reader import CensusRow
from serrata.clinic.duplicates import find_duplicates
from serrata.clinic.identity import normalize_record_number
from serrata.clinic.models import Infant, Merge, Status, Unit
from serrata.clinic.scheduling import build_history, update_next_appointment
from serrata.rop.advice import Answer

_MAX_AGE = timedelta(days=3 * 365)
_TWINS_HINT = "If they are twins, give each a birth order."
_COMPARED_FIELD_LABELS = {
    "born_on": "date of birth",
    "gestation_days": "gestation",
    "birth_weight_g": "birth weight",
    "sex": "sex",
}


@dataclass(frozen=True)
class CensusMatch:
    """The outcome for one census row: a new infant, an enrolled infant, or a problem."""

    row: CensusRow
    infant: Infant | None = None
    problem: str = ""
    possible_duplicates: Sequence[Infant] = ()

    @property
    def new(self) -> bool:
        return self.infant is not None and self.infant.pk is None


def check_birth_date(born_on: date) -> None:
    """Reject an implausible `born_on`: a mistyped year would shift the first examination."""
    if born_on > date.today():
        raise ValidationError(f"The date of birth, {born_on:%d %b %Y}, is in the future.")
    if born_on < date.today() - _MAX_AGE:
        raise ValidationError(f"The date of birth, {born_on:%d %b %Y}, is over three years ago.")


def find_same_infant(infant: Infant, candidates: Iterable[Infant]) -> Infant | None:
    """Return the record of `infant` among `candidates`, which have its hospital number.

    Raises `ValidationError` if a candidate is neither clearly the same nor clearly different.
    """
    for other in candidates:
        if infant.birth_order and other.birth_order and infant.birth_order != other.birth_order:
            continue
        if other.unit_id != infant.unit_id:
            if other.born_on != infant.born_on:
                continue  # Two hospitals may use one number; see `find_duplicates`.
            _check_in_follow_up(other)
            raise ValidationError(
                f"{other} is enrolled in {other.unit} with this number and date of birth. "
                "If the infant has moved, change the unit on that record."
            )
        if difference := _find_differing_field(infant, other):
            raise ValidationError(
                f"{other} has this hospital number, with a different {difference}. "
                f"Correct whichever is wrong. {_TWINS_HINT}"
            )
        return other
    return None


def check_number_unused(infant: Infant) -> None:
    """Raise `ValidationError` if another record has the number, unless it is a twin's."""
    candidates = Infant.objects.in_force().with_number(infant.record_number)
    if match := find_same_infant(infant, candidates.exclude(pk=infant.pk or 0)):
        check_match_on_worklist(infant, match)
        raise ValidationError(
            f"{match} is enrolled already with this hospital number. {_TWINS_HINT}"
        )


def _check_in_follow_up(enrolled: Infant) -> None:
    if enrolled.status in (Status.TRANSFERRED, Status.DIED):
        raise ValidationError(
            f"{enrolled} is on record in {enrolled.unit} as {enrolled.status}, and is not on the "
            "worklist. If the infant is here, press Resume follow-up on that record, and choose "
            "the unit there."
        )


def check_match_on_worklist(infant: Infant, enrolled: Infant) -> None:
    """Raise `ValidationError` if `enrolled` is off the worklist although `infant` is due.

    Otherwise "enrolled already" would wrongly suggest that the infant is being followed.
    """
    _check_in_follow_up(enrolled)
    if enrolled.status == Status.NOT_SCREENED and infant.screening.screen is Answer.YES:
        raise ValidationError(
            f"{enrolled} is on record as outside the screening limits, but these details call "
            "for screening. Edit that record."
        )


def _find_differing_field(infant: Infant, other: Infant) -> str | None:
    if infant.birth_order != other.birth_order:
        return "birth order"
    for field, label in _COMPARED_FIELD_LABELS.items():
        value, other_value = getattr(infant, field), getattr(other, field)
        if value and other_value and value != other_value:
            return label
    # Infants are often named late, so ignore the name if the birth weights match.
    has_weights = infant.birth_weight_g and other.birth_weight_g
    return None if has_weights or infant.name.casefold() == other.name.casefold() else "name"


def match_census_rows(rows: Sequence[CensusRow], unit: Unit) -> list[CensusMatch]:
    """Match each of `rows` to the existing records. Nothing is saved."""
    keys = {normalize_record_number(row.entrant.record_number) for row in rows if row.entrant}
    infants_by_key = defaultdict(list)
    for infant in Infant.objects.in_force().filter(key__in=keys).select_related("unit"):
        infants_by_key[infant.key].append(infant)
    merges = Merge.objects.in_force().filter(duplicate__key__in=keys)
    survivors = {
        _get_identity(merge.duplicate): merge.survivor
        for merge in merges.select_related("duplicate", "survivor")
        if not merge.survivor.is_retracted
    }
    new_infants = []
    results, locations = [], dict[int, str]()
    for row in rows:
        if row.entrant is None:
            results.append(CensusMatch(row, problem=row.problem))
            continue
        infant = Infant(unit=unit, **dict(row.entrant))
        infant.update_search_fields()
        try:
            _check_fields(infant)
            match = find_same_infant(infant, infants_by_key[infant.key]) or survivors.get(
                _get_identity(infant)
            )
            if (
                location := locations.setdefault(id(match or infant), row.location)
            ) != row.location:
                raise ValidationError(f"This repeats {location}. {_TWINS_HINT}")
            if match:
                check_match_on_worklist(infant, match)
        except ValidationError as error:
            results.append(CensusMatch(row, problem=" ".join(error.messages)))
            continue
        if match is None:
            update_next_appointment(infant, build_history(infant, []))
            infants_by_key[infant.key].append(infant)
            new_infants.append(infant)
        results.append(CensusMatch(row, match or infant))
    duplicates = dict(zip(map(id, new_infants), find_duplicates(new_infants), strict=True))
    return [
        replace(result, possible_duplicates=duplicates.get(id(result.infant), ()))
        for result in results
    ]


def _get_identity(infant: Infant) -> tuple[object, ...]:
    return infant.unit_id, infant.key, infant.born_on, infant.birth_order


def _check_fields(infant: Infant) -> None:
    check_birth_date(infant.born_on)
    for name in ("record_number", "name", "bed", "parent", "phone"):
        field = Infant._meta.get_field(name)
        try:
            field.formfield().clean(getattr(infant, name))  # type: ignore[union-attr]
        except ValidationError as error:
            raise ValidationError(f"The {field.verbose_name}: {error.messages[0]}") from error  # type: ignore[union-attr]
