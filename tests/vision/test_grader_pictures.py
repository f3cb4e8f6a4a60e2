import cv2
import numpy as np
import pytest

from serrata.synthetic import generate_retina, render_photograph
from serrata.vision.boxes import (
    Box,
    find_canny_box,
    find_likeliest_ridge_box,
    find_vessel_end_box,
    get_field_box,
    get_ridge_box,
    list_peripheral_windows,
)
from serrata.vision.centrelines import trace_centrelines
from serrata.vision.disc import Disc
from serrata.vision.field import find_field, make_canvas
from serrata.vision.lens import find_lens
from serrata.vision.preparation import apply_clahe, crop_square
from serrata.vision.regions import find_regions


@pytest.fixture(scope="module")
def retina():
    return generate_retina(seed=3, stage=2, border_dd=9)


def on_canvas(render_phantom, structure):
    canvas = make_canvas(render_phantom.pixels, (640, 480))
    return canvas, canvas.placement.resample_to_canvas(
        render_phantom.masks[structure], canvas.field.shape
    )


def indirect_frame(retina, centre, radius, room, ring):
    """A lens before a face, with a finger over its edge."""
    random = np.random.default_rng(radius)
    clutter = cv2.resize(random.normal(0, 18, (9, 16, 3)), (960, 540), None, 0, 0, cv2.INTER_CUBIC)
    frame = np.clip(room + clutter, 0, 255).astype(np.uint8)
    cv2.ellipse(frame, (470, 280), (330, 260), 0, 0, 360, (196, 146, 122), cv2.FILLED)
    cv2.circle(frame, centre, radius + ring, (25, 25, 28), cv2.FILLED)
    inside = cv2.circle(np.zeros((540, 960), np.uint8), centre, radius, 1, cv2.FILLED) > 0
    frame[inside] = retina.pixels[500:1040, 290:1250][inside]
    cv2.line(frame, (centre[0] + radius + 25, centre[1]), (960, 500), (215, 165, 140), 70)
    return frame


@pytest.mark.parametrize(
    ("centre", "radius", "room", "ring"),
    [((500, 260), 170, 170, 22), ((380, 300), 120, 15, 16), ((480, 270), 230, 110, 0)],
)
def test_the_field_of_an_indirect_ophthalmoscope_is_its_lens(retina, centre, radius, room, ring):
    outline = find_field(indirect_frame(retina, centre, radius, room, ring))
    assert np.linalg.norm(outline - centre, axis=1) == pytest.approx(radius, abs=7)


def test_a_disc_is_not_a_lens(retina):
    for reach in (70, 100, 240):
        crop = retina.pixels[768 - reach : 768 + reach, 768 - reach : 768 + reach]
        assert find_lens(cv2.resize(crop, (320, 320))) is None


def test_the_surround_leaves_no_trace_and_contrast_rises(retina):
    pictures = []
    for caption in (True, False):
        canvas = make_canvas(render_photograph(retina, caption=caption).pixels, (640, 480))
        pictures.append(crop_square(apply_clahe(canvas), get_field_box(canvas)))
    assert pictures[0].shape == (224, 224, 3)
    assert np.array_equal(*pictures)
    middle = np.s_[150:330, 150:330, 1]
    assert apply_clahe(canvas)[middle].std() > 1.2 * canvas.pixels[middle].std()


def test_cutting_keeps_shapes():
    picture = np.zeros((480, 640, 3), np.uint8)
    picture[200:240, 300:340] = 255
    rows, columns = np.nonzero(crop_square(picture, Box(264, -4, 376, 444))[..., 0])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (102, 121, 102, 121)


def test_boxes():
    box = Box.from_points([(2, 3), (11, 7)])
    assert box == (2, 3, 12, 8)
    assert box.compute_iou(box) == 1
    assert box.compute_iou(Box(7, 3, 17, 8)) == pytest.approx(1 / 3)
    assert box.compute_iou(Box(20, 20, 30, 30)) == 0
    assert box.shift_into(Box(5, 0, 50, 7)) == (5, 2, 15, 7)


def test_the_region_of_interest_is_on_the_ridge(retina):
    canvas, ridge = on_canvas(render_photograph(retina, "temporal"), "ridge")
    truth = Box.from_points(np.argwhere(ridge > 127)[:, ::-1])
    assert get_ridge_box(find_regions(ridge, 128)) == truth
    assert find_canny_box(apply_clahe(canvas), canvas.field).compute_iou(truth) > 0.1
    x, y = find_likeliest_ridge_box(ridge // 10).centre
    assert ridge[round(y), round(x)] > 127
    assert get_ridge_box([]) is find_likeliest_ridge_box(0 * ridge) is None


@pytest.mark.parametrize(("eye", "view"), [("right", "disc"), ("left", "temporal")])
def test_without_a_ridge_it_is_where_the_vessels_end(eye, view):
    retina = generate_retina(seed=1, eye=eye, a_rop=True, border_dd=5)
    drawn = render_photograph(retina, view)
    canvas, vessels = on_canvas(drawn, "vessels")
    centre = canvas.placement.to_canvas(drawn.disc[:2])
    disc = Disc(*centre, 51) if drawn.disc_visible else None
    offset = (
        find_vessel_end_box(canvas, trace_centrelines(vessels, 128), disc, 224).centre - centre
    ) / 51
    assert np.linalg.norm(offset) == pytest.approx(5, abs=0.8)
    assert offset[0] * retina.temporal > 3.5
    if disc:
        own = Box.from_centre(centre, 51)
        assert {window.compute_iou(own) for window in list_peripheral_windows(canvas, disc)} == {0}
