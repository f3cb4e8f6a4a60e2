"""Configure Django for a data directory. This module must not import the models."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
import django
from django.db import DatabaseError, connection

from serrata.clinic.data_directory import DataDirectory, get_database_engine
from serrata.errors import InputError
from serrata.jobs import require_extra


def open_clinic(
    path: Path, *, demo: bool = False, public_url: str | None = None, restoring: bool = False
) -> DataDirectory:
    """Initialise the data directory at `path`, and set up Django. Call it once per process."""
    directory = DataDirectory(path.expanduser().absolute())
    origin = _parse_https_origin(public_url) if public_url else ""
    if not demo and get_database_engine() == "PostgreSQL":
        with require_extra("postgresql"):
            import psycopg  # noqa: F401
        try:
            dj_database_url.config()
        except dj_database_url.ParseError as error:
            raise InputError(f"DATABASE_URL cannot be read. {error}") from None
    directory.initialize(demo=demo, restoring=restoring)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="serrata.clinic.settings",
        SERRATA_DATA=str(directory.path),
        SERRATA_PUBLIC_URL=origin,
    )
    django.setup()
    return directory


def open_existing_clinic(path: Path) -> DataDirectory:
    if DataDirectory(path.expanduser()).metadata is None:
        raise InputError(f"There is no clinic in {path}. Set `data` to its directory.", path=path)
    check_clinic_complete(directory := open_clinic(path))
    return directory


def check_clinic_complete(directory: DataDirectory) -> None:
    """Raise InputError if a restore was interrupted, or an existing clinic has no database."""
    if directory.restore_marker.exists():
        raise InputError(
            f"A restore into {directory.path} did not finish. Run `serrata restore` again."
        )
    if not (directory.first_run_marker.exists() or has_tables(directory)):
        raise InputError(
            f"The database of the clinic in {directory.path} is missing or empty. "
            "Run `serrata restore` with its latest backup."
        )


def has_tables(directory: DataDirectory) -> bool:
    """Return whether the database has any table, without creating a missing SQLite file."""
    exists = connection.vendor != "sqlite" or directory.database.exists()
    return exists and bool(connection.introspection.table_names())


@contextmanager
def translate_database_errors() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, sqlite3.DatabaseError) as error:
        raise InputError(f"The database cannot be used: {error}") from error


def _parse_https_origin(url: str) -> str:
    parts = urlsplit(url.lower())
    if parts.scheme != "https" or not parts.hostname or parts.path.strip("/") or parts.query:
        raise InputError(
            f"The public address is {url!r}; it must be HTTPS with no path, "
            "such as https://rop.hospital.example."
        )
    return f"https://{parts.netloc}"
