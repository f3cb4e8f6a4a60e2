"""Administration commands for the terminal. Import this only after `startup.open_clinic`."""

from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError

from serrata.clinic import backup
from serrata.clinic.access import normalize_username
from serrata.clinic.audit import TERMINAL_ACTOR
from serrata.clinic.models import AuditAction, User
from serrata.clinic.services.administration import reset_password
from serrata.errors import InputError


def save_backup(target: Path, *, overwrite: bool, allow_missing_files: bool = False) -> Path:
    if target.is_dir():
        target /= f"serrata-{datetime.now():%Y%m%d-%H%M%S}.zip"
    elif target.suffix.lower() != ".zip":  # Often the mount point of an absent disk.
        raise InputError(f"There is no directory {target}. Give an existing one, or a .zip file.")
    directory = settings.DATA
    inside = target.resolve().is_relative_to(directory.path.resolve())
    if inside and not target.resolve().is_relative_to(directory.backups.resolve()):
        raise InputError(f"{target} is inside the data directory. Save it on another disk.")
    if target.exists() and not overwrite:
        raise InputError(
            f"{target} already exists. Give another name, or set `overwrite`.",
            parameter="overwrite",
            path=target,
        )
    with backup.open_workspace(directory) as workspace:
        backup.write_backup(directory, workspace, target, allow_missing_files=allow_missing_files)
    TERMINAL_ACTOR.record_action(AuditAction.MADE_BACKUP, detail=str(target))
    return target


def set_password(username: str, password: str) -> None:
    user = User.objects.filter(username=normalize_username(username)).first()
    if user is None:
        known = ", ".join(User.objects.values_list("username", flat=True))
        raise InputError(f"There is no user {username!r}; use one of: {known}.")
    try:
        reset_password(TERMINAL_ACTOR, user, password)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
