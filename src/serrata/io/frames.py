"""List the frames of a multi-page TIFF, a multi-picture JPEG (MPO) or an animated PNG."""

from pathlib import Path

from PIL import ExifTags, Image
from PIL.MpoImagePlugin import MpoImageFile
from PIL.TiffImagePlugin import TiffImageFile

from serrata.errors import InputError

MAX_FRAMES = 60
_MAX_SCANNED_FRAMES = 1000
_TIFF_THUMBNAIL_OR_MASK = 0b101  # Bits of NewSubfileType.
_MP_ENTRIES_TAG = 0xB002


def list_frame_indices(image: Image.Image) -> list[int]:
    """List the `seek` indices of the frames of `image`, without thumbnails and transparency masks.

    A frame with a damaged header is listed last, so that reading it reports the damage.
    """
    if not isinstance(image, TiffImageFile):
        indices = range(getattr(image, "n_frames", 1))
        return [index for index in indices if not (index and _is_mpo_thumbnail(image, index))]
    pages: list[int] = []
    for index in range(_MAX_SCANNED_FRAMES):
        try:
            image.seek(index)
        except EOFError:
            break
        except Exception:  # noqa: BLE001 - Pillow raises nearly every type on a damaged header
            return [*pages, index]
        if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _TIFF_THUMBNAIL_OR_MASK:
            pages.append(index)
    return pages or [0]


def get_frame_index(path: Path, frame_count: int, frame: int | None) -> int:
    """Convert the 1-based `frame` to an index. None selects the only frame of a file."""
    if frame is None and frame_count > 1:
        limit = f"the limit is {MAX_FRAMES}" if frame_count > MAX_FRAMES else "one is needed here"
        raise InputError(f"{path} holds {frame_count} frames; {limit}. Export the frames you need.")
    if frame is not None and not 1 <= frame <= frame_count:
        raise InputError(f"{path} has no frame {frame}; its frames are 1 to {frame_count}.")
    return (frame or 1) - 1


def _is_mpo_thumbnail(image: Image.Image, index: int) -> bool:
    if not isinstance(image, MpoImageFile) or image.mpinfo is None:
        return False
    return "Thumbnail" in image.mpinfo[_MP_ENTRIES_TAG][index]["Attribute"]["MPType"]
