"""Verify a clinic's database, and the stored files that its rows refer to."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.db import connection, models

from serrata.errors import InputError

FileReferences = Mapping[str, str | None]
"""Paths within the clinic's directory, each with its SHA-256 digest where one is recorded."""

_FILES_WITH_DIGEST = {("clinic_photograph", "file"), ("planner_case", "photograph")}
_SIGNATURE_TABLE = "clinic_signature"
_MAX_LISTED_FILES = 5


class DamagedDatabaseError(InputError):
    """A SQLite database failed its integrity check."""


def check_sqlite_file(path: Path, description: str) -> None:
    """Raise DamagedDatabaseError, naming `description`, unless every page and key is valid."""
    try:
        with closing(sqlite3.connect(path)) as database:
            (result,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if result == "ok" and (row := database.execute("PRAGMA foreign_key_check").fetchone()):
                result = f"a row of {row[0]} refers to a missing row of {row[2]}"
            if result == "ok" and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                result = "it has no tables"
    except sqlite3.DatabaseError as error:
        result = str(error)
    if result != "ok":
        raise DamagedDatabaseError(f"{description} is damaged ({' '.join(result.split())}).")


def list_references(dump: Path) -> FileReferences:
    """Return the files that the database refers to.

    A SQLite `dump` is queried itself. For PostgreSQL the live database is queried instead.
    """
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            return dict(_query_references(cursor, connection.introspection.table_names()))
    with closing(sqlite3.connect(dump)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
        return dict(_query_references(database.cursor(), tables))


def check_references(
    references: FileReferences, open_file: Callable[[str], IO[bytes]], description: str
) -> None:
    """Raise InputError if a file is missing or its digest differs from the recorded one."""
    faults = []
    for name, expected_digest in references.items():
        try:
            with open_file(name) as file:
                if expected_digest and hashlib.sha256(file.read()).hexdigest() != expected_digest:
                    faults.append(f"{name} (changed)")
        except FileNotFoundError, KeyError:
            faults.append(f"{name} (missing)")
    if faults:
        listed = ", ".join(faults[:_MAX_LISTED_FILES]) + ", ..." * (len(faults) > _MAX_LISTED_FILES)
        raise InputError(
            f"{description} lacks {len(faults)} of the {len(references)} files that its records "
            f"refer to: {listed}. An earlier backup may have them. If they are lost for good, "
            "set `allow_missing_files`.",
            parameter="allow_missing_files",
        )


def _query_references(cursor: Any, tables: list[str]) -> Iterator[tuple[str, str | None]]:
    """Query by SQL and not the ORM, because the schema may be older than the models."""
    for model in apps.get_models():
        table = model._meta.db_table
        columns = [
            field.column for field in model._meta.fields if isinstance(field, models.FileField)
        ]
        if columns and table in tables:
            for row in _select_rows(cursor, table):
                for column in filter(row.get, columns):
                    digest = row["sha256"] if (table, column) in _FILES_WITH_DIGEST else None
                    yield f"files/{row[column]}", digest
    if _SIGNATURE_TABLE in tables:
        for row in _select_rows(cursor, _SIGNATURE_TABLE):
            yield from ((name, None) for name in _list_pictures(json.loads(row["record_json"])))


def _select_rows(cursor: Any, table: str) -> Iterator[dict[str | None, Any]]:
    cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
    columns = [column[0] for column in cursor.description]
    return (dict(zip(columns, row, strict=True)) for row in cursor)


def _list_pictures(record: dict[str, Any]) -> Iterator[str]:
    """Yield the pictures of a signed record. Those of an open visit are regenerated if missing."""
    for analysis in filter(None, (eye["analysis"] for eye in record["eyes"].values())):
        previews = (photograph["image"]["picture"] for photograph in analysis["photographs"])
        for picture in filter(None, (analysis["montage"], *previews)):
            for name in (picture["preview"], *picture["overlays"].values()):
                yield f"files/{analysis['pictures']}/{name}"
