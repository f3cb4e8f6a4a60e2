"""The `dense` pattern: maximise the spot count by insertion, relaxation and merging."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from serrata.laser.patterns.caps import PatternFunction, arrange_with_cap, thin_spots
from serrata.laser.patterns.points import (
    Points,
    build_tree,
    find_close_pairs,
    find_local_maxima,
    to_xy,
)
from serrata.laser.patterns.region import AllowedMask
from serrata.laser.patterns.relaxation import relax_spots

ROUNDS = 95
# Time grows with rounds times spots, so very large plans get fewer rounds.
MAX_SPOT_ROUNDS = 1_500_000
STEPS = 25
# In pitches. Insertions are kept apart so that a failed one cannot undo a successful one.
MIN_INSERTION_CLEARANCE = 0.5
INSERTION_SPACING = 4.0
REMOVAL_SPACING = 2.5


def arrange_dense(
    baselines: Iterable[PatternFunction],
    region: AllowedMask,
    pitch: float,
    seed: int,
    cap: int | None,
) -> Points:
    """Place at least as many spots as any of the `baselines`."""
    best = np.empty(0, complex)
    for baseline in baselines:
        spots = arrange_with_cap(baseline, region, pitch, seed, cap)
        if len(spots) == cap:
            return spots
        best = merge_spots(spots, best, pitch)
    return thin_spots(insert_spots(best, region, pitch, seed, ROUNDS), region, cap)


def insert_spots(best: Points, region: AllowedMask, pitch: float, seed: int, rounds: int) -> Points:
    """Return at least as many spots as `best`, after up to `rounds` rounds of insertion."""
    generator = np.random.default_rng(seed)
    positions = np.concatenate(
        [region.sample_points(20 * len(best)), region.edge[:: int(pitch / 8) + 1]]
    )
    for _ in range(min(rounds, 4 * len(best), MAX_SPOT_ROUNDS // len(best))):
        trials = generator.choice(positions, 2 * len(best))
        gaps = build_tree(best).query(to_xy(trials))[0] / pitch + generator.uniform(
            0, 0.15, len(trials)
        )
        trials, gaps = trials[gaps > MIN_INSERTION_CLEARANCE], gaps[gaps > MIN_INSERTION_CLEARANCE]
        inserted = trials[
            find_local_maxima(gaps, *find_close_pairs(trials, INSERTION_SPACING * pitch))
        ]
        spots = relax_spots(np.append(best, inserted), region, pitch, STEPS)
        # Randomised removal turns a failed insertion into a new arrangement of the same size.
        noise = generator.lognormal(0, 0.5, len(spots))
        spots = _drop_most_crowded(spots, pitch, REMOVAL_SPACING * pitch, noise)
        spots = relax_spots(spots, region, pitch, STEPS)
        while len(fewer := _drop_most_crowded(spots, pitch, pitch)) < len(spots):
            spots = fewer
        best = merge_spots(best, spots, pitch)
    return best


def _drop_most_crowded(spots: Points, pitch: float, reach: float, noise: ArrayLike = 1) -> Points:
    """Drop each spot whose overlap, times `noise`, is the largest within `reach`."""
    first, second = find_close_pairs(spots, reach)
    overlap = np.maximum(pitch - np.abs(spots[first] - spots[second]), 0)
    crowding = np.bincount(np.append(first, second), np.tile(overlap, 2), len(spots))
    return spots[~(find_local_maxima(crowding * np.asarray(noise), first, second) & (crowding > 0))]


def merge_spots(old: Points, new: Points, pitch: float) -> Points:
    """Return the largest subset of `old` and `new` that keeps `pitch`. Ties favour `new`.

    Each set keeps `pitch` itself, so conflicts are bipartite, and a maximum matching solves this
    exactly (König's theorem).
    """
    old_indices, new_indices = find_close_pairs(np.append(old, new), pitch)
    new_indices -= len(old)
    conflicts = csr_array(
        (np.ones(len(old_indices), bool), (old_indices, new_indices)), shape=(len(old), len(new))
    )
    partner = maximum_bipartite_matching(conflicts, perm_type="row")
    kept = np.ones(len(old), bool)
    kept[partner[partner >= 0]] = False
    dropped = np.zeros(len(new), bool)
    while len(reached := new_indices[kept[old_indices] & ~dropped[new_indices]]):
        dropped[reached] = kept[partner[reached]] = True
    return np.append(old[kept], new[~dropped])
