from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest

from serrata.errors import InputError
from serrata.rop.advice import RuleStatus, advise
from serrata.rop.findings import Findings

EXAMINED = date(2025, 3, 10)
GUIDELINES = ("aap", "uk", "china", "zone-paper", "india", "turkey")


def get_plan(findings, **options):
    advice = advise(findings, **options)
    return advice.action, advice.within_days, advice.latest_days


def make_treatment_options(treatment, day):
    given_on = EXAMINED - timedelta(day)
    return {"treatment": treatment, "treatment_date": given_on, "examined_on": EXAMINED}


def pair_with_guidelines(aap, uk, china, paper):
    return zip(GUIDELINES, (aap, uk, china, paper, aap, aap), strict=True)


# Zone, stage, type without plus, type with plus; then the days without plus or pre-plus under
# AAP, UK, China and the zone paper.
TABLE = [
    ("I", "0", "immature", "atypical plus", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("I", "1", "type 2", "type 1", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("I", "2", "type 2", "type 1", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("I", "3", "type 1", "type 1", (2, 3), (2, 3), (2, 3), (2, 3)),
    ("posterior II", "0", "immature", "atypical plus", (7, 7), (7, 7), (14, 21), (7, 7)),
    ("posterior II", "1", "mild", "atypical plus", (7, 7), (7, 7), (7, 14), (7, 7)),
    ("posterior II", "2", "mild", "type 1", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("posterior II", "3", "type 2", "type 1", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("II", "0", "immature", "atypical plus", (14, 14), (14, 14), (14, 21), (14, 14)),
    ("II", "1", "mild", "atypical plus", (14, 14), (14, 14), (7, 14), (14, 14)),
    ("II", "2", "mild", "type 1", (7, 14), (14, 14), (7, 7), (7, 7)),
    ("II", "3", "type 2", "type 1", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("III", "0", "immature", "atypical plus", (14, 21), (14, 14), (14, 21), (14, 21)),
    ("III", "1", "mild", "atypical plus", (14, 21), (14, 14), (14, 21), (14, 21)),
    ("III", "2", "mild", "atypical plus", (14, 21), (14, 14), (14, 21), (14, 21)),
    ("III", "3", "mild", "atypical plus", (7, 7), (7, 7), (7, 7), (7, 7)),
    ("any", "mature", "mature", "atypical plus", (14, 21), (14, 21), (14, 21), (14, 21)),
]
REGRESSING = {
    ("I", "0"): ((7, 14), (7, 7), (7, 14), (7, 7)),
    ("I", "1"): ((7, 14), (7, 7), (7, 14), (7, 7)),
    ("I", "2"): ((7, 14), (7, 7), (7, 14), (7, 7)),
    ("II", "1"): ((14, 14), (14, 14), (14, 14), (14, 14)),
    ("II", "2"): ((14, 14), (14, 14), (14, 14), (14, 14)),
}


@pytest.mark.parametrize("course", [None, "new", "regressing", "regressed"])
@pytest.mark.parametrize("row", TABLE, ids=lambda row: f"{row[0]}-{row[1]}")
def test_every_zone_stage_and_plus_combination(row, course):
    zone, stage, without_plus, with_plus, *intervals = row
    if course == "regressing":
        intervals = REGRESSING.get((zone, stage), intervals)
    for guideline, days in pair_with_guidelines(*intervals):
        for plus, rop_type, review in [
            ("none", without_plus, days),
            ("pre-plus", without_plus, (7, 7)),
            ("plus", with_plus, None),
        ]:
            findings = Findings(zone, stage, plus, course=course)
            alarms = {"type 1": ("treat", 2, 3), "atypical plus": ("urgent", 2, 3)}
            expected = alarms.get(rop_type) or ("review", *review)
            if (zone, stage, plus) == ("I", "3", "plus"):
                expected = ("treat", 1, 2)
            assert get_plan(findings, guideline=guideline) == expected, (guideline, plus)
            assert advise(findings, guideline=guideline).type == (rop_type,)


@pytest.mark.parametrize("a_rop", ["no", "confirmed"])
@pytest.mark.parametrize("stage", ["4A", "4B", "5"])
def test_a_detachment_goes_to_a_surgeon(stage, a_rop):
    advice = advise(Findings("II", stage, a_rop=a_rop))
    assert (advice.type, advice.action) == (("detachment",), "urgent")
    assert advice.latest_days == {"no": 3, "confirmed": 2}[a_rop]
    assert "surgeon" in advice.rule


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        (Findings(), ("urgent", 1, 2)),
        (Findings("I", "3"), ("treat", 1, 2)),
        (Findings("I-II", "2-3", "plus"), ("treat", 1, 2)),
        (Findings("any", "3", "plus"), ("urgent", 1, 2)),
        (Findings("I", "3-4", "plus"), ("urgent", 1, 2)),
        (Findings("any", "1-2", "none"), ("review", 7, 7)),
        (Findings("II-III", "1", "none"), ("review", 14, 14)),
        (Findings(a_rop="confirmed"), ("treat", 1, 2)),
        (Findings("III", "0", "none", a_rop="suspected"), ("urgent", 1, 2)),
        (Findings("I", "3", "plus", a_rop="suspected"), ("treat", 1, 2)),
        (Findings("III", "1", "none", course="reactivated"), ("urgent", 2, 3)),
        (Findings("I", "3", "plus", course="reactivated"), ("treat", 1, 2)),
        (Findings("any", "0", "none", coverage="incomplete"), ("review", 7, 7)),
        (Findings("III", "mature", "none", coverage="incomplete"), ("review", 7, 7)),
        (Findings(disc_seen=False), ("repeat", 1, 1)),
        (Findings(stage="1-3", disc_seen=False), ("urgent", 1, 1)),
        (Findings(plus="pre-plus,plus", disc_seen=False), ("urgent", 1, 1)),
        (Findings(a_rop="suspected", disc_seen=False), ("urgent", 1, 1)),
        (Findings(course="reactivated", disc_seen=False), ("urgent", 1, 1)),
        (Findings("III", "1", "none", laser_scars=True), ("urgent", 2, 3)),
        (Findings("III", "1", "none", unread_view=True), ("repeat", 1, 1)),
        (Findings("II", "3", "plus", unread_view=True), ("treat", 1, 1)),
        (Findings(stage="0-5", disc_seen=False), ("urgent", 1, 1)),
        (Findings(laser_scars=True, disc_seen=False), ("urgent", 1, 1)),
        (Findings("III", "1", "none", disc_seen=False), ("repeat", 1, 1)),
    ],
    ids=str,
)
def test_uncertain_findings_and_partial_views(findings, expected):
    assert get_plan(findings) == expected


ACTIVE, QUIET = Findings("I", "3", "plus"), Findings("I", "1", "none")
REGRESSED = Findings("II", "0", "none", course="regressed")


@pytest.mark.parametrize(
    ("treatment", "day", "findings", "expected"),
    [
        ("anti-VEGF", 0, ACTIVE, ("review", 1, 1)),
        ("anti-VEGF", 1, ACTIVE, ("review", 2, 4)),
        ("anti-VEGF", 2, ACTIVE, ("review", 1, 3)),
        ("anti-VEGF", 3, ACTIVE, ("review", 5, 7)),
        ("anti-VEGF", 7, ACTIVE, ("review", 1, 3)),
        ("anti-VEGF", 8, ACTIVE, ("urgent", 1, 2)),
        ("anti-VEGF", 90, Findings("II", "3", "none"), ("urgent", 2, 3)),
        ("anti-VEGF", 10, Findings("II", "1"), ("urgent", 2, 3)),
        ("anti-VEGF", 1, QUIET, ("review", 7, 14)),
        ("anti-VEGF", 200, REGRESSED, ("review", 7, 14)),
        ("anti-VEGF", 60, Findings("III", "mature", "none"), ("review", 7, 14)),
        ("anti-VEGF", 60, Findings("II", "0", "none", coverage="incomplete"), ("review", 7, 7)),
        ("anti-VEGF", 60, Findings("II", "1", "none", course="reactivated"), ("urgent", 2, 3)),
        ("anti-VEGF", 60, Findings(disc_seen=False), ("repeat", 1, 1)),
        ("anti-VEGF", 0, Findings(disc_seen=False), ("repeat", 1, 1)),
        ("anti-VEGF", 0, Findings(stage="4A"), ("urgent", 1, 1)),
        ("anti-VEGF", 4, Findings(a_rop="confirmed"), ("urgent", 1, 2)),
        ("laser", 0, ACTIVE, ("review", 3, 7)),
        ("laser", 2, QUIET, ("review", 1, 5)),
        ("laser", 5, QUIET, ("review", 7, 7)),
        ("laser", 5, ACTIVE, ("review", 3, 5)),
        ("laser", 8, ACTIVE, ("urgent", 1, 2)),
        ("laser", 5, REGRESSED, ("review", 7, 7)),
        ("laser", 30, QUIET, ("review", 7, 7)),
        ("laser", 30, REGRESSED, ("review", 14, 21)),
    ],
)
def test_treated_eyes(treatment, day, findings, expected):
    for guideline in GUIDELINES:
        assert (
            get_plan(findings, guideline=guideline, **make_treatment_options(treatment, day))
            == expected
        )


def test_a_missing_date_gives_the_earliest_visit_and_asks_for_it():
    assert get_plan(QUIET, treatment="anti-VEGF", examined_on=EXAMINED) == ("review", 1, 1)
    assert get_plan(ACTIVE, treatment="laser", treatment_date=EXAMINED) == ("urgent", 1, 2)
    (unknown,) = advise(QUIET, treatment="laser").unknowns
    assert unknown.finding == "days since treatment"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (make_treatment_options("laser", -1), "after the examination"),
        ({"treatment_date": EXAMINED}, "without a treatment"),
        ({"treatment": "laser", "treatment_date": date.today() + timedelta(9)}, "future"),
        ({"examined_on": date.today() + timedelta(9)}, "future"),
        ({"guideline": "../types"}, "aap, china, india, turkey, uk, zone-paper"),
    ],
)
def test_contradictions_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        advise(QUIET, **options)


def test_dates_count_from_the_examination():
    advice = advise(Findings("II", "2", "none"), examined_on=datetime(2025, 2, 20, 23, 59))
    assert (advice.due_date, advice.latest_date) == (date(2025, 2, 27), date(2025, 3, 6))
    assert advise(QUIET).due_date is None


def test_types_come_worst_first():
    assert advise(Findings("I,posterior II", "1-3", "none")).type == ("type 1", "type 2", "mild")
    assert advise(Findings("II", "0", "none", a_rop="suspected")).type == ("A-ROP", "immature")


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        (Findings("II", "2"), ["plus"]),
        (Findings("any", "3", "none"), ["zone"]),
        (Findings("III", "0-2", "none"), []),
        (Findings("I", "3"), []),
        (Findings("II", "0", "none", a_rop="suspected"), ["A-ROP"]),
        (Findings("any", "0", "none", coverage="incomplete"), ["coverage"]),
        (Findings(disc_seen=False), ["disc view"]),
        (Findings(stage="1-3", disc_seen=False), ["disc view", "plus", "stage", "zone"]),
    ],
    ids=str,
)
def test_only_unknowns_that_could_change_the_advice_are_named(findings, expected):
    assert [unknown.finding for unknown in advise(findings).unknowns] == expected


def test_the_rule_distinguishes_certain_from_possible_findings():
    assert advise(Findings("II", "2", "plus")).rule == (
        "Type 1 ROP (zone II, stage 2, plus disease). Treat within 2 days, 3 at the latest."
    )
    assert advise(Findings("I", "3")).rule.startswith("Type 1 ROP (zone I")
    assert advise(Findings("II", "2")).rule.startswith("Type 1 ROP cannot be ruled out")
    assert "incomplete" in advise(Findings("any", "0", "none", coverage="incomplete")).rule


@pytest.mark.parametrize(
    ("findings", "guideline", "cited", "status"),
    [
        (Findings("II", "2", "none"), "aap", "American", RuleStatus.UNCHECKED),
        (Findings("II", "2", "none"), "india", "American", RuleStatus.UNCHECKED),
        (Findings("II", "2", "none"), "China", "Chinese", RuleStatus.PUBLISHED),
        (Findings("III", "3", "none"), "aap", "Serrata", RuleStatus.OUR_CHOICE),
        (Findings("III", "3", "none"), "uk", "UK", RuleStatus.UNCHECKED),
        (Findings("II", "3", "plus"), "uk", "ETROP", RuleStatus.PUBLISHED),
        (ACTIVE, "aap", "Royal College", RuleStatus.UNCHECKED),
        (Findings(a_rop="confirmed"), "aap", "Royal College", RuleStatus.UNCHECKED),
        (Findings("posterior II", "2", "none"), "aap", "Serrata", RuleStatus.OUR_CHOICE),
    ],
)
def test_advice_names_its_source(findings, guideline, cited, status):
    advice = advise(findings, guideline=guideline)
    assert cited in advice.citation
    assert advice.status is status


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        (Findings("I", "1", "none"), "yes"),
        (Findings("III", "3", "none"), "yes"),
        (Findings("II", "0", "plus"), "yes"),
        (Findings("I", "0", "none"), "no"),
        (Findings("posterior II", "2", "pre-plus"), "no"),
        (Findings("II", "2"), "possible"),
        (Findings("II", "0", "none", coverage="incomplete"), "possible"),
    ],
)
def test_referral_warranted(findings, expected):
    assert advise(findings).referral_warranted == expected


def test_pre_plus_warrants_referral_only_in_the_uk():
    findings = Findings("II", "1", "pre-plus")
    referred = [
        name for name in GUIDELINES if advise(findings, guideline=name).referral_warranted == "yes"
    ]
    assert referred == ["uk"]


def test_urgency_sorts_the_most_urgent_first():
    eyes = [ACTIVE, Findings("II", "2"), Findings(disc_seen=False), QUIET, REGRESSED]
    assert all(advise(first).urgency < advise(second).urgency for first, second in pairwise(eyes))
