"""Limiting a pattern to a spot count while it still covers the whole region."""

from collections.abc import Callable

import numpy as np

from serrata.laser.patterns.points import Points, build_tree, find_local_maxima, to_xy
from serrata.laser.patterns.region import AllowedMask

PatternFunction = Callable[[AllowedMask, float, int], Points]

MAX_PITCH_TRIALS = 5


def arrange_with_cap(
    arrange: PatternFunction, region: AllowedMask, pitch: float, seed: int, cap: int | None
) -> Points:
    """Run `arrange` at about the widest pitch that gives `cap` spots, and drop the excess."""
    if cap is None:
        return arrange(region, pitch, seed)
    candidate, low, high = None, pitch, region.diagonal
    trial = max(pitch, (region.area / cap) ** 0.5)
    for _ in range(MAX_PITCH_TRIALS):
        spots = arrange(region, trial, seed)
        if len(spots) >= cap:
            candidate, low = spots, trial
            if len(spots) <= 1.02 * cap:
                break
        elif trial == pitch:
            return spots
        else:
            high = trial
        trial = max(pitch, trial * (len(spots) / (1.01 * cap)) ** 0.6)
        if trial >= high or (candidate is not None and trial <= low):
            trial = (low * high) ** 0.5
    return thin_spots(arrange(region, pitch, seed) if candidate is None else candidate, region, cap)


def thin_spots(spots: Points, region: AllowedMask, cap: int | None) -> Points:
    """Reduce `spots` to `cap`, removing those whose loss widens the gaps least."""
    while cap is not None and len(spots) > cap:
        samples = region.sample_points(20 * len(spots))
        distances, owners = build_tree(spots).query(to_xy(samples), k=2)
        losses = np.bincount(owners[:, 0], np.diff(distances**4).ravel(), len(spots))
        # Each loss assumes that the neighbours stay, so no two are removed in one round.
        removable = np.flatnonzero(find_local_maxima(-losses, *owners.T))
        removable = removable[np.argsort(losses[removable], kind="stable")]
        spots = np.delete(spots, removable[: min(len(spots) - cap, len(removable) // 2 + 1)])
    return spots
