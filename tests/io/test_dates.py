from datetime import date

import pytest

from serrata.errors import InputError
from serrata.io.dates import parse_date, parse_dates


@pytest.mark.parametrize(
    "text",
    [
        *("2026-12-01", "2026/12/1", "20261201", "2026-12-01 00:00:00", "2026-12-01T23:30:00Z"),
        *("1 Dec 2026", "01-DEC-26", "01DEC2026", "December 1st, 2026", "Tuesday, 1 December 2026"),
        *("Dec 1, 2026 9:30 PM", "46357"),
    ],
)
def test_spellings(text):
    assert parse_date(text) == parse_date(text, "mdy") == date(2026, 12, 1)


@pytest.mark.parametrize("text", ["soon", "2026-02-30", "Dec 2026", "13/13/2026", "12", "1/2/202"])
def test_not_a_date(text):
    with pytest.raises(InputError, match="is not a date"):
        parse_date(text)


@pytest.mark.parametrize("text", ["01/02/2026", "1.2.2026", "26/12/01"])
def test_ambiguous_date_is_rejected(text):
    with pytest.raises(InputError, match=r"could be .* or .*`date_order`"):
        parse_date(text)


@pytest.mark.parametrize(
    ("other", "order", "month"),
    [
        ("13/02/2026", None, 2),
        ("12/30/2025", None, 1),
        ("2026-02-13", "dmy", 2),
        ("3/3/26", "mdy", 1),
    ],
)
def test_another_date_or_the_option_settles_the_order(other, order, month):
    assert parse_dates([("a", "01/02/2026"), ("b", other)], order)[0].month == month


@pytest.mark.parametrize(("first", "order"), [("13/02/2026", None), ("01/02/2026", "dmy")])
def test_mixed_orders_are_rejected(first, order):
    with pytest.raises(InputError, match=r"does not follow|other dates do not confirm"):
        parse_dates([("a", first), ("b", "02/13/2026")], order)
