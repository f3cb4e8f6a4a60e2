import pytest

from serrata.rop.findings import Findings
from serrata.rop.rules.ending import match_discharge_criteria

REGRESSED = Findings("II", "0", "none", course="regressed")


@pytest.mark.parametrize(
    ("findings", "treatment", "expected"),
    [
        (Findings("any", "mature", "none"), None, ["complete"]),
        (Findings("III", "0", "none"), None, ["never ROP in zone I or II", "45 weeks"]),
        (Findings("II-III", "1", "none"), None, ["45 weeks"]),
        (REGRESSED, None, ["regressed", "45 weeks"]),
        (REGRESSED, "laser", ["regressed"]),
        (REGRESSED, "anti-VEGF", []),
        (Findings("III", "0", "none"), "anti-VEGF", []),
        (Findings("any", "mature", "none"), "anti-VEGF", ["65 weeks"]),
        (Findings("I", "0", "none"), "anti-VEGF", []),
        (Findings("I", "0", "none", course="regressed"), None, []),
        (Findings("I", "0", "none", course="regressed"), "laser", []),
        (Findings("I-II", "0", "none"), None, []),
        (Findings("I", "mature", "none"), None, []),
        (Findings("III", "mature", "none", unread_view=True), None, []),
        (Findings("III", "0", "none"), "laser", []),
        (Findings("I", "1", "none"), None, []),
        (Findings("III", "mature"), None, []),
        (Findings("III", "mature", "none", coverage="incomplete"), None, []),
        (Findings("III", "mature", "none", disc_seen=False), None, []),
        (Findings("III", "0", "none", a_rop="suspected"), None, []),
        (Findings("III", "0", "none", course="reactivated"), None, []),
    ],
)
def test_discharge_criteria(findings, treatment, expected):
    grounds = match_discharge_criteria(findings, treatment)
    for words, ground in zip(expected, grounds, strict=True):
        assert words in ground.text


def test_china_needs_both_zone_3_and_45_weeks():
    (ground,) = match_discharge_criteria(Findings("III", "0", "none"), guideline="china")
    assert ground.postmenstrual_weeks == 45
    assert match_discharge_criteria(Findings("II", "1", "none"), guideline="china") == ()
