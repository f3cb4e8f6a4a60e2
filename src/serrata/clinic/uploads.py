"""Write uploaded files to disk."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile

from serrata.clinic.models import EyeExam, Photograph
from serrata.io.metadata import read_image_metadata, split_frames
from serrata.io.opening import NamedPath


@contextmanager
def write_temporary_file(upload: File[Any]) -> Iterator[Path]:
    """Yield a temporary copy of `upload`, which error messages call by its original name."""
    name = upload.name or "the file"
    with TemporaryDirectory(dir=settings.DATA.scratch) as directory:
        path = Path(directory, "upload" + re.sub(r"[^.\w]", "", PurePath(name).suffix)[:8])
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        yield NamedPath(path, name)


def store_frames(path: Path, name: str, exam: EyeExam) -> Iterator[Photograph]:
    """Store each frame of `path` as a file, and yield its row, which the caller must save."""
    camera = read_image_metadata(path).camera[:100]
    for suffix, content in split_frames(path):
        digest = hashlib.sha256(content).hexdigest()
        photograph = Photograph(exam=exam, name=name[:250] + suffix, sha256=digest, camera=camera)
        photograph.file.save("", ContentFile(content), save=False)
        yield photograph
