"""A batch with several visits of one infant, from synthetic results to the report."""

import csv
import re
from datetime import date, timedelta

import pytest

from serrata.io.outputs import OutputDirectory
from serrata.rop.advice import advise
from serrata.rop.analysis.results import ImageResult, RetakeRequest
from serrata.rop.findings import Findings, sort_terms
from serrata.rop.screening.ranking import build_worklist
from serrata.rop.screening.report import format_headline
from serrata.rop.screening.result_files import write_result_files
from serrata.rop.screening.results import EyeResult, Screening

FINDINGS_BY_ACTION = {
    "treat": Findings(zone="I", stage="3", plus="plus"),
    "urgent": Findings(zone="I", stage="2-3", plus="none"),
    "repeat": Findings(disc_seen=False),
    "review": Findings(zone="II", stage="1", plus="none", coverage="incomplete"),
}


def get_date(day):
    return date(2025, 3, 1) + timedelta(day)


def make_result(action, day, severity=None, infant="A", eye="right", **fields):
    findings = FINDINGS_BY_ACTION[action]
    advice = advise(findings, examined_on=get_date(day), by_photographs=True)
    assert advice.action == action
    values = dict.fromkeys(EyeResult.model_fields.keys() - set(vars(EyeResult.model_construct())))
    values |= vars(advice) | {
        "infant": infant,
        "eye": eye,
        "date": get_date(day),
        "files": (f"{infant}-{eye}-{day}.jpg",),
        "grouped_by": "table",
        **{name: sort_terms(getattr(findings, name)) for name in ("zone", "stage", "plus")},
        "coverage": findings.coverage,
        "sources": {} if action == "repeat" else {"stage": "trained model"},
        "rule_status": advice.status,
        "urgency": advice.urgency,
        "missing_views": (),
        "unjoined_files": (),
        "severity_score": severity,
    }
    return EyeResult(**values | fields)


def list_current(eyes):
    return [(eye.action, (eye.date - get_date(0)).days) for eye in eyes if not eye.superseded_on]


def make_screening(eyes):
    images = [ImageResult(file=eye.files[0], status="ok") for eye in eyes]
    return Screening(software="1", guideline="aap", images=images, eyes=eyes)


def write_file(name, eyes, directory):
    advices = (advise(findings, by_photographs=True) for findings in FINDINGS_BY_ACTION.values())
    rule_parts = {advice.rule: (advice.reason, advice.instruction) for advice in advices}
    write_result_files(OutputDirectory(directory, resumed=False), make_screening(eyes), rule_parts)
    return (directory / name).read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("actions", "expected_current", "expected_count"),
    [
        ("urgent review review", [("review", 2)], "review"),
        ("review review urgent", [("urgent", 2)], "urgent"),
        ("repeat repeat review", [("review", 2)], "review"),
        ("review review repeat", [("repeat", 2)], "repeat"),
        ("urgent review repeat", [("repeat", 2)], "repeat"),
        ("review urgent repeat", [("urgent", 1), ("repeat", 2)], "urgent"),
        ("urgent repeat repeat", [("urgent", 0), ("urgent", 2)], "urgent"),
        ("treat review review", [("treat", 0), ("review", 2)], "treat"),
    ],
)
def test_latest_visit_counts_unless_an_alarm_is_unanswered(
    actions, expected_current, expected_count
):
    results = [make_result(action, day) for day, action in enumerate(actions.split())]
    for given in (results, results[::-1]):
        eyes = build_worklist(given, get_date(2))
        assert sorted(list_current(eyes[: len(expected_current)])) == sorted(expected_current)
        assert all(eye.superseded_on for eye in eyes[len(expected_current) :])
        assert make_screening(eyes).action_counts == {expected_count: 1}


@pytest.mark.parametrize(("treated_day", "is_superseded"), [(-9, False), (0, True), (1, True)])
def test_only_a_treatment_since_supersedes_the_advice_to_treat(treated_day, is_superseded):
    later = make_result("review", 7, treatment="laser", treatment_date=get_date(treated_day))
    eyes = build_worklist([make_result("treat", 0), later], get_date(7))
    assert (("treat", 0) not in list_current(eyes)) == is_superseded


@pytest.mark.parametrize(
    "fields", [{"eye": "left"}, {"eye": None}, {"infant": "B"}, {"due_date": None}]
)
def test_another_eye_or_an_unusable_date_supersedes_nothing(fields):
    eyes = build_worklist(
        [make_result("urgent", 0), make_result("review", 7, **fields)], get_date(7)
    )
    assert list_current(eyes) == [("urgent", 0), ("review", 7)]


@pytest.mark.parametrize(("today", "expected_days"), [(17, 0), (18, 1), (47, 30)])
def test_missed_date_is_overdue(today, expected_days):
    eyes = build_worklist([make_result("review", 0), make_result("review", 10)], get_date(today))
    assert [eye.overdue_days for eye in eyes] == [expected_days, 0]
    assert make_screening(eyes).overdue_count == bool(expected_days)
    assert "overdue: the visit before it set 2025-03-08" in eyes[0].notes[-1]


def test_order_is_by_action_then_severity_with_overdue_reviews_first():
    results = [
        make_result("review", 9, 0.3, "5"),
        make_result("review", 9, 0.1, "6"),
        make_result("review", 0, 0.0, "4"),
        make_result("urgent", 0, 0.2, "3"),
        make_result("urgent", 9, 0.9, "2"),
        make_result("urgent", 9, 0.1, "1", sources={"stage": "clinician"}),
    ]
    assert [eye.infant for eye in build_worklist(results, get_date(9))] == list("123456")


def test_grade_without_a_stage_counts_as_graded():
    a_rop = make_result("urgent", 0, 0.9, grade="A-ROP", sources={"a_rop": "trained model"})
    latest, _ = build_worklist([a_rop, make_result("review", 2, 0.2)], get_date(2))
    assert latest.severity_change == pytest.approx(-0.7)
    assert "was urgent on 2025-03-01" in latest.notes[-1]


def test_severity_change_skips_an_ungradable_visit(tmp_path):
    results = [
        make_result("review", 0, 0.1),
        make_result("repeat", 7),
        make_result("urgent", 8, 0.7),
    ]
    text = write_file("eyes.csv", build_worklist(results, get_date(12)), tmp_path)
    columns = "date", "severity_change", "compared_with_date", "superseded_on", "overdue_days"
    assert sorted([row[name] for name in columns] for row in csv.DictReader(text.splitlines())) == [
        ["2025-03-01", "", "", "2025-03-08", "0"],
        ["2025-03-08", "", "", "2025-03-09", "0"],
        ["2025-03-09", "0.6", "2025-03-01", "", "2"],
    ]


def test_report_groups_an_infant_and_lists_only_current_results(tmp_path):
    summary = {
        "grade": "stage 3",
        "grade_probability": 0.71,
        "disease_seen": True,
        "retakes": [RetakeRequest(reason="no disc view")],
    }
    results = [
        make_result("review", 0, 0.1),
        make_result("urgent", 7, 0.2, "B"),
        make_result("review", 7, 0.0, eye="left"),
        make_result("urgent", 7, 0.75, **summary),
    ]
    page = write_file("report.html", build_worklist(results, get_date(10)), tmp_path)
    worklist = page[page.index('<table class="worklist">') : page.index("<section")]
    names = re.findall(r'<a href="#eye-\d">(.*?)</a>', worklist)
    assert names == ["A, right eye", "A, left eye", "B, right eye"]
    card = re.search(r'<article id="eye-1".*?</article>', page, re.DOTALL)[0]
    expected_phrases = (
        *("Stage 3 (71%)", "Disease seen", "Retake the disc view"),
        *("1 day overdue", "up 65 points", "2 or 3"),
    )
    assert [card.count(phrase) for phrase in expected_phrases] == [1] * len(expected_phrases)
    assert "zone I," not in card
    assert "Not counted: 1 result superseded" in page


NORMAL_GRADE = {"grade": "normal", "grade_probability": 0.999}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (NORMAL_GRADE, "No ROP (99%)"),
        (NORMAL_GRADE | {"disease_seen": True}, "In doubt: no ROP (99%)"),
        (NORMAL_GRADE | {"sources": {"stage": "clinician"}}, "Stage 1 (clinician)"),
        (
            NORMAL_GRADE | {"a_rop": "confirmed", "sources": {"a_rop": "clinician"}},
            "A-ROP (clinician)",
        ),
        ({"stage": ("0",), "a_rop": "suspected"}, "A-ROP suspected"),
        ({"stage": ("0",), "plus": ("pre-plus", "plus")}, "Tortuous vessels"),
    ],
)
def test_headline_never_clears_an_eye_with_disease(fields, expected):
    eye = make_result("review", 0, **fields)
    images = {file: ImageResult(file=file, status="ok") for file in eye.files}
    assert format_headline(eye, images) == expected
