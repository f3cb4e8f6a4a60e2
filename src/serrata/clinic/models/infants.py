"""Units, infants, and the entries of an infant's record other than visits."""

from typing import Any, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from serrata.clinic.documents.codec import StoredDocument
from serrata.clinic.guidelines import get_guideline, list_guideline_choices
from serrata.clinic.identity import build_search_text, normalize_record_number
from serrata.clinic.models.base import (
    Entry,
    Retractable,
    RetractableQuerySet,
    Versioned,
    build_choices,
)
from serrata.rop.findings import Eye, Treatment
from serrata.rop.rules.eligibility import Eligibility
from serrata.rop.rules.guidelines import DEFAULT_GUIDELINE
from serrata.rop.scheduling.appointments import Appointment, assess_enrolment
from serrata.rop.scheduling.tasks import EyeTask, list_eye_tasks


class Unit(Versioned):
    name = models.CharField(max_length=100, unique=True)
    guideline = models.CharField(
        max_length=40, choices=list_guideline_choices, default=DEFAULT_GUIDELINE
    )
    contact = models.CharField(
        max_length=200, blank=True, help_text="Whom parents should call. It goes in their letter."
    )
    round_days = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    FOLLOWED = "followed", "In follow-up"
    NOT_SCREENED = "not screened", "Outside the screening limits"
    DISCHARGED = "discharged", "Discharged from screening"
    TRANSFERRED = "transferred", "Transferred"
    DIED = "died", "Died"
    IN_ERROR = "in error", "Entered in error"
    MERGED = "merged", "Merged into another record"


RETRACTED_STATUSES = (Status.IN_ERROR, Status.MERGED)


class InfantQuerySet(models.QuerySet["Infant"]):
    def in_force(self) -> Self:
        """Exclude the enrolments that were entered in error or merged into another."""
        return self.exclude(status__in=RETRACTED_STATUSES)

    def with_number(self, record_number: str) -> Self:
        return self.filter(key=normalize_record_number(record_number))


class Infant(Versioned):
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="infants")
    record_number = models.CharField("hospital number", max_length=40)
    key = models.CharField(max_length=200, editable=False, db_index=True)
    search_text = models.TextField(editable=False, default="")
    birth_order = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        choices=[(order, f"Baby {order}") for order in range(1, 7)],
        help_text="For twins and triplets, who may then share a hospital number.",
    )
    name = models.CharField(max_length=120, blank=True)
    sex = models.CharField(
        max_length=6, blank=True, choices=[("female", "Female"), ("male", "Male")]
    )
    born_on = models.DateField("date of birth")
    gestation_days = models.PositiveSmallIntegerField(null=True, blank=True)
    birth_weight_g = models.PositiveSmallIntegerField(null=True, blank=True)
    at_risk = models.BooleanField("judged at risk: screen whatever the limits", default=False)
    bed = models.CharField("bed or cot", max_length=40, blank=True)
    parent = models.CharField("parent or carer", max_length=120, blank=True)
    phone = models.CharField(max_length=60, blank=True)
    factors = models.JSONField(default=dict, editable=False)
    enrolled_at = models.DateTimeField(default=timezone.now, editable=False)

    # Set by `scheduling.reschedule_infant` after every change, so that the worklist only sorts.
    status = models.CharField(max_length=12, choices=Status, default=Status.NOT_SCREENED)
    action = models.CharField(max_length=6, blank=True)
    due = models.DateField(null=True)
    latest = models.DateField(null=True)
    reason = models.TextField(blank=True)
    first = models.BooleanField(default=False)
    unsigned = models.BooleanField(default=False)
    open_visit = models.ForeignKey("clinic.Visit", models.PROTECT, null=True, related_name="+")
    eye_plans_json = models.JSONField(default=dict)
    eye_plans = StoredDocument("eye_plans_json", dict[Eye, Appointment])
    retake_on = models.DateField(null=True)
    unread_severity = models.FloatField(default=0)
    handover_pending = models.BooleanField(default=False)

    objects = InfantQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=["status", "due"]),
            models.Index(fields=["born_on"]),
        )

    def __str__(self) -> str:
        name = self.name or self.record_number
        return f"{name} (baby {self.birth_order})" if self.birth_order else name

    def save(self, **options: Any) -> None:
        self.update_search_fields()
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("infant", args=[self.pk])

    def update_search_fields(self) -> None:
        """Set `key` and `search_text`. `save` calls it; `bulk_create` does not."""
        self.key = normalize_record_number(self.record_number)
        self.search_text = build_search_text(self.name, self.parent, self.record_number)

    @property
    def tasks(self) -> tuple[EyeTask, ...]:
        """Each eye's action with its own dates. `action` and `due` mix the eyes, and only sort."""
        return list_eye_tasks(self.eye_plans)

    @property
    def is_retracted(self) -> bool:
        return self.status in RETRACTED_STATUSES

    @property
    def screening(self) -> Eligibility:
        birth = self.born_on, self.gestation_days, self.birth_weight_g
        return assess_enrolment(*birth, get_guideline(self.unit.guideline), at_risk=self.at_risk)

    @property
    def has_clinical_entries(self) -> bool:
        return self.visits.in_force().exists() or self.treatments.in_force().exists()

    @property
    def followed(self) -> bool:
        return self.status == Status.FOLLOWED

    @property
    def has_left(self) -> bool:
        return self.status not in (Status.FOLLOWED, Status.NOT_SCREENED)


class Movement(Entry):
    """A change of an infant's status."""

    infant = models.ForeignKey(Infant, models.PROTECT, related_name="movements")
    status = models.CharField(max_length=12, choices=Status)
    on = models.DateField()
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)


class Merge(Retractable):
    """A duplicate record merged into its survivor, with what is needed to undo that."""

    duplicate = models.ForeignKey(Infant, models.PROTECT, related_name="merges_as_duplicate")
    survivor = models.ForeignKey(Infant, models.PROTECT, related_name="merges")
    visit_ids = models.JSONField()
    treatment_ids = models.JSONField()
    copied_details = models.JSONField()
    """By field name, the values that only the duplicate had."""
    reason = models.TextField()
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    objects = RetractableQuerySet.as_manager()

    class Meta:
        ordering = ("id",)


class Note(Entry):
    """A free-text entry, such as a call to the parents. It never affects the schedule."""

    infant = models.ForeignKey(Infant, models.PROTECT, related_name="notes")
    text = models.TextField()

    class Meta:
        ordering = ("id",)


class TreatmentQuerySet(models.QuerySet["TreatmentGiven"]):
    def in_force(self) -> Self:
        """Exclude the treatments that are struck out."""
        return self.filter(struck_out="")

    def injections(self) -> Self:
        return self.in_force().filter(kind=Treatment.ANTI_VEGF)


class TreatmentGiven(models.Model):
    """The treatment of one eye. `struck_out` holds the reason if it was entered in error."""

    infant = models.ForeignKey(Infant, models.PROTECT, related_name="treatments")
    eye = models.CharField(max_length=5, choices=build_choices(Eye))
    kind = models.CharField(max_length=9, choices=build_choices(Treatment))
    drug = models.CharField(max_length=40, blank=True)
    dose_mg = models.FloatField(null=True, blank=True)
    given_on = models.DateField()
    note = models.TextField(blank=True)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    struck_out = models.TextField(blank=True)

    objects = TreatmentQuerySet.as_manager()

    class Meta:
        ordering = ("given_on", "id")

    def __str__(self) -> str:
        what = self.drug.capitalize() or self.get_kind_display()
        return f"{what}{f' {self.dose_mg:g} mg' if self.dose_mg else ''}, {self.eye} eye"
