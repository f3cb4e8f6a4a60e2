"""Send photographs and pictures; render the report, parents' letter and discharge summary."""

from datetime import date
from pathlib import Path
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from serrata.clinic import viewer
from serrata.clinic.access import Request, for_team
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import AuditAction, Infant, Photograph, Signature, Status, Visit
from serrata.clinic.scheduling import build_history, list_visits
from serrata.clinic.storage import send_file
from serrata.io.photographs import read_photograph
from serrata.reporting.pictures import encode_jpeg
from serrata.rop.findings import Eye
from serrata.rop.records.letters import (
    describe_for_letter,
    describe_task_for_parents,
    get_plans_for_parents,
    is_signed_plan_current,
    list_tasks_for_parents,
)
from serrata.rop.records.signed_wording import get_signed_wording, list_headlines
from serrata.rop.scheduling.appointments import get_eye_appointments

_STATUSES_WITH_LETTERS = (Status.FOLLOWED, Status.DISCHARGED, Status.TRANSFERRED)


@for_team
def send_photograph(request: Request, photograph_id: int) -> HttpResponse:
    """Send a full-size JPEG from the analysis's own decoder, so that the overlays align with it."""
    photograph = get_object_or_404(Photograph, pk=photograph_id)
    infant = photograph.exam.visit.infant
    request.actor.record_action(AuditAction.VIEWED_PHOTOGRAPH, infant, photograph.name)
    pixels = read_photograph(Path(photograph.file.path)).pixels
    return HttpResponse(encode_jpeg(pixels), "image/jpeg")


@for_team
def send_picture(request: Request, name: str) -> HttpResponseBase:
    return send_file(f"pictures/{name}")


@for_team
def show_report(request: Request, signature_id: int) -> HttpResponse:
    """Show the record as it was signed, under a notice of the current plan if that differs."""
    context = _open_signed_document(request, signature_id, AuditAction.OPENED_REPORT)
    infant, record = context["infant"], context["record"]
    wording, current_plans = get_signed_wording(record), get_eye_appointments(build_history(infant))
    analyses = [signed.analysis for signed in record.eyes.values() if signed.analysis]
    context |= {
        "wording": wording,
        "plan_changed": not (infant.followed and is_signed_plan_current(record, current_plans)),
        "current_headlines": list_headlines(current_plans, date.today()),
        "movement": infant.movements.filter(status=infant.status).last(),
        "models": {
            name: digest for analysis in analyses for name, digest in analysis.models.items()
        },
        "eyes": [
            {
                "side": side,
                "eye": record.eyes[side],
                "wording": wording.eyes[side],
                "picture": viewer.select_overview_picture(record.eyes[side].analysis),
            }
            for side in Eye
        ],
    }
    return render(request, "clinic/report.html", context)


@for_team
def show_letter(request: Request, signature_id: int) -> HttpResponse:
    """Render the letter with the current plan, not the signed one: parents act on its date."""
    context = _open_signed_document(request, signature_id, AuditAction.OPENED_LETTER)
    infant, record = context["infant"], context["record"]
    if infant.status not in _STATUSES_WITH_LETTERS:
        raise ConflictError(
            f"There is no letter for {infant}: {infant.get_status_display().lower()}."
        )
    if context["retracted"]:
        raise ConflictError("This visit was entered in error, so there is no letter.")
    plans = (
        {} if infant.status == Status.DISCHARGED else get_plans_for_parents(build_history(infant))
    )
    tasks = list_tasks_for_parents(plans)
    context |= {
        "sentences": {eye: describe_for_letter(record, eye, plans.get(eye)) for eye in Eye},
        "tasks": [(task, describe_task_for_parents(task, tasks[0])) for task in tasks],
        "injected": infant.treatments.injections().exists(),
    }
    return render(request, "clinic/letter.html", context)


@for_team
def show_discharge_summary(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    if infant.status != Status.DISCHARGED:
        raise ConflictError(f"{infant} is not discharged from screening, so there is no summary.")
    request.actor.record_action(AuditAction.OPENED_REPORT, infant, "discharge summary")
    context = {
        "infant": infant,
        "retracted": False,
        "superseded": False,
        "discharge": infant.movements.filter(status=Status.DISCHARGED).last(),
        "treatments": infant.treatments.in_force(),
        "examinations": [
            {"visit": visit, "eyes": get_signed_wording(visit.signature.record).eyes}
            for visit in list_visits(infant)
            if visit.signature
        ],
    }
    return render(request, "clinic/discharge_summary.html", context)


def _open_signed_document(
    request: Request, signature_id: int, action: AuditAction
) -> dict[str, Any]:
    signature = get_object_or_404(Signature, pk=signature_id)
    visit, record = signature.visit, signature.record
    request.actor.record_action(action, visit.infant, str(visit.examined_on))
    return {
        "signature": signature,
        "record": record,
        "visit": visit,
        "infant": visit.infant,
        "retracted": visit.state == Visit.State.CANCELLED,
        "superseded": visit.signature_id != signature.pk,
        "treatments": visit.infant.treatments.in_force().filter(given_on__gte=record.examined_on),
    }
