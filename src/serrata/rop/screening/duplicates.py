"""Name the photographs that occur more than once in a batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from serrata.rop.analysis.results import ImageResult
from serrata.rop.screening.results import EyeResult, Screening
from serrata.rop.screening.sources import PhotographSource

_MAX_LISTED_DUPLICATES = 5


def mark_duplicates(screening: Screening, sources: Sequence[PhotographSource]) -> Screening:
    """Set `duplicate_of` on images with identical pixels, and add a note to their eyes."""
    files_by_digest: dict[str, list[str]] = defaultdict(list)
    for image in screening.images:
        if image.pixel_digest:
            files_by_digest[image.pixel_digest].append(image.file)

    def mark_image(image: ImageResult) -> ImageResult:
        files = files_by_digest.get(image.pixel_digest or "", [])[: _MAX_LISTED_DUPLICATES + 1]
        others = [file for file in files if file != image.file][:_MAX_LISTED_DUPLICATES]
        return image.model_copy(update={"duplicate_of": tuple(others)})

    images = {image.file: mark_image(image) for image in screening.images}
    disputed_files = {source.name for source in sources if source.has_conflicting_rows}

    def list_notes(eye: EyeResult) -> Iterator[str]:
        for file in eye.files:
            if file in disputed_files:
                yield (
                    f"{file} is a duplicate: the table lists it under more than one infant, eye "
                    "or date. Check whose it is; the others have not been screened."
                )
            if others := images[file].duplicate_of:
                note = f"{file} is a duplicate of {', '.join(others)}."
                if not set(others) <= set(eye.files):
                    note += " Check which infant, eye and date it shows before using this result."
                yield note

    eyes = (e.model_copy(update={"notes": (*list_notes(e), *e.notes)}) for e in screening.eyes)
    return screening.model_copy(update={"images": tuple(images.values()), "eyes": tuple(eyes)})
