"""Text formatting for pages."""

from collections.abc import Sequence
from datetime import date


def format_count(count: int, noun: str) -> str:
    """Format `count` with `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_date(day: date) -> str:
    """Format a date with the month's name, which reads the same in every country."""
    return f"{day.day} {day:%b %Y}"


def format_day(day: date) -> str:
    """Format a date with its weekday."""
    return f"{day:%a} {format_date(day)}"


def capitalize_first(value: object) -> str:
    """Capitalize only the first letter of `value`, which leaves "A-ROP" and "zone II" intact."""
    text = str(value)
    return text[:1].upper() + text[1:]


def join_alternatives(choices: Sequence[str]) -> str:
    """Join one or more choices as "a, b or c"."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
