"""A grader's picture, after the paper on ROP types: background removal, CLAHE, 224 px."""

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.boxes import Box
from serrata.vision.field import Canvas
from serrata.vision.structures import ProbabilityMap

GRADER_INPUT_PX = 224
_CLIP_LIMIT = 4.0
_TILES = (8, 8)
_TYPICAL_CONTRAST = 24

GraderImage = NDArray[np.uint8]
"""RGB, indexed [y, x, channel]."""


def apply_clahe(canvas: Canvas) -> GraderImage:
    """Apply CLAHE to the lightness of the field, and fill its surround with one colour.

    That colour is the field's mean: a black rim would be the strongest edge in every picture.
    """
    pixels = cv2.convertScaleAbs(canvas.pixels)
    inside, outside = canvas.field.view(np.uint8), ~canvas.field
    pixels[outside] = cv2.mean(pixels, inside)[:3]
    lightness, *colour = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab))
    even = cv2.createCLAHE(_CLIP_LIMIT, _TILES).apply(lightness)
    enhanced = cv2.cvtColor(cv2.merge([even, *colour]), cv2.COLOR_Lab2RGB)
    enhanced[outside] = cv2.mean(enhanced, inside)[:3]
    return np.asarray(enhanced, np.uint8)


def insert_ridge_channel(enhanced: GraderImage, probability: ProbabilityMap) -> GraderImage:
    """Replace blue with the square root of the ridge `probability`, which keeps faint ridges."""
    return np.dstack([enhanced[..., :2], (8 * np.sqrt(probability)).astype(np.uint8)])


def crop_square(enhanced: GraderImage, box: Box) -> GraderImage:
    """Crop a square around `box`, which may overhang the canvas, and resize it to 224 px."""
    side = max(box.right - box.left, box.bottom - box.top)
    x, y = box.centre
    shift = np.array([[1, 0, round(side / 2 - x)], [0, 1, round(side / 2 - y)]], float)
    # The rim is never field, so a corner has the surround's colour.
    surround = enhanced[0, 0].tolist()
    square = cv2.warpAffine(enhanced, shift, (side, side), None, cv2.INTER_NEAREST, 0, surround)
    resized = cv2.resize(square, (GRADER_INPUT_PX, GRADER_INPUT_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.uint8)


def convert_to_planes(picture: GraderImage) -> NDArray[np.float32]:
    """Convert to (3, 224, 224) and subtract the mean colour, which identifies the camera."""
    centred = cv2.subtract(picture, cv2.mean(picture), dtype=cv2.CV_32F)  # type: ignore[call-overload]
    return np.ascontiguousarray(centred.transpose(2, 0, 1)) / np.float32(_TYPICAL_CONTRAST)
