"""Private file storage. A file has no URL: a view checks the user's role, then sends it."""

import os
import secrets
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.http import FileResponse, Http404


class DurableStorage(FileSystemStorage):
    """A storage that syncs each file to disk before its upload is acknowledged."""

    def _save(self, name: str, content: Any) -> str:
        name = super()._save(name, content)  # type: ignore[misc]
        sync_to_disk(Path(self.path(name)))
        return name


def sync_to_disk(path: Path) -> None:
    """Call `fsync` on the file `path` and on its directory."""
    with path.open("rb+") as file:
        os.fsync(file)
    if os.name == "posix":  # Windows cannot open a directory.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def generate_random_name(instance: Any, filename: str) -> str:
    """Return an `upload_to` path that ignores `filename`, which may hold a patient's name."""
    token = secrets.token_hex(16)
    return f"{instance._meta.model_name}/{token[:2]}/{token}"


def send_file(name: str, content_type: str | None = None) -> FileResponse:
    """Send the stored file `name`, with a policy that blocks scripts if it is opened directly."""
    try:
        file = Path(default_storage.path(name)).open("rb")  # noqa: SIM115 - the response closes it
    except FileNotFoundError, IsADirectoryError:
        raise Http404 from None
    response = FileResponse(file, content_type=content_type)
    response["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    return response
