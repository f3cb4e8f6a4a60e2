"""Encode a synthetic image so that the readers recognise it as synthetic."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from serrata.io.photographs import SYNTHETIC_COMMENT


def encode_synthetic_image(
    pixels: NDArray[np.uint8], suffix: str = ".jpg", *, quality: int = 92
) -> bytes:
    """Encode `pixels` as JPEG or PNG, by `suffix`, with `SYNTHETIC_COMMENT` in the header."""
    image_format = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}[suffix.lower()]
    chunks, stream = PngInfo(), io.BytesIO()
    chunks.add_text("comment", SYNTHETIC_COMMENT)
    Image.fromarray(pixels).save(
        stream, image_format, quality=quality, comment=SYNTHETIC_COMMENT, pnginfo=chunks
    )
    return stream.getvalue()
