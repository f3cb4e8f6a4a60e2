"""Find records that may be of one infant, although the hospital number or birth date differs."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from django.db.models import Q

from serrata.clinic.identity import normalize_search_text
from serrata.clinic.models import Infant

_MAX_MISTYPED_CHARACTERS = 1


def find_duplicates(infants: Sequence[Infant]) -> list[list[Infant]]:
    """For each of `infants`, saved or not, list the other saved records that resemble it."""
    candidates = Infant.objects.in_force().filter(
        Q(key__in={infant.key for infant in infants})
        | Q(born_on__in={infant.born_on for infant in infants})
    )
    index: defaultdict[object, set[Infant]] = defaultdict(set)
    for candidate in candidates.select_related("unit"):
        index[candidate.key].add(candidate)
        index[candidate.born_on].add(candidate)
    return [
        sorted(
            (
                other
                for other in index[infant.key] | index[infant.born_on]
                if other.pk != infant.pk and _is_similar(infant, other)
            ),
            key=lambda other: other.pk,
        )
        for infant in infants
    ]


def are_twins(first: Infant, second: Infant) -> bool:
    return _are_known_and_different(first.birth_order, second.birth_order)


def _is_similar(first: Infant, second: Infant) -> bool:
    """Compare two records that share a hospital number or a birth date."""
    if are_twins(first, second) or _are_known_and_different(first.sex, second.sex):
        return False
    same_weight = _are_known_and_equal(first.birth_weight_g, second.birth_weight_g)
    same_gestation = _are_known_and_equal(first.gestation_days, second.gestation_days)
    same_family = any(
        _are_known_and_equal(
            *(normalize_search_text(getattr(infant, name)) for infant in (first, second))
        )
        for name in ("name", "parent", "phone")
    )
    if first.key == second.key:
        return first.born_on == second.born_on or same_family or same_weight or same_gestation
    if _are_known_and_different(first.birth_weight_g, second.birth_weight_g):
        return False  # Twins often have consecutive numbers and one name, but rarely one weight.
    if same_family or (same_weight and same_gestation):
        return True
    return (same_weight or same_gestation) and _is_mistyped(first.key, second.key)


def _are_known_and_equal(first: object, second: object) -> bool:
    return bool(first) and first == second


def _are_known_and_different(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def _is_mistyped(first: str, second: str) -> bool:
    """Return whether one character was added, dropped or replaced, or two were transposed."""
    blocks = SequenceMatcher(None, first, second).get_matching_blocks()
    unmatched_count = max(len(first), len(second)) - sum(block.size for block in blocks)
    return unmatched_count <= _MAX_MISTYPED_CHARACTERS or sorted(first) == sorted(second)
