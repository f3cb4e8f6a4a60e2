"""The pages that record and strike out treatments."""

from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from serrata.clinic.access import Request, for_clinicians
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.forms.infants import TreatmentForm
from serrata.clinic.models import Infant, TreatmentGiven
from serrata.clinic.scheduling import require_undischarged
from serrata.clinic.services import treatments
from serrata.clinic.views.common import get_post_data, render_form, submit_form
from serrata.clinic.worklist import summarize_tasks


@for_clinicians
def record_treatment(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    form = TreatmentForm(get_post_data(request), infant=infant)
    save = partial(treatments.record_treatment, confirmation=request.POST.get("confirmation", ""))
    if not submit_form(form, save, request.actor, infant_id):
        intro = "Record it once it has been given: it sets the date of the first check."
        page = {"infant": infant, "intro": intro, "points": [summarize_tasks(infant)]}
        return render_form(request, form, "Record a treatment", "Record", **page)
    messages.success(request, "The treatment has been recorded.")
    if infant.visits.signed().filter(examined_on__gt=form.cleaned_data["given_on"]).exists():
        later = "A later visit was signed without it. Amend that visit, so that its plan fits."
        messages.warning(request, later)
    return redirect(infant)


@for_clinicians
def strike_out_treatment(request: Request, treatment_id: int) -> HttpResponse:
    treatment = get_object_or_404(TreatmentGiven.objects.in_force(), pk=treatment_id)
    require_undischarged(infant := treatment.infant)
    form = ReasonForm(get_post_data(request))
    del form.fields["seen"]
    if submit_form(form, treatments.strike_out_treatment, request.actor, treatment):
        return redirect(infant)
    intro = f"{treatment}, {treatment.given_on:%d %b %Y}. It stays visible, but no longer counts."
    return render_form(
        request, form, "Strike out a treatment", "Strike out", infant=infant, intro=intro
    )
