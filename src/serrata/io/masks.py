"""Read and write masks: boolean arrays indexed [y, x]."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from serrata.errors import InputError
from serrata.io.opening import get_source_path, translate_read_errors
from serrata.io.outputs import write_bytes
from serrata.io.pixels import MAX_IMAGE_BYTES, ImageSource, open_image


def read_mask(source: ImageSource, size: tuple[int, int] | None) -> NDArray[np.bool_]:
    """Return the pixels above half the maximum. `size` is the photograph's (width, height)."""
    levels = read_mask_levels(source, size)
    return levels > (levels.max() / 2).astype(levels.dtype)  # The cast avoids a float copy.


def read_mask_levels(source: ImageSource, size: tuple[int, int] | None) -> NDArray[Any]:
    """Return the intensity of each pixel of a mask, in the units of `source`."""
    path = get_source_path(source)
    with translate_read_errors(source, "mask", MAX_IMAGE_BYTES), open_image(source) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if size is not None and image.size != tuple(size):
            raise InputError(
                f"{path} is {image.width}×{image.height} but its photograph is "
                f"{size[0]}×{size[1]}. Export the mask at the photograph's size."
            )
        levels = _extract_levels(image)
        if image.mode == "F" and not np.isfinite(levels).all():
            raise InputError(f"{path} contains NaN or infinity. Use 0 outside the mask.")
        return levels


def write_mask(path: str | Path, mask: NDArray[np.bool_]) -> None:
    """Write an 8-bit grey PNG of 0 and 255, which every viewer and library reads alike."""
    import cv2  # Several times faster here than Pillow.

    write_bytes(Path(path), cv2.imencode(".png", (mask != 0) * np.uint8(255))[1].tobytes())


def _extract_levels(image: Image.Image) -> NDArray[Any]:
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    if image.mode != "P" and len(image.getbands()) == 1:
        return np.asarray(image)
    red, green, blue, alpha = (np.asarray(band) for band in image.convert("RGBA").split())
    colour = np.maximum(np.maximum(red, green), blue)
    if alpha.min() == alpha.max():
        return colour
    premultiplied = colour.astype(np.uint16) * alpha
    is_layer = np.mean(alpha == 0) > 0.5 or not premultiplied.any()
    return alpha if is_layer else premultiplied  # On a layer, black strokes count too.
