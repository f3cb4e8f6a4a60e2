import pickle

import pytest

from serrata.errors import InputError
from serrata.rop.findings import (
    Eye,
    Findings,
    Treatment,
    Zone,
    parse_plus,
    parse_stages,
    parse_treatment,
    parse_zones,
    sort_terms,
)


@pytest.mark.parametrize(
    ("parse", "text", "expected"),
    [
        (parse_zones, "2", ["II"]),
        (parse_zones, "Zone iii", ["III"]),
        (parse_zones, "posterior-II", ["posterior II"]),
        (parse_zones, "posterior II,I", ["I", "posterior II"]),
        (parse_zones, "II or III", ["II", "III"]),
        (parse_zones, "I-II", ["I", "posterior II", "II"]),
        (parse_zones, " ", ["I", "posterior II", "II", "III"]),
        (parse_stages, "1-3", ["1", "2", "3"]),
        (parse_stages, "3–4", ["3", "4A", "4B"]),
        (parse_stages, "4a", ["4A"]),
        (parse_stages, "2.0", ["2"]),
        (parse_stages, "Mature", ["mature"]),
        (parse_stages, "unknown", ["0", "1", "2", "3"]),
        (parse_plus, "PrePlus", ["pre-plus"]),
        (parse_plus, "pre-plus", ["pre-plus"]),
        (parse_plus, "none-pre-plus", ["none", "pre-plus"]),
        (parse_plus, "no plus", ["none"]),
        (parse_plus, "plus disease", ["plus"]),
    ],
)
def test_spellings(parse, text, expected):
    assert list(sort_terms(parse(text))) == expected


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_zones, "IV"),
        (parse_zones, "I II"),
        (parse_zones, ","),
        (parse_stages, "6"),
        (parse_stages, "-1"),
        (parse_stages, "2-"),
        (parse_stages, "3+"),
        (parse_plus, "-"),
        (parse_plus, "1"),
        (parse_treatment, "unknown"),
    ],
)
def test_invalid_text_is_rejected_with_the_value_and_the_choices(parse, text):
    with pytest.raises(InputError, match="use one of") as refusal:
        parse(text)
    assert repr(text) in str(refusal.value)


def test_eyes_and_treatments():
    assert {Eye(word) for word in ("OD", "r", "RE", "Right")} == {Eye.RIGHT}
    assert {Eye(word) for word in ("os", "L", "le", "LEFT")} == {Eye.LEFT}
    assert parse_treatment("Bevacizumab") is parse_treatment("anti vegf") is Treatment.ANTI_VEGF
    assert parse_treatment("None") is parse_treatment("") is None


def test_findings_take_strings_whole_and_refuse_empty_sets():
    assert Findings(zone="II") == Findings(zone=[Zone.II]) == Findings(zone=Zone.II)
    with pytest.raises(InputError, match="empty"):
        Findings(plus=frozenset())


def test_findings_can_be_sent_to_a_worker():
    findings = Findings("I", "1-3", "none", course="new")
    assert pickle.loads(pickle.dumps(findings)) == findings
