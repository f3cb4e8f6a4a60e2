"""Square and hexagonal lattices, rotated and translated to hold the most spots."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from serrata.laser.patterns.points import Points
from serrata.laser.patterns.region import AllowedMask

ANGLES = 90
# The angle matters less as a region grows, so fewer are tried beyond the size of a whole macula.
MACULA_POINTS = 5000
SHIFTS_PER_PITCH = 10
# Sums of multiples of this are exact in floating point, so rounding never shortens the pitch.
COORDINATE_QUANTUM = 2.0**-20


@dataclass(frozen=True)
class Lattice:
    """The points i + j * `slant`, for whole i and j, times the pitch."""

    slant: complex

    def fit_region(self, region: AllowedMask, pitch: float, seed: int) -> Points:
        """Fit one lattice to the whole region."""
        rotated = self._search_rotations(region, pitch)
        return max(
            *self._list_axis_aligned(region, pitch),
            rotated[region.contains_points(rotated)],
            key=len,
        )

    def fit_components(self, region: AllowedMask, pitch: float, seed: int) -> Points:
        """Fit a lattice to each connected component, largest first, clear of earlier spots."""
        free = region.mask.copy()
        spots = []
        outlines, hierarchy = cv2.findContours(free, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        borders = [line for line, links in zip(outlines, hierarchy[0], strict=True) if links[3] < 0]
        for border in sorted(borders, key=cv2.contourArea, reverse=True):
            left, top, width, height = cv2.boundingRect(border)
            window = np.s_[top : top + height, left : left + width]
            component = region.mask[window].copy()
            cv2.floodFill(component, None, (border[0, 0] - (left, top)).tolist(), [2], flags=8)
            component = (component == 2).view(np.uint8) & free[window]
            x, y, width, height = cv2.boundingRect(component)
            if not width:
                continue
            crop = AllowedMask(component[y : y + height, x : x + width])
            fitted = crop.edge[:1] if crop.diagonal < pitch else self.fit_region(crop, pitch, seed)
            spots.append(fitted + complex(left + x, top + y))
            if len(borders) > 1:
                _exclude_neighbourhoods(spots[-1], free, pitch)
        return np.concatenate(spots)

    def _list_axis_aligned(self, region: AllowedMask, pitch: float) -> list[Points]:
        """Return the horizontal and vertical lattices, which fit boxes and lines exactly."""
        across = math.ceil(pitch / COORDINATE_QUANTUM / 2) * COORDINATE_QUANTUM * 2
        rise = math.ceil(across * self.slant.imag / COORDINATE_QUANTUM) * COORDINATE_QUANTUM
        count = math.ceil(max(region.mask.shape) / rise)
        column, row = np.arange(-count, count + 1), np.arange(-count, count + 1)[:, None]
        points = ((column + row * self.slant.real % 1) * across + 1j * row * rise).ravel()
        first = int(region.mask[0].argmax())
        return [
            lattice[region.contains_points(lattice)]
            for lattice in (first + points, first + 1j * points)
        ]

    def _search_rotations(self, region: AllowedMask, pitch: float) -> Points:
        """Count the points inside at every angle and shift, and return the best lattice.

        One point's contribution to the count at each shift is the window of the region beside it.
        """
        stride = max(1, round(pitch / SHIFTS_PER_PITCH))
        span = math.ceil(pitch)
        mask = region.mask
        cells = mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:]
        height, width = cells.shape
        windows = _build_strided_windows(cells, span, stride)
        radius = region.diagonal / 2 + pitch
        count = math.ceil(radius / pitch / self.slant.imag)
        steps = np.arange(-count, count + 1)
        unit = (steps + steps[:, None] * self.slant).ravel()
        unit = unit[np.abs(unit) * pitch <= radius] * (pitch + 4 * COORDINATE_QUANTUM)
        middle = complex(width - span, height - span) / 2
        angles = max(ANGLES // 3, min(ANGLES, round(ANGLES * (MACULA_POINTS / len(unit)) ** 0.5)))
        rotations = np.exp(1j * np.angle(self.slant) * np.arange(angles) / angles)

        def search_batch(rotations: Points) -> tuple[int, Points]:
            points = rotations[:, None] * unit
            near = (np.abs(points.real) <= width / 2 + span) & (
                np.abs(points.imag) <= height / 2 + span
            )
            points = middle + points.compress(near.any(0), axis=1)
            x = np.clip(points.real + span, 0, width + span).astype(np.intp)
            y = np.clip(points.imag + span, 0, height + span).astype(np.intp)
            hits = windows[y % stride, x % stride, y // stride, x // stride]
            counts = hits.sum(1, dtype=np.min_scalar_type(len(unit)))
            index, down, across = np.unravel_index(counts.argmax(), counts.shape)
            return int(counts.max()), points[index] + stride * complex(across, down)

        batches = np.array_split(rotations, min(angles, len(unit) // 100 + 1))
        return max(map(search_batch, batches), key=lambda result: result[0])[1]


def _build_strided_windows(cells: NDArray[np.uint8], span: int, stride: int) -> NDArray[np.uint8]:
    """Return every `stride`th cell of each window, stored contiguously for fast reads."""
    padded = np.pad(cells, [(span, span + stride - (n + 2 * span) % stride) for n in cells.shape])
    phases = padded.reshape(len(padded) // stride, stride, -1, stride).transpose(1, 3, 0, 2)
    side = math.ceil(span / stride)
    return sliding_window_view(phases.copy(), (side, side), axis=(2, 3))


def _exclude_neighbourhoods(spots: Points, free: NDArray[np.uint8], pitch: float) -> None:
    # With the extra half, a point between four free pixels is a full pitch away too.
    limit = pitch**2 + 0.5
    reach = math.ceil(pitch) + 2
    rows, columns = np.arange(free.shape[0]), np.arange(free.shape[1])
    for spot in spots.tolist():
        down = slice(max(int(spot.imag) - reach, 0), int(spot.imag) + reach)
        across = slice(max(int(spot.real) - reach, 0), int(spot.real) + reach)
        threshold = limit - (rows[down, None] - spot.imag) ** 2
        free[down, across] &= (columns[across] - spot.real) ** 2 >= threshold


SQUARE = Lattice(1j)
HEXAGONAL = Lattice(complex(0.5, 3**0.5 / 2))
