"""Black out all but the retina, so that no burnt-in name or date leaves with a photograph.

Writing is found by what no retina shows through a camera's optics, and not by its letters' shapes:
a foreign tint, or a cluster of edges that are sharper than the photograph's grain.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from serrata.vision.field import FIELD_DIAMETER_PX, erode_mask, find_field

Uint8Image = NDArray[np.uint8]

_RIM, _MARGIN = 1 / 100, 1 / 32  # Of the frame's longer side.
_MIN_KEPT_FRACTION = 0.7
_MIN_TEXT_LEVEL = 60
_LETTER_PX, _WORD_PX = (11, 11), (25, 7)
_MAX_TINT = 3.3
_MAX_HORIZONTAL_SHARPNESS = 2.3
_MAX_VERTICAL_SHARPNESS = 3.1  # Interlaced video gives upright vessels a comb's edge.


def redact_photograph(pixels: Uint8Image) -> Uint8Image | None:
    """Black out text and the surround, keeping the size; None if too little retina would remain.

    Writing in the field takes with it the whole strip out to the frame's edge, and so any part of
    the caption that was too faint to find.
    """
    rim, margin = (round(share * max(pixels.shape)) for share in (_RIM, _MARGIN))
    lit = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillConvexPoly(lit, find_field(pixels).round().astype(np.int32), 1)
    field = erode_mask(lit.view(bool), rim)
    # A caption in the surround may end with a letter or two just inside the field.
    outside = (cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)[..., 2] > _MIN_TEXT_LEVEL) & ~_dilate_mask(
        lit, rim
    )
    kept = field & ~_dilate_mask(outside, margin)
    for x, y, width, height in _find_text_boxes(pixels, field.view(np.uint8)):
        rows, top, depth = (kept, y, height) if width >= height else (kept.T, x, width)
        if 2 * top + depth < len(rows):
            rows[: top + depth + margin] = False
        else:
            rows[max(top - margin, 0) :] = False
    return pixels * kept[..., None] if kept.sum() > _MIN_KEPT_FRACTION * field.sum() else None


def _dilate_mask(mask: NDArray[np.bool_] | Uint8Image, px: int) -> NDArray[np.bool_]:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((2 * px + 1,) * 2, np.uint8)), bool)


def _find_text_boxes(pixels: Uint8Image, field: Uint8Image) -> Iterator[NDArray[np.int64]]:
    """Yield left, top, width and height of each text region, at two scales for a large frame."""
    usual = FIELD_DIAMETER_PX / max(field.shape)
    for zoom in {min(usual, 1), min(2 * usual, 1)}:
        small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        inside = cv2.resize(field, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        found = _compute_tint(small, inside) > _MAX_TINT
        found |= _compute_stroke_sharpness(grey, inside) > _MAX_HORIZONTAL_SHARPNESS
        found |= _compute_stroke_sharpness(grey.T, inside.T).T > _MAX_VERTICAL_SHARPNESS
        words = _dilate_mask(found, 4).view(np.uint8)
        for outline in cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            yield np.ceil(np.divide(cv2.boundingRect(outline), zoom)).astype(np.int64)


def _compute_tint(pixels: MatLike, inside: MatLike) -> MatLike:
    """Score colours foreign to a retina, whose red and green vary together and more than blue."""
    red, green, blue = cv2.split(pixels.astype(np.float32) - cv2.medianBlur(pixels, 21))
    rise, fall = np.maximum(red, green).clip(0), -np.minimum(red, green).clip(max=0)
    beyond = np.maximum(blue - rise, -blue - fall) / 2  # Blue is the noisiest channel.
    foreign = np.maximum(np.minimum(rise, fall), beyond)
    return cv2.blur(foreign * inside, _LETTER_PX)


def _compute_stroke_sharpness(grey: MatLike, inside: MatLike) -> MatLike:
    """Compute the sharpness of vertical strokes in a word-sized window, relative to the noise."""
    kernel = np.tile(np.array([-1, 2, -1], np.float32) / 3, (3, 1))
    word = cv2.blur(np.abs(cv2.filter2D(grey, cv2.CV_32F, kernel)).clip(0, 40) * inside, _WORD_PX)
    share = cv2.blur(inside.astype(np.float32), _WORD_PX).clip(0.05)
    eighths = cv2.medianBlur(cv2.convertScaleAbs(word / share, alpha=8), 51)
    return word / (eighths.astype(np.float32) / 8 + 1)
