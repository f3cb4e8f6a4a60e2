"""Users and the audit trail."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone

from serrata.clinic.models.actions import list_audit_actions
from serrata.clinic.models.base import Permanent, Versioned


class Role(models.TextChoices):
    TECHNICIAN = "technician", "Technician or nurse: enrols infants and takes photographs"
    CLINICIAN = "clinician", "Clinician: also grades, signs, treats and discharges"
    ADMINISTRATOR = "administrator", "Administrator: also manages people and units, but cannot sign"


class User(AbstractBaseUser, Versioned):
    username = models.CharField(
        "user name", max_length=60, unique=True, validators=[UnicodeUsernameValidator()]
    )
    full_name = models.CharField(max_length=120, help_text="As it should appear on reports.")
    roles = models.JSONField(default=list)
    is_active = models.BooleanField("may log in", default=True)

    USERNAME_FIELD = "username"
    objects = BaseUserManager["User"]()

    class Meta:
        ordering = ("-is_active", "full_name")

    def __str__(self) -> str:
        return self.full_name

    @property
    def is_clinician(self) -> bool:
        return Role.CLINICIAN in self.roles

    @property
    def is_administrator(self) -> bool:
        return Role.ADMINISTRATOR in self.roles


class AuditEntry(Permanent):
    at = models.DateTimeField(default=timezone.now)
    username = models.CharField(max_length=60, blank=True, db_index=True)
    address = models.CharField(max_length=64, blank=True)
    action = models.CharField(max_length=100, choices=list_audit_actions)
    infant = models.ForeignKey("clinic.Infant", models.PROTECT, null=True, related_name="+")
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ("-id",)
