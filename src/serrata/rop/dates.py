"""Validate the dates that follow-up is counted from."""

from datetime import date, timedelta

from serrata.errors import InputError

_TIME_ZONE_TOLERANCE = timedelta(days=1)


def parse_past_date(value: date | str, name: str) -> date:
    """Return `value` as a date. Reject a future date, which would postpone a visit."""
    if isinstance(value, str):
        try:
            value = date.fromisoformat(value.strip())
        except ValueError:
            raise InputError(
                f"the {name} {value!r} cannot be read; write year-month-day, such as 2025-03-28"
            ) from None
    day = date(value.year, value.month, value.day)  # a datetime cannot be compared with a date
    if day > date.today() + _TIME_ZONE_TOLERANCE:
        raise InputError(f"the {name} {day} is in the future; today is {date.today()}")
    return day
