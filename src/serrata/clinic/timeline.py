"""Build an infant's timeline, and the plots of measurements over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.utils.timezone import localdate

from serrata.clinic.formatting import format_pma
from serrata.clinic.models import Infant, Note, Visit
from serrata.rop.findings import Eye
from serrata.rop.records.models import EyeAnalysis

_PLOT_LEFT, _PLOT_RIGHT, _PLOT_TOP, _PLOT_BOTTOM = 44, 396, 14, 136
_MAX_DATE_LABELS = 6
_MEASURES = {
    "tortuosity": ("Tortuosity", "radians per disc diameter"),
    "vessel_reach_dd": ("Vessel reach", "disc diameters; vessels may go beyond what was seen"),
}


@dataclass(frozen=True)
class TrendPlot:
    """One measurement over time, in the SVG coordinates of the `trend` template partial."""

    title: str
    unit: str
    lines: dict[Eye, list[tuple[float, float, str]]]
    """x, y and a caption."""
    dates: list[tuple[float, str]]
    levels: list[tuple[float, str]]
    treatments: list[float]


def get_analyses(visit: Visit) -> dict[Eye, EyeAnalysis | None]:
    """Return each eye's signed analysis, or that of the working copy if the visit is unsigned."""
    if visit.signature:
        return {eye: visit.signature.record.eyes[eye].analysis for eye in Eye}
    return {Eye(exam.eye): exam.analysis for exam in visit.eyes.all()}


def build_timeline(infant: Infant) -> list[dict[str, Any]]:
    """List the record's entries, retracted ones included, with the latest first."""
    visits = infant.visits.select_related("signature", "retracted_by")
    merges = list(infant.merges.select_related("duplicate", "by"))
    merged_ids = [merge.duplicate_id for merge in merges if not merge.retracted_at]
    notes = Note.objects.filter(infant__in=[infant.pk, *merged_ids]).select_related("by")
    events: list[dict[str, Any]] = [
        *({"on": v.examined_on, "visit": v, "analyses": get_analyses(v)} for v in visits),
        *({"on": t.given_on, "treatment": t} for t in infant.treatments.select_related("by")),
        *({"on": h.transferred_on, "handover": h} for h in infant.handovers.all()),
        *({"on": m.on, "movement": m} for m in infant.movements.select_related("by")),
        *({"on": localdate(merge.at), "merge": merge} for merge in merges),
        *({"on": localdate(note.at), "note": note} for note in notes),
    ]
    return sorted(events, key=lambda event: event["on"])[::-1]


def build_trend_plots(infant: Infant, visits: Sequence[Visit]) -> list[TrendPlot]:
    analyses_by_date = [(visit.examined_on, get_analyses(visit)) for visit in visits]
    plots = []
    for field, (title, unit) in _MEASURES.items():
        series = {
            eye: [
                (on, value)
                for on, eyes in analyses_by_date
                if (value := getattr(eyes[eye], field, 0))
            ]
            for eye in Eye
        }
        if any(series.values()):
            plots.append(_build_trend_plot(infant, title, unit, series))
    return plots


def _build_trend_plot(
    infant: Infant, title: str, unit: str, series: dict[Eye, list[tuple[date, float]]]
) -> TrendPlot:
    days = sorted({on for points in series.values() for on, _ in points})
    max_value = 1.15 * max(value for points in series.values() for _, value in points)
    span_days = (days[-1] - days[0]).days

    def scale_x(on: date) -> float:
        fraction = (on - days[0]).days / span_days if span_days else 0.5
        return round(_PLOT_LEFT + 16 + fraction * (_PLOT_RIGHT - _PLOT_LEFT - 32), 1)

    def scale_y(value: float) -> float:
        return round(_PLOT_BOTTOM - value / max_value * (_PLOT_BOTTOM - _PLOT_TOP), 1)

    label_dates = days[:1]
    for on in days[1:]:
        if (on - label_dates[-1]).days * _MAX_DATE_LABELS >= span_days:
            label_dates.append(on)
    treatments = infant.treatments.in_force().filter(given_on__range=(days[0], days[-1]))
    return TrendPlot(
        title,
        unit,
        lines={
            eye: [(scale_x(on), scale_y(value), f"{on:%d %b}: {value:.2f}") for on, value in points]
            for eye, points in series.items()
        },
        dates=[(scale_x(on), format_pma(infant, on) or f"{on:%d %b}") for on in label_dates],
        levels=[(scale_y(level), f"{level:.1f}") for level in (0, max_value / 2, max_value)],
        treatments=[scale_x(treatment.given_on) for treatment in treatments],
    )
