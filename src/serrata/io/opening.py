"""Name, check and hash an input, which is a file or an object in memory."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeIs

import numpy as np
from PIL import Image

from serrata.errors import InputError

MEGABYTE = 1_000_000

type PathSource = str | os.PathLike[str]


class NamedPath(Path):
    """A path that messages show as `display_name`, which defaults to the file's name.

    Only formatting uses the display name; `str` and file operations use the real path.

    >>> path = NamedPath("/tmp/upload.csv", "ward 3.csv")
    >>> f"{path} is empty.", path.name
    ('ward 3.csv is empty.', 'upload.csv')
    """

    def __init__(self, path: PathSource, display_name: str | None = None) -> None:
        super().__init__(path)
        self.display_name = display_name or self.name

    def __format__(self, format_spec: str) -> str:
        return format(self.display_name, format_spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedPath, (str(self), self.display_name)

    def with_segments(self, *segments: PathSource) -> Any:
        return Path(*segments)  # A derived path, such as the parent, is another file.


def is_path(source: object) -> TypeIs[PathSource]:
    return isinstance(source, str | os.PathLike)


def get_source_path(source: object) -> Path:
    """Return the path of `source`, or a placeholder such as `<DataFrame>` if it is in memory."""
    if is_path(source):
        return source if isinstance(source, Path) else Path(source)
    return Path(f"<{'Image' if isinstance(source, Image.Image) else type(source).__name__}>")


@contextmanager
def translate_read_errors(source: object, kind: str, max_bytes: int) -> Iterator[None]:
    """Check the size of a file, and convert any exception from its decoder to `InputError`."""
    path = get_source_path(source)
    try:
        if is_path(source) and (problem := _find_file_problem(path.stat(), kind, max_bytes)):
            raise InputError(f"{path} {problem}")
        yield
    except InputError as error:
        error.path = error.path or (path if is_path(source) else None)
        raise
    except FileNotFoundError:
        message = f"{path} does not exist. Check the name and the directory."
        raise InputError(message, path=path) from None
    except PermissionError:
        raise InputError(f"{path} cannot be opened: permission denied.", path=path) from None
    except Exception as error:  # Decoders raise nearly every built-in type on corrupt bytes.
        raise InputError(
            f"{path} cannot be read as a {kind}; it may be damaged or truncated ({error}). "
            "Copy or export it again.",
            path=path if is_path(source) else None,
        ) from error


def _find_file_problem(status: os.stat_result, kind: str, max_bytes: int) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "is not a file. If it is a directory, check its permissions."
    if status.st_size > max_bytes:
        size_mb, limit_mb = status.st_size / MEGABYTE, max_bytes // MEGABYTE
        return f"is {size_mb:,.0f} MB; the limit for a {kind} is {limit_mb:,} MB."
    return None if status.st_size else "is empty (0 bytes). Copy or export it again."


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_digest(source: Any) -> str:
    """Return the hexadecimal SHA-256 of a file, an array, a PIL image or a DataFrame."""
    if is_path(source):
        return compute_file_digest(Path(source))
    if isinstance(source, Image.Image):
        source = np.asarray(source.convert("RGBA") if source.mode == "P" else source)
    if isinstance(source, np.ndarray):
        content = f"{source.dtype}{source.shape}".encode() + source.tobytes()
    else:
        content = source.to_csv().encode(errors="backslashreplace")
    return hashlib.sha256(content).hexdigest()
