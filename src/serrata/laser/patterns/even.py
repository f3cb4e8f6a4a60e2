"""The `even` pattern: minimise the untreated gaps for a given spot count."""

import numpy as np

from serrata.laser.patterns import greedy
from serrata.laser.patterns.caps import arrange_with_cap, thin_spots
from serrata.laser.patterns.dense import insert_spots
from serrata.laser.patterns.lattices import HEXAGONAL
from serrata.laser.patterns.points import (
    Points,
    build_tree,
    find_close_pairs,
    find_local_maxima,
    to_xy,
)
from serrata.laser.patterns.region import AllowedMask
from serrata.laser.patterns.relaxation import relax_spots

# Gaps count by this power of their width, so the widest matter most.
POWER = 4
ROUNDS = 10
STEPS = 6
SAMPLES_PER_SPOT = 40
STRIDE = 0.5
# Discounts the cost of removing a spot, since its neighbours then move into the gap.
DISCOUNT = 0.3
RELAXATION_STEPS = 8
# The insertion budget when no initial pattern reaches the cap.
INSERTION_SPOT_ROUNDS = 12_000


def arrange_even(region: AllowedMask, pitch: float, seed: int, cap: int | None) -> Points:
    """Place up to `cap` spots, and move them to shrink the widest gaps."""
    starts = [
        arrange_with_cap(arrange, region, pitch, seed, cap)
        for arrange in (
            HEXAGONAL.fit_region,
            HEXAGONAL.fit_components,
            greedy.arrange_adaptive_boundary,
        )
    ]
    if cap is not None and len(largest := max(starts, key=len)) < cap:
        more = insert_spots(largest, region, pitch, seed, INSERTION_SPOT_ROUNDS // len(largest))
        starts.append(thin_spots(more, region, cap))
    count = max(map(len, starts))
    samples = region.sample_points(SAMPLES_PER_SPOT * max(count, 250))
    best = spots = min(starts, key=lambda spots: (-len(spots), _compute_gap_cost(spots, samples)))
    generator = np.random.default_rng(seed)
    lowest = _compute_gap_cost(best, samples)
    for iteration in range(ROUNDS):
        if 0 < iteration < ROUNDS - 2 and count > 1:
            spots = _relocate_spots(spots, samples, pitch, generator)
        spots = _run_lloyd_steps(spots, samples, region, pitch)
        if (cost := _compute_gap_cost(spots, samples)) < lowest:
            best, lowest = spots, cost
    return best


def _compute_gap_cost(spots: Points, samples: Points) -> float:
    """Return the mean of the widest tenth of the gaps."""
    gaps = np.sort(build_tree(spots).query(to_xy(samples))[0])
    return float(gaps[len(gaps) * 9 // 10 :].mean())


def _run_lloyd_steps(spots: Points, samples: Points, region: AllowedMask, pitch: float) -> Points:
    """Run Lloyd's algorithm, weighting each sample by its distance to the nearest spot."""
    near = build_tree(spots).query(to_xy(samples), k=range(1, min(3, len(spots)) + 1))[1]
    rows = np.arange(len(samples))
    for _ in range(STEPS):
        offsets = samples[:, None] - spots.take(near)
        distances = np.abs(offsets)
        nearest = rows, distances.argmin(1)
        weights = distances[nearest] ** (POWER - 2)
        pull = np.zeros_like(spots)
        np.add.at(pull, near[nearest], weights * offsets[nearest])
        moved = spots + STRIDE * pull / (np.bincount(near[nearest], weights, len(spots)) + 1e-9)
        moved = relax_spots(region.clamp_points(moved), region, pitch, RELAXATION_STEPS)
        while len(conflicts := np.concatenate(find_close_pairs(moved, pitch))):
            moved[conflicts] = spots[conflicts]
        spots = moved
    return spots


def _relocate_spots(
    spots: Points, samples: Points, pitch: float, generator: np.random.Generator
) -> Points:
    """Move the spots with the lowest removal cost into the widest gaps, in any component."""
    distances, owners = build_tree(spots).query(to_xy(samples), k=2)
    costs = distances**POWER
    losses = np.bincount(owners[:, 0], costs[:, 1] - costs[:, 0], len(spots))
    removable = np.flatnonzero(find_local_maxima(-losses, *owners.T))
    removable = removable[np.argsort(losses[removable])]
    gap = np.percentile(distances[:, 0], 95)
    wide = np.flatnonzero(distances[:, 0] >= max(gap, pitch))
    if not len(wide):
        return spots
    wide = generator.permutation(wide)[: 2 * len(spots)]
    holes = samples[wide]
    served = build_tree(holes).sparse_distance_matrix(
        build_tree(samples), 1.5 * gap, output_type="ndarray"
    )
    gains = np.bincount(
        served["i"], np.maximum(costs[served["j"], 0] - served["v"] ** POWER, 0), len(holes)
    )
    selected = np.flatnonzero(
        find_local_maxima(gains, *find_close_pairs(holes, max(2 * gap, pitch)))
    )
    selected = selected[np.argsort(-gains[selected])][: len(removable)]
    removable = removable[: len(selected)]
    improves = gains[selected] > DISCOUNT * losses[removable]
    spots = spots.copy()
    spots[removable[improves]] = holes[selected[improves]]
    return spots
