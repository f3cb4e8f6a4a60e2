"""The mask of allowed spot centres, with the geometric queries that the patterns need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.laser.patterns.points import Flags, Points, to_xy

EROSION_KERNEL = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class AllowedMask:
    """Allowed pixels, as ones among zeros.

    A point between pixel centres belongs to the region only if every pixel around it does, so it
    lands on an allowed pixel however it is rounded.
    """

    mask: NDArray[np.uint8]

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def diagonal(self) -> float:
        return float(np.hypot(*self.mask.shape))

    @cached_property
    def _outlines(self) -> Sequence[cv2.typing.MatLike]:
        return cv2.findContours(self.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]

    @cached_property
    def edge(self) -> Points:
        """The outline of each component and hole, pixel by pixel in contour order."""
        return _concatenate_outlines(self._outlines)

    def find_corners(self, tolerance: float) -> Points:
        return _concatenate_outlines(
            [cv2.approxPolyDP(line, tolerance, True) for line in self._outlines]
        )

    def upsample_mask(self, factor: int) -> AllowedMask:
        """Return the same region on a grid that is `factor` times finer."""
        mask = self.mask
        for axis in (1, 0):
            indices = np.arange((mask.shape[axis] - 1) * factor + 1)
            mask = mask.take(indices // factor, axis) & mask.take(-(-indices // factor), axis)
        return AllowedMask(mask)

    def contains_points(self, points: Points) -> Flags:
        x, y = points.real, points.imag
        height, width = self.mask.shape
        kept = (x >= 0) & (y >= 0) & (x <= width - 1) & (y <= height - 1)
        xy = to_xy(points[kept])
        (left, top), (right, bottom) = np.floor(xy).astype(int).T, np.ceil(xy).astype(int).T
        mask = self.mask
        kept[kept] = mask[top, left] & mask[top, right] & mask[bottom, left] & mask[bottom, right]
        return kept

    def sample_points(self, count: int) -> Points:
        """Return about `count` evenly spread pixels, plus edge pixels to cover thin parts."""
        step = max(1, round((self.area / count) ** 0.5))
        y, x = np.nonzero(self.mask[step // 2 :: step, step // 2 :: step])
        grid = (x * step + step // 2) + 1j * (y * step + step // 2)
        return np.concatenate([grid, self.edge[:: 3 * step]])

    def clamp_points(self, points: Points) -> Points:
        """Move the `points` that lie outside the region to about the nearest position inside."""
        labels, low, high = self._boxes
        xy = np.minimum(np.maximum(to_xy(points), 0), high[0])
        pixel = (xy + 0.5).astype(np.intp)
        box = labels.take(pixel[:, 1] * labels.shape[1] + pixel[:, 0])
        xy = np.minimum(np.maximum(xy, low.take(box, 0)), high.take(box, 0))
        return xy.view(np.complex128).ravel()

    @cached_property
    def _boxes(self) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]:
        """For each pixel the number of a box to clamp into, and the corners of those boxes.

        Box 0 is the whole array, for inner pixels. Any other pixel gets a small box within the
        region at the nearest edge pixel: a box, not a point, lets spots slide along the edge.
        """
        inner = cv2.erode(
            self.mask, EROSION_KERNEL, borderType=cv2.BORDER_CONSTANT, borderValue=[0]
        )
        rim = self.mask > inner
        labels = cv2.distanceTransformWithLabels(
            (~rim).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )[1].astype(np.int32, copy=False)
        labels[inner.view(bool)] = 0
        y, x = np.divmod(np.flatnonzero(rim), rim.shape[1])
        px = x + 1j * y
        left, right, up, down = (
            step * self.contains_points(px + step) for step in (-1, 1, -1j, 1j)
        )
        corners = [
            self.contains_points(px + across + along)
            for across in (left, right)
            for along in (up, down)
        ]
        is_full = np.all(corners, axis=0)
        low = np.append(0, px + left + up * is_full)
        high = np.append(complex(*rim.shape[::-1]) - (1 + 1j), px + right + down * is_full)
        return labels, to_xy(low), to_xy(high)


def _concatenate_outlines(outlines: Sequence[cv2.typing.MatLike]) -> Points:
    return np.concatenate(outlines).astype(np.float64).view(np.complex128).ravel()
