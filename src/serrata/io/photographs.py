"""The reader of photographs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from serrata.errors import InputError
from serrata.io.dicom import (
    get_non_colour_modality,
    get_retinal_um_per_px,
    read_dicom_header,
    read_dicom_pixels,
)
from serrata.io.opening import get_source_path, is_path, translate_read_errors
from serrata.io.pixels import (
    MAX_IMAGE_BYTES,
    ImageSource,
    check_sample_range,
    convert_to_rgb8,
    open_image,
)

MODALITY_PNG_KEY = "Serrata modality"
SYNTHETIC_COMMENT = "Synthetic image made by Serrata"
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
# Palettes that keep a photograph's result step by 2-6 levels, or are dithered; those that step by
# 8 or more gave most normal eyes a ridge.
_COARSE_STEP, _COARSE_DITHERED_STEP = 7, 40
_FLAT_FRACTION, _DITHERED_FRACTION = 0.02, 0.4  # Of pixels that differ from their neighbour.


@dataclass(frozen=True, eq=False)
class DecodedPhotograph:
    pixels: NDArray[np.uint8]
    """Upright, read-only RGB, indexed [y, x, channel]."""
    size: tuple[int, int]
    """The upright (width, height) at full resolution, even if `pixels` is downscaled."""
    um_per_px: float | None = None
    """The device's scale at the retina, at `size`. Only DICOM files state one."""
    non_colour_modality: str | None = None
    """What the header says the image is, if not a colour photograph: "OCT scan", for example."""
    is_synthetic: bool = False
    """Whether the header has `SYNTHETIC_COMMENT`."""

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = False


def read_photograph(
    source: ImageSource | DecodedPhotograph,
    *,
    min_size_px: int | None = None,
    frame: int | None = None,
) -> DecodedPhotograph:
    """Read a JPEG, PNG, TIFF, BMP or DICOM file, an RGB array or a PIL image.

    With `min_size_px`, a JPEG file is decoded at 1/2, 1/4 or 1/8 size, which is several times
    faster, as long as both sides keep that many pixels. A file with several frames or pages needs
    `frame`, counted from 1. A `DecodedPhotograph` is returned as it is.
    """
    if isinstance(source, DecodedPhotograph):
        return source
    path = get_source_path(source)
    with translate_read_errors(source, "photograph", MAX_IMAGE_BYTES):
        if is_path(source) and (header := read_dicom_header(path)) is not None:
            pixels = read_dicom_pixels(path, header, frame)
            scale, modality = get_retinal_um_per_px(header), get_non_colour_modality(header)
            return DecodedPhotograph(pixels, (pixels.shape[1], pixels.shape[0]), scale, modality)
        with open_image(source, frame) as image:
            pixels, size = _decode_image(source, image, min_size_px)
            is_synthetic = image.info.get("comment") in (
                SYNTHETIC_COMMENT,
                SYNTHETIC_COMMENT.encode(),
            )
            modality = image.info.get(MODALITY_PNG_KEY)
            return DecodedPhotograph(pixels, size, None, modality, is_synthetic)


def _decode_image(
    source: ImageSource, image: Image.Image, min_size_px: int | None
) -> tuple[NDArray[np.uint8], tuple[int, int]]:
    """Return the upright pixels, and the upright size at full resolution."""
    path, (width, height) = get_source_path(source), image.size
    if image.format in ("JPEG", "MPO"):
        is_transposed = image.getexif().get(ExifTags.Base.Orientation) in _TRANSPOSED_ORIENTATIONS
        if min_size_px:
            image.draft(None, (min_size_px, min_size_px))
        return _decode_upright_rgb(image), (height, width) if is_transposed else (width, height)
    if image.mode == "F" and not is_path(source):
        check_sample_range(path, np.asarray(image))
    is_16_bit = image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", ""))
    pixels = _decode_16_bit_colour(path, image) if is_16_bit else _decode_upright_rgb(image)
    if image.mode == "P" and _is_banded(pixels):
        raise InputError(
            f"{path} has too coarse a colour palette: its bands would be read as ridges. "
            "Export the photograph in full colour."
        )
    return pixels, (pixels.shape[1], pixels.shape[0])


def _decode_upright_rgb(image: Image.Image) -> NDArray[np.uint8]:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return convert_to_rgb8(np.asarray(image))
    if image.mode in ("RGBA", "LA", "PA") or (image.mode == "P" and image.has_transparency_data):
        rgba = np.asarray(image.convert("RGBA"))
        visible = rgba[..., 3:] > 0
        # A transparent surround may hide any colour; some programs leave all of alpha at zero.
        return rgba[..., :3] * (visible if visible.any() else ~visible)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _is_banded(pixels: NDArray[np.uint8]) -> bool:
    rows = pixels[:: len(pixels) // 200 + 1].astype(int)
    steps = np.abs(np.diff(rows, axis=1)).max(axis=2)[rows[:, 1:].any(axis=2)]
    fraction = np.count_nonzero(steps) / max(steps.size, 1)
    max_step = _COARSE_DITHERED_STEP if fraction > _DITHERED_FRACTION else _COARSE_STEP
    return bool(fraction > _FLAT_FRACTION and np.median(steps[steps > 0]) > max_step)


def _decode_16_bit_colour(path: Path, image: Image.Image) -> NDArray[np.uint8]:
    """Decode with OpenCV. Pillow keeps only the high byte, so 12-bit data would be nearly black."""
    import cv2

    image.load()  # Pillow describes the damage in a corrupt file; OpenCV only returns nothing.
    flags, index = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH, image.tell()
    _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), flags, range=(index, index + 1))
    if not pages:
        raise ValueError("unsupported 16-bit layout")
    return np.ascontiguousarray(convert_to_rgb8(pages[0][..., 2::-1]))
