"""Test the account services, the log and manage.py."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.test import Client

from serrata.clinic.audit import TERMINAL_ACTOR, Actor
from serrata.clinic.models import AuditAction, AuditEntry, PlannerAction, User
from serrata.clinic.services.administration import change_password, reset_password

OLD_PASSWORD, NEW_PASSWORD = "a long enough phrase", "another long phrase"
NEW_PASSWORD_FIELDS = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


def test_changing_a_password_keeps_only_the_current_session(clinic, log_in_as):
    other_session = log_in_as("clinician")
    clinic.post("password", old_password=OLD_PASSWORD, **NEW_PASSWORD_FIELDS)
    assert (clinic.doctor.get("/").status_code, other_session.get("/").status_code) == (200, 302)
    assert User.objects.get(username="clinician").check_password(NEW_PASSWORD)
    assert AuditEntry.objects.get(action=AuditAction.CHANGED_PASSWORD).username == "clinician"


def test_resetting_a_password_clears_the_lockout(clinic, users, log_in_as):
    credentials = {"username": "technician", "password": NEW_PASSWORD}
    assert [Client().post("/login/", credentials).status_code for _ in range(5)][-1] == 429
    administrator, user_id = log_in_as("administrator"), users["technician"].pk
    clinic.post("reset-password", user_id, client=administrator, **NEW_PASSWORD_FIELDS)
    assert Client().post("/login/", credentials).status_code == 302


def test_the_password_service_checks_the_role_and_the_password(users):
    with pytest.raises(PermissionDenied):
        reset_password(Actor(users["clinician"]), users["technician"], NEW_PASSWORD)
    with pytest.raises(ValidationError, match="too short"):
        reset_password(TERMINAL_ACTOR, users["technician"], "short")
    assert User.objects.get(username="technician").check_password(OLD_PASSWORD)
    assert not AuditEntry.objects.exists()


def test_a_password_change_does_not_undo_a_concurrent_deactivation(users):
    User.objects.filter(username="clinician").update(is_active=False)
    change_password(Actor(users["clinician"]), NEW_PASSWORD)
    assert not User.objects.get(username="clinician").is_active


def test_the_log_has_the_action_and_no_patient_details(
    clinic, caplog, django_capture_on_commit_callbacks
):
    infant = clinic.enrol_infant()
    with caplog.at_level(logging.INFO, "serrata"), django_capture_on_commit_callbacks(execute=True):
        clinic.post("edit-infant", infant.pk, seen=1, **clinic.build_details(name="Zebulon"))
    entry = AuditEntry.objects.first()
    assert "Zebulon" in entry.detail
    assert caplog.messages == [f"clinician edited an infant (entry {entry.pk})"]


def test_every_audit_action_is_a_choice():
    choices = dict(AuditEntry._meta.get_field("action").choices)
    assert set(choices) == {*AuditAction.values, *PlannerAction.values}


def test_manage_py_runs_a_django_command(tmp_path):
    command = [sys.executable, Path(__file__).parents[2] / "manage.py", "check"]
    environment = os.environ | {"SERRATA_DATA": str(tmp_path / "clinic")}
    assert "no issues" in subprocess.check_output(command, env=environment, text=True)
