"""The pages that search for, enrol, show and edit infants."""

from copy import copy
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from serrata.clinic import audit
from serrata.clinic.access import Request, for_team
from serrata.clinic.duplicates import find_duplicates
from serrata.clinic.forms.factors import RiskFactorsForm
from serrata.clinic.forms.infants import InfantForm, NoteForm
from serrata.clinic.identity import filter_by_search
from serrata.clinic.injections import list_surveillances
from serrata.clinic.models import AuditAction, Infant
from serrata.clinic.scheduling import build_history, list_visits
from serrata.clinic.services import infants as services
from serrata.clinic.timeline import build_timeline, build_trend_plots
from serrata.clinic.views.common import (
    get_page,
    get_post_data,
    get_search_query,
    render_form,
    submit_form,
)

_INELIGIBLE_WARNING = (
    "This infant is outside the screening limits, and so is not on the worklist. "
    "Check the gestation and weight, or tick “judged at risk” under Edit details."
)


@for_team
def search_infants(request: Request) -> HttpResponse:
    query = get_search_query(request)
    infants = filter_by_search(Infant.objects.order_by("-born_on", "id"), query)
    page = get_page(request, infants.prefetch_related("unit", "open_visit"))
    return render(request, "clinic/infants.html", {"page": page, "q": query})


@for_team
def enrol_infant(request: Request) -> HttpResponse:
    form = InfantForm(get_post_data(request))
    del form.fields["seen"]

    def save_infant(**details: Any) -> None:
        form.instance = services.enrol_infant(request.actor, **details)

    if not submit_form(form, save_infant):
        return render_form(request, form, "Add an infant", "Enrol", columns=True)
    messages.success(request, f"{form.instance} has been enrolled.")
    if not form.instance.followed:
        messages.warning(request, _INELIGIBLE_WARNING)
    return redirect(form.instance)


@for_team
def show_infant(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    request.actor.record_action(AuditAction.VIEWED_INFANT, infant)
    visits = list_visits(infant)
    history = build_history(infant, visits)
    context = {
        "infant": infant,
        "timeline": build_timeline(infant),
        "trends": build_trend_plots(infant, visits),
        "watches": list_surveillances(infant, history),
        "left": infant.movements.last() if infant.has_left else None,
        "last_handover": infant.handovers.in_force().last(),
        "merged_into": infant.merges_as_duplicate.in_force().first(),
        "possible_duplicates": [] if infant.is_retracted else find_duplicates([infant])[0],
    }
    return render(request, "clinic/infant.html", context)


@for_team
def edit_infant(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    # Validation writes to the form's instance, and the banner must show the saved details.
    form = InfantForm(
        get_post_data(request), instance=copy(infant), initial={"seen": infant.version}
    )
    if not submit_form(
        form, services.update_infant, request.actor, infant_id, audit.describe_changes(form)
    ):
        return render_form(request, form, "Edit details", "Save", infant=infant, columns=True)
    messages.success(request, "The details have been saved.")
    had_left = infant.has_left
    infant.refresh_from_db()
    if infant.has_left:
        status = infant.get_status_display().lower()
        messages.warning(request, f"{infant} is still off the worklist: {status}.")
    elif had_left:
        messages.success(request, f"{infant} is back on the worklist, in {infant.unit}.")
    return redirect(infant)


@for_team
def edit_risk_factors(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    form = RiskFactorsForm(
        get_post_data(request), initial=infant.factors | {"seen": infant.version}
    )
    changes = audit.describe_changes(form)
    if submit_form(form, services.update_risk_factors, request.actor, infant_id, changes):
        messages.success(request, "The risk factors have been saved.")
        return redirect(infant)
    intro = "For the risk of reactivation after anti-VEGF. Leave blank what is not known."
    return render_form(
        request, form, "Risk factors", "Save", infant=infant, intro=intro, columns=True
    )


@for_team
def add_note(request: Request, infant_id: int) -> HttpResponse:
    infant, form = get_object_or_404(Infant, pk=infant_id), NoteForm(get_post_data(request))
    if submit_form(form, services.add_note, request.actor, infant):
        return redirect(infant)
    intro = "A call to the parents, or why a visit was missed. It is kept, and moves no date."
    return render_form(request, form, "Add a note", "Save", infant=infant, intro=intro)
