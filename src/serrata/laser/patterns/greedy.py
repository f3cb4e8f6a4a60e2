"""The five patterns that place one spot at a time until no more fit."""

import heapq
import math
from collections import defaultdict

import numpy as np

from serrata.laser.patterns.board import OccupancyGrid
from serrata.laser.patterns.points import Points
from serrata.laser.patterns.region import AllowedMask

SAMPLES_PER_SQUARE_PITCH = 30
# Free area is estimated at this many points of a disc; the count must fit in a byte.
PROBE_COUNT = 250
BATCH_SIZE = 500


def arrange_random(region: AllowedMask, pitch: float, seed: int) -> Points:
    """Place each spot on a free centre sampled at random."""
    grid = OccupancyGrid(region, pitch)
    generator = np.random.default_rng(seed)
    size = len(grid.free)
    # Rejection sampling over the whole grid leaves few enough free sites to shuffle.
    for _ in range(math.ceil(SAMPLES_PER_SQUARE_PITCH * size / pitch**2 / BATCH_SIZE)):
        samples = generator.integers(size, size=BATCH_SIZE)
        grid.place_where_free(samples[grid.flat.take(samples) > 0].tolist())
    grid.place_where_free(generator.permutation(np.flatnonzero(grid.flat.view(bool))).tolist())
    return grid.fill_remaining()


def arrange_ordered(region: AllowedMask, pitch: float, seed: int) -> Points:
    """Place each spot on the first free centre in scan order."""
    return OccupancyGrid(region, pitch).fill_remaining()


def arrange_wave(region: AllowedMask, pitch: float, seed: int) -> Points:
    """Place each spot as near to the region's centroid as the earlier spots allow."""
    grid = OccupancyGrid(region, pitch)
    samples = region.sample_points(1000)
    start = samples[np.abs(samples - samples.mean()).argmin(keepdims=True)]
    start_y, start_x = divmod(int(grid.to_indices(start)[0]), grid.width)
    # Points of the edge carry the wave over gaps wider than the pitch.
    seeds = np.concatenate([start, region.edge[:: math.ceil(pitch / 8)]])
    front = sorted(
        zip(np.abs(seeds - start).tolist(), grid.to_indices(seeds).tolist(), strict=True)
    )
    while front:
        _, site = heapq.heappop(front)
        if grid.free[site]:
            grid.place_spot(site)
            for tangent in grid.find_tangent_positions(site):
                y, x = divmod(tangent, grid.width)
                heapq.heappush(front, (math.hypot(x - start_x, y - start_y), tangent))
    return grid.fill_remaining()


def arrange_boundary(region: AllowedMask, pitch: float, seed: int) -> Points:
    """Place spots along the outline, then along the outline of the remainder, and so on."""
    grid = OccupancyGrid(region, pitch)
    grid.place_where_free(grid.to_indices(region.edge).tolist())
    # The list grows as it is read, so each layer is lined in the order of the layer outside it.
    for site in grid.placed:
        while tangents := grid.find_tangent_positions(site):
            grid.place_spot(tangents[0])
    return grid.fill_remaining()


def arrange_adaptive_boundary(region: AllowedMask, pitch: float, seed: int) -> Points:
    """Place each spot on the free centre that excludes the least free area."""
    grid = OccupancyGrid(region, pitch)
    index = np.arange(PROBE_COUNT)
    spiral = pitch * np.sqrt(index / PROBE_COUNT) * np.exp(1j * index * np.pi * (3 - 5**0.5))
    probes = (np.rint(spiral.imag) * grid.width + np.rint(spiral.real)).astype(np.intp)

    def compute_costs(sites: list[int]) -> list[int]:
        return grid.flat.take(np.add.outer(sites, probes)).sum(1, dtype=np.uint8).tolist()

    # A spot changes costs within two pitches, so candidates are hashed into buckets of that size.
    buckets: defaultdict[int, list[int]] = defaultdict(list)
    adjacent = [down * grid.width + across for down in (-1, 0, 1) for across in (-1, 0, 1)]

    def get_bucket(site: int) -> int:
        y, x = divmod(site, grid.width)
        return y // (2 * grid.reach) * grid.width + x // (2 * grid.reach)

    corners = grid.to_indices(region.find_corners(pitch / 50)).tolist()
    costs: dict[int, int] = {}
    for start in range(0, len(corners), BATCH_SIZE):
        costs.update(
            zip(
                corners[start : start + BATCH_SIZE],
                compute_costs(corners[start : start + BATCH_SIZE]),
                strict=True,
            )
        )
    queue = sorted((cost, site) for site, cost in costs.items())
    for site in costs:
        buckets[get_bucket(site)].append(site)
    free = grid.free
    while queue:
        _, site = heapq.heappop(queue)
        if not free[site]:
            continue
        grid.place_spot(site)
        for tangent in grid.find_tangent_positions(site):
            buckets[get_bucket(tangent)].append(tangent)
        bucket = get_bucket(site)
        near = [
            other for step in adjacent for other in buckets.get(bucket + step, ()) if free[other]
        ]
        for other, cost in zip(near, compute_costs(near) if near else (), strict=True):
            if costs.get(other) != cost:
                costs[other] = cost
                heapq.heappush(queue, (cost, other))
    return grid.fill_remaining()
