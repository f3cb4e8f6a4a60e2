"""The list of plans, the patients, and a new plan's photograph."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from serrata.clinic.access import Request, for_team
from serrata.clinic.identity import filter_by_search
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.forms import PatientCorrectionForm, PatientForm, PhotographForm
from serrata.clinic.planner.models import Case, CaseQuerySet, Patient
from serrata.clinic.planner.services.common import record_action
from serrata.clinic.planner.services.intake import create_case
from serrata.clinic.planner.services.patients import correct_patient, create_patient
from serrata.clinic.planner.views.common import render_planner_form
from serrata.clinic.views import common


def _query_case_rows() -> CaseQuerySet:
    cases = Case.objects.select_related("patient", "signature__by", "follow_up")
    return cases.defer("draft_json", "signature__record_json")


@for_team
def list_plans(request: Request) -> HttpResponse:
    query = common.get_search_query(request)
    patients = filter_by_search(Patient.objects.all(), query)
    cases = _query_case_rows().filter(patient__in=patients).order_by("id")
    sections = [
        ("To plan and sign", "is-review", cases.filter(state=Case.State.OPEN)),
        ("Signed, to treat", "is-week", cases.filter_awaiting_treatment()),
        ("Outcome to record", "is-first", cases.filter_awaiting_outcome()),
    ]
    context = {
        "sections": [(*names, rows[: common.PAGE_SIZE], rows.count()) for *names, rows in sections],
        "page": common.get_page(request, patients),
        "q": query,
    }
    return render(request, "planner/home.html", context)


@for_team
def show_patient(request: Request, patient_id: int) -> HttpResponse:
    patient = get_object_or_404(Patient, pk=patient_id)
    record_action(request.actor, PlannerAction.VIEWED_PATIENT, patient)
    context = {"patient": patient, "cases": _query_case_rows().filter(patient=patient)}
    return render(request, "planner/patient.html", context)


@for_team
def add_patient(request: Request) -> HttpResponse:
    form = PatientForm(common.get_post_data(request))
    if patient := common.submit_form(form, create_patient, request.actor):
        return redirect("planner:upload", patient.pk)
    back = reverse("planner:home")
    return common.render_form(request, form, "Add a laser patient", "Add", back=back)


@for_team
def edit_patient(request: Request, patient_id: int) -> HttpResponse:
    patient = get_object_or_404(Patient, pk=patient_id)
    initial = {"seen": patient.version, **patient.identity._asdict()}
    form = PatientCorrectionForm(common.get_post_data(request), initial=initial)
    if common.submit_form(form, correct_patient, request.actor, patient.pk):
        return redirect(patient)
    return render_planner_form(request, form, "Edit the patient", "Save", patient)


@for_team
def upload_photograph(request: Request, patient_id: int) -> HttpResponse:
    patient = get_object_or_404(Patient, pk=patient_id)
    form = PhotographForm(common.get_post_data(request), request.FILES or None)
    service = partial(create_case, confirmation=request.POST.get("confirmation", ""))
    if case := common.submit_form(form, service, request.actor, patient):
        return redirect(case)
    intro = "Finding the fovea, vessels and lesions takes a few seconds."
    return render_planner_form(request, form, "New laser plan", "Upload", patient, intro=intro)
