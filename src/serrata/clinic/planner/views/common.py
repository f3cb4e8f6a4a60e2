"""Helpers that the planner's views share."""

from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from serrata.clinic.planner.models import Case, Patient


def get_case_or_404(case_id: int) -> Case:
    return get_object_or_404(Case.objects.select_related("patient"), pk=case_id)


def render_planner_form(
    request: HttpRequest,
    form: BaseForm,
    title: str,
    button: str,
    subject: Patient | Case,
    template: str = "form",
    **context: object,
) -> HttpResponse:
    """Render a form page under the banner of `subject`."""
    case, patient = (subject, subject.patient) if isinstance(subject, Case) else (None, subject)
    page = {"form": form, "title": title, "button": button, "back": subject.get_absolute_url()}
    page |= {"case": case, "patient": patient} | context
    return render(request, f"planner/{template}.html", page)
