"""Read dates as people write them, without ever guessing between day and month."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Literal, get_args

from serrata.errors import InputError, check_choice

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_IGNORED_PARTS = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
    r"|(?<=\d)(st|nd|rd|th)\b"
    r"|[t\s]\d{1,2}:\d\d[\d:.,]*\s*([ap]m)?\s*(z|utc|gmt)?([+-][\d:]+)?$"
)
_SERIAL = re.compile(r"\d{5}(\.\d+)?")
_SERIAL_DAY_ZERO = {1900: date(1899, 12, 30), 1904: date(1904, 1, 1)}
_SERIAL_YEARS = range(2000, 2100)
_MIN_DISTANCE_RATIO = 3

type DatesByOrder = Mapping[DateOrder, date]


class DateCell(str):
    """The ISO text of a cell that a spreadsheet stores as a date."""


def parse_date(text: str, date_order: DateOrder | None = None) -> date:
    """Parse one date, or raise `InputError`."""
    return parse_dates([("date", text)], date_order)[0]


def parse_dates(
    cells: Iterable[tuple[str, str]], date_order: DateOrder | None = None
) -> list[date]:
    """Parse (location, text) pairs that share one date order; raise the first cell's error."""
    results = map(require_date, parse_date_column(list(cells), date_order))
    return list(filter(None, results))


def require_date(result: date | InputError | None) -> date | None:
    """Raise `result` if it is an error."""
    if isinstance(result, InputError):
        raise result
    return result


def parse_date_column(
    cells: Sequence[tuple[str, str]], date_order: DateOrder | None, epoch_year: int | None = 1900
) -> list[date | InputError]:
    """Return a date or an error for each (location, text) pair.

    Serial numbers count from `epoch_year`, and are errors if it is None.
    """
    check_choice("date_order", date_order, DATE_ORDERS)
    by_text = {text: _parse_in_each_order(text, epoch_year) for _, text in cells}
    order = date_order or _infer_order(list(by_text.values()))
    evidence = {text: next(iter(parsed)) for text, parsed in by_text.items() if len(parsed) == 1}
    is_disputed = len(set(evidence.values())) > 1 or any(map(_is_ambiguous, by_text.values()))
    swapped = _find_swapped_cells([text for _, text in cells], by_text)

    def resolve_cell(location: str, text: str) -> date | InputError:
        dates_by_order = by_text[text]
        spelled_dates = " or ".join(
            f"{day.day} {day:%B %Y}" for day in sorted(set(dates_by_order.values()))
        )
        remedy = "Write dates like 2026-12-31, or set `date_order` to {}."
        if not dates_by_order:
            problem = "is not a date. Write it like 2026-12-31."
        elif text in swapped:
            problem = (
                f"is stored as {spelled_dates}, but other dates in the column are text, such as "
                f"{next(iter(evidence))!r}. Did the spreadsheet swap its day and month? Check "
                "it, and retype the text dates like 2026-12-31."
            )
        elif order and order not in dates_by_order:
            source = "" if date_order else " of the other dates"
            problem = f"does not follow the date order {order}{source}. Write it like 2026-12-31."
        elif not order and _is_ambiguous(dates_by_order):
            problem = f"could be {spelled_dates}. {remedy.format(' or '.join(dates_by_order))}"
        elif not order and text in evidence and is_disputed:
            problem = (
                f"is in the order {evidence[text]}, which the other dates do not confirm. "
                + remedy.format("dmy or mdy")
            )
        else:
            return dates_by_order[order or next(iter(dates_by_order))]
        return InputError(f"{location}: {text!r} {problem}", value=text)

    return [resolve_cell(location, text) for location, text in cells]


def find_order_in_header(header: str) -> DateOrder | None:
    """Return the order of a format such as "(dd/mm/yyyy)" in `header`."""
    match = re.search(r"(?<![a-z])([dmy])\1*\W([dmy])\2*\W([dmy])\3*(?![a-z])", header.lower())
    return next(
        (order for order in DATE_ORDERS if match and order == "".join(match.groups())), None
    )


def is_date(text: str) -> bool:
    """Test whether `text` is a date in any order. Serial numbers do not count."""
    return bool(_parse_in_each_order(text, None))


def _is_ambiguous(dates_by_order: DatesByOrder) -> bool:
    return len(set(dates_by_order.values())) > 1


def _infer_order(column: Sequence[DatesByOrder]) -> DateOrder | None:
    """Return the order that at least two pieces of evidence support, so one typo cannot decide.

    Each distinct date that fits one order is one piece; proximity to the certain dates is another.
    """
    votes = Counter(
        next(iter(dates_by_order)) for dates_by_order in column if len(dates_by_order) == 1
    )
    if nearest := _find_nearest_order(column):
        votes[nearest] += 1
    if not votes:
        return None
    order, count = votes.most_common(1)[0]
    required_count = 2 if nearest in (None, order) else 3
    return order if count >= max(required_count, 2 * (votes.total() - count)) else None


def _find_nearest_order(column: Sequence[DatesByOrder]) -> DateOrder | None:
    """Return the order that puts the ambiguous dates much the nearest to the certain ones."""
    ambiguous = list(filter(_is_ambiguous, column))
    certain = sorted(min(parsed.values()) for parsed in column if len(set(parsed.values())) == 1)
    if not (ambiguous and certain):
        return None
    median = certain[len(certain) // 2]
    distances = sorted(
        (sum(abs(dates_by_order[order] - median).days for dates_by_order in ambiguous), order)
        for order in DATE_ORDERS
        if all(order in dates_by_order for dates_by_order in ambiguous)
    )
    is_clear = len(distances) > 1 and _MIN_DISTANCE_RATIO * distances[0][0] < distances[1][0]
    return distances[0][1] if is_clear else None


def _find_swapped_cells(texts: Sequence[str], by_text: Mapping[str, DatesByOrder]) -> set[str]:
    """Find stored dates whose day and month a spreadsheet has probably swapped.

    Given dates in another locale's order, it swaps those with a day up to 12 and keeps the rest
    as text. Stored dates with a later day are evidence that this did not happen.
    """
    stored = {
        text: by_text[text]["dmy"]
        for text in texts
        if by_text[text] and (isinstance(text, DateCell) or _SERIAL.fullmatch(text))
    }
    text_count = sum(len(dates_by_order) == 1 for dates_by_order in by_text.values())
    if not text_count or sum(day.day > 12 for day in stored.values()) > text_count:
        return set()
    return {text for text, day in stored.items() if day.day <= 12 and day.day != day.month}


def _parse_in_each_order(text: str, epoch_year: int | None) -> dict[DateOrder, date]:
    """Return what `text` means under each order. A date that shows its own order suits them all."""
    text = _IGNORED_PARTS.sub("", text.strip().lower())
    if epoch_year and _SERIAL.fullmatch(text):
        day = _SERIAL_DAY_ZERO[epoch_year] + timedelta(int(text[:5]))
        return dict.fromkeys(DATE_ORDERS, day) if day.year in _SERIAL_YEARS else {}
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    if len(parts) != 3:
        return {}
    first, second, third = parts
    if len(first) == 4 and first.isdecimal():
        certain = _make_date(first, second, third)
    elif first.isalpha():
        certain = _make_date(third, first, second)
    elif second.isalpha():
        certain = _make_date(third, second, first)
    else:
        candidates: dict[DateOrder, date | None] = {
            "dmy": _make_date(third, second, first),
            "mdy": _make_date(third, first, second),
            "ymd": _make_date(first, second, third),
        }
        return {order: parsed for order, parsed in candidates.items() if parsed}
    return dict.fromkeys(DATE_ORDERS, certain) if certain else {}


def _make_date(year: str, month: str, day: str) -> date | None:
    if len(month) >= 3:
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(month)), "")
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year
    try:
        parsed = date(int(year), int(month), int(day))
    except ValueError, OverflowError:
        return None
    return parsed if 1900 <= parsed.year < 2100 and len(day) <= 2 else None
