"""Formatting filters, which are built into every template."""

from datetime import date
from importlib.metadata import version

from django import template
from django.conf import settings

from serrata.clinic.formatting import format_gestation, format_pma
from serrata.reporting.text import format_day
from serrata.rop.analysis.overlays import draw_clock
from serrata.rop.records.signed_wording import describe_task

_VERSION = version("serrata")

register = template.Library()
register.filter("clock", draw_clock)
register.filter("pma", format_pma)
register.filter("task", describe_task)
register.filter("weeks", format_gestation)


@register.simple_tag(name="clinic")
def get_clinic_context() -> dict[str, object]:
    return {"demo": settings.DEMO, "version": _VERSION, "today": date.today()}


@register.filter("day")
def format_optional_day(when: date | None) -> str:
    return format_day(when) if when else ""


@register.filter("from_today")
def format_relative_day(when: date) -> str:
    days = (when - date.today()).days
    labels = {0: "today", 1: "tomorrow", -1: "1 day overdue"}
    return labels.get(days) or (f"in {days} days" if days > 0 else f"{-days} days overdue")


@register.filter("passed")
def is_past(when: date) -> bool:
    return when < date.today()


@register.filter("percent")
def format_percentage(fraction: float) -> str:
    return f"{fraction:.0%}"
