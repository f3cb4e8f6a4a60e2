"""The zone of vascularisation of synthetic eyes without a ridge."""

from dataclasses import replace

import numpy as np
import pytest

from serrata.rop.advice import advise
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.summary import summarise_eye
from serrata.rop.findings import ANY_ZONE, FindingOverrides, parse_plus, parse_stages, parse_zones


@pytest.fixture(scope="module")
def measure_views(render_phantom, measure_pixels):
    def measure(*names, **disease):
        return [
            measure_pixels(render_phantom(name, **disease).pixels, joinable=True) for name in names
        ]

    return measure


@pytest.fixture(scope="module")
def posterior_front(measure_views):
    return measure_views("disc", border_dd=5)


@pytest.fixture(scope="module")
def anterior_front(measure_views):
    return measure_views("disc", "temporal", border_dd=9)


def test_vessels_that_end_in_visible_retina_give_the_zone_and_stay_routine(posterior_front):
    grading = grade_eye(posterior_front)
    extent = summarise_eye(grading, None, ["a"], []).vascular_extent
    assert extent.ends_seen
    assert extent.distance_dd == pytest.approx(5, abs=1)
    assert grading.findings.zone == parse_zones("I, posterior II")
    assert advise(grading.findings, by_photographs=True).action == "review"


def test_a_front_is_found_in_a_registered_view(anterior_front):
    grading = grade_eye(anterior_front)
    assert grading.vascular_extent.distance_dd == pytest.approx(9, abs=1)
    assert grading.findings.zone == parse_zones("posterior II, II")
    assert advise(grading.findings, by_photographs=True).latest_days == 7


@pytest.mark.parametrize(
    "overrides",
    [FindingOverrides(plus=parse_plus("plus")), FindingOverrides(stage=parse_stages("3"))],
)
def test_a_front_does_not_rule_out_zone_one_in_a_diseased_eye(anterior_front, overrides):
    assert "I" in grade_eye(anterior_front, overrides=overrides).findings.zone


def test_vessels_that_leave_the_picture_give_only_a_lower_bound(measure_views):
    grading = grade_eye(measure_views("disc", "temporal", border_dd=14))
    assert not grading.vascular_extent.ends_seen
    assert str(grading.vascular_extent).startswith("Vessels reach at least zone II at ")
    assert grading.findings.zone == ANY_ZONE


@pytest.mark.parametrize("gain", [0.4, 1.8], ids=["shadow", "glare"])
def test_vessels_that_vanish_in_shadow_or_glare_are_no_front(posterior_front, gain):
    (view,) = posterior_front
    canvas = view.structures.canvas
    y, x = np.indices(canvas.field.shape)
    is_beyond = np.hypot(x - view.disc.x, y - view.disc.y) > 5 * view.disc.diameter
    pixels = np.where(is_beyond[..., None], gain * canvas.pixels, canvas.pixels)
    structures = replace(view.structures, canvas=replace(canvas, pixels=pixels))
    grading = grade_eye([replace(view, structures=structures)])
    assert not grading.vascular_extent.ends_seen
    assert grading.findings.zone == ANY_ZONE


def test_an_eye_with_a_ridge_or_without_a_disc_has_no_extent(measure_views):
    assert grade_eye(measure_views("disc", stage=2, border_dd=5)).vascular_extent is None
    assert grade_eye(measure_views("nasal")).vascular_extent is None
