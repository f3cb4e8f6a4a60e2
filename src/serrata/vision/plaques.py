"""Broad bright patches: plaques of exudate, atrophy or glare.

The network sees each pixel against its near surroundings, so it can miss the flat inside of one.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.field import Canvas

_SEARCH_PX = 256
_SURROUND_PX = 127
_MIN_BRIGHTNESS_RATIO = 1.35
_NOISE_LEVEL = 2


def find_plaques(canvas: Canvas, disc: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Find retina whose green channel is much brighter than its wide surround."""
    shrink = _SEARCH_PX / (2 * canvas.radius)

    def downscale(plane: NDArray[np.float32]) -> cv2.typing.MatLike:
        size = np.ceil(shrink * np.array(plane.shape[::-1])).astype(int).tolist()
        return cv2.convertScaleAbs(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))

    def make_kernel(diameter_px: int) -> cv2.typing.MatLike:
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter_px, diameter_px))

    green, lit = downscale(canvas.pixels[..., 1]), downscale(canvas.field * np.float32(255)) == 255
    if not lit.any():
        return np.zeros_like(disc)
    green[~lit] = np.median(green[lit])
    bright = green > _MIN_BRIGHTNESS_RATIO * cv2.medianBlur(green, _SURROUND_PX) + _NOISE_LEVEL
    bright &= cv2.dilate(downscale(disc * np.float32(1)), make_kernel(13)) == 0
    broad = cv2.morphologyEx(bright * np.uint8(255), cv2.MORPH_OPEN, make_kernel(5))
    return np.asarray(cv2.resize(broad, disc.shape[::-1]) > 0) & canvas.field
