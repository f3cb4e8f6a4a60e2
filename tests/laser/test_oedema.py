import numpy as np
import pytest
from PIL import Image

from serrata.errors import InputError
from serrata.laser.drawn_areas import read_drawn_area
from serrata.laser.frame import RetinalFrame
from serrata.laser.oedema import build_sector_mask, threshold_thickness_map
from serrata.laser.thickness_maps import read_landmarks, read_thickness

SIZE = 800, 700
RIGHT, LEFT = (RetinalFrame((400, 350), (400 + x, 350), 180, 10) for x in (476, -476))
ON_MAP = np.array([[0, 0], [59, 0], [0, 29], [59, 29.0]])
ON_PHOTOGRAPH = ON_MAP * (10, -20) + (100, 640)


def compute_centroid(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def test_sectors_follow_the_side_of_the_eye():
    assert compute_centroid(build_sector_mask(["Inner temporal"], RIGHT, SIZE)) == pytest.approx(
        (302, 350), abs=1
    )
    assert compute_centroid(build_sector_mask(["inner_temporal"], LEFT, SIZE)) == pytest.approx(
        (498, 350), abs=1
    )
    assert compute_centroid(build_sector_mask(["outer-superior"], LEFT, SIZE)) == pytest.approx(
        (400, 140), abs=1
    )
    assert build_sector_mask(["all"], RIGHT, SIZE).sum() == pytest.approx(np.pi * 300**2, rel=0.005)
    assert build_sector_mask(["all"], RIGHT, SIZE)[150:550, 200:600].all()
    with pytest.raises(InputError, match="'upper' is not an ETDRS sector"):
        build_sector_mask(["upper"], RIGHT, SIZE)


@pytest.fixture
def thickness():
    values = np.full((30, 60), 280, np.float32)
    values[5:10, 10:20] = 420
    return values


def test_a_thickness_map_is_registered_by_its_landmarks(tmp_path, thickness):
    np.savetxt(tmp_path / "map.csv", thickness, "%.1f", ";")
    Image.fromarray(thickness.astype(np.uint16)).save(tmp_path / "map.png")
    Image.fromarray(thickness).save(tmp_path / "map.tif")
    pairs, header = np.hstack([ON_MAP, ON_PHOTOGRAPH]), "Map X,Map Y,Photo X,Photo Y"
    np.savetxt(tmp_path / "pairs.csv", pairs, "%g", ",", header=header, comments="")
    for name in ("map.csv", "map.png", "map.tif"):
        scan = read_thickness(tmp_path / name), *read_landmarks(tmp_path / "pairs.csv")
        mask = threshold_thickness_map(*scan, 350, RIGHT, SIZE)
        assert compute_centroid(mask) == pytest.approx((245, 500), abs=0.5)
        assert mask.sum() == pytest.approx(100 * 100, rel=0.05)


@pytest.mark.parametrize(
    ("unit", "on_map", "on_photograph", "threshold", "message"),
    [
        (0.001, ON_MAP, ON_PHOTOGRAPH, 350, "median thickness"),
        (1, ON_MAP, ON_PHOTOGRAPH, 0.35, "millimetres"),
        (1, ON_MAP[:3], ON_PHOTOGRAPH[:3], 350, "at least 4"),
        (1, ON_MAP, ON_PHOTOGRAPH[[1, 0, 2, 3]], 350, "disagree"),
        (1, ON_MAP * (1, 0), ON_PHOTOGRAPH * (1, 0), 350, "one line"),
        (1, ON_MAP / 10, ON_PHOTOGRAPH, 350, "each side"),
    ],
)
def test_an_implausible_map_is_refused(thickness, unit, on_map, on_photograph, threshold, message):
    with pytest.raises(InputError, match=message):
        threshold_thickness_map(thickness * unit, on_map, on_photograph, threshold, RIGHT, SIZE)


@pytest.mark.parametrize("unmeasured", [9999, 65535, np.inf])
def test_a_code_for_unmeasured_retina_is_not_taken_for_oedema(thickness, unmeasured):
    thickness[:3] = unmeasured
    with pytest.raises(InputError, match="nothing was measured"):
        threshold_thickness_map(thickness, ON_MAP, ON_PHOTOGRAPH, 350, RIGHT, SIZE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Thickness\n300,310,320\n300,310,320\n", "full grid"),
        ("0,1,2\n300,310,320\n300,310,320\n", "number its rows"),
        ("300,310,320\n300,thick,320\n", "line 2, column '2'"),
    ],
)
def test_a_grid_with_more_than_thicknesses_is_refused(tmp_path, text, message):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_thickness(tmp_path / "map.csv")


def test_outlines_are_filled_one_by_one(tmp_path):
    corners = [(0, 0), (99, 0), (99, 99), (0, 99)]
    rows = [
        f"{name},{x + offset},{y + offset}"
        for name, offset in (("a", 0), ("b", 50))
        for x, y in corners
    ]
    (tmp_path / "o.csv").write_text("\n".join(["Outline,X,Y", *rows]))
    assert read_drawn_area(tmp_path / "o.csv", SIZE).sum() == 2 * 100**2 - 50**2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0.1,0.1\n0.9,0.1\n0.5,0.8", "next to nothing"),
        ("x,y\n10,10\n900,10\n50,80", "from 0 to 799"),
        ("x,y,patch\n0,0,1\n9,0,1\n5,8,1\n20,20,2\n29,20,2\n25,28,2", "'patch'"),
    ],
)
def test_an_implausible_outline_is_refused(tmp_path, text, message):
    (tmp_path / "o.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_drawn_area(tmp_path / "o.csv", SIZE)


def test_every_label_of_a_scar_mask_counts(tmp_path, save_image):
    labels = np.zeros(SIZE[::-1], np.uint8)
    labels[:10, :10], labels[20:30, :10], labels[40:50, :10] = 1, 2, 40
    assert (
        read_drawn_area(save_image(tmp_path / "m.png", labels), SIZE, include_faint=True).sum()
        == 300
    )


def test_a_photograph_is_not_taken_for_a_mask(tmp_path, save_image, render_phantom):
    with pytest.raises(InputError, match="looks like a photograph"):
        read_drawn_area(save_image(tmp_path / "eye.jpg", render_phantom().pixels), (640, 480))


@pytest.mark.parametrize("name", ["m.png", "m.jpg"])
@pytest.mark.parametrize("ink", [(0, 0, 0), (255, 0, 0)])
def test_a_mask_with_a_white_background_is_refused(tmp_path, save_image, name, ink):
    image = np.full((*SIZE[::-1], 3), 255, np.uint8)
    assert read_drawn_area(save_image(tmp_path / name, image), SIZE).all()
    image[100:300, 100:300] = ink
    with pytest.raises(InputError, match="background"):
        read_drawn_area(save_image(tmp_path / name, image), SIZE)


def test_black_strokes_count_beside_coloured_ones(tmp_path, save_image):
    layer = np.zeros((*SIZE[::-1], 4), np.uint8)
    layer[10:20, 10:20], layer[40:50, 10:20] = (0, 0, 0, 255), (255, 0, 0, 255)
    assert (
        read_drawn_area(save_image(tmp_path / "m.png", layer), SIZE, include_faint=True).sum()
        == 200
    )


@pytest.mark.parametrize(("width", "filled"), [(4, True), (40, False)])
def test_a_circled_scar_is_avoided_inside_too(tmp_path, save_image, width, filled):
    radius = np.hypot(*(np.indices(SIZE[::-1]) - 300))
    ring = (radius < 100) & (radius >= 100 - width)
    read = read_drawn_area(
        save_image(tmp_path / "m.png", ring * np.uint8(255)), SIZE, include_faint=True
    )
    assert np.array_equal(read, radius < 100 if filled else ring)
