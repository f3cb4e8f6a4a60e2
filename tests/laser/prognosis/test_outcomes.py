from collections import Counter
from itertools import pairwise, product

import pytest

from serrata.errors import InputError
from serrata.laser.prognosis.acuity import parse_logmar
from serrata.laser.prognosis.outcomes import LaserOutcome


@pytest.mark.parametrize(
    ("text", "notation", "logmar"),
    [
        ("20/20", "snellen", 0),
        ("6 / 60", "snellen", 1),
        ("6/7,5", "snellen", 0.097),
        ("20/40-2", "snellen", 0.341),
        ("20/40 +1", "decimal", 0.281),
        ("20/40-2+1", "snellen", 0.321),
        ("0,5", "decimal", 0.301),
        ("0.5", "logmar", 0.5),
        ("\N{MINUS SIGN}0.1", "logmar", -0.1),
        ("85", "letters", 0),
        ("35.0", "letters", 1),
        ("C.F.", "letters", 1.9),
        ("hand movements", "logmar", 2.3),
    ],
)
def test_acuity_in_each_notation(text, notation, logmar):
    assert parse_logmar(text, notation) == pytest.approx(logmar, abs=0.001)


@pytest.mark.parametrize(
    ("text", "notation"),
    [
        ("40", "snellen"),
        ("2026-06-12", "snellen"),
        ("12/06", "snellen"),
        ("6/0", "snellen"),
        ("20/4", "snellen"),
        ("0", "decimal"),
        ("70", "decimal"),
        ("70", "logmar"),
        ("nan", "logmar"),
        ("0.5", "letters"),
        ("101", "letters"),
    ],
)
def test_acuity_that_cannot_be_right_is_refused(text, notation):
    with pytest.raises(InputError, match=text):
        parse_logmar(text, notation)


def test_each_line_of_a_chart_is_a_real_change():
    lines = "20/16 20/20 20/25 20/32 20/40 20/50 20/63 20/80 20/100 20/125 20/200 CF HM LP NLP"
    for better, worse in pairwise(parse_logmar(line, "snellen") for line in lines.split()):
        assert LaserOutcome.from_measurements(worse, better, 300, 300).acuity == 1
        assert LaserOutcome.from_measurements(better, worse, 300, 300).acuity == -1


@pytest.mark.parametrize(
    ("letters", "thickness", "points"),
    [(64, 361, (0, 0)), (65, 360, (1, 1)), (56, 439, (0, 0)), (55, 440, (-1, -1))],
)
def test_five_letters_and_a_tenth_are_the_least_real_change(letters, thickness, points):
    before, after = (parse_logmar(str(each), "letters") for each in (60, letters))
    assert LaserOutcome.from_measurements(before, after, 400, thickness) == LaserOutcome(*points)


def test_nine_classes_fall_into_four_and_two():
    outcomes = [LaserOutcome(*points) for points in product([1, 0, -1], repeat=2)]
    assert len({each.detail for each in outcomes}) == 9
    assert Counter((each.effect, each.safe, each.score) for each in outcomes) == {
        ("positive", True, 2): 1,
        ("positive", True, 1): 2,
        ("no result", True, 0): 1,
        ("mixed", False, 0): 2,
        ("negative", False, -1): 2,
        ("negative", False, -2): 1,
    }
