"""Write results atomically, and never over a file that Serrata did not write."""

import csv
import io
import json
import os
import re
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakValueDictionary

from filelock import BaseFileLock, FileLock, Timeout

from serrata.errors import InputError
from serrata.io.opening import is_path

MARKER_FILE = ".serrata-output"
LOCK_FILE = ".serrata-lock"
_MARKER_FORMAT = 1
PARTIAL_SUFFIX = ".serrata-partial"
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")
_locks: WeakValueDictionary[tuple[threading.Thread, Path], BaseFileLock] = WeakValueDictionary()


@contextmanager
def open_atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that is renamed to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def open_atomic_text_file(path: Path, *, encoding: str = "utf-8") -> Iterator[io.TextIOWrapper]:
    """Wrap `open_atomic_file` for text. Line endings are not translated."""
    with (
        open_atomic_file(path) as file,
        io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="") as text,
    ):
        yield text


def write_bytes(path: Path, content: bytes) -> None:
    with open_atomic_file(path) as file:
        file.write(content)


def write_text(path: Path, content: str) -> None:
    with open_atomic_text_file(path) as file:
        file.write(content)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_bytes(path, encode_csv(header, rows))


def encode_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Encode a table in which no cell runs as a formula. None is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_escape_csv_formula, row) for row in chain([header], rows))
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # Excel needs the BOM.


def _escape_csv_formula(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


@dataclass(frozen=True)
class OutputDirectory:
    """A locked output directory. `resumed` is true if the same job has written there before.

    It holds the directory's lock, which is released with the last reference to this object.
    """

    directory: Path
    resumed: bool
    in_worker: bool = False
    lock: BaseFileLock | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Give a cluster's workers a copy without the lock."""
        return OutputDirectory, (self.directory, self.resumed, True)

    @property
    def marker(self) -> Path:
        return self.directory / MARKER_FILE

    def register_file(self, name: str) -> Path:
        """Record `name` as an output, and return its path. Safe in worker processes."""
        path = self.directory / name
        if not _is_within(path, self.directory):
            raise _make_output_error(
                self.directory, f"{path} leads outside {self.directory}. Choose another `out`."
            )
        # Appends from several machines to one file can overwrite each other on NFS.
        marker_name = _get_worker_marker_name(os.getpid()) if self.in_worker else MARKER_FILE
        with (self.directory / marker_name).open("a", encoding="utf-8") as marker:
            marker.write("\n" + json.dumps(name))  # The newline ends any truncated line.
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def acquire_output_directory(
    directory: Path,
    job_fingerprint: str,
    *,
    overwrite: bool,
    writes: Sequence[str] = (".",),
    inputs: Iterable[object] = (),
) -> OutputDirectory:
    """Lock and prepare `directory` for a job, or raise `InputError`.

    `writes` names the files and subdirectories that the job fills; the user's files may be
    beside them. `inputs` are never removed or replaced, even with `overwrite`.
    """
    targets = [directory.resolve() / name for name in writes]
    input_paths = {Path(os.path.realpath(path)) for path in inputs if is_path(path)}
    for path in input_paths:
        if any(path.is_relative_to(target) for target in targets):
            raise _make_output_error(
                directory, f"{path} is an input, and results would go there. Choose another `out`."
            )
    header = json.dumps({"format": _MARKER_FORMAT, "job": job_fingerprint})
    try:
        lock = _acquire_lock(directory)
        previous_header, outputs = _read_marker(directory)
        resumed = previous_header == header and not overwrite
        if not (resumed or overwrite):
            _reject_if_occupied(directory, outputs, targets)
        remove_partial_files({directory, *(path.parent for path in outputs)})
        if resumed:
            (directory / MARKER_FILE).touch()  # Fail early if the directory has become read-only.
        else:
            _remove_outputs(outputs - input_paths, directory.resolve())
            write_text(directory / MARKER_FILE, header)
            for marker in _list_worker_markers(directory):
                marker.unlink()
    except OSError as error:
        raise _make_output_error(
            directory,
            f"Results cannot be written to {directory} ({error.strerror}). "
            "Set `out` to a directory that you can write to.",
        ) from error
    return OutputDirectory(directory, resumed, lock=lock)


def _make_output_error(directory: Path, message: str) -> InputError:
    return InputError(message, parameter="out", value=directory, path=directory)


def _acquire_lock(directory: Path) -> BaseFileLock:
    """Lock `directory` against other threads and processes, or raise InputError.

    A thread reuses its own lock, which the traceback of an interrupted job may still refer to.
    """
    key = threading.current_thread(), directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    if (lock := _locks.get(key)) is None:
        lock = FileLock(directory / LOCK_FILE, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise _make_output_error(
                directory,
                f"Another job is writing to {directory}. Wait for it, or choose another `out`.",
            ) from None
        _locks[key] = lock
    return lock


@cache
def _get_worker_marker_name(process_id: int) -> str:
    """Return a file name that no other process uses, on any machine."""
    return f"{MARKER_FILE}.{process_id}-{secrets.token_hex(8)}"


def _list_worker_markers(directory: Path) -> list[Path]:
    return list(directory.glob(f"{MARKER_FILE}.*"))


def remove_partial_files(directories: Iterable[Path]) -> None:
    """Remove the temporary files that a killed writer left in `directories`."""
    for directory in directories:
        for partial in directory.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)


def list_output_files(directory: Path) -> set[Path]:
    """Return the resolved paths of the outputs that are recorded in `directory`."""
    return _read_marker(directory)[1]


def _read_marker(directory: Path) -> tuple[str | None, set[Path]]:
    """Return the marker's header line, and the files that it and the workers' markers list."""
    try:
        header, *lines = (directory / MARKER_FILE).read_text(encoding="utf-8").split("\n")
        if json.loads(header)["format"] != _MARKER_FORMAT:
            return None, set()
        for marker in _list_worker_markers(directory):
            lines += marker.read_text(encoding="utf-8").split("\n")
    except OSError, ValueError, LookupError, TypeError:
        return None, set()  # Without a readable marker, every file is the user's.
    outputs = set()
    for line in set(lines):
        with suppress(ValueError, TypeError):
            path = directory / json.loads(line)
            if _is_within(path, directory) and not path.is_symlink():
                outputs.add(path.resolve())
    return header, outputs


def _reject_if_occupied(directory: Path, outputs: set[Path], targets: list[Path]) -> None:
    remedy = "Choose another `out`, or set `overwrite`."
    if any(path.exists() for path in outputs):
        raise _make_output_error(
            directory, f"{directory} holds the results of another job. {remedy}"
        )
    for target in targets:
        for path in chain([target], target.rglob("*")):
            if path.is_file() and not path.name.startswith("."):
                raise _make_output_error(
                    directory, f"{path} is already there and could be replaced. {remedy}"
                )


def _remove_outputs(paths: set[Path], directory: Path) -> None:
    for path in paths:
        if path.is_file():
            path.unlink()
        for parent in path.relative_to(directory).parents[:-1]:
            with suppress(OSError):  # The directory is not empty.
                (directory / parent).rmdir()


def _is_within(path: Path, directory: Path) -> bool:
    return directory.resolve() in path.resolve().parents
