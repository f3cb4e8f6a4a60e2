"""The export's page."""

from django import forms
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render

from serrata.clinic.access import Request, for_administrators
from serrata.clinic.export import archive
from serrata.clinic.export.infants import add_findings, add_injections
from serrata.clinic.export.laser import MAX_AGE_YEARS, add_laser_treatments, select_treated_cases
from serrata.clinic.export.tables import ExportTables
from serrata.clinic.models import AuditAction, Infant, TreatmentGiven, Visit
from serrata.clinic.views.common import get_post_data

_COLLECTORS = {
    "findings": add_findings,
    "injections": add_injections,
    "laser": add_laser_treatments,
}


class ExportForm(forms.Form):
    parts = forms.MultipleChoiceField(
        label="Records",
        widget=forms.CheckboxSelectMultiple,
        initial=list(_COLLECTORS),
        error_messages={"required": "Choose at least one."},
    )
    photographs = forms.BooleanField(
        label="Include the infants' photographs",
        required=False,
        help_text="Graders need them. Faint writing on the retina can be missed: look at each.",
    )


def _list_part_choices() -> dict[str, str]:
    visits, cases = Visit.objects.signed(), select_treated_cases()
    injections = TreatmentGiven.objects.injections()
    injections = injections.filter(infant__in=Infant.objects.in_force())
    eyes = injections.order_by().values("infant", "eye").distinct()
    return {
        "findings": f"Signed visits, for graders ({visits.count():,})",
        "injections": f"Injected eyes, for a reactivation study ({eyes.count():,})",
        "laser": f"Laser plans given as signed, for a laser study ({cases.count():,})",
    }


@for_administrators
def export_records(request: Request) -> HttpResponseBase:
    form = ExportForm(get_post_data(request))
    form.fields["parts"].choices = _list_part_choices()  # type: ignore[attr-defined]
    if form.is_valid():
        export = ExportTables()
        for part in dict.fromkeys(form.cleaned_data["parts"]):
            _COLLECTORS[part](export)
        if not form.cleaned_data["photographs"]:
            export.originals.clear()
        if export.findings or export.injections or export.laser:
            detail = (
                f"{len(export.findings)} examined eyes, {len(export.injections)} injected eyes, "
                f"{len(export.laser)} laser plans, {len(export.originals)} photographs"
            )
            request.actor.record_action(AuditAction.EXPORTED_RECORDS, detail=detail)
            headers = {"Content-Disposition": 'attachment; filename="serrata-export.zip"'}
            return StreamingHttpResponse(
                archive.stream_archive(export), "application/zip", headers=headers
            )
        form.add_error(None, "There are no such records yet.")
    return render(request, "export/export.html", {"form": form, "oldest": MAX_AGE_YEARS})
