"""The handover of an infant's eye follow-up to another unit or hospital."""

from collections.abc import Mapping
from datetime import date
from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone
from pydantic import BaseModel

from serrata.clinic.documents.codec import StoredDocument
from serrata.clinic.models.base import Retractable, RetractableQuerySet
from serrata.clinic.models.infants import Infant, Unit
from serrata.rop.advice import Action
from serrata.rop.findings import Eye
from serrata.rop.rules.follow_up import ACTION_RANK
from serrata.rop.scheduling.appointments import Appointment


class HandoverPlan(BaseModel, frozen=True, extra="forbid"):
    """The plan that the receiving team was given. Later changes to the record do not alter it."""

    summary: str
    eyes: dict[Eye, tuple[Action, date]]
    """Each eye's action and target date."""

    def covers(self, eye_plans: Mapping[Eye, Appointment]) -> bool:
        """Return whether no eye in `eye_plans` has a more urgent action or an earlier date."""
        return all(
            ACTION_RANK[action] <= ACTION_RANK[eye_plans[eye].action] and due <= eye_plans[eye].due
            for eye, (action, due) in self.eyes.items()
        )


class HandoverQuerySet(RetractableQuerySet["Handover"]):
    def pending(self) -> Self:
        return self.in_force().filter(accepted_on=None)


class Handover(Retractable):
    """A transfer. The sending unit stays responsible until the acceptance is recorded."""

    infant = models.ForeignKey(Infant, models.PROTECT, related_name="handovers")
    origin_unit = models.ForeignKey(Unit, models.PROTECT, related_name="+")
    destination_unit = models.ForeignKey(
        Unit, models.PROTECT, null=True, related_name="incoming_handovers"
    )
    """None for a hospital outside this clinic."""
    destination = models.TextField(blank=True)
    transferred_on = models.DateField()
    plan_json = models.JSONField()
    plan = StoredDocument("plan_json", HandoverPlan)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    accepted_on = models.DateField(null=True)
    accepted_by = models.TextField(blank=True)
    """The name of the person on the receiving team."""
    accepted_plan_json = models.JSONField(null=True)
    accepted_plan = StoredDocument[HandoverPlan | None]("accepted_plan_json", HandoverPlan)
    acceptance_recorded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    objects = HandoverQuerySet.as_manager()

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return ": ".join(str(part) for part in (self.destination_unit, self.destination) if part)
