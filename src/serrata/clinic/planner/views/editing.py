"""The editor's views. The browser only draws; the server computes masks, spots and checks."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from serrata.clinic.access import Request, for_clinicians, for_team
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.cached_planner import get_planner, load_installed_model, place_pattern
from serrata.clinic.planner.editor import PATTERN_TITLES, build_check_state, build_editor_state
from serrata.clinic.planner.forms import OedemaForm, PlanSignatureForm
from serrata.clinic.planner.models import Case
from serrata.clinic.planner.services import drafts
from serrata.clinic.planner.services.common import record_action, require_state
from serrata.clinic.planner.views.common import get_case_or_404, render_planner_form
from serrata.clinic.views.common import get_post_data, submit_form
from serrata.errors import InputError
from serrata.io.photographs import read_photograph
from serrata.laser.draft import PlanDraft
from serrata.laser.overlays import LAYERS, draw_spots, fit_spots_view
from serrata.reporting.pictures import encode_jpeg


@for_team
def show_editor(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    if not case.is_open:
        return redirect(case.signature or case.patient)
    record_action(request.actor, PlannerAction.VIEWED_PLAN, case)
    context = {
        "case": case,
        "patient": case.patient,
        "state": build_editor_state(case),
        "patterns": PATTERN_TITLES,
        "layers": LAYERS,
        "form": PlanSignatureForm(),
    }
    return render(request, "planner/editor.html", context)


@for_team
def serve_photograph(request: Request, case_id: int) -> HttpResponse:
    """Serve the photograph as decoded for the networks, so that the overlays align with it."""
    case = get_case_or_404(case_id)
    record_action(request.actor, PlannerAction.VIEWED_PHOTOGRAPH, case)
    return HttpResponse(encode_jpeg(read_photograph(case.photograph.path).pixels), "image/jpeg")


@for_clinicians
@require_POST
def save_draft(request: Request, case_id: int) -> HttpResponse:
    """Save the posted `draft`. The pattern `place`, if posted, replaces its spots."""
    case, draft = get_case_or_404(case_id), PlanDraft.from_json(request.POST.get("draft", ""))
    seen_version, pattern = request.POST.get("seen"), request.POST.get("place") or None
    drafts.save_draft(request.actor, case, draft, seen_version, pattern)
    return JsonResponse(build_editor_state(case, request.POST.get("digest", "")))


@for_clinicians
@require_POST
def check_draft(request: Request, case_id: int) -> HttpResponse:
    """Check the posted `draft` without saving it, while a spot is being dragged."""
    case, draft = get_case_or_404(case_id), PlanDraft.from_json(request.POST.get("draft", ""))
    return JsonResponse(build_check_state(get_planner(case, draft).build_plan(draft), draft))


@for_clinicians
def compare_patterns(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    require_state(case, Case.State.OPEN)
    draft = case.draft
    if request.method == "POST":
        seen_version, pattern = request.POST.get("seen"), request.POST.get("place", "")
        drafts.save_draft(request.actor, case, draft, seen_version, pattern)
        return redirect(case.get_absolute_url() + "#spots")
    context: dict[str, Any] = {"case": case, "patient": case.patient}
    try:
        options = {
            title: place_pattern(case, draft, name) for name, title in PATTERN_TITLES.items()
        }
    except InputError as error:
        return render(request, "planner/compare.html", context | {"refusal": error})
    if draft.spots and draft not in options.values():
        options = {"Your spots": draft} | options
    cached = get_planner(case, draft)
    plans = {title: cached.build_plan(option) for title, option in options.items()}
    record_action(request.actor, PlannerAction.COMPARED_PATTERNS, case)
    context |= {
        "cards": [(t, plan, draw_spots(plan), options[t] == draft) for t, plan in plans.items()],
        "view_box": fit_spots_view(list(plans.values())),
        "size": cached.planner.photograph.size,
        "edited": draft.spots and not draft.pattern,
        "layers": cached.layers,
        "settings": draft.settings,
        "model": load_installed_model(),
    }
    return render(request, "planner/compare.html", context)


@for_clinicians
def import_oedema(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    require_state(case, Case.State.OPEN)
    back = case.get_absolute_url() + "#oedema"
    if not case.draft.confirmed:
        raise ConflictError("Confirm the eye and the fovea first.")
    form = OedemaForm(get_post_data(request), request.FILES or None, initial={"seen": case.version})
    if submit_form(form, drafts.import_oedema, request.actor, case):
        return redirect(back)
    intro = "It is added to what is painted, and can then be painted over or erased."
    return render_planner_form(
        request, form, "Import the oedema", "Import", case, intro=intro, back=back
    )
