"""Recognise an angiogram whose file does not say that it is one."""

import cv2
import numpy as np

from serrata.vision.field import erode_mask
from serrata.vision.structures import Structures

_MAX_GREY_CHROMA = 3
_MAX_GREEN_TO_RED = 1.8
_MIN_DARK_LINE_RATIO = 1.02
_RIM_PX = 14


def is_angiogram(structures: Structures) -> bool:
    """Return whether the pixels are fluorescein green, or grey with vessels that are not dark."""
    canvas = structures.canvas
    samples = canvas.pixels[::24, ::24][canvas.field[::24, ::24]]
    red, green, blue = samples.mean(axis=0)
    if green > _MAX_GREEN_TO_RED * red and green > blue:
        return True
    if np.ptp(samples, axis=1).mean() > _MAX_GREY_CHROMA:
        return False
    smooth = cv2.GaussianBlur(structures.contrast, (0, 0), 1.5)
    detail = (smooth - cv2.GaussianBlur(smooth, (0, 0), 4))[erode_mask(canvas.field, _RIM_PX)]
    if not detail.size:
        return False
    darkest, brightest = np.percentile(detail, [2, 98])
    return bool(-darkest < _MIN_DARK_LINE_RATIO * brightest)
