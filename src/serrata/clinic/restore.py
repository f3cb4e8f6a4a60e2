"""Restore a backup. The clinic is then as it was, fully restored, or marked as incomplete."""

import shutil
import sqlite3
import zipfile
from pathlib import Path
from typing import IO

from django.db import DatabaseError, connection

from serrata.clinic import backup
from serrata.clinic.data_directory import DataDirectory, get_database_engine
from serrata.clinic.integrity import (
    DamagedDatabaseError,
    check_references,
    check_sqlite_file,
    list_references,
)
from serrata.clinic.snapshots import list_sqlite_files, replace_database
from serrata.clinic.startup import has_tables, open_clinic
from serrata.clinic.storage import sync_to_disk
from serrata.errors import InputError


def open_clinic_for_restore(
    data: Path, source: Path, manifest: backup.BackupManifest
) -> DataDirectory:
    """Open the directory `data`, unless it cannot take the backup that `manifest` describes."""
    existing, saved = DataDirectory(data.expanduser()).metadata, manifest.clinic
    if not (saved.demo or saved.engine == get_database_engine()):
        remedy = "Set" if saved.engine == "PostgreSQL" else "Unset"
        raise InputError(f"{source} holds a {saved.engine} database. {remedy} DATABASE_URL.")
    if existing and existing.demo and not saved.demo:
        raise InputError(f"{data} holds the demo. Give a real clinic another `data` directory.")
    if not (existing or manifest.with_files):
        raise InputError(f"{source} holds no photographs. Set `data` to its original directory.")
    return open_clinic(data, demo=saved.demo, restoring=True)


def restore_backup(
    directory: DataDirectory, source: Path, *, overwrite: bool, allow_missing_files: bool = False
) -> Path | None:
    """Restore `source`, and return the path of the replaced database's copy, if there was one.

    The archive is extracted before anything is replaced. No photograph is deleted.
    """
    is_sqlite = connection.vendor == "sqlite"
    database = directory.database
    occupied = database.exists() and database.stat().st_size if is_sqlite else has_tables(directory)
    # The PostgreSQL database may be another clinic's, even when this directory is half restored.
    if occupied and not (overwrite or (is_sqlite and directory.restore_marker.exists())):
        raise InputError(
            f"The clinic in {directory.path} has a database already. Restore into a new `data` "
            "directory (with PostgreSQL, an empty database too), or set `overwrite`.",
            parameter="overwrite",
        )
    with backup.open_workspace(directory) as workspace:
        staging = workspace / "staging"
        dump = staging / backup.DATABASE
        with zipfile.ZipFile(source) as archive:
            archive.extractall(staging)
            names = set(archive.namelist()) - {backup.MANIFEST, backup.DATABASE}

        def open_file(name: str) -> IO[bytes]:
            return ((staging if (staging / name).exists() else directory.path) / name).open("rb")

        def check_files() -> None:
            if not allow_missing_files:
                check_references(list_references(dump), open_file, str(source))

        if is_sqlite:
            check_sqlite_file(dump, f"The database in {source}")
            check_files()
        kept = _preserve_current_database(directory, workspace) if occupied else None
        directory.restore_marker.touch()
        sync_to_disk(directory.restore_marker)
        for name in names:
            (target := directory.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staging / name, target)  # files/ may be a link to another file system.
            sync_to_disk(target)
        replace_database(dump)
        if not is_sqlite:  # A PostgreSQL dump can be queried only once it is loaded.
            check_files()
        directory.first_run_marker.unlink(missing_ok=True)
        directory.restore_marker.unlink()
    return kept


def _preserve_current_database(directory: DataDirectory, workspace: Path) -> Path:
    """Back up the database, or copy its files unchanged if SQLite cannot read them."""
    try:
        return backup.back_up_database(directory, workspace, "restore")
    except DamagedDatabaseError, DatabaseError, sqlite3.DatabaseError:
        if connection.vendor != "sqlite":
            raise
    connection.close()
    (kept := backup.make_backup_path(directory, "restore")).mkdir(parents=True)
    for path in filter(Path.exists, list_sqlite_files()):
        sync_to_disk(shutil.copyfile(path, kept / path.name))
    return kept
