"""The vascular severity score."""

import pytest

from serrata.rop.analysis.description import describe_view
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.summary import summarise_eye
from serrata.rop.analysis.tortuosity import VesselMeasure, compute_deviations
from serrata.rop.analysis.vascular_severity import fit_severity_anchors, score_vessels
from serrata.vision.structures import NormalRange

NORMAL, A_ROP = VesselMeasure(0.9, 0.1, 20), VesselMeasure(1.3, 0.12, 20)


def test_the_anchors_score_2_and_7_and_the_score_stays_within_1_to_9():
    anchors = fit_severity_anchors([NORMAL] * 10, [A_ROP] * 10)
    extremes = VesselMeasure(1e-3, 0.01, 20), VesselMeasure(50, 0.5, 20)
    scores = [score_vessels(vessels, anchors) for vessels in (NORMAL, A_ROP, *extremes)]
    assert scores == pytest.approx([2, 7, 1, 9], abs=0.01)
    assert score_vessels(VesselMeasure(0.9, 0.14, 20), anchors) > 3


def test_too_few_or_inverted_reference_eyes_give_no_anchors():
    assert fit_severity_anchors([NORMAL] * 10, [A_ROP] * 9) is None
    assert fit_severity_anchors([A_ROP] * 10, [NORMAL] * 10) is None


@pytest.mark.parametrize(("disease", "low", "high"), [({}, 1, 3.5), ({"a_rop": True}, 7, 9)])
def test_the_photograph_and_the_eye_report_the_score(
    render_phantom, measure_pixels, disease, low, high
):
    grading = grade_eye(
        [measure_pixels(render_phantom(name, **disease).pixels) for name in ("disc", "nasal")]
    )
    disc_score, nasal_score = (describe_view("a", grading, i).vascular_severity for i in (0, 1))
    assert low <= disc_score <= high
    assert nasal_score is None
    assert summarise_eye(grading, None, ["a", "b"], []).vascular_severity == disc_score


def test_a_camera_without_a_range_gets_that_of_unknown_cameras():
    ranges = {
        "retcam": NormalRange(mean=0, deviation=0.1, count=20),
        "unknown": NormalRange(mean=-0.2, deviation=0.1, count=20),
    }
    deviations = [compute_deviations(1, name, ranges) for name in ("retcam", "unknown", "other")]
    assert deviations == pytest.approx([0, 2, 2])
