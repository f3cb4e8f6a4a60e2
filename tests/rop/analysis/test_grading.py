"""Whole drawn eyes, from their views to the advice."""

import cv2
import pytest

from serrata.rop.advice import advise
from serrata.rop.analysis.corrections import ImageMarks
from serrata.rop.analysis.description import describe_view
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.findings import (
    ANY_ZONE,
    Eye,
    FindingOverrides,
    parse_plus,
    parse_stages,
    parse_zones,
)
from serrata.synthetic import VIEWS


@pytest.fixture(scope="module")
def make_views(render_phantom, measure_pixels):
    def measure_views(*names, **disease):
        return [
            measure_pixels(render_phantom(name, **disease).pixels, joinable=True) for name in names
        ]

    return measure_views


def get_outcome(grading):
    advice = advise(grading.findings)
    return advice.action, advice.within_days, advice.latest_days


def test_a_normal_view_of_the_disc_alone_is_incomplete_and_seen_in_a_week(make_views):
    grading = grade_eye(make_views("disc", border_dd=14), Eye.RIGHT)
    assert (grading.findings.plus, grading.findings.coverage) == ({"none"}, "incomplete")
    assert grading.hour_coverage.missing_views == ("temporal", "nasal", "superior", "inferior")
    assert get_outcome(grading) == ("review", 7, 7)


def test_five_views_are_complete_and_a_missing_one_is_named(make_views):
    five = make_views(*VIEWS, border_dd=14)
    assert grade_eye(five, Eye.RIGHT).findings.coverage == "complete"
    for index, name in list(enumerate(VIEWS))[1:]:
        grading = grade_eye(five[:index] + five[index + 1 :], Eye.RIGHT)
        assert (grading.hour_coverage.missing_views, grading.findings.coverage) == (
            (name,),
            "incomplete",
        )


def test_vessel_reach_never_passes_the_true_border(make_views):
    grading = grade_eye(make_views(*VIEWS, border_dd=6), Eye.RIGHT)
    assert 4.5 < grading.hour_coverage.reach_dd[9] < 6.6
    assert "I" in grading.findings.zone
    assert get_outcome(grading) == ("review", 7, 7)


def test_with_no_disc_there_is_no_zone(make_views):
    clear, ridge = grade_eye(make_views("nasal")), grade_eye(make_views("temporal", stage=2))
    assert clear.findings.zone == ridge.findings.zone == ANY_ZONE
    assert (get_outcome(clear), get_outcome(ridge)) == (("repeat", 1, 1), ("urgent", 1, 1))
    assert describe_view("a", ridge, 0).disc is None


@pytest.mark.parametrize(
    ("border", "zones", "action"),
    [(4, "I", "urgent"), (6, "I, posterior II", "urgent"), (11, "II", "review")],
)
def test_a_ridge_in_a_view_without_the_disc_gets_its_zone(make_views, border, zones, action):
    grading = grade_eye(make_views("temporal", "disc", stage=2, border_dd=border), Eye.RIGHT)
    assert grading.findings.zone == parse_zones(zones)
    assert grading.hour_coverage.ridge_dd[9] == pytest.approx(border, rel=0.1)
    assert 3 not in grading.hour_coverage.ridge_dd
    assert describe_view("a", grading, 0).disc.source == "registered"
    assert get_outcome(grading)[0] == action


def test_a_failed_join_leaves_the_zone_unknown(make_views):
    grading = grade_eye(make_views("disc", seed=2) + make_views("temporal", stage=2, border_dd=11))
    assert grading.registration.positions[1] is None
    assert (grading.findings.zone, get_outcome(grading)[0]) == (ANY_ZONE, "urgent")


def test_the_order_of_the_views_changes_nothing(make_views):
    three = make_views("disc", "temporal", "superior", stage=2, border_dd=9)
    assert grade_eye(three).findings == grade_eye(three[::-1]).findings


def test_tortuous_vessels_with_no_ridge_are_suspected_a_rop(make_views):
    grading = grade_eye(make_views("disc", "nasal", a_rop=True))
    assert (grading.findings.a_rop, grading.findings.plus) == ("suspected", {"pre-plus", "plus"})
    assert get_outcome(grading) == ("urgent", 1, 2)
    assert "no" not in [describe_view("a", grading, index).rop for index in (0, 1)]


def test_tortuous_vessels_behind_an_ordinary_anterior_ridge_are_not_a_rop(make_views):
    grading = grade_eye(make_views("disc", "temporal", stage=2, border_dd=11, tortuosity=1))
    assert (grading.findings.a_rop, get_outcome(grading)[0]) == ("no", "urgent")


def test_an_ungradable_view_settles_nothing(render_phantom, measure_pixels):
    grading = grade_eye([measure_pixels(cv2.GaussianBlur(render_phantom().pixels, (0, 0), 8))])
    assert (describe_view("a", grading, 0).rop, get_outcome(grading)) == (
        "unknown",
        ("repeat", 1, 1),
    )


@pytest.mark.parametrize("eye", Eye)
def test_the_macula_is_put_on_the_temporal_side_even_if_the_eye_is_not_given(
    render_phantom, measure_pixels, eye
):
    photograph = render_phantom(eye=eye)
    macula = describe_view("a", grade_eye([measure_pixels(photograph.pixels)]), 0).macula
    assert (macula.x, macula.y) == pytest.approx(photograph.fovea, abs=25)


def test_a_clinicians_plus_grade_withdraws_the_suspicion_that_rested_on_it(make_views):
    grading = grade_eye(
        make_views("disc", a_rop=True), overrides=FindingOverrides(plus=parse_plus("pre-plus"))
    )
    assert (grading.findings.a_rop, grading.sources["plus"]) == ("no", "clinician")
    assert get_outcome(grading) == ("review", 7, 7)


def test_a_clinicians_stage_makes_type_1_certain(make_views):
    grading = grade_eye(
        make_views("disc", stage=2, border_dd=4),
        overrides=FindingOverrides(stage=parse_stages("3")),
    )
    assert get_outcome(grading) == ("treat", 2, 3)


def test_a_marked_fovea_settles_the_zone(render_phantom, measure_pixels):
    photograph = render_phantom(stage=2, border_dd=5.5)
    assert len(grade_eye([measure_pixels(photograph.pixels)]).findings.zone) > 1
    assert grade_eye(
        [measure_pixels(photograph.pixels, marks=ImageMarks(fovea=photograph.fovea))]
    ).findings.zone == {"I"}


def test_a_disc_marked_outside_the_frame_gives_the_ridge_its_zone(render_phantom, measure_pixels):
    photograph = render_phantom("temporal", stage=2, border_dd=11)
    grading = grade_eye(
        [measure_pixels(photograph.pixels, marks=ImageMarks(disc=photograph.disc[:2]))]
    )
    assert (grading.findings.zone, describe_view("a", grading, 0).disc.source) == ({"II"}, "marked")
    assert (len(grading.findings.plus), get_outcome(grading)[0]) == (3, "urgent")


def test_a_ridge_in_an_ungradable_view_is_not_dismissed(make_views, render_phantom, measure_pixels):
    blurred = measure_pixels(
        cv2.GaussianBlur(render_phantom("temporal", stage=2).pixels, (0, 0), 4)
    )
    assert not blurred.gradable
    assert get_outcome(grade_eye([*make_views("disc", stage=2), blurred]))[1:] == (2, 3)


def test_very_tortuous_vessels_are_urgent_even_if_the_disc_is_missed(
    render_phantom, measure_pixels
):
    view = measure_pixels(render_phantom(a_rop=True).pixels, marks=ImageMarks(disc_visible=False))
    assert get_outcome(grade_eye([view])) == ("urgent", 1, 1)


def test_discs_that_disagree_leave_the_zone_unknown(render_phantom, measure_pixels):
    shots = [render_phantom(aim, stage=2, border_dd=11) for aim in ("disc", "temporal")]
    marks = ImageMarks(disc=shots[0].disc[:2]), ImageMarks(disc=(500, 100))
    pairs = zip(shots, marks, strict=True)
    grading = grade_eye(
        [measure_pixels(photograph.pixels, marks=mark, joinable=True) for photograph, mark in pairs]
    )
    assert grading.registration.discs_disagree
    assert grading.findings.zone == ANY_ZONE
