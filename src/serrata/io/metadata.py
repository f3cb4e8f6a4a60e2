"""Read what an image file's header states, without decoding its pixels."""

import datetime
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from serrata.io.dicom import get_capture_date, get_tagged_eye, read_dicom_tags
from serrata.io.eyes import Side
from serrata.io.frames import MAX_FRAMES, list_frame_indices
from serrata.io.opening import translate_read_errors
from serrata.io.photographs import MODALITY_PNG_KEY, read_photograph
from serrata.io.pixels import MAX_IMAGE_BYTES, open_multiframe_image


@dataclass(frozen=True, kw_only=True)
class ImageMetadata:
    """A field that the header does not state is None or ""."""

    frame_count: int
    """0 for a DICOM report, segmentation or overlay."""
    captured_on: datetime.date | None = None
    """From the DICOM tags, or from EXIF DateTimeOriginal."""
    eye: Side | None = None
    patient_id: str = ""
    patient_name: str = ""
    """As DICOM writes it: "Family^Given"."""
    birth_date: datetime.date | None = None
    camera: str = ""
    non_colour_modality: str | None = None
    """Such as "fluorescein angiogram"; None for a colour photograph."""


def read_image_metadata(path: Path) -> ImageMetadata:
    """Read the header of a JPEG, PNG, TIFF, BMP or DICOM file. Raise InputError if unreadable."""
    if tags := read_dicom_tags(path):
        return ImageMetadata(
            frame_count=int(tags["NumberOfFrames"]),
            captured_on=get_capture_date(tags),
            eye=get_tagged_eye(tags),
            patient_id=tags["PatientID"],
            patient_name=tags["PatientName"],
            birth_date=_parse_date(tags["PatientBirthDate"], "%Y%m%d"),
            camera=tags["ManufacturerModelName"],
            non_colour_modality=tags["NonColourModality"] or None,
        )
    with (
        translate_read_errors(path, "photograph", MAX_IMAGE_BYTES),
        open_multiframe_image(path) as image,
    ):
        # The base method, because PNG's override decodes the pixels to look for a trailing chunk.
        exif = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
        captured_on = _parse_date(str(exif.get(ExifTags.Base.DateTimeOriginal))[:10], "%Y:%m:%d")
        return ImageMetadata(
            captured_on=captured_on,
            non_colour_modality=image.info.get(MODALITY_PNG_KEY),
            frame_count=len(list_frame_indices(image)),
        )


def split_frames(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name suffix and the content of one single-frame file for each frame of `path`.

    A single-frame file is yielded unchanged, with the suffix "". Other frames become lossless PNG
    files with the suffixes "#1", "#2" and so on, and keep their modality. Each frame is decoded
    first, so a damaged one raises InputError after the frames before it have been yielded.
    """
    frame_count = read_image_metadata(path).frame_count
    if not 1 < frame_count <= MAX_FRAMES:
        read_photograph(path, min_size_px=1)
        yield "", path.read_bytes()
        return
    for frame in range(1, frame_count + 1):
        photograph, chunks, stream = read_photograph(path, frame=frame), PngInfo(), io.BytesIO()
        if photograph.non_colour_modality:
            chunks.add_text(MODALITY_PNG_KEY, photograph.non_colour_modality)
        Image.fromarray(photograph.pixels).save(stream, "PNG", pnginfo=chunks, compress_level=1)
        yield f"#{frame}", stream.getvalue()


def _parse_date(text: str, date_format: str) -> datetime.date | None:
    with suppress(ValueError):
        return datetime.date.strptime(text, date_format)
    return None
