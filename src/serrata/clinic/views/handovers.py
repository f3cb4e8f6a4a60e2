"""The pages of a transfer: begin the handover, record its acceptance, withdraw it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from serrata.clinic.access import Request, for_team
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.forms.movements import AcceptanceForm, TransferForm
from serrata.clinic.models import Infant
from serrata.clinic.services import handovers
from serrata.clinic.views.common import get_post_data, render_form, submit_form

_UNREVIEWED_VISIT_WARNING = (
    "A visit awaits review, and may call for an earlier date. Ask for it to be signed."
)


def _list_points(infant: Infant) -> list[str]:
    return [
        handovers.build_plan(infant).summary,
        *([_UNREVIEWED_VISIT_WARNING] if infant.open_visit else []),
    ]


@for_team
def start_handover(request: Request, infant_id: int) -> HttpResponse:
    handovers.check_transferable(infant := get_object_or_404(Infant, pk=infant_id))
    form = TransferForm(get_post_data(request), infant=infant, initial={"seen": infant.version})
    if submit_form(form, handovers.start_handover, request.actor, infant_id):
        messages.warning(request, f"{infant} stays on the worklist until the handover is accepted.")
        return redirect(infant)
    intro = (
        "Give the receiving team this plan and the last report. The infant stays on this "
        "worklist until their acceptance is recorded."
    )
    page = {"infant": infant, "intro": intro, "points": _list_points(infant)}
    return render_form(request, form, "Transfer", "Begin the handover", **page)


@for_team
def accept_handover(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    handover, points = handovers.get_handover_to_accept(request.actor, infant), _list_points(infant)
    initial = {"seen": infant.version, "shown_summary": points[0]}
    form = AcceptanceForm(get_post_data(request), infant=infant, initial=initial)
    form.fields["on"].earliest = handover.transferred_on  # type: ignore[attr-defined]
    if submit_form(form, handovers.accept_handover, request.actor, infant_id):
        messages.success(request, f"The handover of {infant} has been accepted.")
        return redirect(infant)
    intro = f"Handover to {handover}. Record this once the receiving team has agreed to this plan:"
    page = {"infant": infant, "intro": intro, "points": points}
    return render_form(request, form, "Record the acceptance", "Record", **page)


@for_team
def retract_handover(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    handover = handovers.get_handover_to_retract(infant)
    form = ReasonForm(get_post_data(request), initial={"seen": infant.version})
    if submit_form(form, handovers.retract_handover, request.actor, infant_id):
        messages.success(request, "The handover has been withdrawn.")
        return redirect(infant)
    intro = f"The handover to {handover} stays visible, but no longer counts."
    return render_form(
        request, form, "Withdraw the handover", "Withdraw", infant=infant, intro=intro
    )
