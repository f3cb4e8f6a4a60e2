"""Synthetic views with injected predictions, from the views to the eye's result."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from serrata.rop.analysis.corrections import NO_OVERRIDES, ImageMarks
from serrata.rop.analysis.pipeline import AnalysisPipeline
from serrata.rop.analysis.results import ImageResult, RetakeRequest
from serrata.rop.findings import Eye, FindingOverrides, parse_plus, parse_stages, sort_terms
from serrata.rop.rules.guidelines import load_guideline
from serrata.rop.screening.screener import describe_visit
from serrata.rop.screening.sources import PhotographSource
from serrata.rop.screening.visits import group_visits
from serrata.vision.classifier import GRADES, ClassifierPrediction
from serrata.vision.quality import QualityFault
from serrata.vision.structure_cache import load_structures, save_structures
from serrata.vision.structures import load_structure_model


def add_prediction(view, probabilities, left_probability=0.5):
    """Return `view` with the given prediction. "normal" takes the probability that is left."""
    shares = dict.fromkeys(GRADES, 0.0) | probabilities
    shares["normal"] = 1 - sum(probabilities.values())
    evidence = np.ones((15, 20), np.float32)
    prediction = ClassifierPrediction(shares, evidence, left_probability, 0, 0)
    return replace(view, structures=replace(view.structures, prediction=prediction))


def add_fault(view, fault):
    return replace(view, quality=replace(view.quality, fault=fault))


def screen_views(views, overrides=NO_OVERRIDES, unread_count=0, treatment=None):
    """Return the result of a right eye, and those of its readable photographs."""
    files = [f"{index}.jpg" for index in range(len(views) + unread_count)]
    (visit,) = group_visits(
        [
            PhotographSource(
                path=Path(file), name=file, infant="A", eye="right", treatment=treatment
            )
            for file in files
        ]
    )
    errors = [ImageResult(file=file, status="error") for file in files[len(views) :]]
    measurements = dict(zip(files, [*views, *errors], strict=True))
    analysed = AnalysisPipeline(load_structure_model(None)).analyse_eye(
        measurements, Eye.RIGHT, overrides
    )
    result = describe_visit(visit, analysed, load_guideline("aap"))
    return result.eye, result.images[: len(views)]


@pytest.fixture(scope="module")
def make_view(render_phantom, measure_pixels):
    measure = cache(
        lambda view_name, **disease: measure_pixels(
            render_phantom(view_name, **disease).pixels, joinable=True
        )
    )

    def create_view(probabilities, view_name="disc", left_probability=0.5, **disease):
        return add_prediction(measure(view_name, **disease), probabilities, left_probability)

    return create_view


@pytest.fixture(scope="module")
def blurred_view(render_phantom, measure_pixels):
    return measure_pixels(cv2.GaussianBlur(render_phantom().pixels, (0, 0), 8))


def test_a_normal_eye_is_routine_and_fills_the_contract(make_view):
    eye, (image,) = screen_views([make_view({"stage 3": 0.01}, left_probability=0.01)])
    assert (image.grade, image.rop, image.laterality) == ("normal", "no", "right")
    assert tuple(image.grade_probabilities) == GRADES
    assert (image.rop_score, eye.severity_score) == pytest.approx((0.01, 0.01))
    assert (eye.action, eye.a_rop, eye.disease_seen) == ("review", "no", False)
    assert eye.most_likely.model_dump() == {
        "zone": "II",
        "stage": "0",
        "plus": "none",
        "type": "immature",
    }


@pytest.mark.parametrize("view_name", ["disc", "nasal"])
@pytest.mark.parametrize("probability", [0.15, 0.9])
@pytest.mark.parametrize(
    ("grade", "rop_type"),
    [("A-ROP", "A-ROP"), ("stage 4", "detachment"), ("stage 5", "detachment")],
)
def test_possible_severe_disease_is_urgent(make_view, grade, rop_type, probability, view_name):
    eye, (image,) = screen_views([make_view({grade: probability}, view_name)])
    assert (eye.action, eye.type[0], eye.disease_seen) == ("urgent", rop_type, True)
    assert image.rop == ("yes" if probability > 0.5 else "unknown")
    assert (eye.most_likely.type == rop_type) == (probability > 0.5)


def test_detachment_is_urgent_in_an_ungradable_photograph(blurred_view):
    eye, (image,) = screen_views([add_prediction(blurred_view, {"stage 5": 0.9})])
    assert (image.status, image.grade, image.rop) == ("ungradable", "stage 5", "unknown")
    assert (eye.action, eye.most_likely.stage) == ("urgent", "5")


@pytest.mark.parametrize(
    ("grade", "expected_grade", "expected_action"),
    [("stage 4", None, "repeat"), ("stage 5", None, "repeat"), ("A-ROP", "A-ROP", "urgent")],
)
def test_motion_blur_invalidates_only_a_predicted_detachment(
    blurred_view, grade, expected_grade, expected_action
):
    view = add_fault(add_prediction(blurred_view, {grade: 0.9}), QualityFault.MOTION_BLUR)
    eye, (image,) = screen_views([view])
    assert (image.grade, eye.grade, eye.action) == (expected_grade, expected_grade, expected_action)


def test_an_ungradable_photograph_is_never_normal(blurred_view):
    eye, (image,) = screen_views([add_prediction(blurred_view, {})])
    assert (image.grade, image.rop_score, eye.grade, eye.severity_score) == (None,) * 4
    assert (eye.action, eye.most_likely.type, eye.disease_seen) == ("repeat", None, False)


def test_a_prediction_for_what_is_no_retina_is_ignored(blurred_view):
    view = add_fault(add_prediction(blurred_view, {"stage 5": 0.9}), QualityFault.NOT_A_RETINA)
    eye, (image,) = screen_views([view])
    assert (eye.action, image.grade) == ("repeat", None)


@pytest.mark.parametrize(
    ("border_dd", "probabilities", "stages", "action"),
    [
        (11, {"stage 1": 0.3, "stage 2": 0.65, "stage 3": 0.05}, "1-2", "review"),
        (11, {"stage 1": 0.8}, "1", "review"),
        (11, {}, "1-3", "review"),  # A strong ridge stands against the classifier.
        (6, {"stage 2": 0.99}, "2-3", "urgent"),  # Stage 3 is not ruled out in zone I.
    ],
)
def test_the_classifier_stages_a_ridge(make_view, border_dd, probabilities, stages, action):
    disease = {"stage": 2, "border_dd": border_dd}
    views = [make_view(probabilities, "temporal", **disease), make_view({}, **disease)]
    views[1] = replace(views[1], ridge=None)
    eye, images = screen_views(views)
    assert (eye.stage, eye.action) == (sort_terms(parse_stages(stages)), action)
    assert [image.rop for image in images] == ["yes", "no"]
    assert eye.most_likely.stage in eye.stage


def test_a_weak_line_in_a_surely_normal_view_is_left_in_doubt(make_view):
    view = make_view({}, stage=2, border_dd=4)
    weak_ridge = replace(view.ridge, evidence=1.2 * view.settings.ridge_evidence)
    eye, (image,) = screen_views([replace(view, ridge=weak_ridge)])
    assert (eye.stage, eye.action, eye.icd10, image.rop) == (("0", "1"), "review", None, "unknown")
    assert "faint line" in eye.notes[0]


@pytest.mark.parametrize(
    ("deviations", "probabilities", "action"),
    [(2.6, {}, "review"), (2.6, {"stage 2": 0.9}, "urgent"), (4, {}, "urgent")],
)
def test_raised_tortuosity_is_weighed_with_the_grade(make_view, deviations, probabilities, action):
    view = replace(make_view(probabilities), tortuosity_deviations=deviations)
    eye, _ = screen_views([view])
    assert (eye.action, "pre-plus" in eye.plus) == (action, True)


@pytest.mark.parametrize(("probability", "action"), [(0.15, "review"), (0.6, "urgent")])
def test_normal_views_outweigh_only_a_weak_alarm(make_view, probability, action):
    eye, _ = screen_views([make_view({"A-ROP": probability}), *[make_view({})] * 4])
    assert eye.action == action


def test_one_tortuous_measurement_of_a_normal_eye_is_outvoted(make_view):
    views = [replace(make_view({}), tortuosity_deviations=value) for value in (4, 1, 1.5)]
    assert screen_views(views)[0].action == "review"


@pytest.mark.parametrize(
    ("grade", "values", "is_outvoted"),
    [
        ("stage 2", (3, 1, 1.5), True),
        ("stage 2", (3, 1), False),
        ("stage 2", (3, 3, 1, 1), False),
        ("stage 3", (3, 1, 1.5), False),
    ],
)
def test_most_views_outvote_a_tortuous_one_only_in_a_mild_eye(
    make_view, grade, values, is_outvoted
):
    views = [replace(make_view({grade: 0.99}), tortuosity_deviations=value) for value in values]
    eye, _ = screen_views(views)
    assert eye.plus == (("none",) if is_outvoted else ("pre-plus", "plus"))
    note = "Tortuosity is raised in 0.jpg, but not in most views of the disc."
    assert (note in eye.notes) == is_outvoted


def test_laser_scars_are_urgent_only_without_a_recorded_treatment(make_view):
    views = [make_view({"laser": 0.95})]
    untreated, _ = screen_views(views)
    assert (untreated.action, untreated.laser_scars) == ("urgent", True)
    assert "No laser treatment is recorded" in untreated.notes[0]
    treated, _ = screen_views(views, treatment="laser")
    assert (treated.action, treated.laser_scars) == ("review", True)
    assert not any("recorded" in note for note in treated.notes)


def test_a_clinician_overrules_the_classifier(make_view):
    view = make_view({"A-ROP": 0.5, "stage 4": 0.45})
    eye, _ = screen_views(
        [view], FindingOverrides(stage=parse_stages("1"), plus=parse_plus("none"))
    )
    assert (eye.action, eye.a_rop, eye.most_likely.stage) == ("review", "no", "1")


def test_a_rejected_ridge_clears_the_predicted_stage(render_phantom, measure_pixels):
    view = measure_pixels(
        render_phantom(stage=2, border_dd=4).pixels, marks=ImageMarks(ridge_visible=False)
    )
    eye, _ = screen_views([add_prediction(view, {"stage 2": 0.9})])
    assert (eye.stage, eye.most_likely.stage) == (("0",), "0")


def test_an_unread_view_is_repeated_unless_the_eye_is_urgent(make_view):
    eye, _ = screen_views([make_view({})], unread_count=1)
    assert (eye.action, eye.retakes) == ("repeat", (RetakeRequest(reason="unread", file="1.jpg"),))
    assert screen_views([make_view({"A-ROP": 0.9})], unread_count=1)[0].action == "urgent"


def test_an_opacity_in_one_view_is_not_routine(make_view, blurred_view):
    opaque_view = add_fault(add_prediction(blurred_view, {}), QualityFault.OPACITY)
    opaque_view = replace(opaque_view, hints_at_ridge=False)
    eye, _ = screen_views([make_view({}), opaque_view])
    assert eye.action == "repeat"
    assert "ophthalmoscope" in eye.notes[0]


def test_a_rop_is_not_assessed_without_a_view_of_the_disc(make_view):
    eye, _ = screen_views([make_view({}, "nasal")])
    assert (eye.a_rop, eye.most_likely.plus, eye.most_likely.zone) == (None, None, None)
    assert (eye.disease_seen, eye.retakes) == (False, (RetakeRequest(reason="no disc view"),))


@pytest.mark.parametrize(
    ("view_name", "left_probability", "laterality"),
    [("disc", 0.999, "left"), ("disc", 0.7, None), ("nasal", 0.999, None)],
)
def test_the_other_eye_is_named_only_when_sure(make_view, view_name, left_probability, laterality):
    eye, (image,) = screen_views([make_view({}, view_name, left_probability)])
    assert image.laterality == laterality
    assert eye.wrong_side_files == (("0.jpg",) if laterality else ())
    assert any("looks like a left eye" in note for note in eye.notes[:1]) == bool(laterality)


def test_one_note_names_every_photograph_that_it_concerns(make_view):
    eye, _ = screen_views([replace(make_view({}), hints_at_ridge=True)] * 2)
    assert [note for note in eye.notes if "edge" in note] == [
        "A ridge may run off the edge of 0.jpg, 1.jpg. Photograph that part again."
    ]


def test_the_cache_keeps_the_prediction(make_view, tmp_path):
    saved = make_view({"stage 2": 0.7}, left_probability=0.2).structures
    save_structures(tmp_path / "maps.npz", saved)
    loaded = load_structures(tmp_path / "maps.npz", saved.canvas)
    np.testing.assert_equal(loaded.maps, saved.maps)
    for name in ClassifierPrediction.__slots__:
        np.testing.assert_equal(getattr(loaded.prediction, name), getattr(saved.prediction, name))
