"""Decoding and limits that photographs, DICOM files and masks share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError

from serrata.errors import InputError
from serrata.io.frames import get_frame_index, list_frame_indices
from serrata.io.opening import MEGABYTE, PathSource, get_source_path, is_path

MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 500 * MEGABYTE
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_PIXEL_LIMIT = f"the limit is {MAX_PIXELS // 1_000_000} million pixels. Export it smaller."

type ImageSource = PathSource | NDArray[Any] | Image.Image


@contextmanager
def open_image(source: ImageSource, frame: int | None = None) -> Iterator[Image.Image]:
    """Yield `source` as a PIL image that the caller may modify. A file is not decoded yet.

    `frame` counts from 1; None requires a single-frame file.
    """
    path = get_source_path(source)
    if not is_path(source):
        image = source.copy() if isinstance(source, Image.Image) else _convert_array(source)
        check_pixel_count(path, *image.size)
        yield image
        return
    with open_multiframe_image(path) as image:
        indices = list_frame_indices(image)
    # Reopened, because a failed seek to a damaged page leaves Pillow's state inconsistent.
    with open_multiframe_image(path) as image:
        image.seek(indices[get_frame_index(path, len(indices), frame)])
        check_pixel_count(path, *image.size)
        yield image


@contextmanager
def open_multiframe_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Read the header only, so that an oversized image is rejected before it is decoded."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a JPEG, PNG, TIFF, BMP or DICOM picture, or its start is damaged. "
            "Export it in one of those formats."
        ) from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} is too large; {_PIXEL_LIMIT}") from None
    with image:
        check_pixel_count(path, *image.size)
        yield image


def _convert_array(array: NDArray[Any]) -> Image.Image:
    """Wrap `array` in an image. A 2D array keeps its values; colour is reduced to 8 bits."""
    name = get_source_path(array)
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name} is not a path, a NumPy array or a PIL image.")
    if array.shape[2:] == (1,):
        array = array[..., 0]
    has_image_shape = array.ndim == 2 or array.shape[2:] in ((3,), (4,))
    if not (has_image_shape and array.size and array.dtype.kind in "buif"):
        raise InputError(
            f"{name} has shape {array.shape} and dtype {array.dtype}; expected numbers with shape "
            "(height, width), (height, width, 3) or (height, width, 4)."
        )
    if array.ndim == 3:
        check_sample_range(name, array)
        return Image.fromarray(convert_to_rgb8(array))
    return Image.fromarray(array if array.dtype in (bool, np.uint8) else array.astype(np.float32))


def check_pixel_count(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width}×{height}; {_PIXEL_LIMIT}")


def check_sample_range(name: Path, samples: NDArray[Any]) -> None:
    """Reject samples whose scale is unknown, such as NaN or those of a standardised image."""
    low, high = samples.min(), samples.max()
    overshoots_one = samples.dtype.kind == "f" and 1 < high < 8
    if overshoots_one or not 0 <= low <= high < 2**16:
        raise InputError(
            f"{name} has values from {low:g} to {high:g}; expected 0 to 255, 0 to 65535, or "
            "floats from 0 to 1."
        )


def convert_to_rgb8(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Convert grey or RGB `samples` of any depth to 8-bit RGB.

    Cameras store 8, 10, 12 or 14 bits in 16 without declaring it; the maximum gives the depth.
    """
    if samples.dtype != np.uint8:
        peak = samples.max()
        if samples.dtype.kind == "f" and peak <= 1:
            samples = np.rint(samples * 255)
        shift = next((bits - 8 for bits in (8, 10, 12, 14) if peak < 2**bits), 8)
        samples = (samples.clip(0).astype(np.uint16) >> shift).astype(np.uint8)
    return np.dstack([samples] * 3) if samples.ndim == 2 else samples
