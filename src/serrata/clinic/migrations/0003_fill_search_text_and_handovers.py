"""Fill the new columns of each infant, and give each transferred infant a handover."""

from typing import Any

from django.db import migrations

from serrata.clinic.identity import build_search_text, normalize_record_number

_EYES = ("right", "left")
_TASKS = {"treat": "Treat", "urgent": "See urgently", "repeat": "Repeat", "review": "Examine"}


def fill_infants(apps: Any, _: object) -> None:
    """Give both eyes the infant's plan. The server then replays each eye's under the new rules."""
    infant_model = apps.get_model("clinic", "Infant")
    infants = list(infant_model.objects.all())
    for infant in infants:
        infant.key = normalize_record_number(infant.record_number)
        infant.search_text = build_search_text(infant.name, infant.parent, infant.record_number)
        plan = {
            name: str(getattr(infant, name)) for name in ("action", "due", "latest", "reason")
        } | {"first": infant.first, "unsigned": infant.unsigned}
        infant.eye_plans_json = dict.fromkeys(_EYES, plan) if infant.due else {}
    infant_model.objects.bulk_update(infants, ["key", "search_text", "eye_plans_json"], 200)


def create_handovers(apps: Any, _: object) -> None:
    """The old form asked who had accepted the infant, but took any text.

    A routine transfer counts as accepted. One with treatment or an urgent examination outstanding
    is pending, so that a clinician confirms it.
    """
    for infant in apps.get_model("clinic", "Infant").objects.filter(status="transferred"):
        movement = infant.movements.filter(status="transferred").latest("id")
        task = "First examination" if infant.first else _TASKS[infant.action]
        plan = {
            "summary": f"{task} by {infant.due:%a} {infant.due.day} {infant.due:%b %Y}.",
            "eyes": dict.fromkeys(_EYES, (infant.action, str(infant.due))),
        }
        handover = infant.handovers.create(
            origin_unit_id=infant.unit_id,
            destination=movement.reason,
            transferred_on=movement.on,
            plan_json=plan,
            by_id=movement.by_id,
            at=movement.at,
        )
        if infant.action in ("treat", "urgent"):
            infant.handover_pending = True
            infant.save()
        else:
            handover.accepted_on, handover.accepted_plan_json = movement.on, plan
            handover.acceptance_recorded_by_id = movement.by_id
            handover.save()


class Migration(migrations.Migration):
    dependencies = (("clinic", "0002_retractions_and_handovers"),)

    operations = (migrations.RunPython(fill_infants), migrations.RunPython(create_handovers))
