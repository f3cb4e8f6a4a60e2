"""The pages that end an infant's follow-up, and the one that resumes it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from serrata.clinic.access import Request, for_clinicians, for_team
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.forms.movements import MovementForm, ResumeForm
from serrata.clinic.models import Infant
from serrata.clinic.scheduling import require_active
from serrata.clinic.services import movements
from serrata.clinic.views.common import get_post_data, render_form, submit_form


def _report_status(request: Request, infant: Infant) -> HttpResponse:
    infant.refresh_from_db()
    messages.success(request, f"{infant}: {infant.get_status_display().lower()}.")
    return redirect(infant)


def _build_form(request: Request, infant: Infant, reason_label: str) -> MovementForm:
    form = MovementForm(get_post_data(request), infant=infant, initial={"seen": infant.version})
    form.fields["reason"].label, form.fields["reason"].required = reason_label, False
    return form


@for_clinicians
def discharge_infant(request: Request, infant_id: int) -> HttpResponse:
    infant = get_object_or_404(Infant, pk=infant_id)
    has_grounds, points = movements.assess_discharge(infant)
    label = "Note" if has_grounds else "Reason for discharging all the same"
    form = _build_form(request, infant, label)
    if submit_form(form, movements.discharge_infant, request.actor, infant_id):
        return _report_status(request, infant)
    intro = "This ends eye screening. An infant who is only going home stays on the worklist."
    title, button = "Discharge from screening", "Sign the discharge"
    return render_form(request, form, title, button, infant=infant, intro=intro, points=points)


@for_team
def record_death(request: Request, infant_id: int) -> HttpResponse:
    require_active(infant := get_object_or_404(Infant, pk=infant_id))
    form = _build_form(request, infant, "Note")
    if submit_form(form, movements.record_death, request.actor, infant_id):
        return _report_status(request, infant)
    intro = "Check that this is the right infant, above all if there is a twin."
    return render_form(request, form, "Record a death", "Record", infant=infant, intro=intro)


@for_team
def retract_enrolment(request: Request, infant_id: int) -> HttpResponse:
    movements.check_enrolment_retractable(infant := get_object_or_404(Infant, pk=infant_id))
    form = ReasonForm(get_post_data(request), initial={"seen": infant.version})
    if submit_form(form, movements.retract_enrolment, request.actor, infant_id):
        return _report_status(request, infant)
    intro = (
        "For a record that should never have been made. It leaves the worklist and can still be "
        "found. If the infant has another record, merge the two instead."
    )
    title, button = "Entered in error", "Mark as entered in error"
    return render_form(request, form, title, button, infant=infant, intro=intro)


@for_team
def resume_follow_up(request: Request, infant_id: int) -> HttpResponse:
    movements.check_resumable(infant := get_object_or_404(Infant, pk=infant_id))
    initial = {"seen": infant.version, "unit": infant.unit}
    form = ResumeForm(get_post_data(request), infant=infant, initial=initial)
    if submit_form(form, movements.resume_follow_up, request.actor, infant_id):
        return _report_status(request, infant)
    intro = "The infant goes back on the worklist, at the date that was last set."
    return render_form(request, form, "Resume follow-up", "Resume", infant=infant, intro=intro)
