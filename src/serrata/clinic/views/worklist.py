"""The worklist, its printable round list, and its CSV and calendar downloads."""

from datetime import date

from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import render

from serrata.clinic import worklist
from serrata.clinic.access import Request, for_team
from serrata.clinic.models import AuditAction, Unit
from serrata.clinic.views.common import build_download, get_page

_MAX_INFANTS_PER_SECTION = 25


def _get_selected_unit(request: Request) -> Unit | None:
    unit_id = request.GET.get("unit")
    return next((unit for unit in Unit.objects.all() if str(unit.pk) == unit_id), None)


def _build_context(request: Request) -> dict[str, object]:
    unit = _get_selected_unit(request)
    return {"unit": unit, "units": Unit.objects.all(), "query": f"?unit={unit.pk}" if unit else ""}


@for_team
def show_worklist(request: Request) -> HttpResponse:
    infants, sections = (
        worklist.select_worklist(),
        worklist.list_sections(date.today(), _get_selected_unit(request)),
    )
    counts = infants.aggregate(**{f"n_{s.slug}": Count("pk", filter=s.condition) for s in sections})
    listed = [
        {
            "section": section,
            "count": counts[f"n_{section.slug}"],
            "infants": section.select_infants()[:_MAX_INFANTS_PER_SECTION],
        }
        for section in sections
    ]
    context = {
        "listed": listed,
        "empty": not any(counts.values()),
        "shown": _MAX_INFANTS_PER_SECTION,
    }
    return render(request, "clinic/worklist.html", _build_context(request) | context)


@for_team
def show_section(request: Request, slug: str) -> HttpResponse:
    sections = worklist.list_sections(date.today(), _get_selected_unit(request))
    section = next((candidate for candidate in sections if candidate.slug == slug), None)
    if section is None:
        raise Http404
    page = get_page(request, section.select_infants())
    context = {"section": section, "page": page}
    return render(request, "clinic/section.html", _build_context(request) | context)


@for_team
def show_round_list(request: Request) -> HttpResponse:
    request.actor.record_action(AuditAction.OPENED_ROUND_LIST)
    infants = worklist.select_round_list(_get_selected_unit(request), date.today())
    context = {"infants": sorted(infants, key=lambda infant: infant.unit.name)}
    return render(request, "clinic/round.html", _build_context(request) | context)


@for_team
def download_csv(request: Request) -> HttpResponse:
    request.actor.record_action(AuditAction.EXPORTED_WORKLIST, detail="CSV")
    content = worklist.format_worklist_csv(worklist.select_worklist(_get_selected_unit(request)))
    return build_download(content, f"worklist-{date.today()}.csv", "text/csv; charset=utf-8")


@for_team
def download_calendar(request: Request) -> HttpResponse:
    request.actor.record_action(AuditAction.EXPORTED_WORKLIST, detail="calendar")
    content = worklist.format_worklist_calendar(
        worklist.select_worklist(_get_selected_unit(request)), date.today()
    )
    return build_download(content, f"worklist-{date.today()}.ics", "text/calendar; charset=utf-8")
