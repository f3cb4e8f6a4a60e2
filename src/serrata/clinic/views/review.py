"""The pages that review, correct, sign and amend a visit."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from serrata.clinic import analysis, signing, viewer
from serrata.clinic.access import Request, for_clinicians, for_team
from serrata.clinic.conflicts import is_script_request
from serrata.clinic.forms.infants import AmendmentForm
from serrata.clinic.forms.review import FindingsForm, MarkForm, PlanChoicesForm, VisitSigningForm
from serrata.clinic.models import AuditAction, EyeExam, Photograph, Status, Visit
from serrata.clinic.services import reviews, signatures
from serrata.clinic.views.common import get_post_data, render_form, submit_form
from serrata.errors import InputError
from serrata.rop.analysis.corrections import serialize_overrides
from serrata.rop.findings import Eye
from serrata.rop.records.models import SignedEye
from serrata.rop.records.signed_wording import describe_eye, get_signed_wording
from serrata.rop.scheduling.appointments import Appointment
from serrata.rop.scheduling.tasks import list_eye_tasks


@for_team
def show_review(request: Request, visit_id: int) -> HttpResponse:
    visit = get_object_or_404(Visit, pk=visit_id)
    if visit.state == Visit.State.CANCELLED:
        return redirect(visit)
    request.actor.record_action(AuditAction.VIEWED_VISIT, visit.infant, str(visit.examined_on))
    context = _build_context(request, visit)
    if context["editable"]:
        for exam in visit.eyes.all():
            analysis.get_analyser().prefetch_views(analysis.list_stored_images(exam))
    return render(request, "clinic/review.html", context)


def _build_context(request: Request, visit: Visit) -> dict[str, Any]:
    verdicts = {Eye(exam.eye): exam.verdict for exam in visit.eyes.all()}
    context: dict[str, Any] = {
        "visit": visit,
        "infant": visit.infant,
        "unread": visit.infant.visits.filter(state=Visit.State.OPEN).exclude(pk=visit.pk),
        "draft": None,
        "editable": False,
        "form": None,
    }
    eyes: Mapping[Eye, signing.EyeDraft | SignedEye]
    if visit.signature and not visit.is_open:
        record = visit.signature.record
        eyes, wordings = record.eyes, get_signed_wording(record).eyes
        plans = {side: eye.agreed for side, eye in record.eyes.items()}
        agreed: Mapping[Eye, Appointment] = plans
        alerts = {}
    else:
        draft = signing.build_draft(visit)
        decision = PlanChoicesForm(request.POST).get_decision(draft)
        eyes, plans, agreed = draft.eyes, draft.plans, decision.agreed
        alerts = {side: eye.alerts for side, eye in draft.eyes.items()}
        wordings = {
            side: describe_eye(side, eye.analysis, eye.advice, eye.treated, eye.proposed)
            for side, eye in draft.eyes.items()
        }
        context |= {
            "draft": draft,
            "decision": decision,
            "editable": not draft.waiting and request.user.is_clinician,
            "form": VisitSigningForm(draft=draft, decision=decision),
        }
    retakes = [task for task in list_eye_tasks(agreed) if task.retake]
    context["eyes"] = [
        {
            "side": side,
            "eye": eyes[side],
            "wording": wordings[side],
            "plan": plans[side],
            "alerts": alerts.get(side),
            "agreed": agreed[side],
            "retake": next((task for task in retakes if side in task.eyes), None),
            "findings": FindingsForm.from_overrides(verdicts[side], side),
        }
        for side in Eye
    ]
    pictures = viewer.build_viewer_state(visit, {side: eyes[side].analysis for side in Eye})
    context["has_heat_map"] = viewer.has_heat_map(pictures)
    context["state"] = {
        "seen": visit.version,
        "editable": context["editable"],
        "findings": {side: serialize_overrides(verdicts[side]) for side in Eye},
        "pictures": pictures,
    }
    return context


def _render_state(request: Request, visit: Visit) -> JsonResponse:
    """Reply with the stored state, and the parts of the page that depend on it."""
    context = _build_context(request, visit)
    parts = {
        f"{eye['side']}-{part}": render_to_string(f"clinic/review.html#{part}", context | eye)
        for eye in context["eyes"]
        for part in ("summary", "advice", "details", "tab")
    }
    parts["banner"] = render_to_string("clinic/parts/banner.html", context)
    parts["plan"] = render_to_string("clinic/review.html#plan", context)
    return JsonResponse(context["state"] | {"parts": parts})


def _require_valid(form: BaseForm) -> None:
    if not form.is_valid():
        raise InputError(
            " ".join(f"{field.label}: {error}" for field in form for error in field.errors)
            or " ".join(map(str, form.non_field_errors()))
        )


@for_clinicians
@require_POST
def set_findings(request: Request, visit_id: int, eye: str) -> HttpResponse:
    exam = get_object_or_404(EyeExam.objects.select_related("visit"), visit_id=visit_id, eye=eye)
    _require_valid(form := FindingsForm(request.POST))
    visit = reviews.save_findings(request.actor, exam, form.verdict, request.POST.get("seen"))
    return _render_state(request, visit)


@for_clinicians
@require_POST
def mark_photograph(request: Request, photograph_id: int) -> HttpResponse:
    photographs = Photograph.objects.in_force().select_related("exam__visit")
    photograph = get_object_or_404(photographs, pk=photograph_id)
    _require_valid(form := MarkForm(request.POST))
    visit = reviews.save_marks(
        request.actor, photograph, form.get_changes(), request.POST.get("seen")
    )
    return _render_state(request, visit)


@for_clinicians
@require_POST
def preview_plan(request: Request, visit_id: int) -> HttpResponse:
    """Show what the chosen actions and date would sign. Nothing is saved."""
    visit = get_object_or_404(Visit, pk=visit_id)
    signatures.require_current(visit, request.POST.get("seen"))
    return _render_state(request, visit)


@for_clinicians
@require_POST
def sign_visit(request: Request, visit_id: int) -> HttpResponse:
    visit = get_object_or_404(Visit, pk=visit_id)
    draft = signing.build_draft(visit)
    form = VisitSigningForm(request.POST, draft=draft, decision=draft.apply_choices())
    try:
        if not form.is_valid():
            signatures.require_current(visit, request.POST.get("seen"))
            _require_valid(form)
        is_new = signatures.sign_visit(request.actor, visit, form.get_signing_request())
    except InputError as error:
        if is_script_request(request) or draft.is_empty:
            raise
        context = _build_context(request, Visit.objects.get(pk=visit_id))
        return render(request, "clinic/review.html", context | {"form": form, "refusal": error})
    if is_new:
        messages.success(request, "The visit is signed.")
    if is_new and visit.infant.status == Status.TRANSFERRED:
        messages.warning(request, "This infant has been transferred. Send the report on today.")
    url = reverse("review", args=[visit_id])
    return JsonResponse({"url": url}) if is_script_request(request) else redirect(url)


@for_clinicians
def amend_visit(request: Request, visit_id: int) -> HttpResponse:
    signatures.require_amendable(visit := get_object_or_404(Visit, pk=visit_id))
    initial = {"seen": visit.version, "examined_on": visit.examined_on}
    form = AmendmentForm(get_post_data(request), infant=visit.infant, initial=initial)
    if submit_form(form, signatures.begin_amendment, request.actor, visit):
        return redirect("review", visit_id)
    intro = "What was signed is kept, and stays in force until you sign the amendment."
    title = f"Amend the visit of {visit.examined_on:%d %b %Y}"
    return render_form(request, form, title, "Amend", infant=visit.infant, intro=intro)
