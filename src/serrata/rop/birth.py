"""Parse, validate and format gestational age and birth weight.

>>> parse_gestation("27+3"), parse_birth_weight("1.2 kg")
(192, 1200)
"""

import re

from serrata.errors import InputError

# Wide enough for any live birth, narrow enough to catch a wrong unit.
GESTATION_RANGE_DAYS = range(20 * 7, 45 * 7)
BIRTH_WEIGHT_RANGE_G = range(200, 7001)

_GESTATION_PATTERN = re.compile(
    r"(\d{1,3}) ?(?:w|wks?|weeks?)?(?:(?: ?\+ ?| |(?<=[wks]))([0-6])(?:/7| ?d| ?days?)?)?"
    r"(?: ?(?:w|wks?|weeks?))?"
)
_WEIGHT_PATTERN = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(g|gm|grams?|kg)?")


def parse_gestation(text: str) -> int:
    """Return the gestation in days from `text` such as "27+3", "27w3d", "27 3/7" or "27"."""
    # "27.3" is rejected: it is 27+3 to some writers and 27+2 to others.
    if not (match := _GESTATION_PATTERN.fullmatch(" ".join(text.lower().split()))):
        raise InputError(
            f"gestation {text!r} cannot be read; write weeks+days with days 0-6, such as 27+3"
        )
    return check_gestation(int(match[1]) * 7 + int(match[2] or 0))


def check_gestation(days: int) -> int:
    """Return `days`, or raise `InputError` if it is outside `GESTATION_RANGE_DAYS`."""
    if days not in GESTATION_RANGE_DAYS:
        first, *_, last = map(format_weeks_and_days, GESTATION_RANGE_DAYS)
        gestation = format_weeks_and_days(days)
        raise InputError(
            f"a gestation of {gestation} weeks is outside {first} to {last}", value=days
        )
    return days


def format_weeks_and_days(days: int) -> str:
    """Format `days` as weeks+days: 192 is "27+3"."""
    return f"{days // 7}+{days % 7}"


def parse_birth_weight(text: str) -> int:
    """Return the weight in grams from `text` such as "1200", "1,200 g" or "1.2 kg"."""
    normalized = text.lower().strip()
    # Before three digits of grams a comma groups thousands; elsewhere it is a decimal mark.
    normalized = re.sub(r"(?<=[1-9])[,\s](?=\d{3}(?!\d| ?kg))", "", normalized).replace(",", ".")
    if not (match := _WEIGHT_PATTERN.fullmatch(normalized)):
        raise InputError(f"birth weight {text!r} cannot be read; write grams, such as 1200")
    number = float(match[1])
    return check_birth_weight(round(number * 1000) if match[2] == "kg" else number)


def check_birth_weight(grams: float) -> int:
    """Return whole `grams`, or raise `InputError` outside `BIRTH_WEIGHT_RANGE_G`."""
    minimum, maximum = BIRTH_WEIGHT_RANGE_G[0], BIRTH_WEIGHT_RANGE_G[-1]
    if minimum <= grams <= maximum:
        return int(grams)
    if minimum <= grams * 1000 <= maximum:
        raise InputError(
            f"birth weight {grams:g} looks like kilograms; give grams ({grams * 1000:.0f})"
        )
    raise InputError(f"a birth weight of {grams:g} g is outside {minimum} to {maximum} g")
