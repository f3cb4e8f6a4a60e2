"""A visit, with its editable working copy and its immutable signatures."""

from datetime import date
from typing import Self

from django.conf import settings
from django.db import models
from django.urls import reverse

from serrata.clinic.documents.codec import StoredDocument
from serrata.clinic.models.base import Retractable, Signed, Versioned, build_choices
from serrata.clinic.models.infants import Infant
from serrata.clinic.storage import generate_random_name
from serrata.rop.analysis.corrections import ImageMarks
from serrata.rop.findings import Eye, FindingOverrides, Findings
from serrata.rop.records.models import EyeAnalysis, SignedRecord


class VisitQuerySet(models.QuerySet["Visit"]):
    def in_force(self) -> Self:
        """Exclude the visits that were cancelled, or retracted after signing."""
        return self.exclude(state=Visit.State.CANCELLED)

    def signed(self) -> Self:
        """Keep the visits that have a signature in force, even if they are being amended."""
        return self.filter(signature__isnull=False)


class Visit(Versioned, Retractable):
    class Method(models.TextChoices):
        PHOTOGRAPHS = "photographs"
        OPHTHALMOSCOPE = "ophthalmoscope"

    class State(models.TextChoices):
        OPEN = "open"
        SIGNED = "signed"
        CANCELLED = "cancelled"

    infant = models.ForeignKey(Infant, models.PROTECT, related_name="visits")
    examined_on = models.DateField("date of the examination")
    method = models.CharField(max_length=14, choices=Method, default=Method.PHOTOGRAPHS)
    state = models.CharField(max_length=9, choices=State, default=State.OPEN, db_index=True)
    signature = models.OneToOneField(
        "clinic.Signature", models.PROTECT, null=True, related_name="+"
    )
    """The one in force: an open visit that has one is being amended; a cancelled one has none."""
    amending_because = models.TextField(blank=True)
    amended_date = models.DateField(null=True)
    """It takes the place of `examined_on` when the amendment is signed."""

    objects = VisitQuerySet.as_manager()

    class Meta:
        ordering = ("examined_on", "id")

    def get_absolute_url(self) -> str:
        return reverse("visit", args=[self.pk])

    @property
    def day(self) -> date:
        """The examination date of the working copy."""
        return self.amended_date or self.examined_on

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def retained_alarms(self) -> models.QuerySet[RetainedAlarm]:
        """The retained alarms that no signature has answered."""
        alarms = RetainedAlarm.objects.filter(exam__visit=self, retracted_at=None)
        return alarms.filter(signature=self.signature_id).select_related("exam")

    @property
    def removed_photographs(self) -> models.QuerySet[Photograph]:
        removed = Photograph.objects.filter(exam__visit=self, removed=True)
        return removed.select_related("exam", "removed_by")


class EyeExam(models.Model):
    """The working copy of one eye. The rows with `waiting` set form the analysis queue."""

    visit = models.ForeignKey(Visit, models.PROTECT, related_name="eyes")
    eye = models.CharField(max_length=5, choices=build_choices(Eye))
    verdict_json = models.JSONField(default=dict)
    verdict = StoredDocument("verdict_json", FindingOverrides)
    analysis_json = models.JSONField(null=True)
    analysis = StoredDocument[EyeAnalysis | None]("analysis_json", EyeAnalysis)
    """None while the eye has neither photographs nor findings."""
    waiting = models.BooleanField(default=False, db_index=True)

    class Meta:
        ordering = ("-eye",)  # Right, then left.
        constraints = (models.UniqueConstraint("visit", "eye", name="one_exam_per_eye"),)


class RetainedAlarm(Retractable):
    """An eye's urgent findings as they stood before one of its photographs was removed or moved.

    They count as unsigned findings until the visit's next signature.
    """

    exam = models.ForeignKey(EyeExam, models.PROTECT, related_name="retained_alarms")
    findings_json = models.JSONField()
    findings = StoredDocument("findings_json", Findings)
    signature = models.ForeignKey("clinic.Signature", models.PROTECT, null=True, related_name="+")
    """The visit's signature when the alarm was retained, if it was being amended."""

    class Meta:
        ordering = ("id",)


class PhotographQuerySet(models.QuerySet["Photograph"]):
    def in_force(self) -> Self:
        """Exclude the photographs that were removed from their visit."""
        return self.filter(removed=False)


class Photograph(models.Model):
    """An uploaded file, or one frame of it. Removal sets `removed` and keeps the file."""

    exam = models.ForeignKey(EyeExam, models.PROTECT, related_name="photographs")
    file = models.FileField(upload_to=generate_random_name)
    name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64, db_index=True)
    camera = models.CharField(max_length=100, blank=True)
    marks_json = models.JSONField(default=dict)
    marks = StoredDocument("marks_json", ImageMarks)
    removed = models.BooleanField(default=False)
    removed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )

    objects = PhotographQuerySet.as_manager()

    class Meta:
        ordering = ("id",)


class Signature(Signed):
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="signatures")
    override_reason = models.TextField(blank=True)
    record = StoredDocument("record_json", SignedRecord)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint("visit", "number", name="signatures_in_turn"),)
