"""The planner's tables. A case is one plan on one photograph; only its draft is mutable."""

from datetime import date
from typing import Any, NamedTuple, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel

from serrata.clinic.documents.codec import StoredDocument
from serrata.clinic.identity import build_search_text, normalize_record_number
from serrata.clinic.models.base import Entry, Signed, Versioned, build_choices
from serrata.clinic.storage import generate_random_name
from serrata.laser.draft import PlanDraft
from serrata.laser.plan import Plan
from serrata.laser.prognosis.acuity import parse_logmar
from serrata.laser.prognosis.outcomes import LaserOutcome
from serrata.rop.findings import Eye

ACUITY_NOTATIONS = {
    "snellen": "Snellen",
    "letters": "ETDRS letters",
    "logmar": "logMAR",
    "decimal": "Decimal",
}


class PatientIdentity(NamedTuple):
    name: str
    record_number: str
    born_on: date

    def list_changes_since(self, earlier: PatientIdentity) -> list[str]:
        """Return "Label: old → new" for each detail that differs from `earlier`."""
        before, after = (
            (name, number, f"{born_on.day} {born_on:%b %Y}")
            for name, number, born_on in (earlier, self)
        )
        rows = zip(("Name", "Hospital number", "Date of birth"), before, after, strict=True)
        return [f"{label}: {old} → {new}" for label, old, new in rows if old != new]


class Patient(Versioned):
    record_number = models.CharField("hospital number", max_length=40)
    key = models.CharField(max_length=200, editable=False, db_index=True)
    name = models.CharField(max_length=120)
    born_on = models.DateField("date of birth")
    search_text = models.TextField(default="", editable=False)
    is_duplicate = models.BooleanField(default=False, editable=False)
    """Entered under another spelling of an earlier record's number, when that was possible."""

    class Meta:
        ordering = ("-id",)
        constraints = (
            models.UniqueConstraint(
                fields=("key",), condition=models.Q(is_duplicate=False), name="unique_patient_key"
            ),
        )

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        self.key = normalize_record_number(self.record_number)
        self.search_text = build_search_text(self.name, self.record_number)
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("planner:patient", args=[self.pk])

    @property
    def identity(self) -> PatientIdentity:
        return PatientIdentity(self.name, self.record_number, self.born_on)

    def find_duplicates(self) -> models.QuerySet[Patient]:
        """Return the other records that have this hospital number."""
        return Patient.objects.filter(key=self.key).exclude(pk=self.pk)


class CaseQuerySet(models.QuerySet["Case"]):
    def filter_same_eye(self, patient: Patient, eye: str) -> Self:
        """Keep the plans of one eye, including those in duplicate records of `patient`."""
        return self.filter(patient__key=patient.key, patient__born_on=patient.born_on, eye=eye)

    def filter_in_use(self) -> Self:
        """Drop the plans that were withdrawn without being given."""
        return self.exclude(state=Case.State.WITHDRAWN, follow_up=None)

    def filter_burnt(self) -> Self:
        """Keep the plans that later ones must avoid: those given, or signed and yet to be."""
        return self.filter_in_use().exclude(signature=None)

    def filter_given(self) -> Self:
        """Keep the plans that were given, wholly or in part, in the order of treatment."""
        return self.exclude(follow_up=None).order_by("follow_up__treated_on", "id")

    def filter_awaiting_treatment(self) -> Self:
        return self.filter(state=Case.State.SIGNED, follow_up=None)

    def filter_awaiting_outcome(self) -> Self:
        return self.filter(
            models.Q(follow_up__acuity_before="")
            | models.Q(follow_up__acuity_after="")
            | models.Q(follow_up__thickness_before=None)
            | models.Q(follow_up__thickness_after=None),
            state=Case.State.SIGNED,
            follow_up__isnull=False,
        )


class Case(Versioned):
    class State(models.TextChoices):
        OPEN = "open"
        SIGNED = "signed"
        WITHDRAWN = "withdrawn"

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="cases")
    eye = models.CharField(max_length=5, choices=build_choices(Eye))
    state = models.CharField(max_length=9, choices=State, default=State.OPEN, db_index=True)
    reason = models.TextField(blank=True)
    """Why it is being amended, or was withdrawn."""
    taken_on = models.DateField()
    photograph = models.FileField(upload_to=generate_random_name)
    file_name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64, db_index=True)
    recorded_um_per_px = models.FloatField(null=True)
    anatomy = models.FileField(upload_to=generate_random_name)
    networks = models.JSONField()
    """The digest of each network that detected the anatomy."""
    draft_json = models.JSONField()
    stored_draft = StoredDocument("draft_json", PlanDraft)
    edited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    edited_at = models.DateTimeField(default=timezone.now)
    signature = models.OneToOneField("SignedPlan", models.PROTECT, null=True, related_name="+")
    """The signature in force. An open case that has one is being amended."""
    follow_up = models.OneToOneField("FollowUp", models.PROTECT, null=True, related_name="+")
    """The treatment in force. None if there is none, or if it was retracted."""

    objects = CaseQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"plan {self.pk}, {self.eye} eye"

    def get_absolute_url(self) -> str:
        return reverse("planner:case", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    def get_session_number(self) -> int:
        """Return which of its eye's treatments this given plan was, counting from 1."""
        sessions = Case.objects.filter_same_eye(self.patient, self.eye).filter_given()
        return list(sessions.values_list("pk", flat=True)).index(self.pk) + 1

    @property
    def draft(self) -> PlanDraft:
        return self.stored_draft

    @draft.setter
    def draft(self, draft: PlanDraft) -> None:
        self.stored_draft, self.eye = draft, draft.eye


class PlanRecord(BaseModel, frozen=True):
    """A self-contained snapshot of a signed plan, independent of later changes to other rows."""

    name: str
    record_number: str
    born_on: date
    clinician: str
    plan: Plan
    draft: PlanDraft
    networks: dict[str, str]
    prognosis_model: str
    view_box: str
    drawing: str
    """SVG of the layers and spots, as they were signed."""

    def extract_own_plan(self) -> Plan:
        """Return the plan with only the exclusions painted in it, and none that it inherited.

        The clinic passes on every burnt plan itself, so one that is withdrawn leaves no trace.
        """
        return self.plan.model_copy(update={"exclusions": self.draft.trace_exclusions(self.plan)})


class SignedPlan(Signed):
    case = models.ForeignKey(Case, models.PROTECT, related_name="signatures")
    record = StoredDocument("record_json", PlanRecord)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint("case", "number", name="plans_signed_in_turn"),)

    def get_absolute_url(self) -> str:
        return reverse("planner:signed", args=[self.pk])

    @property
    def is_in_force(self) -> bool:
        return self.case.state == Case.State.SIGNED and self.case.signature_id == self.pk

    def list_identity_corrections(self) -> list[str]:
        """Return the corrections to the patient's identity since this was signed."""
        signed = PatientIdentity(self.record.name, self.record.record_number, self.record.born_on)
        return self.case.patient.identity.list_changes_since(signed)


class FollowUp(Entry):
    """A treatment and its outcome. An addition or a correction is a new row."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="follow_ups")
    treated_on = models.DateField()
    as_planned = models.BooleanField()
    notation = models.CharField(max_length=7)
    acuity_before = models.CharField(max_length=20, blank=True)
    thickness_before = models.PositiveSmallIntegerField(null=True)
    measured_on = models.DateField(null=True)
    acuity_after = models.CharField(max_length=20, blank=True)
    thickness_after = models.PositiveSmallIntegerField(null=True)

    class Meta:
        ordering = ("-id",)

    @property
    def notation_label(self) -> str:
        return ACUITY_NOTATIONS[self.notation]

    @property
    def measures(self) -> list[Any]:
        """LogMAR before and after, then thickness before and after. None if not measured."""
        acuities = self.acuity_before, self.acuity_after
        logmar = [parse_logmar(text, self.notation) if text else None for text in acuities]  # type: ignore[arg-type]
        return [*logmar, self.thickness_before, self.thickness_after]

    @property
    def outcome(self) -> LaserOutcome | None:
        return None if None in self.measures else LaserOutcome.from_measurements(*self.measures)


class TreatmentRetraction(Entry):
    """The record that a treatment was entered in error."""

    follow_up = models.OneToOneField(FollowUp, models.PROTECT, related_name="retraction")
    reason = models.TextField()
