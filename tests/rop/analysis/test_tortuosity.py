import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from serrata.rop.analysis.tortuosity import compute_deviations, fit_normal_range, measure_vessels
from serrata.vision.centrelines import trace_centrelines
from serrata.vision.disc import Disc
from serrata.vision.field import Canvas, CanvasTransform

DISC = Disc(320, 320, 52)
ALONG = np.linspace(40, 290, 2500)


def measure_curves(curves, degrees=0, width=5.0):
    """Draw curves, given as complex points about the disc, and measure them."""
    points = np.concatenate(curves) * np.exp(1j * np.radians(degrees)) + (320 + 320j)
    grid = np.dstack(np.meshgrid(np.arange(640), np.arange(640)))
    distance, _ = KDTree(np.c_[points.real, points.imag]).query(grid, distance_upper_bound=12)
    depth = 0.5 ** ((2 * distance / width) ** 2)
    pixels = np.dstack([150 - 40 * depth] * 3).astype(np.float32)
    placement = CanvasTransform((640, 640), (0, 0), (1, 1))
    canvas = Canvas(pixels, np.ones((640, 640), bool), (320, 320), 320, placement)
    lines = trace_centrelines(np.round(255 * np.clip(4 - distance, 0, 2) / 2).astype(np.uint8), 128)
    return measure_vessels(lines, canvas, DISC)


def make_spokes(curve):
    return [curve * 1j**turn for turn in range(4)]


@pytest.mark.parametrize("degrees", [0, 10, 22.5, 45, 67])
@pytest.mark.parametrize("radius", [20, 45, 100])
def test_arcs_of_known_curvature_at_any_angle(radius, degrees):
    arc = 165 + radius * np.exp(1j * np.linspace(0, min(5.2, 260 / radius), 2500))
    assert measure_curves(make_spokes(arc), degrees).whole.tortuosity == pytest.approx(
        52 / radius, rel=0.05
    )


@pytest.mark.parametrize("degrees", [0, 22.5, 45])
@pytest.mark.parametrize(("height", "wavelength"), [(6, 100), (8, 70), (4, 50)])
def test_waves_of_known_curvature_at_any_angle(height, wavelength, degrees):
    wave = ALONG + 1j * height * np.sin(2 * np.pi * ALONG / wavelength)
    steps = np.diff(wave)
    truth = 52 * np.abs(np.diff(np.angle(steps))).sum() / np.abs(steps).sum()
    assert measure_curves(make_spokes(wave), degrees).whole.tortuosity == pytest.approx(
        truth, rel=0.05
    )


@pytest.mark.parametrize("degrees", [0, 3, 22.5, 45])
def test_straight_lines_are_straight_at_any_angle(degrees):
    assert (
        measure_curves(make_spokes(ALONG + 0j), degrees).whole.tortuosity < 0.15
    )  # Normal eyes have about 1.


@pytest.mark.parametrize("width", [4, 7])
def test_calibre_is_the_width_at_half_depth(width):
    calibre = measure_curves(make_spokes(ALONG + 0j), 30, width).whole.calibre_dd
    assert calibre == pytest.approx(width / 52, rel=0.12)


def test_each_quadrant_has_its_own_figure_and_an_empty_one_has_none():
    wave = ALONG + 8j * np.sin(ALONG / 11)
    quadrants = measure_curves([wave, ALONG * 1j, -ALONG + 0j], 45).quadrants
    assert set(quadrants) == {"lower right", "lower left", "upper left"}
    assert quadrants["lower right"].tortuosity > 1 > 0.15 > quadrants["upper left"].tortuosity


def test_too_little_vessel_is_not_measured():
    assert measure_curves([ALONG[:1000] + 0j]) is None


def test_an_unknown_camera_takes_the_wider_range():
    spread = np.linspace(0.8, 1.2, 12)
    ranges = {"narrow": fit_normal_range(spread), "wide": fit_normal_range(1.3 * spread)}
    assert compute_deviations(2, "other", ranges) == compute_deviations(2, "wide", ranges)
    assert compute_deviations(2, "other", ranges) < compute_deviations(2, "narrow", ranges)
    assert compute_deviations(2, "other", {}) is None
    assert fit_normal_range([1, 1.1, 1.2]) is None


def test_tortuosity_rises_with_the_drawing_and_holds_when_turned_or_resized(
    render_phantom, measure_pixels
):
    def measure_tortuosity(pixels):
        return measure_pixels(pixels).vessels.whole.tortuosity

    values = [
        measure_tortuosity(render_phantom(tortuosity=level).pixels) for level in (0, 0.3, 0.6, 1)
    ]
    assert values == sorted(values)
    pixels = render_phantom(tortuosity=0.6).pixels
    for changed in (np.rot90(pixels), cv2.resize(pixels, None, fx=1.7, fy=1.7)):
        assert measure_tortuosity(changed) == pytest.approx(values[2], rel=0.08)
