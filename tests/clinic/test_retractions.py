"""Photographs, visits and treatments are corrected by retraction, and no alarm goes with them."""

import pytest
from django.urls import reverse

from serrata.clinic import analysis
from serrata.clinic.models import AuditAction, AuditEntry, Photograph, Visit
from tests.clinic.scripted_analysis import install_scripted_analysis, make_png


@pytest.fixture
def urgent_visit(clinic, monkeypatch):
    """An unsigned visit with type 1 ROP in the right eye of an infant who is due in ten days."""
    install_scripted_analysis(monkeypatch)
    clinic.examine_infant(infant := clinic.enrol_infant(), 4)
    clinic.upload_photographs(
        visit := clinic.open_visit(infant), "right", make_png(), name="urgent.png"
    )
    return visit


def change_photograph(clinic, action):
    photograph = Photograph.objects.get()
    clinic.post(
        action, photograph.pk, client=clinic.nurse, seen=clinic.get_version(photograph.exam.visit)
    )
    analysis.process_queue()
    return reverse("photograph", args=[photograph.pk])


def test_a_removed_photograph_and_its_alarm_stay_visible(clinic, urgent_visit):
    expected = clinic.get_appointment(urgent_visit.infant)
    url = change_photograph(clinic, "remove")
    assert clinic.get_appointment(urgent_visit.infant) == expected == ("treat", 2, 3)
    assert clinic.list_sections(urgent_visit.infant) == ["treat", "review"]
    for name in ("visit", "review"):
        page = clinic.doctor.get(reverse(name, args=[urgent_visit.pk])).text
        assert "An alarm stands for the right eye" in page
        assert url in page and "removed by The technician" in page
    change_photograph(clinic, "restore-photograph")
    assert urgent_visit.eyes.get(eye="right").analysis.findings.stage == {"3"}


def test_a_moved_photograph_leaves_its_alarm_until_a_clinician_signs(clinic, urgent_visit):
    change_photograph(clinic, "move")
    infant = urgent_visit.infant
    infant.refresh_from_db()
    assert [plan.action for plan in infant.eye_plans.values()] == ["treat", "treat"]
    clinic.set_findings(urgent_visit, zone="II", stage="1", plus="none")
    assert clinic.get_appointment(infant)[0] == "treat"
    clinic.sign_visit(urgent_visit)
    assert clinic.get_appointment(infant)[0] == "review"
    clinic.amend_visit(urgent_visit)
    assert clinic.get_appointment(infant)[0] == "review"


def test_a_cancelled_visit_stays_on_the_timeline_and_can_be_restored(clinic, urgent_visit):
    infant, url = urgent_visit.infant, change_photograph(clinic, "remove")
    clinic.post(
        "abandon", urgent_visit.pk, reason="Wrong baby", seen=clinic.get_version(urgent_visit)
    )
    assert clinic.list_sections(infant) == ["later"]
    timeline = clinic.nurse.get(infant.get_absolute_url()).text
    assert "Cancelled by The clinician: Wrong baby" in timeline
    page = clinic.nurse.get(urgent_visit.get_absolute_url()).text
    assert url in page and "stage 3" in page
    clinic.post(
        "restore-visit", urgent_visit.pk, reason="Right baby", seen=clinic.get_version(urgent_visit)
    )
    assert clinic.list_sections(infant) == ["treat", "review"]


def test_a_visit_is_not_restored_once_its_photograph_is_filed_elsewhere(clinic, urgent_visit):
    with Photograph.objects.get().file.open() as file:
        content = file.read()
    clinic.post(
        "abandon", urgent_visit.pk, reason="Wrong baby", seen=clinic.get_version(urgent_visit)
    )
    assert (
        clinic.upload_photographs(
            clinic.open_visit(clinic.enrol_infant(name="Ben")), "right", content
        )["added"]
        == 1
    )
    response = clinic.post("restore-visit", urgent_visit.pk, status=400, reason="Undo")
    assert "already filed as the right eye of Ben" in response.text


def test_a_retracted_visit_keeps_its_signature_and_no_longer_counts(clinic):
    infant = clinic.enrol_infant()
    overdue = clinic.get_appointment(infant)
    visit = clinic.examine_infant(infant)
    signature_id, signed = visit.signature_id, clinic.get_appointment(infant)
    clinic.post("retract-visit", visit.pk, reason="Her twin", seen=clinic.get_version(visit))
    assert clinic.get_appointment(infant) == overdue != signed
    assert not Visit.objects.signed().exists()
    report_url = reverse("report", args=[signature_id])
    assert report_url in clinic.nurse.get(visit.get_absolute_url()).text
    assert clinic.nurse.get(report_url).status_code == 200
    assert "Her twin" in AuditEntry.objects.get(action=AuditAction.RETRACTED_VISIT).detail
    clinic.post("restore-visit", visit.pk, reason="It was her", seen=clinic.get_version(visit))
    visit.refresh_from_db()
    assert (visit.signature_id, clinic.get_appointment(infant)) == (signature_id, signed)


@pytest.fixture
def infant_to_treat(clinic):
    """An infant with type 1 ROP in the right eye only."""
    visit = clinic.open_visit(clinic.enrol_infant(), method="ophthalmoscope")
    clinic.set_findings(visit, ["right"], zone="II", stage="3", plus="plus")
    clinic.set_findings(visit, ["left"], zone="II", stage="1", plus="none")
    clinic.sign_visit(visit)
    return visit.infant


@pytest.mark.parametrize(
    ("fields", "query"),
    [
        ({"eyes": ["left"]}, "The eye to treat is the right"),
        ({"eyes": ["right", "left"]}, "No treatment of the left eye"),
        ({"dose_mg": 5}, "usual dose of bevacizumab for ROP is 0.625 mg"),
        ({"dose_mg": 0.0625}, "The dose is 0.0625 mg"),
        ({"given": "ranibizumab", "dose_mg": 0.5}, "ranibizumab for ROP is 0.25 mg"),
    ],
)
def test_an_unexpected_eye_or_dose_is_queried(clinic, infant_to_treat, fields, query):
    fields = {
        "eyes": ["right"],
        "given": "bevacizumab",
        "given_on": clinic.days_from_today(0),
    } | fields
    response = clinic.post("treatment", infant_to_treat.pk, status=200, **fields)
    assert query in response.text and not infant_to_treat.treatments.exists()
    fields["confirmation"] = response.context["form"].fields["confirmation"].widget.attrs["value"]
    clinic.post("treatment", infant_to_treat.pk, status=200, **fields | {"dose_mg": 4})
    clinic.post("treatment", infant_to_treat.pk, **fields)
    assert query in AuditEntry.objects.filter(action=AuditAction.RECORDED_TREATMENT)[0].detail


def test_the_advised_eye_at_the_usual_dose_is_not_queried(clinic, infant_to_treat):
    fields = {"eyes": ["right"], "given_on": clinic.days_from_today(0), "dose_mg": 0.625}
    response = clinic.post("treatment", infant_to_treat.pk, status=200, given="laser", **fields)
    assert "Laser has no dose" in response.text
    clinic.post("treatment", infant_to_treat.pk, given="bevacizumab", **fields)
    assert str(infant_to_treat.treatments.get()) == "Bevacizumab 0.625 mg, right eye"


def test_the_eye_to_treat_is_named_with_its_own_date(clinic):
    visit = clinic.open_visit(infant := clinic.enrol_infant(), method="ophthalmoscope")
    clinic.set_findings(visit, ["right"], zone="II", stage="3", plus="plus")
    clinic.sign_visit(visit)
    infant.refresh_from_db()
    tasks = [(task.title, task.due) for task in infant.tasks]
    assert tasks[0] == ("Treat right eye", clinic.days_from_today(2)) and tasks[1][
        1
    ] == clinic.days_from_today(-25)
    urls = [reverse(name) for name in ("worklist", "round", "worklist-csv", "worklist-calendar")]
    for url in [*urls, *(reverse(name, args=[infant.pk]) for name in ("infant", "treatment"))]:
        page = clinic.doctor.get(url).text.replace("\r\n ", "")  # A calendar folds long lines.
        assert all(title in page for title, _ in tasks), url
