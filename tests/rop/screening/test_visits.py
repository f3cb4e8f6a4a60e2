from datetime import date
from pathlib import Path

import pytest

from serrata.errors import InputError
from serrata.rop.screening.sources import PhotographSource
from serrata.rop.screening.visits import group_visits


def make_source(day, treatment=None, treated_on=None, eye="right"):
    dates = [date(2026, 12, d) if d else None for d in (day, treated_on)]
    return PhotographSource(Path("a.jpg"), "a.jpg", "A", eye, dates[0], treatment, dates[1])


def list_treatments(*sources):
    visits = group_visits(sources)
    return [(v.treatment, v.treatment_date and v.treatment_date.day) for v in visits]


NONE = (None, None)


def test_one_row_speaks_for_the_visit():
    assert list_treatments(make_source(8), make_source(8, "Laser"), make_source(8, "laser", 2)) == [
        ("Laser", 2)
    ]


def test_treatment_reaches_the_visits_after_it_and_no_others():
    laser = ("laser", 5)
    assert list_treatments(
        make_source(22, "none"),
        make_source(1),
        make_source(5),
        make_source(8),
        make_source(15, *laser),
        make_source(22, eye="left"),
    ) == [laser, NONE, NONE, laser, laser, NONE]


def test_latest_treatment_holds():
    assert list_treatments(
        make_source(3, "bevacizumab", 2),
        make_source(8, "bevacizumab"),
        make_source(15, "laser"),
        make_source(22),
    ) == [("bevacizumab", 2), ("bevacizumab", 2), ("laser", None), ("laser", None)]


def test_eye_is_untreated_before_the_treatment_date():
    assert list_treatments(make_source(1, "laser", 5), make_source(8, "laser", 5)) == [
        NONE,
        ("laser", 5),
    ]


def test_unknown_eyes_and_dates_share_no_treatment():
    assert list_treatments(make_source(3, "laser", 2, eye=None), make_source(8, eye=None)) == [
        ("laser", 2),
        NONE,
    ]
    assert list_treatments(make_source(3, "laser", 2), make_source(None)) == [("laser", 2), NONE]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([make_source(8, "laser"), make_source(8, "none")], "'laser', a.jpg has 'none'"),
        (
            [make_source(8, "laser", 1), make_source(8, "laser", 2)],
            "2026-12-01, a.jpg has 2026-12-02",
        ),
        ([make_source(8, None, 1)], "but no treatment"),
    ],
)
def test_conflicts(sources, message):
    with pytest.raises(InputError, match=message):
        group_visits(sources)
