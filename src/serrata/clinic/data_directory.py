"""The directory that holds a clinic's data. Only its owner can read it."""

import os
import secrets
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from serrata.errors import InputError
from serrata.io.outputs import write_text

DatabaseEngine = Literal["SQLite", "PostgreSQL"]


class ClinicMetadata(BaseModel, frozen=True):
    format: Literal[1] = 1
    engine: DatabaseEngine
    demo: bool = False


class DataDirectory:
    """The layout of a clinic's data directory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "clinic.sqlite3"
        self.files = path / "files"  # Photographs and pictures, which are never rewritten.
        self.models = path / "models"
        self.guidelines = path / "guidelines"
        self.cache = path / "cache"  # It can be recomputed, and is not backed up.
        self.scratch = self.cache / "server"  # The server empties it at startup.
        self.backups = path / "backups"
        self.secret_key_path = path / "secret-key"
        self.first_run_marker = path / ".first-run"  # It exists until the tables are created.
        self.restore_marker = path / ".restoring"  # It exists while a restore is incomplete.
        self._metadata_path = path / "clinic.json"

    @property
    def metadata(self) -> ClinicMetadata | None:
        """The content of `clinic.json`, or None if the directory holds no clinic yet."""
        if not self._metadata_path.is_file():
            return None
        try:
            return ClinicMetadata.model_validate_json(self._metadata_path.read_bytes())
        except ValidationError as error:
            raise InputError(
                f"{self._metadata_path} is damaged, or from a newer Serrata."
            ) from error

    def initialize(self, *, demo: bool = False, restoring: bool = False) -> None:
        """Create the layout, or check that the existing clinic matches `demo` and the engine."""
        metadata = self.metadata
        if metadata is None:
            self._require_no_other_files()
        elif demo and not metadata.demo:
            raise InputError(f"{self.path} holds a real clinic. Give the demo another `data`.")
        elif not metadata.demo and metadata.engine != get_database_engine():
            remedy = "Set" if metadata.engine == "PostgreSQL" else "Unset"
            raise InputError(
                f"The clinic in {self.path} keeps its records in {metadata.engine}. "
                f"{remedy} DATABASE_URL, or give another `data`."
            )
        os.umask(0o077)
        self.path.mkdir(parents=True, exist_ok=True)
        self.path.chmod(0o700)
        if metadata is None:
            (self.restore_marker if restoring else self.first_run_marker).touch()
            engine = "SQLite" if demo else get_database_engine()
            write_text(
                self._metadata_path, ClinicMetadata(engine=engine, demo=demo).model_dump_json()
            )
        for directory in (self.files, self.models, self.cache, self.scratch):
            directory.mkdir(exist_ok=True)
        if not self.secret_key_path.exists():
            write_text(self.secret_key_path, secrets.token_urlsafe(50))

    def acquire_exclusive_lock(self) -> AbstractContextManager[object]:
        """Exclude any other server or restore, until the block or the process ends."""
        return self._acquire_lock(".lock", "is being served already. Stop that server first.")

    def acquire_backup_lock(self) -> AbstractContextManager[object]:
        """Exclude any other backup or restore of this clinic."""
        conflict = "is being backed up or restored. Try again when that has finished."
        return self._acquire_lock(".backup-lock", conflict)

    def _acquire_lock(self, name: str, conflict: str) -> AbstractContextManager[object]:
        try:
            return FileLock(self.path / name, mode=0o600).acquire(blocking=False)
        except Timeout:
            raise InputError(f"The clinic in {self.path} {conflict}") from None

    def _require_no_other_files(self) -> None:
        names = os.listdir(self.path) if self.path.exists() else []  # noqa: PTH208
        if any(
            name not in ("models", "guidelines", "lost+found") and name[0] != "." for name in names
        ):
            raise InputError(
                f"{self.path} holds other files and no clinic. Set `data` to an empty directory."
            )


def get_database_engine() -> DatabaseEngine:
    url = os.environ.get("DATABASE_URL")
    if url and not url.startswith(("postgres://", "postgresql://")):
        raise InputError("DATABASE_URL must begin with postgresql://. Unset it to use SQLite.")
    return "PostgreSQL" if url else "SQLite"
