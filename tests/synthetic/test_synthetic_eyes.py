import cv2
import numpy as np
import pytest

from serrata.errors import InputError
from serrata.synthetic import (
    VIEWS,
    SyntheticPhotograph,
    SyntheticRetina,
    generate_retina,
    render_photograph,
)
from serrata.synthetic.anatomy import VascularBorder, generate_vessels


@pytest.fixture(scope="module")
def retina() -> SyntheticRetina:
    return generate_retina(seed=1, stage=2, border_dd=9)


def compute_distances_dd(view: SyntheticPhotograph, structure: str) -> np.ndarray:
    y, x = np.nonzero(view.masks[structure])
    return np.hypot(x - view.disc.x, y - view.disc.y) / view.disc.diameter_px


def test_the_same_seed_gives_the_same_pixels(retina: SyntheticRetina) -> None:
    repeated = generate_retina(seed=1, stage=2, border_dd=9)
    assert np.array_equal(render_photograph(repeated).pixels, render_photograph(retina).pixels)
    assert not np.array_equal(
        render_photograph(retina, seed=1).pixels, render_photograph(retina).pixels
    )


def test_another_seed_gives_other_vessels(retina: SyntheticRetina) -> None:
    first, second = retina.masks["vessels"], generate_retina(seed=2, border_dd=9).masks["vessels"]
    assert (first & second).sum() < 0.35 * first.sum()


@pytest.mark.parametrize(("eye", "offset_px"), [("right", -153), ("left", 153)])
def test_the_fovea_is_three_disc_diameters_temporal(eye: str, offset_px: int) -> None:
    view = render_photograph(generate_retina(seed=1, eye=eye))
    assert view.fovea == pytest.approx((view.disc.x + offset_px, view.disc.y))


def test_the_true_disc_matches_its_mask_in_a_rotated_view(retina: SyntheticRetina) -> None:
    view = render_photograph(retina, (2, -1), rotation_degrees=25)
    y, x = np.nonzero(view.masks["disc"])
    assert view.disc == pytest.approx((x.mean(), y.mean(), 2 * np.sqrt(len(x) / np.pi)), abs=0.5)


@pytest.mark.parametrize("name", VIEWS)
def test_only_the_disc_view_shows_the_disc(retina: SyntheticRetina, name: str) -> None:
    view = render_photograph(retina, name)
    assert view.disc_visible == view.masks["disc"].any() == (name == "disc")


def test_the_ridge_lies_at_the_border_and_the_vessels_end_there(retina: SyntheticRetina) -> None:
    view = render_photograph(retina, "temporal")
    assert compute_distances_dd(view, "ridge").min() == pytest.approx(9, abs=0.25)
    assert compute_distances_dd(view, "vessels").max() == pytest.approx(9.2, abs=0.5)


def test_a_rop_has_no_ridge() -> None:
    assert not generate_retina(seed=1, a_rop=True).masks["ridge"].any()


@pytest.mark.parametrize("border_dd", [4, 9, 13])
def test_vessels_reach_the_border_in_every_clock_hour(border_dd: float) -> None:
    vessels = generate_vessels(np.random.default_rng(0), VascularBorder(border_dd, np.zeros(4)), 0)
    points = np.concatenate([vessel.points for vessel in vessels])
    outermost = points[np.abs(points) > border_dd - 0.5]
    assert len(set(np.angle(outermost, deg=True) // 30)) == 12


def test_the_caption_stays_out_of_the_field(retina: SyntheticRetina) -> None:
    uncaptioned = render_photograph(retina, caption=False).pixels
    caption = cv2.absdiff(render_photograph(retina).pixels, uncaptioned).any(axis=2)
    assert caption.any()
    assert not uncaptioned[caption].any()


def test_invalid_stage_or_view_is_rejected(retina: SyntheticRetina) -> None:
    with pytest.raises(InputError, match="stage 4"):
        generate_retina(seed=1, stage=4)
    with pytest.raises(InputError, match="temporal"):
        render_photograph(retina, "sideways")
