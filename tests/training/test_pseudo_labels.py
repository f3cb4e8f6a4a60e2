"""Self-training labels for photographs that have a grade but no masks."""

import numpy as np
import pytest

from serrata.training.pseudo_labels import make_pseudo_labelled_example
from serrata.vision.structures import load_shipped_model


@pytest.fixture
def make_example(render_phantom, save_image, tmp_path):
    def make(grade, **disease):
        save_image(path := tmp_path / "eye.png", render_phantom("temporal", **disease).pixels)
        return make_pseudo_labelled_example(path, grade, load_shipped_model())

    return make


def test_only_confident_pixels_are_labelled(make_example):
    example = make_example("stage 2", stage=2)
    for name in ("vessels", "ridge"):
        assert example.truth[name].any()
        assert 0.5 < np.mean(example.labelled[name] > 0) < 1
        assert example.labelled[name][example.truth[name] > 0].all()


def test_a_ridge_in_a_normal_photograph_is_a_hard_negative(make_example):
    example = make_example("normal", stage=2)
    assert example.labelled["ridge"].all()
    assert not example.truth["ridge"].any()
    assert len(example.anchors["ridge"]) > 0


@pytest.mark.parametrize(("grade", "disease"), [("stage 1", {}), ("laser", {"stage": 2})])
def test_a_missed_or_unconfirmed_ridge_is_left_unlabelled(make_example, grade, disease):
    assert not make_example(grade, **disease).labelled["ridge"].any()
