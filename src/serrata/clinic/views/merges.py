"""The pages that merge two records of one infant, and undo a merge."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from serrata.clinic.access import Request, for_team
from serrata.clinic.duplicates import find_duplicates
from serrata.clinic.forms.fields import ReasonForm
from serrata.clinic.identity import filter_by_search
from serrata.clinic.models import Infant, Merge
from serrata.clinic.services import merges
from serrata.clinic.views.common import (
    PAGE_SIZE,
    get_post_data,
    get_search_query,
    render_form,
    submit_form,
)


@for_team
def choose_survivor(request: Request, infant_id: int) -> HttpResponse:
    infant, query = get_object_or_404(Infant, pk=infant_id), get_search_query(request)
    others = Infant.objects.in_force().exclude(pk=infant_id).select_related("unit")
    matches = filter_by_search(others, query).order_by("-born_on", "id")[:PAGE_SIZE]
    context = {"infant": infant, "q": query}
    candidates = matches if query else find_duplicates([infant])[0]
    return render(request, "clinic/merge_search.html", context | {"candidates": candidates})


@for_team
def merge_records(request: Request, infant_id: int, survivor_id: int) -> HttpResponse:
    duplicate, survivor = (get_object_or_404(Infant, pk=pk) for pk in (infant_id, survivor_id))
    merges.check_mergeable(request.actor, duplicate, survivor)
    form = ReasonForm(get_post_data(request), initial={"seen": duplicate.version})
    if submit_form(form, merges.merge_records, request.actor, infant_id, survivor_id):
        messages.success(request, "The records have been merged.")
        return redirect(survivor)
    records = {"Record to keep": survivor, "Record to close": duplicate}
    context = {"form": form, "records": records, "survivor": survivor, "duplicate": duplicate}
    return render(request, "clinic/merge.html", context | {"back": duplicate.get_absolute_url()})


@for_team
def retract_merge(request: Request, merge_id: int) -> HttpResponse:
    merge = get_object_or_404(Merge, pk=merge_id)
    form = ReasonForm(get_post_data(request), initial={"seen": merge.survivor.version})
    if submit_form(form, merges.retract_merge, request.actor, merge):
        messages.success(request, "The merge has been undone. Both infants have their own record.")
        return redirect(merge.duplicate)
    intro = (
        f"{merge.duplicate}, hospital number {merge.duplicate.record_number}, gets back the visits "
        "and treatments that were moved, and returns to the worklist. What was entered after the "
        "merge stays on this record: check that it belongs here."
    )
    return render_form(request, form, "Undo the merge", "Undo", infant=merge.survivor, intro=intro)
