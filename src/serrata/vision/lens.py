"""Find the lens in an indirect ophthalmoscope's frame, among a lit room, a hand and a face."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

_MIN_RADIUS_FRACTION = 0.2
"""Of the frame's shorter side. An optic disc is a bright circle too, but a smaller one."""
_MAX_CANDIDATES = 12
_SEARCH_PX = 12
_EDGE_PX = 3
_MIN_COLOUR_STEP = 25
_MIN_RIM_FRACTION = 0.75
_MIN_RED = 50
_MAX_BLUE_TO_RED = 0.8
_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(90) / 90)


def find_lens(pixels: MatLike) -> NDArray[np.float64] | None:
    """Find the x, y outline of the retina in the lens; `pixels` is RGB, about 320 px wide."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), 1)
    least = round(_MIN_RADIUS_FRACTION * min(pixels.shape[:2]))
    candidates: list[list[float]] = []
    # Against skin the retina may stand out only in blue, and against the lens's ring in red.
    for channel in cv2.split(smooth)[::2]:
        found = cv2.HoughCircles(
            channel, cv2.HOUGH_GRADIENT_ALT, 1, 4, param1=120, param2=0.7, minRadius=least
        )
        candidates += [] if found is None else found[0, :_MAX_CANDIDATES].tolist()
    # The smallest, since the ring that holds the lens has an outer edge too.
    for x, y, rough in sorted(candidates, key=lambda circle: circle[2]):
        centre, radius = _refine_circle(smooth, complex(x, y), rough)
        if radius >= least and _contains_retina(smooth, centre, radius):
            rim = centre + radius * _UNIT_CIRCLE
            outline = np.column_stack([rim.real, rim.imag])
            return outline.clip(0, np.array(pixels.shape[1::-1]) - 1)
    return None


def _sample_rings(pixels: MatLike, centre: complex, radii: ArrayLike) -> NDArray[np.float64]:
    """Sample colours on concentric circles, indexed [radius, angle, channel]."""
    points = centre + np.outer(np.asarray(radii), _UNIT_CIRCLE)
    x = points.real.round().astype(int).clip(0, pixels.shape[1] - 1)
    y = points.imag.round().astype(int).clip(0, pixels.shape[0] - 1)
    return pixels[y, x].astype(float)


def _refine_circle(pixels: MatLike, centre: complex, radius: float) -> tuple[complex, float]:
    """Move a Hough circle, which may be imprecise or on the mount, to the innermost strong edge."""
    radii = radius + np.arange(-_SEARCH_PX, _SEARCH_PX)
    rings = _sample_rings(pixels, centre, radii)
    steps = np.linalg.norm(rings[2:] - rings[:-2], axis=2)
    edge = radii[1 + (steps >= 0.6 * steps.max(axis=0)).argmax(axis=0)]
    terms = np.column_stack([_UNIT_CIRCLE.real, _UNIT_CIRCLE.imag, np.ones(len(_UNIT_CIRCLE))])
    kept = np.ones(len(edge), bool)
    for _ in range(3):  # Fingers and glare hide some of the edge.
        fit = np.linalg.lstsq(terms[kept], edge[kept])[0]
        error = np.abs(terms @ fit - edge)
        kept = error <= np.quantile(error, _MIN_RIM_FRACTION)
    return centre + complex(fit[0], fit[1]), float(fit[2])


def _contains_retina(pixels: MatLike, centre: complex, radius: float) -> bool:
    """Return whether the circle has a sharp edge nearly all round, and is red-orange inside."""
    inner, outer = _sample_rings(pixels, centre, [radius - _EDGE_PX, radius + _EDGE_PX])
    sharp = (np.linalg.norm(inner - outer, axis=1) > _MIN_COLOUR_STEP).mean() >= _MIN_RIM_FRACTION
    within = _sample_rings(pixels, centre, radius * np.array([0.3, 0.6, 0.8]))
    red, _, blue = np.median(within, axis=(0, 1))
    return bool(sharp and red > _MIN_RED and blue < _MAX_BLUE_TO_RED * red)
