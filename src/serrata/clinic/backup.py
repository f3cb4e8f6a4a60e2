"""Write a whole clinic to one zip file, and verify it."""

import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, ValidationError

from serrata.clinic.data_directory import ClinicMetadata, DataDirectory
from serrata.clinic.integrity import check_references, list_references
from serrata.clinic.snapshots import dump_database
from serrata.clinic.storage import sync_to_disk
from serrata.errors import InputError
from serrata.io.outputs import PARTIAL_SUFFIX

MANIFEST, DATABASE = "manifest.json", "database"
_DIRECTORIES = ("files", "models", "guidelines")
_PARTIAL_PATH_RECORD = "partial-path"


class BackupManifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    software: str
    made: datetime
    clinic: ClinicMetadata
    with_files: bool


@contextmanager
def open_workspace(directory: DataDirectory) -> Iterator[Path]:
    """Take the backup lock, delete what a killed run left, and yield an empty directory."""
    workspace = directory.cache / "backup"
    with directory.acquire_backup_lock():
        _delete_workspace(workspace)
        workspace.mkdir()
        try:
            yield workspace
        finally:
            _delete_workspace(workspace)


def write_backup(
    directory: DataDirectory,
    workspace: Path,
    target: Path,
    *,
    with_files: bool = True,
    allow_missing_files: bool = False,
) -> None:
    """Write the archive, read it back to verify it, and only then rename it to `target`.

    The server may be running: the database is copied first, and files are never rewritten.
    """
    assert directory.metadata
    manifest = BackupManifest(
        software=version("serrata"),
        made=datetime.now().astimezone(),
        clinic=directory.metadata,
        with_files=with_files,
    )
    dump_database(dump := workspace / DATABASE)
    references = list_references(dump) if with_files and not allow_missing_files else {}
    included = [directory.guidelines, *([directory.files, directory.models] if with_files else [])]
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.absolute().with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    (workspace / _PARTIAL_PATH_RECORD).write_bytes(os.fsencode(partial))
    with zipfile.ZipFile(partial, "x", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json())
        archive.write(dump, DATABASE, zipfile.ZIP_DEFLATED, 1)
        for path in [directory.secret_key_path, *_list_files(included)]:
            with suppress(FileNotFoundError):  # Signing a visit deletes its draft pictures.
                archive.write(path, path.relative_to(directory.path).as_posix())
    sync_to_disk(partial)
    read_manifest(partial)
    with zipfile.ZipFile(partial) as archive:
        check_references(references, archive.open, f"The clinic in {directory.path}")
    sync_to_disk(partial.replace(target))


def back_up_database(directory: DataDirectory, workspace: Path, step: str) -> Path:
    """Back up the database without the photographs before `step`, and return the archive's path."""
    target = make_backup_path(directory, step).with_suffix(".zip")
    write_backup(directory, workspace, target, with_files=False)
    return target


def make_backup_path(directory: DataDirectory, step: str) -> Path:
    return directory.backups / f"before-{step}-{datetime.now():%Y%m%d-%H%M%S-%f}"


def read_manifest(source: Path) -> BackupManifest:
    """Check every member of the archive against its checksum, and return the manifest."""
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = BackupManifest.model_validate_json(archive.read(MANIFEST))
            archive.getinfo(DATABASE)
            bad_member = archive.testzip() or next(
                filter(_is_unexpected_member, archive.namelist()), None
            )
    except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError) as error:
        raise InputError(
            f"{source} is not a Serrata backup, or is damaged, or comes from a newer Serrata.",
            path=source,
        ) from error
    if bad_member:
        raise InputError(f"{source} is damaged at {bad_member!r}. Use another backup.", path=source)
    return manifest


def _delete_workspace(workspace: Path) -> None:
    with suppress(OSError):  # There may be no partial archive, or its disk may be unmounted.
        partial = Path(os.fsdecode((workspace / _PARTIAL_PATH_RECORD).read_bytes()))
        if partial.suffix == PARTIAL_SUFFIX:
            partial.unlink()
    with suppress(FileNotFoundError):
        shutil.rmtree(workspace)


def _list_files(directories: list[Path]) -> list[Path]:
    return [
        Path(parent, name)
        for directory in directories
        for parent, _, names in os.walk(directory, followlinks=True)
        for name in names
    ]


def _is_unexpected_member(name: str) -> bool:
    parts = PurePosixPath(name.replace("\\", "/")).parts
    is_in_directory = len(parts) > 1 and parts[0] in _DIRECTORIES and ".." not in parts
    return not (is_in_directory or name in (MANIFEST, DATABASE, "secret-key"))
