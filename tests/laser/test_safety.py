"""The treatable region and the safety check, against independent geometry and each other."""

import ast
import inspect
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from serrata.errors import InputError
from serrata.laser import Pattern, Settings, safety
from serrata.laser.draft import AnalysedFundus, PlanDraft
from serrata.laser.exclusions import Burn, Inheritance
from serrata.laser.framing import build_frame
from serrata.laser.oedema import build_sector_mask
from serrata.laser.plan import PhotographRecord
from serrata.laser.planner import EmptyRegionError, Planner
from serrata.laser.site import MarkedAreas, build_site
from serrata.laser.storage import deserialize_anatomy, serialize_anatomy
from serrata.synthetic.macula import generate_macula

make_synthetic_eye = cache(generate_macula)
EVERYWHERE = np.ones((64, 64), bool)
RECORD = PhotographRecord(name="synthetic", size=(1024, 1024), sha256="0")


def make_planner(anatomy, settings=None, marks=None, **landmarks):
    site = build_site(anatomy, build_frame(anatomy, **landmarks), marks or MarkedAreas(EVERYWHERE))
    return Planner(site, settings or Settings(), RECORD)


def make_burns(centres_px):
    return Inheritance(
        burns=tuple(Burn(x=x, y=y, spot_um=50, margin_um=100) for x, y in centres_px)
    )


def get_true_landmarks(eye):
    """Return a confirmed fovea and a device scale, so that no uncertainty widens the limits."""
    return {"fovea": (eye.anatomy.fovea.x, eye.anatomy.fovea.y), "um_per_px": eye.um_per_px}


def list_broken_rules(planner, spots_um):
    return {
        result.rule for result in planner.safety_check(planner.site.frame.to_px(spots_um)).broken
    }


def sample_allowed_px(planner, every=7):
    return planner.region.grid.to_px(np.argwhere(planner.region.allowed)[::every, ::-1])


@pytest.mark.parametrize(("side", "temporal"), [("right", -1), ("left", 1)])
@pytest.mark.parametrize(
    ("rule", "safe", "unsafe"),
    [
        ("fovea", (0, 626), (0, 624)),
        ("outer_limit", (0, -2874), (0, -2876)),
        ("outer_limit", (-2874, 0), (-2876, 0)),
        ("outer_limit", (3374, 0), (3376, 0)),
        ("outer_limit", (2400, 2200), (2400, 2250)),
        ("disc", (-4730 + 1545, -534), (-4730 + 1515, -534)),
    ],
)
def test_limits_hold_for_a_spots_edge_and_margin(side, temporal, rule, safe, unsafe):
    planner = make_planner(
        make_synthetic_eye(eye=side).anatomy, **get_true_landmarks(make_synthetic_eye(eye=side))
    )
    assert planner.site.frame.eye == side
    assert rule not in list_broken_rules(planner, [np.multiply(safe, (temporal, 1))])
    assert rule in list_broken_rules(planner, [np.multiply(unsafe, (temporal, 1))])


def test_each_violation_names_its_spots():
    eye = make_synthetic_eye()
    oedema, scars, no_go = (np.zeros((1024, 1024), bool) for _ in range(3))
    oedema[:, :640], scars[400, 400], no_go[600, 400] = True, True, True
    marks = MarkedAreas(oedema, scars, no_go=no_go, inherited=make_burns([(512, 620)]))
    planner = make_planner(eye.anatomy, marks=marks)
    targets = {name: np.argwhere(mask)[0, ::-1] for name, mask in eye.anatomy.masks.items()}
    targets |= {
        "scars": (409, 400),
        "no_go": (400, 609),
        "earlier": (512, 642),
        "oedema": (631, 512),
    }
    targets |= {"view": (-50, 2000), "pitch": (512, 664)}
    check = planner.safety_check(list(targets.values()))
    by_rule = {result.rule: result.broken_by for result in check.rules}
    for number, rule in enumerate(targets, 1):
        assert number in by_rule[rule], rule
    assert by_rule["scars"] == (6,) and by_rule["earlier"] == (8,)
    assert not check.passed and check.blocked >= 4 and check.redundant >= 2


def test_no_spots_and_impossible_spots_do_not_pass():
    planner = make_planner(make_synthetic_eye().anatomy)
    assert not planner.safety_check([]).passed
    assert planner.build_plan([]).status == "draft"
    for spots in ([[math.nan, 3]], np.zeros((5001, 2))):
        with pytest.raises(InputError):
            planner.safety_check(spots)


@pytest.mark.parametrize("seed", range(6))
def test_the_check_accepts_all_of_the_region_and_little_else(seed):
    random = np.random.default_rng(seed)
    eye = make_synthetic_eye(
        seed % 2, ("right", "left")[seed % 2], int(random.choice([512, 1024, 3000]))
    )
    noise = random.random((3, 40, 40))
    earlier = eye.anatomy.placement.to_photograph(random.uniform(300, 700, (9, 2)))
    marks = MarkedAreas(
        noise[0] > 0.05, noise[1] > 0.98, False, noise[2] > 0.98, make_burns(earlier)
    )
    settings = Settings(random.uniform(25, 60), random.uniform(200, 400), random.uniform(25, 120))
    planner = make_planner(
        eye.anatomy, settings, marks, **(get_true_landmarks(eye) if seed > 3 else {})
    )
    region = planner.region

    def find_violations(cells):
        check = planner.safety_check(
            region.grid.to_px(cells + random.uniform(-0.5, 0.5, cells.shape))
        )
        return {n for result in check.broken if result.rule != "pitch" for n in result.broken_by}

    edge = region.allowed & ~(np.roll(region.allowed, 1, 0) & np.roll(region.allowed, -1, 1))
    assert not find_violations(random.permutation(np.argwhere(edge)[:, ::-1])[:5000])
    refused = random.integers(len(region.allowed), size=(2000, 2))
    refused = refused[~region.allowed[refused[:, 1], refused[:, 0]]]
    assert len(find_violations(refused)) > 0.93 * len(refused)


@pytest.mark.parametrize("error_df", [0, 0.03, 0.15])
def test_a_draft_spares_the_fovea_wherever_it_is_and_whatever_the_scale(error_df):
    anatomy = make_synthetic_eye(fovea_error_df=error_df).anatomy
    centres = sample_allowed_px(make_planner(anatomy))
    found, disc = (np.array([point.x, point.y]) for point in (anatomy.fovea, anatomy.disc))
    for angle in np.arange(0, 2 * np.pi, 0.2):
        fovea = found + error_df * math.dist(found, disc) * np.array([np.cos(angle), np.sin(angle)])
        for true_um in (4760 * 0.93, 4760 * 1.07):
            x, y = ((centres - fovea) * true_um / math.dist(fovea, disc)).T
            assert np.hypot(x, y).min() >= 625
            beyond = np.hypot(x, y) > np.where(-x >= np.abs(y), 3375, 2875)
            assert error_df or not beyond.any()


@pytest.mark.parametrize("pattern", Pattern)
def test_every_pattern_keeps_its_distance(pattern):
    eye = make_synthetic_eye()
    oedema = np.zeros((1024, 1024), bool)
    oedema[380:560, 330:480] = True
    planner = make_planner(eye.anatomy, Settings(max_spots=25), MarkedAreas(oedema))
    plan = planner.build_plan(planner.place_spots(pattern), pattern)
    assert plan.check.passed and 10 < len(plan.spots) <= 25
    assert pdist(plan.spots_px).min() * plan.um_per_px >= 300
    near = np.argwhere(np.logical_or.reduce(list(eye.anatomy.masks.values())))[:, ::-1]
    assert cdist(plan.spots_px, near).min() * plan.um_per_px >= 125


def test_the_region_is_the_same_at_any_resolution():
    small, large = (make_planner(make_synthetic_eye(size_px=size).anatomy) for size in (512, 3000))
    assert small.region.allowed.sum() > 50_000
    assert (small.region.allowed != large.region.allowed).sum() < 100


@pytest.mark.parametrize(
    ("confirmed", "marks", "expected"),
    [
        (False, {}, ("fovea", "scars")),
        (True, {}, ("scars",)),
        (False, {"no_scars": True}, ("fovea",)),
        (True, {"no_scars": True}, ()),
        (True, {"scars": ~EVERYWHERE}, ()),
    ],
)
def test_a_plan_is_a_draft_until_fovea_and_scars_are_confirmed(confirmed, marks, expected):
    fovea = (512, 512) if confirmed else None
    planner = make_planner(
        make_synthetic_eye().anatomy, marks=MarkedAreas(EVERYWHERE, **marks), fovea=fovea
    )
    plan = planner.build_plan(sample_allowed_px(planner)[:1])
    assert (plan.status, plan.to_confirm) == ("draft" if expected else "confirmed", expected)
    assert plan.fovea.ring_um == (538 if confirmed else 855)
    assert planner.build_plan([(512, 512)]).status == "draft"


@pytest.mark.parametrize(
    ("change", "landmarks", "message"),
    [
        ({"fovea": None}, {}, "fovea cannot be found"),
        ({"disc": None}, {}, "disc cannot be found"),
        ({}, {"fovea": (5, 5)}, "outside the retina"),
        ({}, {"fovea": (800, 480)}, "disc diameters apart"),
        ({}, {"fovea": (800, 780)}, "from level"),
        ({}, {"disc": (87600, 471)}, "farther than"),
        ({}, {"um_per_px": 0.013}, "is in microns"),
        ({}, {"um_per_px": 26}, "resized"),
        ({}, {"um_per_px": math.nan}, "must be from"),
        ({}, {"eye": "left"}, "as in a right eye"),
    ],
)
def test_an_implausible_eye_is_refused(change, landmarks, message):
    with pytest.raises(InputError, match=message):
        build_frame(replace(make_synthetic_eye().anatomy, **change), **landmarks)


def test_unseen_vessels_are_not_taken_for_none():
    anatomy = make_synthetic_eye().anatomy
    vessels = anatomy.masks["vessels"]
    periphery = np.hypot(*(np.indices(vessels.shape) - 512)) * 13 > 3400
    blurred, hazy = (
        replace(anatomy, masks={**anatomy.masks, "vessels": vessels & seen})
        for seen in (False, periphery)
    )
    assert not make_planner(anatomy).site.notes
    assert "Few vessels" in make_planner(hazy).build_plan([]).notes[0]
    with pytest.raises(InputError, match="Too few vessels show"):
        make_planner(blurred)


def test_marked_landmarks_replace_undetected_ones():
    undetected = replace(make_synthetic_eye().anatomy, fovea=None, disc=None)
    frame = build_frame(undetected, fovea=(512, 512), disc=(876, 471))
    assert frame.um_per_px == pytest.approx(13, rel=0.01)
    assert frame.disc_diameter_px * 13 > 1800


@pytest.mark.parametrize("mistyped", [(512, 552), (512, 612), (612, 512), (412, 512)])
def test_a_mistyped_fovea_does_not_expose_the_true_one(mistyped):
    eye = make_synthetic_eye()
    planner = make_planner(eye.anatomy, fovea=mistyped)
    assert cdist(sample_allowed_px(planner), [(512, 512)]).min() * eye.um_per_px >= 625
    assert "rival_fovea" in {result.rule for result in planner.safety_check([(512, 490)]).broken}
    assert "clear of both" in planner.site.notes[0]
    assert "rival_fovea" not in make_planner(eye.anatomy, fovea=(512, 530)).site.obstacles


def test_a_moved_fovea_keeps_its_wide_ring_until_it_is_confirmed():
    fundus, draft = (
        AnalysedFundus(RECORD, make_synthetic_eye().anatomy),
        PlanDraft(eye="right", fovea=(512, 513)),
    )
    assert fundus.build_frame(draft).ring_um() == pytest.approx(855, abs=2)
    assert fundus.build_frame(draft.replace_fields(confirmed=True)).ring_um() == pytest.approx(
        538, abs=1
    )


@pytest.mark.parametrize(("sector", "central"), [("inner", False), ("centre", True)])
def test_only_central_oedema_is_said_to_involve_the_centre(sector, central):
    anatomy = make_synthetic_eye().anatomy
    oedema = build_sector_mask([sector], build_frame(anatomy), RECORD.size)
    notes = make_planner(anatomy, marks=MarkedAreas(oedema)).build_plan([]).notes
    assert any("Anti-VEGF" in note for note in notes) == central


def test_implausible_marks_and_scales_are_noted():
    anatomy = make_synthetic_eye().anatomy
    assert "1,014 µm" in build_frame(anatomy, fovea=(512, 590), um_per_px=13).notes[0]
    assert "marked disc" in build_frame(anatomy, disc=np.array([750, 471])).notes[0]
    assert build_frame(anatomy, recorded_um_per_px=12.5).um_per_px == 12.5
    for scale in (4, 17):
        unfit = build_frame(anatomy, recorded_um_per_px=scale)
        assert not unfit.scale_from_device and "does not fit" in unfit.notes[0]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"spot_um": 0.05}, "millimetres, write 50"),
        ({"pitch_um": 0.3}, "millimetres, write 300"),
        ({"margin_um": 0.1}, "millimetres, write 100"),
        ({"spot_um": 60, "pitch_um": 150}, "from 180"),
        ({"pitch_um": math.nan}, "pitch"),
        ({"max_spots": 0}, "cap"),
    ],
)
def test_implausible_sizes_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        Settings(**sizes)


def test_oedema_at_the_fovea_alone_gives_an_empty_region():
    central = np.zeros((64, 64), bool)
    central[30:34, 30:34] = True
    with pytest.raises(EmptyRegionError, match="foveal ring"):
        make_planner(make_synthetic_eye().anatomy, marks=MarkedAreas(central)).place_spots()


def test_the_check_imports_no_pattern_or_region():
    tree = ast.parse(inspect.getsource(safety))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    ours = {module.removeprefix("serrata.laser.") for module in modules if ".laser" in module}
    assert ours == {"frame", "limits", "site"}


def test_stored_anatomy_round_trips():
    before = make_synthetic_eye().anatomy
    after = deserialize_anatomy(serialize_anatomy(before))
    assert (after.placement, after.disc, after.fovea) == (
        before.placement,
        before.disc,
        before.fovea,
    )
    assert np.array_equal(after.field, before.field)
    assert all(np.array_equal(after.masks[name], mask) for name, mask in before.masks.items())
