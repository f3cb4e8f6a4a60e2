"""The occupancy grid of the greedy patterns."""

import math
from collections.abc import Iterable

import numpy as np

from serrata.laser.patterns.points import Indices, Points
from serrata.laser.patterns.region import AllowedMask


class OccupancyGrid:
    """The pixels that can still take a spot.

    A site is an index into the flattened grid, whose padding avoids bounds checks. `free`, `flat`
    and `grid` share one buffer, because Python reads single sites fastest from a bytearray.
    """

    def __init__(self, region: AllowedMask, pitch: float) -> None:
        self.reach = reach = math.ceil(pitch)
        height, width = region.mask.shape
        self.width = width + 2 * reach
        self.free = bytearray((height + 2 * reach) * self.width)
        self.flat = np.frombuffer(self.free, np.uint8)
        self.grid = self.flat.reshape(-1, self.width)
        self.grid[reach:-reach, reach:-reach] = region.mask
        self.placed: list[int] = []

        steps = np.arange(-reach, reach + 1)
        clear_from = np.ceil(np.sqrt(np.maximum(pitch**2 - steps**2, 0))).astype(int)
        self._outside_pitch = (np.abs(steps) >= clear_from[:, None]).view(np.uint8)
        side = clear_from + 1j * steps
        ring = np.unique(np.concatenate([side, -side, 1j * side, -1j * side]))
        ring = ring[np.argsort(np.angle(ring))]
        self._ring = (ring.imag * self.width + ring.real).astype(np.intp)

    def to_indices(self, pixels: Points) -> Indices:
        return ((pixels.imag + self.reach) * self.width + pixels.real + self.reach).astype(np.intp)

    def place_spot(self, site: int) -> None:
        y, x = divmod(site, self.width)
        reach = self.reach
        self.grid[y - reach : y + reach + 1, x - reach : x + reach + 1] &= self._outside_pitch
        self.placed.append(site)

    def place_where_free(self, sites: Iterable[int]) -> None:
        for site in sites:
            if self.free[site]:
                self.place_spot(site)

    def find_tangent_positions(self, site: int) -> list[int]:
        """Return the free sites one pitch from `site` that also touch another spot or the edge."""
        ring = self._ring + site
        free = self.flat.take(ring).tobytes()
        if 0 not in free:
            return [int(ring[0])]
        free += free[:1]
        ends = []
        for transition, shift in ((b"\0\1", 1 - len(ring)), (b"\1\0", 0)):
            index = free.find(transition)
            while index >= 0:
                ends.append(int(ring[index + shift]))
                index = free.find(transition, index + 1)
        return ends

    def fill_remaining(self) -> Points:
        """Place a spot on each remaining free site in scan order, and return all spots."""
        site = self.free.find(1)
        while site >= 0:
            self.place_spot(site)
            site = self.free.find(1, site)
        y, x = np.divmod(self.placed, self.width)
        return (x - self.reach) + 1j * (y - self.reach)
