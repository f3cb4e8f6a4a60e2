"""The pages that open a visit, manage its photographs, and cancel, retract or restore it."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from serrata.clinic import signing
from serrata.clinic.access import Request, for_clinicians, for_team
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.forms.infants import VisitForm
from serrata.clinic.models import AuditAction, EyeExam, Infant, Photograph, Visit
from serrata.clinic.scheduling import require_active
from serrata.clinic.services import photographs, visits
from serrata.clinic.viewer import list_thumbnails
from serrata.clinic.views.common import get_post_data, render_form, submit_form
from serrata.errors import InputError
from serrata.rop.analysis.coverage import STANDARD_VIEWS


@for_team
def open_visit(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    require_active(infant)
    form = VisitForm(get_post_data(request), infant=infant)
    if not form.is_valid():
        return render_form(request, form, "New visit", "Start the visit", infant=infant)
    visit = visits.open_visit(request.actor, infant_id, **form.cleaned_data)
    return redirect("visit" if visit.method == Visit.Method.PHOTOGRAPHS else "review", visit.pk)


@for_team
def show_visit(request: Request, visit_id: int) -> HttpResponse:
    visit = get_object_or_404(Visit, pk=visit_id)
    if visit.state == Visit.State.SIGNED:
        return redirect("review", visit_id)
    request.actor.record_action(
        AuditAction.VIEWED_VISIT, visit.infant, f"{visit.examined_on:%d %b %Y}"
    )
    if visit.is_open:
        return render(request, "clinic/visit.html", _build_context(visit))
    context = {"visit": visit, "infant": visit.infant, "signatures": visit.signatures.all()}
    return render(request, "clinic/cancelled_visit.html", context)


@for_team
def get_progress(request: Request, visit_id: int) -> HttpResponse:
    """Return the page's fragments as JSON. The page polls this while the analysis runs."""
    context = _build_context(get_object_or_404(Visit, pk=visit_id))
    parts = {
        f"{eye['exam'].eye}-eye": render_to_string(
            "clinic/visit.html#photographs", context | eye, request
        )
        for eye in context["eyes"]
    }
    parts["banner"] = render_to_string("clinic/parts/banner.html", context, request)
    return JsonResponse({"waiting": context["draft"].waiting, "parts": parts})


def _build_context(visit: Visit) -> dict[str, Any]:
    draft = signing.build_draft(visit)
    eyes = [
        {
            "exam": eye_draft.exam,
            "eye": eye_draft,
            "photographs": list_thumbnails(eye_draft.exam, eye_draft.analysis),
        }
        for eye_draft in draft.eyes.values()
    ]
    page = {"visit": visit, "infant": visit.infant, "standard_views": STANDARD_VIEWS}
    return page | {"draft": draft, "eyes": eyes}


@for_team
@require_POST
def upload_photographs(request: Request, visit_id: int, eye: str) -> HttpResponse:
    exam = get_object_or_404(EyeExam, visit_id=visit_id, eye=eye)
    files = request.FILES.getlist("photographs")
    if not files:
        raise InputError("No photographs were chosen.")
    tokens = request.POST.getlist("confirmation")
    result = photographs.add_photographs(request.actor, exam, files, tokens)
    result_json = {"added": len(result.added), "refusals": result.refusals}
    if result.confirmations:
        result_json["confirmations"] = result.confirmations
    return JsonResponse(result_json)


@for_team
@require_POST
def remove_photograph(request: Request, photograph_id: int) -> HttpResponse:
    photograph = get_object_or_404(Photograph, pk=photograph_id)
    photographs.remove_photograph(request.actor, photograph, request.POST.get("seen"))
    return redirect(photograph.exam.visit)


@for_team
@require_POST
def move_photograph(request: Request, photograph_id: int) -> HttpResponse:
    photograph = get_object_or_404(Photograph, pk=photograph_id)
    photographs.move_photograph(request.actor, photograph, request.POST.get("seen"))
    return redirect(photograph.exam.visit)


@for_team
@require_POST
def restore_photograph(request: Request, photograph_id: int) -> HttpResponse:
    photograph = get_object_or_404(Photograph, pk=photograph_id)
    photographs.restore_photograph(request.actor, photograph)
    return redirect(photograph.exam.visit)


@for_team
def cancel_visit(request: Request, visit_id: int) -> HttpResponse:
    visit = get_object_or_404(Visit, pk=visit_id)
    visits.check_cancellable(request.actor, visit)
    if visit.signature:
        title, outcome = "Discard the amendment", "The amendment has been discarded."
        intro = "The visit goes back to how it was signed."
    else:
        title, outcome = "Cancel the visit", "The visit has been cancelled."
        intro = "It stays on the timeline, but no longer counts. The infant stays due as before."
    form = ReasonForm(get_post_data(request), initial={"seen": visit.version})
    if not submit_form(form, visits.cancel_visit, request.actor, visit):
        return render_form(request, form, title, title, infant=visit.infant, intro=intro)
    messages.success(request, outcome)
    return redirect(visit.infant)


@for_clinicians
def retract_visit(request: Request, visit_id: int) -> HttpResponse:
    visits.check_retractable(visit := get_object_or_404(Visit, pk=visit_id))
    form = ReasonForm(get_post_data(request), initial={"seen": visit.version})
    if submit_form(form, visits.retract_visit, request.actor, visit):
        messages.success(request, "The visit has been retracted. Tell anyone who has its report.")
        return redirect(visit.infant)
    intro = (
        "For a visit that was entered in error, such as one of another infant. It stays on the "
        "timeline, but its findings and plan no longer count. To fix a finding, amend it."
    )
    title = f"Retract the visit of {visit.examined_on:%d %b %Y}"
    return render_form(request, form, title, "Retract", infant=visit.infant, intro=intro)


@for_clinicians
def restore_visit(request: Request, visit_id: int) -> HttpResponse:
    visits.check_restorable(visit := get_object_or_404(Visit, pk=visit_id))
    form = ReasonForm(get_post_data(request), initial={"seen": visit.version})
    if submit_form(form, visits.restore_visit, request.actor, visit):
        messages.success(request, "The visit has been restored.")
        return redirect(visit.infant)
    title = f"Restore the visit of {visit.examined_on:%d %b %Y}"
    intro = "Its photographs and findings count again, with its signature if it had one."
    return render_form(request, form, title, "Restore", infant=visit.infant, intro=intro)
