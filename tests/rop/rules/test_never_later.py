"""For the same course, a worse or less certain finding never gives a later date."""

import random
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise, product

import pytest

from serrata.rop.advice import advise
from serrata.rop.findings import ARop, Course, Findings, Plus, Stage, Treatment, Zone
from serrata.rop.rules.guidelines import list_guideline_names

EXAMINED = date(2025, 3, 10)
COURSES = [None, *Course]
SETTINGS = [{"guideline": name} for name in list_guideline_names()] + [
    {"treatment": treatment, "treatment_date": EXAMINED - timedelta(day)}
    for treatment, day in product(Treatment, (0, 1, 2, 3, 7, 8))
]
SETTINGS += [
    {"guideline": "china", "by_photographs": True},
    {
        "treatment": Treatment.ANTI_VEGF,
        "treatment_date": EXAMINED - timedelta(5),
        "since_treatment": (Findings("II", "1", "none"),),
    },
]
# Regression relaxes the last safe date in zone I, and not in posterior II.
PUBLISHED_EXCEPTION = (Zone.POSTERIOR_II, Zone.I)
WORSE = {
    "zone": dict(pairwise(reversed(Zone))),
    "stage": dict(pairwise(Stage)),
    "plus": dict(pairwise(Plus)),
}


def get_interval(findings, setting):
    advice = advise(findings, examined_on=EXAMINED, **setting)
    assert 1 <= advice.within_days <= advice.latest_days
    return advice.within_days, advice.latest_days


def is_no_later(first, second):
    return first[0] <= second[0] and first[1] <= second[1]


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda s: " ".join(map(str, s.values())))
def test_a_worse_finding_never_gives_a_later_date(setting):
    for course in COURSES:
        table = {
            (zone, stage, plus): get_interval(
                Findings({zone}, {stage}, {plus}, course=course), setting
            )
            for zone, stage, plus in product(Zone, Stage, Plus)
        }
        for cell, (axis, worse) in product(table, enumerate(WORSE.values())):
            neighbour = (*cell[:axis], worse.get(cell[axis], cell[axis]), *cell[axis + 1 :])
            if course is Course.REGRESSING and (cell[0], neighbour[0]) == PUBLISHED_EXCEPTION:
                assert table[neighbour][0] <= table[cell][0], (cell, neighbour)
                cell = (Zone.II, *cell[1:])
            assert is_no_later(table[neighbour], table[cell]), (course, cell, neighbour)


def test_uncertainty_and_alarms_never_give_a_later_date():
    chance = random.Random(0)

    def some(kind):
        return frozenset(chance.sample(list(kind)[:5], chance.choice([1, 1, 2])))

    for _ in range(300):
        setting = chance.choice(SETTINGS)
        eye = Findings(
            some(Zone),
            some(Stage),
            some(Plus),
            course=chance.choice(COURSES),
            disc_seen=chance.random() < 0.8,
        )
        baseline = get_interval(eye, setting)
        changes = [{"coverage": "incomplete"}, {"disc_seen": False}]
        changes += [{"laser_scars": True}, {"unread_view": True}]
        changes += [{"a_rop": ARop.SUSPECTED}, {"a_rop": ARop.CONFIRMED}]
        for (name, worse), kind in zip(WORSE.items(), (Zone, Stage, Plus), strict=True):
            changes.append({name: getattr(eye, name) | some(kind)})
            changes.append({name: {worse.get(value, value) for value in getattr(eye, name)}})
        for change in changes:
            if eye.course is Course.REGRESSING and Zone.POSTERIOR_II in eye.zone - change.get(
                "zone", eye.zone
            ):
                continue  # PUBLISHED_EXCEPTION, which the test above covers.
            assert is_no_later(get_interval(replace(eye, **change), setting), baseline), (
                eye,
                change,
                setting,
            )
        assert is_no_later(get_interval(eye, setting | {"by_photographs": True}), baseline), (
            eye,
            setting,
        )
        assert is_no_later(get_interval(eye, setting | {"treatment_date": None}), baseline), (
            eye,
            setting,
        )
