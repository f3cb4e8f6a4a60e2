"""Copy the clinic's database to a file, and replace it from one, on SQLite or PostgreSQL."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.db import connection

from serrata.clinic.integrity import check_sqlite_file
from serrata.clinic.storage import sync_to_disk
from serrata.errors import InputError


def dump_database(target: Path) -> None:
    """Write a consistent copy of the database to `target`, and verify it."""
    if connection.vendor == "postgresql":  # pg_dump reads every row, and fails on a damaged page.
        _run_client("pg_dump", "--format=custom", "--compress=0", f"--file={target}")
        return
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
    check_sqlite_file(target, f"The database {connection.settings_dict['NAME']}")


def replace_database(dump: Path) -> None:
    """Replace the database with `dump`, by one rename or in one transaction."""
    if connection.vendor == "sqlite":
        connection.close()
        database, *journals = list_sqlite_files()
        for journal in journals:  # SQLite would replay it into the new database.
            journal.unlink(missing_ok=True)
        sync_to_disk(dump)
        sync_to_disk(dump.replace(database))
        return
    # Tables that are newer than the backup must go too, in the one transaction that loads it.
    tables = map(connection.ops.quote_name, connection.introspection.table_names())
    clear = "".join(f"DROP TABLE {table} CASCADE;" for table in tables) or "SELECT;"
    script = dump.with_suffix(".sql")
    _run_client("pg_restore", "--no-owner", "--no-privileges", f"--file={script}", str(dump))
    options = "-X", "--single-transaction", "-vON_ERROR_STOP=1"
    _run_client("psql", *options, "-c", clear, f"-f{script}")


def list_sqlite_files() -> list[Path]:
    """Return the path of the SQLite database, then those of its journals."""
    name = connection.settings_dict["NAME"]
    return [Path(f"{name}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")]


def _run_client(program: str, *arguments: str) -> None:
    database = connection.settings_dict
    names = {"DATABASE": "NAME", **{name: name for name in ("HOST", "PORT", "USER", "PASSWORD")}}
    values = {variable: database[setting] for variable, setting in names.items()}
    values |= {name.upper(): value for name, value in database["OPTIONS"].items()}
    environment = os.environ | {f"PG{name}": str(value) for name, value in values.items() if value}
    try:
        process = subprocess.run([program, *arguments], env=environment, capture_output=True)
    except FileNotFoundError:
        raise InputError(f"{program} is needed. Install PostgreSQL's client programs.") from None
    if process.returncode:
        raise InputError(f"{program} failed: {process.stderr.decode(errors='replace').strip()}")
