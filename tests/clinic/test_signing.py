"""What is signed is what the page showed, and it stays as it was signed."""

from urllib.parse import urlencode

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from serrata.clinic.models import AuditEntry, Photograph, Signature
from serrata.reporting.text import format_day

MILD = {"zone": "II", "stage": "1", "plus": "none"}
TYPE_1 = {"zone": "II", "stage": "3", "plus": "plus"}


def open_visit(clinic, infant=None, eyes=("right", "left"), **findings):
    visit = clinic.open_visit(infant or clinic.enrol_infant(), method="ophthalmoscope")
    clinic.set_findings(visit, eyes, **findings)
    return visit


def get_page_text(clinic, name, record_id):
    response = clinic.doctor.get(reverse(name, args=[record_id]))
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


def discharge_infant(clinic, infant, days_ago=0, status=302):
    fields = {"on": clinic.days_from_today(-days_ago), "reason": "Seen by the consultant"}
    return clinic.post(
        "discharge", infant.pk, status=status, seen=clinic.get_version(infant), **fields
    )


def test_signing_is_refused_if_the_shown_findings_are_not_the_stored_ones(clinic):
    visit = open_visit(clinic, **MILD)
    response = clinic.sign_visit(visit, 409, right_findings=urlencode(MILD | {"plus": "plus"}))
    assert "differ from the stored ones" in response.text
    assert not Signature.objects.exists()


def test_a_repeated_save_is_applied_once_and_another_one_conflicts(clinic, jpeg):
    visit = clinic.open_visit(clinic.enrol_infant())
    clinic.upload_photographs(visit, "right", jpeg())
    for route, fields, other_fields in [
        (("findings", visit.pk, "right"), MILD, TYPE_1),
        (("mark", Photograph.objects.get().pk), {"mark": "no ridge"}, {"mark": "no disc"}),
    ]:
        seen, entry_count = clinic.get_version(visit), AuditEntry.objects.count()
        replies = [clinic.post(*route, status=200, seen=seen, **fields).json() for _ in range(2)]
        assert replies[0] == replies[1] and replies[0]["seen"] == seen + 1
        assert AuditEntry.objects.count() == entry_count + 1
        clinic.post(*route, status=409, seen=seen, **other_fields)


def test_a_repeated_signing_signs_once_and_another_one_conflicts(clinic):
    form = clinic.get_signing_fields(visit := open_visit(clinic, **MILD))
    for _ in range(2):
        clinic.post("sign", visit.pk, **form)
    assert "was signed" in clinic.post("sign", visit.pk, status=409, **form | {"note": "New"}).text
    assert Signature.objects.count() == 1


@pytest.mark.parametrize("choices", [{}, {"next_date": ""}])
def test_a_stale_tab_gets_the_conflict_first(clinic, choices):
    form = clinic.get_signing_fields(visit := open_visit(clinic, **MILD))
    clinic.set_findings(visit, **TYPE_1)
    response = clinic.post("sign", visit.pk, status=409, **form | choices)
    assert "Someone else changed" in response.text and "Give a reason" not in response.text


@pytest.mark.parametrize(
    ("findings", "action", "days"),
    [(TYPE_1, "review", 6), (TYPE_1, "treat", 5), (MILD, "review", 20)],
)
def test_an_untouched_amendment_keeps_the_signed_plan(clinic, findings, action, days):
    clinic.unit.round_days = [clinic.days_from_today(-(-days + 1)).weekday()]
    clinic.unit.save()
    visit = open_visit(clinic, **findings)
    choices = {"right": action, "left": action, "next_date": clinic.days_from_today(days)}
    clinic.sign_visit(visit, **choices, override_reason="Too ill to move")
    overrides = visit.signature.record.overrides
    for _ in range(2):
        clinic.amend_visit(visit)
        assert clinic.get_appointment(visit.infant) == (action, days, days)
        clinic.sign_visit(visit)
        assert clinic.get_appointment(visit.infant) == (action, days, days)
        assert visit.signature.record.overrides == overrides
        assert visit.signature.override_reason == "Too ill to move"


def test_an_amendment_that_changes_an_eye_drops_its_milder_override(clinic):
    visit = open_visit(clinic, **TYPE_1)
    choices = {"right": "review", "left": "review", "next_date": clinic.days_from_today(6)}
    clinic.sign_visit(visit, **choices, override_reason="Too ill to move")
    clinic.amend_visit(visit)
    clinic.set_findings(visit, ["right"], **TYPE_1 | {"stage": "2"})
    assert clinic.get_appointment(visit.infant) == ("treat", 2, 3)
    clinic.sign_visit(visit)
    eyes = visit.signature.record.eyes
    assert (eyes["right"].agreed.action, eyes["left"].agreed.action) == ("treat", "review")
    assert visit.signature.record.overrides[0] == "Left eye: review in place of treat."


@pytest.mark.parametrize("right", [TYPE_1, MILD], ids=["advised", "overridden"])
def test_an_overdue_eye_does_not_lend_its_date_to_the_eye_to_treat(clinic, right):
    clinic.examine_infant(infant := clinic.enrol_infant(), 19)
    visit = open_visit(clinic, infant, ["right"], **right)
    clinic.sign_visit(visit, right="treat", override_reason="Progressing fast")
    treat_by, overdue_since = clinic.days_from_today(2), clinic.days_from_today(-5)
    report = get_page_text(clinic, "report", visit.signature_id)
    assert f"Treat right eye by {format_day(treat_by)}" in report
    assert f"Examine left eye: overdue since {format_day(overdue_since)}" in report
    letter = get_page_text(clinic, "letter", visit.signature_id)
    assert f"right eye needs treatment by {treat_by:%A} {treat_by.day} " in letter
    assert f"left eye is due by {overdue_since:%A} {overdue_since.day} " in letter


def test_documents_follow_an_injection(clinic):
    visit = clinic.examine_infant(infant := clinic.enrol_infant(), **TYPE_1)
    assert "Since this was signed" not in get_page_text(clinic, "report", visit.signature_id)
    clinic.record_treatment(infant, eyes=["right"])
    letter = get_page_text(clinic, "letter", visit.signature_id)
    assert "Right eye: there was ROP that needed treatment." in letter
    assert "Left eye: there is ROP that needs treatment soon." in letter
    report = get_page_text(clinic, "report", visit.signature_id)
    assert f"Examine right eye by {format_day(clinic.days_from_today(1))}" in report
    assert "The plan at signing: Treat both eyes" in report


def test_documents_follow_a_discharge(clinic):
    clinic.examine_infant(infant := clinic.enrol_infant(120), 30, **TYPE_1)
    clinic.record_treatment(infant, 29, given="laser")
    visit = clinic.examine_infant(infant, 2, zone="III", stage="0", course="regressed")
    summary_url = reverse("discharge-summary", args=[infant.pk])
    assert clinic.nurse.get(summary_url).status_code == 409
    assert "before" in discharge_infant(clinic, infant, 3, status=200).text
    discharge_infant(clinic, infant)
    report = get_page_text(clinic, "report", visit.signature_id)
    assert report.index("Discharged from screening on") < report.index("The plan at signing")
    letter = get_page_text(clinic, "letter", visit.signature_id)
    assert "we saw no active ROP" in letter and "needs no more ROP checks" in letter
    summary = get_page_text(clinic, "discharge-summary", infant.pk)
    for text in ("Zone II, stage 3, plus disease", "H35.142", "Laser, left eye", "the consultant"):
        assert text in summary


def test_contradictory_findings_cannot_be_signed(clinic):
    visit = open_visit(clinic, zone="I", stage="mature", plus="none")
    assert "cannot end in zone I" in clinic.sign_visit(visit, 200, confirmed=True).text
    assert not Signature.objects.exists()


@pytest.mark.parametrize(
    ("age_days", "findings", "query"),
    [
        (35, {"stage": "mature", "plus": "none"}, "this infant was 31+0"),
        (60, {"zone": "II", "stage": "2"}, "No plus is given"),
        (60, {"plus": "none"}, "No zone or stage is given"),
        (60, TYPE_1 | {"course": "regressed"}, "Plus disease is unlikely"),
    ],
)
def test_unlikely_or_missing_findings_must_be_confirmed(clinic, age_days, findings, query):
    visit = open_visit(clinic, clinic.enrol_infant(age_days), **findings)
    assert query in str(clinic.sign_visit(visit, 200).context["refusal"])
    clinic.sign_visit(visit, confirmed=True)
    assert query in AuditEntry.objects.get(action="signed a visit").detail


def test_a_signed_page_does_not_follow_later_rule_changes(clinic, monkeypatch):
    visit = clinic.examine_infant(clinic.enrol_infant(), stage="2")
    names = {"report": visit.signature_id, "letter": visit.signature_id, "review": visit.pk}
    clinic.doctor.get(reverse("worklist"))  # Shows the pending messages.
    pages = [get_page_text(clinic, *route) for route in names.items()]
    assert "H35.131" in pages[0] and "AAP 2018" in pages[0]
    for name in ("get_eye_icd10_code", "describe_eye", "RELEASED_GUIDELINE_TITLES"):
        monkeypatch.delattr(f"serrata.rop.records.signed_wording.{name}")
    assert [get_page_text(clinic, *route) for route in names.items()] == pages


def test_the_pages_lead_with_the_grade_and_keep_disease_apart_from_retakes(clinic, jpeg):
    visit = clinic.open_visit(clinic.enrol_infant())
    clinic.upload_photographs(visit, "right", jpeg("temporal", stage=3, border_dd=7))
    exam = visit.eyes.get(eye="right")
    graded = {"grade": "stage 3", "grade_probability": 0.874, "disease_seen": True}
    flags = {"laser_scars": True, "wrong_side_files": ("frame.jpg",)}
    exam.analysis = exam.analysis.model_copy(update=graded | flags)
    exam.save()
    cot_side, review = (get_page_text(clinic, name, visit.pk) for name in ("visit", "review"))
    for text in ("Likeliest grade: stage 3 (87%)", "looks like a left eye", "No laser treatment"):
        assert (cot_side.count(text), review.count(text)) == (1, 1)
    assert cot_side.index("Disease seen.") < cot_side.index("Take a sharp view of the optic disc")
    assert "Disease seen Retake the disc view A-ROP not assessed" in review
    clinic.record_treatment(visit.infant, 10, given="laser")
    assert "No laser treatment" not in get_page_text(clinic, "review", visit.pk)


def test_a_visit_by_photographs_gives_a_week_at_most_and_shows_its_retake(clinic):
    visit = clinic.open_visit(clinic.enrol_infant())
    clinic.set_findings(visit, **MILD)
    review = get_page_text(clinic, "review", visit.pk)
    assert f"Examine by {format_day(clinic.days_from_today(7))}" in review
    assert f"Retake photographs by {format_day(clinic.days_from_today(1))}" in review
