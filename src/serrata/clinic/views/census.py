"""Import a unit's census: a preview first, then the rows that can be added."""

from dataclasses import replace

from django.contrib import messages
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from serrata.clinic.access import Request, for_team
from serrata.clinic.census_reader import Census, read_census
from serrata.clinic.enrolment import match_census_rows
from serrata.clinic.forms.infants import CensusForm
from serrata.clinic.models import Unit
from serrata.clinic.services.infants import enrol_census
from serrata.clinic.uploads import write_temporary_file
from serrata.clinic.views.common import build_download, get_post_data
from serrata.errors import InputError, label_parameters
from serrata.io.outputs import encode_csv

_LABELS = {"date_order": "the order of dates"}
_TEMPLATE_COLUMNS = (
    *("Hospital number", "Name", "Date of birth", "Gestation", "Birth weight", "Sex"),
    *("Birth order", "At risk", "Bed", "Parent", "Phone"),
)


@for_team
def preview_census(request: Request) -> HttpResponse:
    form = CensusForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        values = form.cleaned_data
        try:
            with write_temporary_file(values["census"]) as path:
                census = read_census(path, values["date_order"] or None)
        except InputError as error:
            form.add_error("census", label_parameters(str(error), _LABELS))
        else:
            matches = match_census_rows(census.rows, values["unit"])
            # The page carries the rows, signed, so that exactly the previewed rows are added.
            sealed = [values["unit"].pk, census.model_dump(mode="json")]
            context = {
                "unit": values["unit"],
                "problems": [
                    replace(match, problem=label_parameters(match.problem, _LABELS))
                    for match in matches
                    if match.problem
                ],
                "new": [match for match in matches if match.new],
                "known": [match for match in matches if match.infant and not match.new],
                "unread": census.unread_columns,
                "notes": census.notes,
                "sealed": signing.dumps(sealed, salt="census", compress=True),
            }
            return render(request, "clinic/census_preview.html", context)
    return render(request, "clinic/census.html", {"form": form})


@for_team
@require_POST
def confirm_census(request: Request) -> HttpResponse:
    try:
        unit_id, census = signing.loads(request.POST.get("sealed", ""), salt="census")
    except signing.BadSignature:
        raise InputError("This preview cannot be used. Choose the file again.") from None
    unit = Unit.objects.get(pk=unit_id)
    matches = enrol_census(request.actor, unit, Census.model_validate(census).rows)
    added = [match for match in matches if match.new]
    messages.success(request, f"Infants added to {unit}: {len(added)}.")
    if names := [match.row.label for match in added if match.possible_duplicates]:
        messages.warning(
            request, f"Possibly enrolled twice: {'; '.join(names)}. Check match record."
        )
    if lines := [match.row.location for match in matches if match.problem]:
        listed = ", ".join(lines[:30]) + (" and more" if lines[30:] else "")
        messages.warning(request, f"Not added: {listed}. Import the file again to see why.")
    return redirect("worklist")


@for_team
def download_template(request: Request) -> HttpResponse:
    return build_download(
        encode_csv(_TEMPLATE_COLUMNS, []), "census.csv", "text/csv; charset=utf-8"
    )
