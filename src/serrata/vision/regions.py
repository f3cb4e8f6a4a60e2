"""Split a probability map into its connected regions."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.structures import ProbabilityMap


@dataclass(frozen=True, slots=True, eq=False)
class ConnectedRegion:
    outline: NDArray[np.int32]
    """(n, 2) x, y of every border pixel, in order."""
    pixels: NDArray[np.int64]
    """(n, 2) x, y of every pixel within."""
    probabilities: NDArray[np.float64]


def find_regions(probability: ProbabilityMap, level: int) -> list[ConnectedRegion]:
    above = (probability >= level).view(np.uint8)
    outlines, _ = cv2.findContours(above, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    found = []
    for outline in outlines:
        left, top, width, height = cv2.boundingRect(outline)
        filled = np.zeros((height, width), np.uint8)
        cv2.drawContours(filled, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        pixels = np.argwhere(filled)[:, ::-1] + (left, top)
        values = probability[pixels[:, 1], pixels[:, 0]] / 255
        found.append(ConnectedRegion(outline[:, 0].astype(np.int32), pixels, values))
    return found


def keep_regions(
    probability: ProbabilityMap, kept: Iterable[ConnectedRegion], level: int
) -> ProbabilityMap:
    """Clear `probability` outside the regions `kept`, preserving their soft edges."""
    filled = np.zeros_like(probability)
    for region in kept:
        cv2.drawContours(filled, [region.outline], 0, 255, cv2.FILLED)
    edged = np.minimum(probability, cv2.dilate(filled, np.ones((3, 3), np.uint8)))
    return np.maximum(edged, filled & level).astype(np.uint8, copy=False)


def contains_points(mask: NDArray[np.bool_], points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return whether each x, y of `points` lies on `mask`; False outside its frame."""
    pixels = np.round(points).astype(int)
    held = pixels.clip(0, np.array(mask.shape[::-1]) - 1)
    return mask[held[..., 1], held[..., 0]] & (held == pixels).all(axis=-1)
