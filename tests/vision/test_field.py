import cv2
import numpy as np
import pytest

from serrata.stats.metrics import compute_dice
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import FIELD_DIAMETER_PX, make_canvas


def lit_circle(size, centre, radius, surround=0):
    pixels = np.full((size[1], size[0], 3), surround, np.uint8)
    return cv2.circle(pixels, centre, radius, (190, 110, 60), -1)


@pytest.mark.parametrize(
    ("size", "centre", "radius"),
    [
        ((640, 480), (330, 240), 310),
        ((2040, 2040), (1020, 1020), 1015),
        ((900, 500), (600, 260), 200),
    ],
)
@pytest.mark.parametrize("surround", [0, 16])
def test_the_field_is_found_whatever_the_frame_or_caption(size, centre, radius, surround):
    pixels = lit_circle(size, centre, radius, surround)
    cv2.putText(pixels, "BABY 42 OD", (2, 22), 0, 0.7, (255, 255, 255), 2)
    canvas = make_canvas(pixels, size)
    assert canvas.placement.to_photograph(canvas.centre) == pytest.approx(centre, abs=radius / 50)
    assert canvas.placement.scale * FIELD_DIAMETER_PX == pytest.approx(2 * radius, rel=0.02)


def test_points_keep_their_place_through_a_reduced_decode():
    pixels = lit_circle((1600, 1200), (800, 600), 780)
    cv2.circle(pixels, (1001, 403), 20, (190, 250, 60), -1)
    half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    canvas = make_canvas(half, (1600, 1200))
    spot = np.argwhere(canvas.pixels[..., 1] > 180).mean(axis=0)[::-1]
    assert canvas.placement.to_photograph(spot) == pytest.approx((1001, 403), abs=0.5)


def test_a_mask_survives_the_trip_to_the_canvas_and_back():
    canvas = make_canvas(lit_circle((1600, 1200), (800, 600), 780), (1600, 1200))
    mask = cv2.circle(np.zeros((1200, 1600), np.uint8), (500, 700), 60, 1, -1).astype(bool)
    back = (
        canvas.placement.resample_to_image(
            canvas.placement.resample_to_canvas(mask, canvas.field.shape)
        )
        > 127
    )
    assert compute_dice(back, mask) > 0.99


def test_a_crop_with_no_border_is_not_magnified():
    canvas = make_canvas(np.full((300, 300, 3), 120, np.uint8), (300, 300))
    assert canvas.placement.scale == pytest.approx(1, abs=0.01)


def test_an_even_field_has_no_contrast_even_at_its_rim():
    canvas = make_canvas(lit_circle((640, 480), (320, 240), 315), (640, 480))
    assert (
        np.abs(compute_local_contrast(canvas.pixels, canvas.field)).max() < 0.3
    )  # A faint vessel is 1.
