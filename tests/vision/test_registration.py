import cv2
import numpy as np
import pytest

from serrata.vision.registration import register_features
from serrata.vision.warp import Warp, make_remap_grid


def lens(points):
    z = (points @ (1, 1j) - (320 + 240j)) / 320
    z = (200 + 90j) + 330 * np.exp(0.7j) * (z + 0.04 * z**2 + 0.03 * abs(z) ** 2)
    return np.stack([z.real, z.imag], axis=-1)


@pytest.mark.parametrize("seed", range(5))
def test_a_warp_recovers_a_lens_and_undoes_itself(seed):
    points = np.random.default_rng(seed).uniform((110, 30), (530, 450), (200, 2))
    warp = Warp.fit(points, lens(points), (320, 240), 320)
    assert warp(points) == pytest.approx(lens(points), abs=0.5)
    assert warp.apply_inverse(warp(3 * points)) == pytest.approx(3 * points, abs=0.05)
    chained = warp.compose_with(Warp.from_origin((10, 20), 50))
    assert chained(points) == pytest.approx((lens(points) - (10, 20)) / 50, abs=0.02)


def test_a_remap_grid_is_the_function_at_each_pixel():
    grid = make_remap_grid(lambda points: 2 * points + (3, 5), (70, 45))
    assert grid[[0, 44], [0, 69]] == pytest.approx(np.array([[3, 5], [141, 93]]), abs=1e-3)


@pytest.mark.parametrize(("view", "rotation"), [("temporal", 0), ("nasal", 25), ("superior", 160)])
def test_the_disc_is_carried_into_a_view_without_one(
    render_phantom, measure_pixels, view, rotation
):
    shots = render_phantom(), render_phantom(view, rotation=rotation)
    fixed, moving = (measure_pixels(shot.pixels, joinable=True) for shot in shots)
    warp = register_features(moving.landmarks, fixed.landmarks)
    carried = warp.apply_inverse(fixed.placement.to_canvas(shots[0].disc[:2]))
    assert moving.placement.to_photograph(carried) == pytest.approx(shots[1].disc[:2], abs=6)


def test_strangers_are_not_joined_by_the_cameras_rim_or_dust(render_phantom, measure_pixels):
    dust = np.zeros((480, 640, 3), np.uint8)
    for at in np.random.default_rng(0).integers(40, (600, 440), (120, 2)):
        cv2.circle(dust, at.tolist(), int(at[0] % 4 + 2), (45, 45, 45), -1)
    views = [
        measure_pixels(cv2.subtract(render_phantom(seed=seed).pixels, dust), joinable=True)
        for seed in (1, 2, 3)
    ]
    assert [register_features(views[at].landmarks, views[at - 1].landmarks) for at in range(3)] == [
        None
    ] * 3
