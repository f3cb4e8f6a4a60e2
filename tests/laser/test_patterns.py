import itertools

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from serrata.errors import InputError
from serrata.laser.patterns import Pattern, gaps, pack
from serrata.laser.patterns.dense import merge_spots

BASELINES = [pattern for pattern in Pattern if pattern not in ("dense", "even")]
GREEDY = ["random", "wave", "boundary", "adaptive-boundary", "ordered"]
every_pattern = pytest.mark.parametrize("pattern", list(Pattern))


def make_random_mask(seed, shape=(70, 90), grain=4):
    noise = np.random.default_rng(seed).normal(size=shape)
    return cv2.GaussianBlur(noise, None, grain) > 0


def assert_valid(spots, allowed, pitch):
    assert spots.shape[1:] == (2,) and len(spots) and spots.min() >= 0
    for across, down in itertools.product((np.floor, np.ceil), repeat=2):
        assert allowed[down(spots[:, 1]).astype(int), across(spots[:, 0]).astype(int)].all()
    assert (pdist(spots) >= pitch - 1e-9).all()


@pytest.mark.parametrize("seed", range(8))
def test_every_pattern_is_valid_and_dense_has_the_most(seed):
    pitch = (1, 2, 2**0.5, 5.3, 13, 21.7, 64.5, 1e6)[seed]
    side = int(min(6 * pitch + 3, 250))
    allowed = make_random_mask(seed, (side, side + 5), grain=side / 25)
    cap = (None, 7)[seed % 2]
    plans = {name: pack(allowed, pitch, name, max_spots=cap, seed=seed) for name in Pattern}
    for spots in plans.values():
        assert_valid(spots, allowed, pitch)
        assert len(spots) <= min(len(plans["dense"]), cap or np.inf)


@every_pattern
def test_degenerate_regions(pattern):
    assert pack(np.zeros((5, 5), bool), 3, pattern).shape == (0, 2)
    assert pack(np.zeros((0, 5), bool), 3, pattern).shape == (0, 2)
    assert pack(np.ones((5, 5), bool), 3, pattern, max_spots=0).shape == (0, 2)
    pixel = np.zeros((9, 9), bool)
    pixel[2, 7] = True
    assert pack(pixel, 3, pattern).tolist() == [[7, 2]]
    for line in (np.ones((1, 41), bool), np.ones((41, 1), bool)):
        spots = pack(line, 10, pattern)
        assert_valid(spots, line, 10)
        assert len(spots) >= (3 if pattern == "random" else 5)
    assert_valid(pack(np.eye(30, dtype=bool), 10, pattern), np.eye(30, dtype=bool), 10)


@every_pattern
def test_the_same_region_gives_the_same_spots_however_it_is_stored(pattern):
    view = make_random_mask(1)[::2, ::-2].T
    original = view.copy()
    assert np.array_equal(
        pack(view, 12, pattern), pack(original.astype("u1") * 255, 12, str(pattern))
    )
    assert np.array_equal(view, original)


@every_pattern
@pytest.mark.parametrize("cap", [1, 2, 16])
def test_a_cap_is_spread_over_the_whole_region(pattern, cap):
    allowed = np.ones((100, 100), bool)
    spots = pack(allowed, 5, pattern, max_spots=cap)
    assert_valid(spots, allowed, 5)
    assert len(spots) == cap
    assert gaps(allowed, spots).max() < 200 / cap**0.5


@pytest.mark.parametrize("pattern", GREEDY)
def test_greedy_patterns_leave_no_room_for_another_spot(pattern):
    assert gaps(make_random_mask(2), pack(make_random_mask(2), 7.5, pattern)).max() < 7.5


def test_the_seed_changes_a_random_plan():
    assert not np.array_equal(
        pack(make_random_mask(2), 9, "random"), pack(make_random_mask(2), 9, "random", seed=1)
    )


def test_lattices_fill_a_box_and_rotate_to_follow_a_band():
    assert len(pack(np.ones((41, 61), bool), 10, "square")) == 5 * 7
    assert len(pack(np.ones((88, 101), bool), 10, "hexagonal")) >= 6 * 11 + 5 * 10
    band = cv2.line(np.zeros((200, 420), "u1"), (10, 10), (410, 156), 1, 8)
    assert len(pack(band, 20, "hexagonal")) >= 21


def test_each_island_gets_its_own_lattice():
    allowed = np.zeros((40, 80), bool)
    allowed[:21, :21] = allowed[7:28, 45:66] = True
    assert len(pack(allowed, 10, "square-island")) == 18 > len(pack(allowed, 10, "square"))


def test_dense_beats_the_baselines_and_even_leaves_smaller_gaps_than_a_lattice():
    allowed = make_random_mask(3, (260, 260), 8)
    plans = {name: pack(allowed, 20, name) for name in BASELINES}
    assert len(pack(allowed, 20, "dense")) >= 1.02 * max(map(len, plans.values()))
    even = pack(allowed, 20, "even", max_spots=len(plans["hexagonal"]))
    assert_valid(even, allowed, 20)
    even_gap, lattice = (
        np.percentile(gaps(allowed, plan), 95) for plan in (even, plans["hexagonal"])
    )
    assert len(even) == len(plans["hexagonal"]) and even_gap < 0.9 * lattice


def test_merging_takes_the_better_plan_in_each_neighbourhood():
    old, new = np.array([0, 10, 105], complex), np.array([5, 100, 110], complex)
    assert sorted(merge_spots(old, new, 10).real) == [0, 10, 100, 110]


def test_gaps_are_distances_to_the_nearest_spot():
    allowed, spots = make_random_mask(4), [[3.5, 8], [60, 41.2]]
    assert np.allclose(gaps(allowed, spots), cdist(np.argwhere(allowed)[:, ::-1], spots).min(1))
    assert np.isinf(gaps(allowed, [])).all()
    with pytest.raises(InputError, match="x, y"):
        gaps(allowed, [1, 2, 3])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("allowed", mask) for mask in (np.ones(4), np.ones((2, 2, 3)), np.full((2, 2), 0.3))],
        *[("pitch_px", pitch) for pitch in (0, -1, np.nan, np.inf, "3")],
        ("pattern", "spiral"),
        ("max_spots", -1),
        ("max_spots", 2.5),
        ("seed", None),
    ],
)
def test_bad_arguments_are_named(name, value):
    arguments = {"allowed": np.ones((4, 4), bool), "pitch_px": 2, "pattern": "even", name: value}
    with pytest.raises(InputError, match=name):
        pack(**arguments)
