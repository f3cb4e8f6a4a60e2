import json

import numpy as np
import pytest
from scipy import stats
from scipy.cluster.hierarchy import fclusterdata
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from serrata.errors import InputError
from serrata.laser.features import FACTORS, FEATURES, LINKING_GAPS, plan_features

STATISTICS = ["mean", "variance", "sd", "median", "kurtosis", "skewness", "min", "max", "mode"]


def make_square_lattice(side, pitch=300.0):
    return pitch * np.indices((side, side)).reshape(2, -1).T


def make_hexagonal_lattice(side, pitch=300.0):
    return make_square_lattice(side, pitch) @ [[1, 0], [0.5, 3**0.5 / 2]]


def make_ring(count):
    turns = 2 * np.pi * np.arange(count) / count
    return 900 * np.column_stack([np.cos(turns), np.sin(turns)])


def drop_random_points(points, seed):
    return points[np.random.default_rng(seed).random(len(points)) < 0.55]


def measure_edges(points):
    if len(points) < 3:
        return cdist(points, points)[0, 1:]
    triangles = Delaunay(points).simplices
    edges = {frozenset(pair) for a, b, c in triangles for pair in [(a, b), (b, c), (a, c)]}
    return np.array([np.linalg.norm(points[a] - points[b]) for a, b in edges])


def test_the_five_factors_cover_the_29_features():
    names = [f"{s}_{each}" for s in ["nearest", "delaunay", "local"] for each in STATISTICS]
    assert (
        list(plan_features(make_square_lattice(3))) == list(FEATURES) == ["count", "areas", *names]
    )
    assert len(FACTORS) == 5
    assert {name for factor in FACTORS for name in factor.features} == set(FEATURES)


@pytest.mark.parametrize("seed", range(5))
def test_scattered_spots_agree_with_the_definitions(seed):
    points = np.random.default_rng(seed).uniform(0, 4000, (120, 2))
    nearest = np.sort(cdist(points, points), axis=1)[:, 1]
    labels = fclusterdata(points, LINKING_GAPS * np.median(nearest), "distance", method="single")
    local = np.concatenate([measure_edges(points[labels == each]) for each in set(labels)])
    features = plan_features(points)
    assert (features["count"], features["areas"]) == (120, labels.max())
    for sample, d in {
        "nearest": nearest,
        "delaunay": measure_edges(points),
        "local": local,
    }.items():
        shape = [stats.kurtosis(d), stats.skew(d)]
        expected = [d.mean(), d.var(), d.std(), np.median(d), *shape, d.min(), d.max()]
        assert [features[f"{sample}_{s}"] for s in STATISTICS[:-1]] == pytest.approx(expected)
        assert features[f"{sample}_mode"] == pytest.approx(
            10 * stats.mode(np.round(d / 10))[0], abs=5
        )


@pytest.mark.parametrize("count", [0, 1])
def test_under_two_spots_have_no_distances(count):
    features = plan_features([(5, 5)] * count)
    assert {k: v for k, v in features.items() if v is not None} == {"count": count, "areas": count}


def test_two_spots():
    features = plan_features([(0, 0), (300, 400)])
    for sample in ["nearest", "delaunay", "local"]:
        expected = [500, 0, 0, 500, None, None, 500, 500, 500]
        assert [features[f"{sample}_{each}"] for each in STATISTICS] == expected


def test_spots_in_a_line_join_their_neighbours():
    features = plan_features(np.outer([0, 300, 100, 2000, 2100], [0.6, 0.8]))
    assert features["areas"] == 2
    found = [features[name] for name in ["delaunay_mean", "delaunay_max", "local_mean"]]
    assert found == pytest.approx([525, 1700, 400 / 3])


def test_a_repeated_spot_counts_twice_and_is_triangulated_once():
    once, twice = (
        plan_features(make_square_lattice(4)),
        plan_features(np.tile(make_square_lattice(4), (2, 1))),
    )
    assert (twice["count"], twice["areas"], twice["nearest_max"]) == (32, 1, 0)
    assert twice["delaunay_mean"] == once["delaunay_mean"]
    stacked = plan_features([(7, 7)] * 3)
    assert (stacked["areas"], stacked["nearest_mean"], stacked["delaunay_mean"]) == (1, 0, None)


def test_perfect_lattices():
    features = plan_features(make_hexagonal_lattice(8, 175))
    for sample in ["nearest", "delaunay", "local"]:
        expected = [175, 0, 0, 175, None, None, 175, 175, 175]
        assert [features[f"{sample}_{each}"] for each in STATISTICS] == pytest.approx(expected)
    sides, diagonals = 2 * 5 * 4, 4 * 4
    mean = 300 * (sides + diagonals * 2**0.5) / (sides + diagonals)
    assert plan_features(make_square_lattice(5))["delaunay_mean"] == pytest.approx(mean)


@pytest.mark.parametrize("um_per_px", [3, 6, 10])
@pytest.mark.parametrize("side", [4, 14])
def test_a_lattice_stored_in_rounded_pixels_gains_no_long_edges_or_shape(side, um_per_px):
    turn = np.linalg.qr(np.random.default_rng(um_per_px).normal(size=(2, 2)))[0]
    features = plan_features((make_hexagonal_lattice(side) @ turn / um_per_px).round(3) * um_per_px)
    assert features["delaunay_max"] == pytest.approx(300, abs=0.1)
    assert features["nearest_skewness"] is None


PLANS = {
    "square": make_square_lattice(9, 175),
    "hexagonal": make_hexagonal_lattice(9),
    "line": make_square_lattice(7)[:7],
    "line and one more": make_square_lattice(7)[:8],
    "ring": make_ring(24),
    "ring and lattice": np.r_[make_ring(17), make_square_lattice(3) + 4000],
    "repeats": np.r_[make_square_lattice(4), make_square_lattice(2)],
    **{
        f"square with holes {seed}": drop_random_points(make_square_lattice(14), seed)
        for seed in range(5)
    },
    **{
        f"hexagonal with holes {seed}": drop_random_points(make_hexagonal_lattice(14), seed)
        for seed in range(5)
    },
}


@pytest.mark.parametrize("name", PLANS)
def test_rotation_translation_mirroring_and_reordering_change_nothing(name):
    rng = np.random.default_rng(0)
    expected = plan_features(PLANS[name])
    assert json.loads(json.dumps(expected, allow_nan=False)) == expected
    for _ in range(8):
        turn = np.linalg.qr(rng.normal(size=(2, 2)))[0] * [1, rng.choice([-1, 1])]
        moved = rng.permutation(PLANS[name]) @ turn + rng.uniform(-2e4, 2e4, 2)
        assert plan_features(moved) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("points", [[1, 2], [(1, 2, 3)], [(0, np.nan)], [("a", "b")], [(1,), ()]])
def test_other_things_than_points_are_refused(points):
    with pytest.raises(InputError, match="Spot centres"):
        plan_features(points)
