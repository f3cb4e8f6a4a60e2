"""Write the audit trail: which user read or changed which record, and when."""

import logging
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from django import forms
from django.contrib.auth import signals
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest

from serrata.clinic.models import AuditAction, AuditEntry, Infant, PlannerAction, Role, User

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Actor:
    """The user on whose behalf a service runs, and the network address of their request."""

    user: User
    address: str = ""

    @classmethod
    def from_request(cls, request: Any) -> Self:
        return cls(request.user, get_client_address(request))

    def require_clinician(self) -> None:
        if not self.user.is_clinician:
            raise PermissionDenied

    def require_administrator(self) -> None:
        if not self.user.is_administrator:
            raise PermissionDenied

    def build_entry(
        self, action: AuditAction | PlannerAction, infant: Infant | None = None, detail: str = ""
    ) -> AuditEntry:
        """Return an unsaved audit entry, for `bulk_create`."""
        return AuditEntry(
            username=self.user.get_username(),
            address=self.address,
            action=action,
            infant=infant,
            detail=detail.replace("\0", ""),
        )

    def record_action(
        self, action: AuditAction | PlannerAction, infant: Infant | None = None, detail: str = ""
    ) -> None:
        """Save an audit entry, and log it without `detail`, which can identify a patient."""
        (entry := self.build_entry(action, infant, detail)).save()
        transaction.on_commit(
            lambda: logger.info("%s %s (entry %d)", entry.username, action, entry.pk)
        )


TERMINAL_ACTOR = Actor(User(username="(terminal)", roles=[Role.ADMINISTRATOR]))
"""The actor of commands that are run on the server. Its user is never saved."""


def get_client_address(request: HttpRequest) -> str:
    return request.META.get("REMOTE_ADDR", "")[:64]


def describe_changes(form: forms.BaseForm) -> str:
    """Describe a form's changes, if it is valid, as its page shows them: "Unit: North → South"."""
    changes = []
    for name in form.changed_data if form.is_valid() else ():
        field = form[name]
        if not (field.is_hidden or isinstance(field.field.widget, forms.PasswordInput)):
            old = _format_value(field.field, field.initial)
            new = _format_value(field.field, form.cleaned_data[name])
            changes.append(f"{field.label}: {old} → {new}")
    return "; ".join(changes)


def _format_value(field: forms.Field, value: Any) -> str:
    if isinstance(field, forms.BooleanField):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(_format_value(field, item) for item in value) or "(none)"
    if isinstance(value, date):
        return f"{value.day} {value:%b %Y}"
    text = "" if value is None else str(field.prepare_value(value))
    labels = {str(key): str(label) for key, label in getattr(field.widget, "choices", ())}
    # A label can continue with a description after a colon, as a role's does.
    return labels.get(text, "").partition(": ")[0] or text or "(blank)"


@receiver(signals.user_logged_in)
def _record_login(request: HttpRequest, user: User, **_: object) -> None:
    Actor(user, get_client_address(request)).record_action(AuditAction.LOGGED_IN)


@receiver(signals.user_logged_out)
def _record_logout(request: HttpRequest, **_: object) -> None:
    Actor.from_request(request).record_action(AuditAction.LOGGED_OUT)


@receiver(signals.user_login_failed)
def _record_failed_login(credentials: dict[str, Any], request: HttpRequest, **_: object) -> None:
    # An unknown user name may be a password typed in the wrong field, so it is not stored.
    user = User.objects.filter(username=credentials.get("username")).first()
    detail = f"as {user.username if user else 'nobody known'}"
    Actor.from_request(request).record_action(AuditAction.FAILED_LOGIN, detail=detail)
