"""Views of a signed plan: signing, export, amendment, withdrawal and the outcome."""

from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from serrata.clinic.access import Request, for_clinicians, for_team
from serrata.clinic.conflicts import ConflictError, is_script_request
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.models import PlannerAction
from serrata.clinic.planner.cached_planner import recheck_signed_plan
from serrata.clinic.planner.forms import FollowUpForm, PlanSignatureForm
from serrata.clinic.planner.models import Case, SignedPlan
from serrata.clinic.planner.services import signing, treatments
from serrata.clinic.planner.services.common import record_action, require_state
from serrata.clinic.planner.views.common import get_case_or_404, render_planner_form
from serrata.clinic.views.common import build_download, get_post_data, submit_form
from serrata.errors import InputError
from serrata.laser.overlays import list_legend
from serrata.laser.report import encode_plan

_CONTENT_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8"}


@for_clinicians
@require_POST
def sign_plan(request: Request, case_id: int) -> HttpResponse:
    form = PlanSignatureForm(request.POST)
    if not form.is_valid():
        raise InputError(f"The plan is not signed. {next(iter(form.errors.values()))[0]}")
    values = form.cleaned_data
    signature = signing.sign_plan(
        request.actor, get_case_or_404(case_id), values.pop("seen"), **values
    )
    messages.success(request, "The plan has been signed.")
    if is_script_request(request):
        return JsonResponse({"url": signature.get_absolute_url()})
    return redirect(signature)


@for_team
def show_signed_plan(request: Request, plan_id: int) -> HttpResponse:
    signature = get_object_or_404(SignedPlan, pk=plan_id)
    case = signature.case
    record_action(request.actor, PlannerAction.VIEWED_SIGNED_PLAN, case)
    context = {
        "signature": signature,
        "record": signature.record,
        "plan": signature.record.plan,
        "case": case,
        "current_faults": recheck_signed_plan(signature),
        "versions": case.signatures.defer("record_json"),
        "follow_ups": case.follow_ups.select_related("by", "retraction__by"),
        "layers": list_legend(signature.record.plan),
    }
    return render(request, "planner/signed.html", context)


@for_team
def download_plan(request: Request, plan_id: int, suffix: str) -> HttpResponse:
    signature = get_object_or_404(SignedPlan, pk=plan_id)
    if not signature.is_in_force:
        raise ConflictError(
            "This plan is withdrawn, superseded or being amended, so it is not exported."
        )
    case, plan = signature.case, signature.record.plan
    content = encode_plan(plan, suffix)
    record_action(request.actor, PlannerAction.EXPORTED_PLAN, case, f"Version {signature.number}.")
    name = f"{case.patient.record_number} {plan.eye} plan {case.pk} v{signature.number}"
    return build_download(content, f"{slugify(name)}.{suffix}", _CONTENT_TYPES[suffix])


@for_clinicians
def amend_plan(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    if request.method == "GET":
        signing.require_amendable(case)
    form = _create_reason_form(request, case)
    if submit_form(form, signing.open_amendment, request.actor, case):
        return redirect(case)
    intro = "The signed version is kept. It cannot be exported while you amend it."
    return render_planner_form(request, form, "Amend the plan", "Start amending", case, intro=intro)


@for_clinicians
@require_POST
def discard_amendment(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    signing.discard_amendment(request.actor, case, request.POST.get("seen"))
    return redirect(case)


@for_clinicians
def withdraw_plan(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    if request.method == "GET":
        require_state(case, Case.State.OPEN, Case.State.SIGNED)
    form = _create_reason_form(request, case)
    if submit_form(form, signing.withdraw_plan, request.actor, case):
        return redirect(case.patient)
    intro = "It stays in the record, but cannot be edited or exported again."
    if case.follow_up_id:
        intro += " It was given, so later plans will still keep clear of its spots."
    elif case.signature_id:
        intro += (
            " Later plans will no longer inherit its spots, scars and no-go areas, so withdraw it "
            "only if this eye was not treated with it."
        )
    return render_planner_form(request, form, "Withdraw the plan", "Withdraw", case, intro=intro)


@for_clinicians
def record_treatment(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    require_state(case, Case.State.SIGNED)
    initial = (model_to_dict(case.follow_up) if case.follow_up else {}) | {"seen": case.version}
    form = FollowUpForm(get_post_data(request), initial=initial)
    if submit_form(form, treatments.record_treatment, request.actor, case):
        messages.success(request, "The record has been saved.")
        return redirect(case)
    return render_planner_form(request, form, "Treatment and outcome", "Save", case, "outcome")


@for_clinicians
def retract_treatment(request: Request, case_id: int) -> HttpResponse:
    case = get_case_or_404(case_id)
    if request.method == "GET":
        treatments.require_treatment(case)
    form = _create_reason_form(request, case)
    if submit_form(form, treatments.retract_treatment, request.actor, case):
        return redirect(case)
    intro = "For a treatment entered in error. It stays in the record, struck out."
    if case.state == Case.State.SIGNED:
        intro += (
            " The plan goes back to “Signed, to treat”. If it will not be given, withdraw it too: "
            "until then, later plans keep clear of its spots."
        )
    title = "Strike out the treatment"
    return render_planner_form(request, form, title, "Strike out", case, intro=intro)


def _create_reason_form(request: Request, case: Case) -> ReasonForm:
    return ReasonForm(get_post_data(request), initial={"seen": case.version})
