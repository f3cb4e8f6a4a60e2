"""Pixels and tags from DICOM files. pydicom is slow to import, so it loads on first use."""

import datetime
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from serrata.errors import InputError
from serrata.io.dicom_colour import convert_to_rgb, is_jpeg_ycbcr
from serrata.io.eyes import Side, parse_eye
from serrata.io.frames import get_frame_index
from serrata.io.opening import translate_read_errors
from serrata.io.pixels import MAX_IMAGE_BYTES, check_pixel_count, convert_to_rgb8

if TYPE_CHECKING:
    from pydicom import Dataset

OVERLAY_IMAGE_TYPE = ["DERIVED", "SECONDARY", "SERRATA_OVERLAY"]
# Beyond these, the spacing is a placeholder (1 mm) or a screen's or scanner's, not the retina's.
_MIN_UM_PER_PX, _MAX_UM_PER_PX = 0.5, 60
_END_OF_STREAM = b"\xff\xd9"
_DOCUMENT_MODALITIES = ("SR", "SEG", "KO", "PR", "DOC")
# By priority. A study may stay open for weeks, so its date is the weakest evidence.
_DATE_TAGS = ("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "SeriesDate", "StudyDate")
_MODALITY_BY_IMAGE_TYPE = {
    **dict.fromkeys(("FA", "FFA", "FLUORESCEIN"), "fluorescein angiogram"),
    **dict.fromkeys(("ICG", "ICGA"), "indocyanine green angiogram"),
    **dict.fromkeys(("AF", "FAF", "AUTOFLUORESCENCE"), "autofluorescence image"),
    **dict.fromkeys(("IR", "NIR", "INFRARED"), "infrared image"),
    "REDFREE": "red-free image",
    "RED": "red-light image",
    "GREEN": "green-light image",
    "BLUE": "blue-light image",
}
_MODALITY_BY_CODE = {
    **dict.fromkeys(("OPT", "OPTENF", "OPTBSV", "OCT"), "OCT scan"),
    **dict.fromkeys(("CR", "CT", "DX", "MR", "XA"), "radiological image"),
    "FA": "fluorescein angiogram",
    "OPM": "ophthalmic map",
    "OPV": "visual field",
    "US": "ultrasound scan",
}
_IDENTITY_TAGS = (
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate"),
    *("ImageLaterality", "Laterality", "StudyInstanceUID", "ManufacturerModelName"),
    *_DATE_TAGS,
)


def read_dicom_header(path: Path) -> Dataset | None:
    """Read all but the pixel data, whatever the suffix; return None if it is not DICOM."""
    with translate_read_errors(path, "photograph", MAX_IMAGE_BYTES), path.open("rb") as file:
        if file.read(132)[128:] != b"DICM":
            return None
        import pydicom

        file.seek(0)
        return pydicom.dcmread(file, stop_before_pixels=True)


def read_dicom_tags(path: Path) -> dict[str, str]:
    """Read the identity tags, with "" for an absent one; return {} if `path` is not DICOM."""
    if (header := read_dicom_header(path)) is None:
        return {}
    with translate_read_errors(
        path, "photograph", MAX_IMAGE_BYTES
    ):  # Values are decoded on first use.
        tags = {tag: str(header.get(tag) or "").strip() for tag in _IDENTITY_TAGS}
        return tags | {
            "NumberOfFrames": str(_count_photographs(header)),
            "NonColourModality": get_non_colour_modality(header) or "",
        }


def get_capture_date(tags: dict[str, str]) -> datetime.date | None:
    """Return the first valid date among the acquisition, content, series and study dates."""
    for tag in _DATE_TAGS:
        with suppress(ValueError):
            return datetime.date.fromisoformat(re.sub(r"[-.]", "", tags[tag])[:8])
    return None


def get_non_colour_modality(header: Dataset) -> str | None:
    """Name the kind of image that `header` states; None for a colour photograph or no statement."""
    if modality := _MODALITY_BY_CODE.get(str(header.get("Modality")).upper()):
        return modality
    if "Tomography" in getattr(header.get("SOPClassUID"), "name", ""):
        return _MODALITY_BY_CODE["OPT"]
    values = re.findall(
        r"[A-Z]+", re.sub(r"RED.FREE", "REDFREE", str(header.get("ImageType")).upper())
    )
    if "COLOR" in values:
        return None
    if modality := next(filter(None, map(_MODALITY_BY_IMAGE_TYPE.get, values)), None):
        return modality
    has_contrast = header.get("ContrastBolusAgentSequence") or header.get("ContrastBolusAgent")
    is_grey = header.get("SamplesPerPixel") == 1
    return "angiogram" if has_contrast and is_grey else None


def get_tagged_eye(tags: dict[str, str]) -> Side | None:
    """Return the laterality; None if the tags name no eye, name both, or disagree."""
    sides = {parse_eye(tags[tag]) for tag in ("ImageLaterality", "Laterality") if tags.get(tag)}
    return sides.pop() if len(sides) == 1 else None


def _count_photographs(header: Dataset) -> int:
    """Count the frames; 0 for a report, a segmentation, or an overlay, which mimics ridges."""
    if (
        header.get("Modality") in _DOCUMENT_MODALITIES
        or header.get("ImageType") == OVERLAY_IMAGE_TYPE
    ):
        return 0
    return int(header.get("NumberOfFrames") or 0) or 1


def get_retinal_um_per_px(header: Dataset) -> float | None:
    """Return the scale at the retina, if `header` states a plausible one for square pixels."""
    try:
        row_um, column_um = (1000 * float(mm) for mm in header.PixelSpacing)
    except AttributeError, TypeError, ValueError:
        return None
    is_plausible = (
        _MIN_UM_PER_PX <= column_um <= _MAX_UM_PER_PX and abs(row_um - column_um) < column_um / 100
    )
    return (row_um + column_um) / 2 if is_plausible else None


def read_dicom_pixels(path: Path, header: Dataset, frame: int | None) -> NDArray[np.uint8]:
    """Decode the 1-based `frame` as 8-bit RGB. None requires a single-frame file."""
    from pydicom.pixels.processing import apply_color_lut

    if not (frame_count := _count_photographs(header)):
        raise InputError(f"{path} is a DICOM report, segmentation or overlay, not a photograph.")
    if "Rows" not in header:
        raise InputError(f"{path} is a DICOM file with no picture in it, or is truncated.")
    check_pixel_count(path, header.Columns, header.Rows)
    samples, is_ycbcr = _decode_frame(path, header, get_frame_index(path, frame_count, frame))
    bits = header.BitsStored
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return convert_to_rgb8(apply_color_lut(samples, header)[..., :3])
    if 8 < bits < 16 and samples.dtype != np.uint8:
        samples = samples >> (bits - 8)
    pixels = convert_to_rgb8(samples)
    if samples.ndim == 3:
        return convert_to_rgb(pixels, declared_ycbcr=is_ycbcr)
    return ~pixels if header.PhotometricInterpretation == "MONOCHROME1" else pixels


def _decode_frame(path: Path, header: Dataset, index: int) -> tuple[NDArray[Any], bool]:
    """Return a frame's samples as stored, and whether the file declares them to be YCbCr.

    Decoders are chosen explicitly: pydicom's defaults abort or hang on a damaged stream.
    """
    from pydicom import dcmread, uid
    from pydicom.encaps import get_frame
    from pydicom.pixels.utils import pixel_array

    syntax = header.file_meta.TransferSyntaxUID
    is_ycbcr = header.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422")
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        source = dcmread(path) if syntax.is_deflated else path  # From a path, one frame is read.
        return pixel_array(source, index=index, raw=True, decoding_plugin="pydicom"), is_ycbcr
    codecs = {
        **dict.fromkeys(uid.JPEGTransferSyntaxes, "JPEG"),
        **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "JPEG-LS"),
        **dict.fromkeys((uid.JPEG2000, uid.JPEG2000Lossless), "JPEG2000"),
    }
    if syntax not in codecs:
        raise InputError(f"{path} is compressed as {syntax.name}. Export it uncompressed.")
    stream = get_frame(dcmread(path).PixelData, index, number_of_frames=_count_photographs(header))
    samples = _decompress_frame(stream, codecs[syntax], header)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and header.BitsStored <= 8:
        is_ycbcr = is_jpeg_ycbcr(stream, default=is_ycbcr)
    return samples, is_ycbcr


def _decompress_frame(stream: bytes, codec: str, header: Dataset) -> NDArray[Any]:
    """Return the samples as stored, in a fixed buffer: a corrupt stream may declare any size."""
    import imagecodecs

    if _END_OF_STREAM not in stream:  # The rest would decode as grey.
        raise ValueError("its picture has no end")
    size = header.Columns, header.Rows
    buffer: Any = bytearray(2 * header.SamplesPerPixel * header.Columns * header.Rows)
    samples = None
    if codec == "JPEG":
        colour_space = "RGB" if header.SamplesPerPixel == 3 else "GRAYSCALE"
        samples = imagecodecs.jpeg8_decode(
            stream, colorspace=colour_space, outcolorspace=colour_space, out=buffer
        )
    elif codec == "JPEG-LS":
        samples = imagecodecs.jpegls_decode(stream, out=buffer)
    elif Image.open(io.BytesIO(stream), formats=[codec]).size == size:  # No `out` buffer here.
        samples = imagecodecs.jpeg2k_decode(stream)
    if samples is None or samples.shape[1::-1] != size:
        raise ValueError("its picture is not of the stated size")
    return samples
