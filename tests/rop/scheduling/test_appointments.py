from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrata.rop.advice import Action
from serrata.rop.findings import Eye, Findings, Plus, Stage, Treatment, Zone
from serrata.rop.scheduling.anti_vegf import (
    compute_surveillance_end,
    get_injection_outcome,
    list_planned_visits,
)
from serrata.rop.scheduling.appointments import (
    Appointment,
    ExaminationEvent,
    InfantHistory,
    TreatmentEvent,
    get_eye_appointment,
    propose_appointment,
)
from serrata.rop.scheduling.discharge import list_discharge_criteria
from serrata.rop.scheduling.overrides import (
    align_to_ward_round,
    apply_clinician_choices,
    list_overrides,
)

BORN = date(2024, 1, 1)
EYE = Eye.RIGHT
MILD, TYPE_1 = Findings("II", "1", "none"), Findings("II", "3", "plus")
UNGRADABLE = Findings(disc_seen=False, coverage="incomplete")


def get_date(age):
    return BORN + timedelta(age)


def make_history(*events, gestation=182):
    """Each event is (age, findings), (age, findings, "unsigned") or (age, treatment)."""
    examinations, treatments = [], []
    history = InfantHistory(BORN, gestation, 800, "aap", {EYE: examinations}, {EYE: treatments})
    for age, event, *unsigned in events:
        if isinstance(event, Treatment):
            treatments.append(TreatmentEvent(get_date(age), event))
            continue
        advice = history.compute_advice(EYE, event, get_date(age))
        standing = get_eye_appointment(history.filter_signed_before(get_date(age)), EYE)
        plan = None if unsigned else propose_appointment(standing, advice)
        examinations.append(
            ExaminationEvent(
                get_date(age), event, plan, history.find_treatment_before(EYE, get_date(age))
            )
        )
    return history


def get_next_appointment(*events):
    plan = get_eye_appointment(make_history(*events), EYE)
    return plan.action, (plan.due - BORN).days, (plan.latest - BORN).days


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], ("review", 35, 35)),
        ([(35, MILD)], ("review", 49, 49)),
        ([(35, MILD, "unsigned")], ("review", 35, 35)),
        ([(35, MILD), (40, TYPE_1, "unsigned")], ("treat", 42, 43)),
        ([(35, MILD), (49, UNGRADABLE)], ("repeat", 49, 49)),
        ([(35, TYPE_1), (36, MILD)], ("treat", 37, 38)),
        ([(35, TYPE_1), (35, Treatment.ANTI_VEGF)], ("review", 36, 36)),
        ([(35, TYPE_1), (36, Treatment.LASER)], ("review", 39, 43)),
        ([(35, TYPE_1), (36, Treatment.ANTI_VEGF), (37, MILD)], ("review", 44, 51)),
        ([(35, Findings("II", "4A", "plus")), (36, Treatment.LASER)], ("urgent", 38, 39)),
        # An alarm that nobody has read outlasts a visit that could not answer it.
        ([(35, MILD), (40, TYPE_1, "unsigned"), (41, UNGRADABLE)], ("treat", 42, 42)),
        ([(40, TYPE_1, "unsigned"), (41, replace(MILD, coverage="incomplete"))], ("treat", 42, 43)),
        ([(40, TYPE_1, "unsigned"), (41, MILD)], ("review", 55, 55)),
        (
            [(35, Findings("II", "4A", "plus")), (36, UNGRADABLE), (36, Treatment.LASER)],
            ("urgent", 38, 39),
        ),
        # A treatment entered late still tightens the dates that were signed without it.
        ([(40, Findings("III", "1", "none")), (30, Treatment.LASER)], ("review", 47, 47)),
    ],
)
def test_known_dates(events, expected):
    assert get_next_appointment(*events) == expected


FINDINGS = st.builds(
    Findings,
    *(
        st.frozensets(st.sampled_from(terms), min_size=1, max_size=2)
        for terms in (Zone, Stage, Plus)
    ),
    disc_seen=st.booleans(),
)
EVENTS = st.lists(st.tuples(st.integers(20, 90), FINDINGS | st.sampled_from(Treatment)), max_size=3)


@settings(settings.get_profile("ci"), max_examples=100)  # Seeded, and never timed.
@given(EVENTS, st.integers(20, 100), FINDINGS)
def test_unsigned_advice_never_postpones_a_date(events, age, findings):
    history = make_history(*sorted(events, key=lambda event: event[0]))
    before = get_eye_appointment(history, EYE)
    history.examinations[EYE].append(ExaminationEvent(get_date(age), findings))
    after = get_eye_appointment(history, EYE)
    assert after.due <= before.due and after.latest <= before.latest
    assert list(Action).index(after.action) <= list(Action).index(before.action)


@settings(settings.get_profile("ci"), max_examples=100)  # Seeded, and never timed.
@given(EVENTS, FINDINGS)
def test_a_signature_holds_while_the_record_is_unchanged(events, findings):
    history = make_history(*sorted(events, key=lambda event: event[0]), (91, findings))
    assert get_eye_appointment(history, EYE) == history.examinations[EYE][-1].agreed


ROUTINE = Appointment(Action.REVIEW, get_date(47), get_date(54), "")
PLANS = {Eye.RIGHT: ROUTINE, Eye.LEFT: replace(ROUTINE, due=get_date(54), latest=get_date(61))}
AS_ADVISED = dict.fromkeys(Eye, Action.REVIEW)


@pytest.mark.parametrize(
    ("age", "overrides", "dates"), [(44, 0, (44, 54)), (54, 0, (54, 54)), (58, 1, (58, 58))]
)
def test_only_a_date_past_the_last_safe_one_is_an_override(age, overrides, dates):
    assert len(list_overrides(PLANS, AS_ADVISED, get_date(age))) == overrides
    agreed = apply_clinician_choices(PLANS, AS_ADVISED, get_date(age), get_date(40))
    assert tuple(plan.due for plan in agreed.values()) == tuple(map(get_date, dates))


def test_a_decision_to_treat_is_not_delayed_by_a_routine_date():
    actions = AS_ADVISED | {Eye.LEFT: Action.TREAT}
    left = apply_clinician_choices(PLANS, actions, get_date(47), get_date(40))[Eye.LEFT]
    assert (left.action, left.due, left.latest) == ("treat", get_date(42), get_date(43))
    assert list_overrides(PLANS, actions, get_date(47)) == ["Left eye: treat in place of review."]


def test_a_round_moves_a_date_earlier_and_never_later():
    for weekday in range(7):
        moved = align_to_ward_round(ROUTINE, [weekday], after=get_date(40))
        assert get_date(40) < moved <= ROUTINE.due and moved.weekday() == weekday
    assert align_to_ward_round(ROUTINE, [get_date(44).weekday()], after=get_date(45)) == ROUTINE.due


def test_surveillance_lasts_to_65_weeks_and_at_least_six_months():
    assert compute_surveillance_end(make_history(), get_date(60)) == get_date(65 * 7 - 182)
    assert compute_surveillance_end(make_history(), get_date(120)) == get_date(303)
    assert compute_surveillance_end(
        make_history(gestation=None), get_date(60)
    ) > compute_surveillance_end(make_history(), get_date(60))
    assert list_planned_visits(get_date(61), get_date(70)) == [
        get_date(61),
        get_date(68),
        get_date(75),
    ]


def test_no_reactivation_is_an_outcome_only_after_surveillance_ends():
    injected = (60, Treatment.ANTI_VEGF)

    def ended(*events):
        found = get_injection_outcome(make_history(injected, *events), EYE, get_date(60))
        return found.reactivated, found.on

    assert ended((200, MILD)) == (None, get_date(200))
    assert ended((280, MILD, "unsigned")) == (None, None)
    assert ended((280, MILD)) == (False, get_date(280))
    assert ended((120, replace(MILD, course="reactivated")), (280, MILD)) == (True, get_date(120))
    assert ended((130, Treatment.LASER)) == (True, get_date(130))


MATURE, ZONE_III = Findings("III", "mature", "none"), Findings("III", "0", "none")


@pytest.mark.parametrize(
    ("events", "allowed"),
    [
        ([], False),
        ([(60, MATURE, "unsigned")], False),
        ([(60, MATURE)], True),
        ([(60, ZONE_III)], True),
        ([(40, MILD), (60, ZONE_III)], False),
        ([(132, MILD)], False),
        ([(133, MILD)], True),
        ([(60, Treatment.ANTI_VEGF), (272, MATURE)], False),
        ([(60, Treatment.ANTI_VEGF), (273, MATURE)], True),
        ([(50, TYPE_1), (60, MATURE)], False),
        ([(60, MATURE), (61, Treatment.LASER)], False),
    ],
)
def test_discharge_criteria_depend_on_the_history(events, allowed):
    assert bool(list_discharge_criteria(make_history(*events), EYE)) == allowed
