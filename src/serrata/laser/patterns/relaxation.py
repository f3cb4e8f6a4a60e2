"""Soft-disc relaxation, which separates overlapping spots within a region."""

import numpy as np

from serrata.laser.patterns.points import Points, find_close_pairs
from serrata.laser.patterns.region import AllowedMask

# Spots are pushed a little further than the pitch, so that they pass it in few steps.
OVERSHOOT = 1.008
NEIGHBOURHOOD = 1.45
STIFFNESS = 0.45
MOMENTUM = 0.7


def relax_spots(spots: Points, region: AllowedMask, pitch: float, steps: int) -> Points:
    """Move `spots` as soft discs with momentum for `steps`. Some may still be too close."""
    first, second = find_close_pairs(spots, NEIGHBOURHOOD * pitch)
    previous = spots
    for _ in range(steps):
        offsets = spots.take(first) - spots.take(second)
        push = offsets * np.maximum(
            STIFFNESS * OVERSHOOT * pitch / (np.abs(offsets) + 1e-9) - STIFFNESS, 0
        )
        moved = spots + MOMENTUM * (spots - previous)
        np.add.at(moved, first, push)
        np.subtract.at(moved, second, push)
        previous, spots = spots, region.clamp_points(moved)
    return spots
