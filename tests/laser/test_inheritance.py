"""A later plan keeps clear of the burns, scars and no-go areas of the earlier ones."""

import cmath
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree

from serrata.errors import InputError
from serrata.laser import Settings
from serrata.laser.framing import build_frame
from serrata.laser.inheritance import inherit_exclusions
from serrata.laser.overlays import draw_site_layers
from serrata.laser.plan import PhotographRecord, Plan
from serrata.laser.planner import EmptyRegionError, Planner
from serrata.laser.site import MarkedAreas, build_site
from serrata.synthetic.macula import generate_macula

EVERYWHERE = np.ones((64, 64), bool)


@cache
def get_anatomy(size_px):
    return generate_macula(size_px=size_px).anatomy


def make_planner(settings, earlier=(), size_px=512, oedema=EVERYWHERE, um_per_px=None, **areas):
    """Plan on one synthetic eye. Each `size_px` is a different photograph of it."""
    anatomy = get_anatomy(size_px)
    record = PhotographRecord(name="synthetic", size=(size_px, size_px), sha256=str(size_px))
    frame = build_frame(anatomy, fovea=(anatomy.fovea.x, anatomy.fovea.y), um_per_px=um_per_px)
    marks = MarkedAreas(oedema, inherited=inherit_exclusions(earlier, frame, record), **areas)
    return Planner(build_site(anatomy, frame, marks), settings, record)


def make_saved_plan(planner, pattern="hexagonal"):
    return Plan.model_validate_json(
        planner.build_plan(planner.place_spots(pattern)).model_dump_json()
    )


def make_random_area(random):
    """Return rectangles of any width from one pixel, one of them with a hole."""
    mask = np.zeros((512, 512), bool)
    for (x, y), (width, height) in zip(
        random.integers(150, 340, (5, 2)),
        [(1, 1), (1, 30), *random.integers(2, 30, (3, 2))],
        strict=True,
    ):
        mask[y : y + height, x : x + width] = True
    mask[y + 3 : y + height - 3, x + 3 : x + width - 3] = False
    return mask


def make_random_settings(random):
    spot_um = random.uniform(25, 300)
    pitch_um = max(200, random.uniform(3, 4) * spot_um)
    return Settings(spot_um, pitch_um, random.uniform(25, 100), max_spots=4)


@pytest.mark.parametrize("seed", range(5))
def test_no_allowed_centre_reaches_anything_from_an_earlier_session(seed):
    random = np.random.default_rng(seed)
    scars, no_go = make_random_area(random), make_random_area(random)
    first_planner = make_planner(make_random_settings(random), scars=scars, no_go=no_go)
    first = make_saved_plan(first_planner)
    second_size, third_size = random.choice([400, 512, 900], 2).tolist()
    second = make_saved_plan(make_planner(make_random_settings(random), [first], second_size))
    third = make_planner(make_random_settings(random), [second], third_size)

    region, frame = third.region, third.site.frame
    allowed_um = frame.to_um(region.grid.to_px(np.argwhere(region.allowed)[::3, ::-1]))
    for plan in (first, second):
        burns_um = np.array([(spot.x_um, spot.y_um) for spot in plan.spots])
        clearance_um = third.settings.reach_um + plan.spot_um / 2 + plan.margin_um
        assert KDTree(burns_um).query(allowed_um)[0].min() >= clearance_um
        overlapping = third.safety_check(frame.to_px(np.add(burns_um, (0, clearance_um - 1))))
        broken = {result.rule: result.broken_by for result in overlapping.broken}
        assert len(broken["earlier"]) == len(burns_um)
    for rule, mask in {"scars": scars, "no_go": no_go}.items():
        area_um = first_planner.site.frame.to_um(np.argwhere(mask)[:, ::-1])
        assert KDTree(area_um).query(allowed_um)[0].min() >= third.settings.reach_um
        broken = {r.rule: r.broken_by for r in third.safety_check(frame.to_px(area_um)).broken}
        assert len(broken[rule]) == len(area_um)


def test_areas_are_inherited_exactly_on_the_same_photograph_and_cover_a_rotated_one():
    scars = make_random_area(np.random.default_rng(0))
    planner = make_planner(Settings(max_spots=3), scars=scars)
    plan, frame = make_saved_plan(planner), planner.site.frame
    assert np.array_equal(inherit_exclusions([plan], frame, plan.photograph).scars, scars)

    fovea, factor = complex(*frame.fovea), cmath.rect(1.3, 0.3)
    disc = (complex(*frame.disc) - fovea) * factor + 300 + 310j
    rotated = replace(frame, fovea=(300, 310), disc=(disc.real, disc.imag))
    photograph = PhotographRecord(name="rotated", size=(700, 600), sha256="1")
    inherited = inherit_exclusions([plan], rotated, photograph)
    expected = (np.argwhere(scars) @ (1j, 1) - fovea) * factor + 300 + 310j
    assert inherited.scars[
        expected.imag.round().astype(int), expected.real.round().astype(int)
    ].all()
    assert inherited.scars.sum() < 2 * 1.3**2 * scars.sum()


def test_small_spots_clear_large_burns_which_are_drawn_at_their_own_size():
    first = make_saved_plan(make_planner(Settings(300, 900, max_spots=6)))
    planner = make_planner(Settings(50, 150, max_spots=5000), [first])
    distances_px = KDTree(first.spots_px).query(planner.place_spots("hexagonal"))[0]
    assert 375 <= distances_px.min() * first.um_per_px < 420
    radii_px = set(re.findall(r' r="([\d.]+)"', draw_site_layers(planner)["avoided"]))
    assert radii_px == {f"{radius_um / first.um_per_px:.2f}" for radius_um in (150, 250)}


def test_no_spot_fits_names_the_cause():
    oedema = np.zeros((512, 512), bool)
    oedema[245:265, 190:210] = True
    first = make_saved_plan(make_planner(Settings(), oedema=oedema), "dense")
    with pytest.raises(EmptyRegionError, match="burns of earlier plans fill"):
        make_planner(Settings(), [first], oedema=oedema).place_spots()
    with pytest.raises(EmptyRegionError, match="scars and no-go areas"):
        make_planner(Settings(), oedema=oedema, no_go=oedema).place_spots()
    with pytest.raises(EmptyRegionError, match="525 µm clear of its edge"):
        make_planner(Settings(margin_um=500), [first], oedema=oedema).place_spots()


def test_a_typed_scale_far_above_the_estimate_is_queried_and_relaxes_no_limit():
    estimated, typed = (make_planner(Settings(), um_per_px=scale) for scale in (None, 34.8))
    plan = typed.build_plan(typed.place_spots("hexagonal"))
    assert plan.scale_source == "estimated" and "34.8 µm per pixel does not fit" in plan.notes[0]
    assert plan.fovea.ring_um / plan.um_per_px == pytest.approx(538 / 26, abs=0.1)
    assert not (typed.region.allowed & ~estimated.region.allowed).any()
    assert np.hypot(*(plan.spots_px - typed.site.frame.fovea).T).max() * 34.8 <= 3500 - 125


def test_a_fractional_cap_is_refused():
    with pytest.raises(InputError, match=r"is 2\.5; it must be a whole number"):
        Settings(max_spots=2.5)
