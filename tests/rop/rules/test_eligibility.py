from datetime import date, timedelta

import pytest

from serrata.errors import InputError
from serrata.rop.birth import parse_birth_weight, parse_gestation
from serrata.rop.rules.eligibility import eligibility


def assess_infant(gestation, grams, **options):
    days = gestation and parse_gestation(gestation)
    return eligibility(gestation_days=days, birth_weight_g=grams, **options)


@pytest.mark.parametrize(
    ("guideline", "heaviest", "oldest", "too_old"),
    [
        ("aap", 1500, "30+6", "31+0"),
        ("zone-paper", 1500, "30+6", "31+0"),
        ("uk", 1500, "31+6", "32+0"),
        ("india", 2000, "34+6", "35+0"),
        ("china", 1999, "31+6", "32+0"),
        ("turkey", 1700, "33+6", "34+0"),
    ],
)
def test_either_limit_is_enough(guideline, heaviest, oldest, too_old):
    assert assess_infant(too_old, heaviest, guideline=guideline).screen == "yes"
    assert assess_infant(oldest, heaviest + 1, guideline=guideline).screen == "yes"
    outside = assess_infant(too_old, heaviest + 1, guideline=guideline)
    assert (outside.screen, outside.first_examination) == ("no", None)
    assert assess_infant(too_old, heaviest + 1, guideline=guideline, at_risk=True).screen == "yes"


@pytest.mark.parametrize(
    ("guideline", "gestation", "grams", "window"),
    [
        ("aap", "23+0", 550, (56, 56)),
        ("aap", "26+6", 900, (29, 29)),
        ("aap", "27+3", 1000, (28, 28)),
        ("aap", "34+0", 1400, (28, 28)),
        ("uk", "25+0", 700, (42, 42)),
        ("uk", "31+0", 1400, (28, 28)),
        ("uk", "33+0", 1400, (21, 21)),
        ("uk", "36+0", 1400, (28, 28)),
        ("india", "27+6", 1300, (14, 21)),
        ("india", "30+0", 1199, (14, 21)),
        ("india", "28+0", 1200, (28, 28)),
        ("china", "25+0", 700, (28, 42)),
        ("china", "29+0", 1200, (14, 21)),
        ("china", "31+3", 1600, (14, 21)),
        ("china", "30+6", 1500, (14, 21)),
        ("china", "28+4", 1100, (17, 24)),
        ("china", "33+0", 1800, (28, 42)),
        ("turkey", "24+0", 600, (28, 28)),
        ("india", "30+0", None, (14, 21)),
        ("aap", None, 600, (28, 28)),
    ],
)
def test_first_examination(guideline, gestation, grams, window):
    first = assess_infant(gestation, grams, guideline=guideline).first_examination
    assert (first.due_day, first.latest_day) == window


def test_dates_count_from_birth():
    first = assess_infant(
        "27+0", 900, guideline="india", born_on=date(2024, 2, 20)
    ).first_examination
    assert (first.due_date, first.latest_date) == (date(2024, 3, 5), date(2024, 3, 12))


def test_a_missing_value_never_rules_screening_out():
    assert assess_infant("36+0", None).screen == assess_infant(None, 2500).screen == "possible"
    assert assess_infant("28+0", None).screen == assess_infant(None, 1000).screen == "yes"


def test_spellings():
    spellings = ("27+3", "27 + 3", "27w3d", "27 3/7", "27 weeks 3 days", "27+3 weeks")
    assert {parse_gestation(text) for text in spellings} == {192}
    assert parse_gestation("27") == 189
    weights = ("1150", "1150 g", "1,150", "1.15kg", "1,15 KG", "1,150 kg")
    assert {parse_birth_weight(text) for text in weights} == {1150}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: parse_gestation("27.3"), "such as 27"),
        (lambda: parse_gestation("27+7"), "days 0-6"),
        (lambda: parse_gestation("273"), "outside"),
        (lambda: eligibility(gestation_days=27), "outside"),
        (lambda: parse_birth_weight("1.2"), r"kilograms; give grams \(1200\)"),
        (lambda: eligibility(birth_weight_g=0.85), "kilograms"),
        (lambda: eligibility(birth_weight_g=float("nan")), "outside"),
        (lambda: parse_birth_weight("12000"), "outside"),
        (lambda: parse_birth_weight("3 lb"), "write grams"),
        (lambda: assess_infant("27", 900, born_on=date.today() + timedelta(9)), "future"),
        (eligibility, "give the gestation"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call()
