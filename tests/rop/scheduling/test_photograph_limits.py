"""The limits on screening by photographs, and each eye's own task."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from serrata.rop.advice import Action, advise
from serrata.rop.findings import Eye, Findings, Treatment
from serrata.rop.rules.guidelines import list_guideline_names
from serrata.rop.scheduling.appointments import (
    Appointment,
    ExaminationEvent,
    InfantHistory,
    TreatmentEvent,
    get_eye_appointment,
    get_eye_appointments,
    propose_appointment,
)
from serrata.rop.scheduling.discharge import list_discharge_criteria
from serrata.rop.scheduling.tasks import list_eye_tasks

BIRTH_DATE = date(2024, 1, 1)
MILD, MATURE = Findings("III", "1", "none"), Findings("III", "mature", "none")
TYPE_1, INCOMPLETE = Findings("II", "3", "plus"), replace(MILD, coverage="incomplete")
UNGRADABLE = Findings(disc_seen=False, coverage="incomplete")


def get_date(age_days):
    return BIRTH_DATE + timedelta(age_days)


@pytest.fixture
def history():
    return InfantHistory(
        BIRTH_DATE, 182, 800, "aap", {eye: [] for eye in Eye}, {eye: [] for eye in Eye}
    )


def sign_visit(history, age_days, findings, *, eyes=Eye, by_photographs=True):
    on = get_date(age_days)
    for eye in eyes:
        standing = get_eye_appointment(history, eye)
        plan = propose_appointment(
            standing, history.compute_advice(eye, findings, on, by_photographs=by_photographs)
        )
        known = history.find_treatment_before(eye, on), plan, standing
        history.examinations[eye].append(
            ExaminationEvent(on, findings, plan, *known, by_photographs=by_photographs)
        )


def describe_tasks(history, today=None):
    return [task.describe(today) for task in list_eye_tasks(get_eye_appointments(history))]


@pytest.mark.parametrize("guideline", list_guideline_names())
def test_photographs_give_at_most_7_days(guideline):
    advice = advise(MILD, guideline=guideline, by_photographs=True)
    assert (advice.within_days, advice.latest_days, advice.retake_within_days) == (7, 7, None)
    assert advise(MILD, guideline=guideline).within_days == 14


def test_photographs_give_at_most_7_days_after_anti_vegf():
    treatment = {"treatment": "anti-VEGF", "treatment_date": get_date(40)}
    assert advise(MILD, examined_on=get_date(90), by_photographs=True, **treatment).latest_days == 7


def test_incomplete_set_adds_a_retake_task_until_the_next_visit(history):
    sign_visit(history, 35, INCOMPLETE)
    assert describe_tasks(history) == [
        "Retake photographs of both eyes by 6 Feb 2024",
        "Examine both eyes by 12 Feb 2024",
    ]
    sign_visit(history, 36, MILD)
    assert describe_tasks(history) == ["Examine both eyes by 13 Feb 2024"]


def test_incomplete_ophthalmoscopy_has_no_retake_task(history):
    sign_visit(history, 35, INCOMPLETE, by_photographs=False)
    assert describe_tasks(history) == ["Examine both eyes by 12 Feb 2024"]


def test_failed_retake_makes_ophthalmoscopy_urgent(history):
    sign_visit(history, 33, UNGRADABLE)
    assert describe_tasks(history) == ["Retake photographs of both eyes by 4 Feb 2024"]
    sign_visit(history, 34, UNGRADABLE)
    assert describe_tasks(history) == ["Examine both eyes urgently by 4 Feb 2024"]
    assert "ophthalmoscope" in get_eye_appointment(history, Eye.LEFT).reason


@pytest.mark.parametrize("by_photographs", [False, True])
def test_discharge_needs_an_ophthalmoscope(history, by_photographs):
    sign_visit(history, 90, MATURE, by_photographs=by_photographs)
    assert bool(list_discharge_criteria(history, Eye.LEFT)) is not by_photographs


def test_each_eye_keeps_its_own_action_and_date(history):
    sign_visit(history, 40, TYPE_1, eyes=[Eye.RIGHT])
    assert describe_tasks(history, today=get_date(40)) == [
        "Treat right eye by 12 Feb 2024",
        "First examination of left eye: overdue since 5 Feb 2024",
    ]


@pytest.mark.parametrize(("first_check", "expected"), [(MILD, "urgent"), (TYPE_1, "review")])
def test_disease_that_returns_within_a_week_of_treatment_is_urgent(history, first_check, expected):
    history.treatments[Eye.LEFT].append(TreatmentEvent(get_date(40), Treatment.ANTI_VEGF))
    sign_visit(history, 41, first_check)
    assert history.compute_advice(Eye.LEFT, TYPE_1, get_date(45)).action == expected


def test_shorter_interval_does_not_revive_an_alarm_that_was_answered(history):
    signed_alarm = Appointment(Action.URGENT, get_date(37), get_date(38), "")
    history.examinations[Eye.LEFT].append(ExaminationEvent(get_date(35), Findings(), signed_alarm))
    assert get_eye_appointment(history, Eye.LEFT).due == get_date(36)
    routine = Appointment.from_advice(advise(MILD, examined_on=get_date(37)))
    history.examinations[Eye.LEFT].append(
        ExaminationEvent(get_date(37), MILD, routine, answered=signed_alarm)
    )
    assert get_eye_appointment(history, Eye.LEFT) == routine
