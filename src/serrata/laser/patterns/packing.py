"""The public functions `pack` and `gaps`."""

import math
from enum import StrEnum
from numbers import Integral, Real

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.errors import InputError, check_choice
from serrata.laser.patterns import greedy
from serrata.laser.patterns.caps import PatternFunction, arrange_with_cap
from serrata.laser.patterns.dense import arrange_dense
from serrata.laser.patterns.even import arrange_even
from serrata.laser.patterns.lattices import HEXAGONAL, SQUARE
from serrata.laser.patterns.points import build_tree, to_xy
from serrata.laser.patterns.region import AllowedMask

# Integer positions waste area at a small pitch, so the mask is upsampled while memory allows.
MIN_WORKING_PITCH = 20
MAX_UPSAMPLED_PIXELS = 16_000_000


class Pattern(StrEnum):
    """An arrangement of spots. Any function that takes one also takes its value, such as "even"."""

    RANDOM = "random"
    SQUARE = "square"
    HEXAGONAL = "hexagonal"
    WAVE = "wave"
    BOUNDARY = "boundary"
    ADAPTIVE_BOUNDARY = "adaptive-boundary"
    ORDERED = "ordered"
    SQUARE_ISLAND = "square-island"
    HEXAGONAL_ISLAND = "hexagonal-island"
    DENSE = "dense"
    EVEN = "even"


# Usually the fullest first, because `dense` stops at the first that reaches a cap.
BASELINE_PATTERNS: dict[Pattern, PatternFunction] = {
    Pattern.ADAPTIVE_BOUNDARY: greedy.arrange_adaptive_boundary,
    Pattern.BOUNDARY: greedy.arrange_boundary,
    Pattern.ORDERED: greedy.arrange_ordered,
    Pattern.WAVE: greedy.arrange_wave,
    Pattern.HEXAGONAL_ISLAND: HEXAGONAL.fit_components,
    Pattern.SQUARE_ISLAND: SQUARE.fit_components,
    Pattern.RANDOM: greedy.arrange_random,
    Pattern.HEXAGONAL: HEXAGONAL.fit_region,
    Pattern.SQUARE: SQUARE.fit_region,
}


def parse_pattern(name: str) -> Pattern:
    check_choice("pattern", name, list(Pattern))
    return Pattern(name)


def pack(
    allowed: ArrayLike,
    pitch_px: float,
    pattern: Pattern | str,
    *,
    max_spots: int | None = None,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Place spots in a region, and return their (n, 2) centres x, y from top to bottom.

    Args:
        allowed: A boolean array, true at `[y, x]` where a centre may lie. Centres may fall between
            pixels, but only between allowed ones.
        pitch_px: The minimum distance between centres, 1 or more.
        pattern: The arrangement of the spots.
        max_spots: A cap. Where more would fit, this many are spread over the whole region.
        seed: The random seed.

    Example:
        >>> pack(np.ones((1, 21), bool), 10, "ordered").tolist()
        [[0.0, 0.0], [10.0, 0.0], [20.0, 0.0]]
    """
    mask = _validate_mask(allowed).view(np.uint8)
    pattern = parse_pattern(pattern)
    _check_settings(pitch_px, max_spots, seed)
    if max_spots == 0 or not mask.any():
        return np.empty((0, 2))
    left, top, width, height = cv2.boundingRect(mask)
    region = AllowedMask(np.minimum(mask[top : top + height, left : left + width], 1))
    pitch, factor = min(float(pitch_px), region.diagonal), 1
    while (
        pitch * factor < MIN_WORKING_PITCH
        and region.mask.size * (2 * factor) ** 2 <= MAX_UPSAMPLED_PIXELS
    ):
        factor *= 2
    if factor > 1:
        region, pitch = region.upsample_mask(factor), pitch * factor
    if pattern == Pattern.DENSE:
        spots = arrange_dense(BASELINE_PATTERNS.values(), region, pitch, seed, max_spots)
    elif pattern == Pattern.EVEN:
        spots = arrange_even(region, pitch, seed, max_spots)
    else:
        spots = arrange_with_cap(BASELINE_PATTERNS[pattern], region, pitch, seed, max_spots)
    spots = spots / factor + complex(left, top)
    return to_xy(spots[np.lexsort((spots.real, spots.imag))])


def gaps(allowed: ArrayLike, spots: ArrayLike) -> NDArray[np.float64]:
    """Return the distance in pixels from each allowed pixel, in scan order, to its nearest spot.

    Args:
        allowed: A boolean array, indexed `[y, x]`.
        spots: The (n, 2) centres x, y. With none, every distance is infinite.

    Example:
        >>> gaps(np.ones((1, 3), bool), [(0, 0)]).tolist()
        [0.0, 1.0, 2.0]
    """
    mask = _validate_mask(allowed)
    centres = np.asarray(spots, np.float64)
    if centres.size and (centres.shape[1:] != (2,) or not np.isfinite(centres).all()):
        raise InputError(f"spots has shape {centres.shape}; it must be rows of finite x, y.")
    x, y = centres.reshape(-1, 2).T
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return build_tree(x + 1j * y).query(np.column_stack([columns, rows]))[0]


def _validate_mask(allowed: ArrayLike) -> NDArray[np.bool_]:
    mask = np.asarray(allowed)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise InputError(
            f"allowed is {mask.dtype} of shape {mask.shape}; it must be a 2-D boolean array."
        )
    if mask.dtype.kind != "b" and not ((mask == 0) | (mask == 1) | (mask == 255)).all():
        raise InputError(
            f"allowed holds values from {mask.min()} to {mask.max()}; it must be boolean, or 0 "
            "with 1 or 255. Apply a threshold first."
        )
    return np.ascontiguousarray(mask, bool)


def _check_settings(pitch_px: object, max_spots: object, seed: object) -> None:
    if not (isinstance(pitch_px, Real) and 1 <= float(pitch_px) < math.inf):
        message = f"`pitch_px` is {pitch_px!r}; it must be a finite number, 1 or more."
        raise InputError(message, parameter="pitch_px", value=pitch_px)
    for name, value in (("max_spots", 0 if max_spots is None else max_spots), ("seed", seed)):
        if not isinstance(value, Integral) or value < 0:
            message = f"`{name}` is {value!r}; it must be a whole number, 0 or more."
            raise InputError(message, parameter=name, value=value)
