"""Batch screening and the clinic give equal results for the same photographs and corrections."""

import cv2
import numpy as np
import pandas as pd
import pytest

import serrata
from serrata.rop.advice import advise
from serrata.rop.analysis.corrections import NO_MARKS, ImageMarks
from serrata.rop.analysis.diagnosis import get_eye_icd10_code
from serrata.rop.analysis.notes import list_record_conflicts
from serrata.rop.analysis.pipeline import AnalysisPipeline
from serrata.rop.analysis.results import EyeSummary
from serrata.rop.findings import Eye, FindingOverrides, parse_stages, sort_terms
from serrata.rop.records.analyser import CachedAnalyser, StoredImage
from serrata.vision.classifier import GRADES, ClassifierPrediction
from serrata.vision.structures import load_structure_model


@pytest.fixture(scope="module")
def photographs(tmp_path_factory, render_phantom, save_image):
    """Return the paths of a left eye's disc view, ridge view, blurred view and empty file."""
    directory = tmp_path_factory.mktemp("eye")
    disc, ridge = (
        render_phantom(view, eye="left", stage=2, border_dd=11).pixels
        for view in ("disc", "temporal")
    )
    (directory / "empty.jpg").touch()
    return [
        save_image(directory / "disc.jpg", disc, synthetic=False),
        directory / "empty.jpg",
        save_image(directory / "ridge.jpg", ridge, synthetic=False),
        save_image(directory / "blurred.jpg", cv2.GaussianBlur(disc, (0, 0), 8)),
    ]


@pytest.fixture(autouse=True)
def inject_prediction(monkeypatch):
    """Replace the classifier's output, which is arbitrary for a synthetic eye, with a fixed one."""
    probabilities = dict.fromkeys(GRADES, 0.0) | {"stage 2": 0.75, "stage 3": 0.25}
    prediction = ClassifierPrediction(probabilities, np.ones((15, 20), np.float32), 0.5, 0, 0)
    monkeypatch.setattr(
        "serrata.vision.structures._decode_classifier_outputs", lambda *arguments: prediction
    )


def read_picture(directory, picture):
    paths = {"preview": picture.preview, **picture.overlays} if picture else {}
    return {name: (directory / path).read_bytes() for name, path in paths.items()}


@pytest.mark.parametrize("is_corrected", [False, True])
def test_batch_and_clinic_agree_in_full(
    photographs, render_phantom, tmp_path, monkeypatch, is_corrected
):
    monkeypatch.chdir(photographs[0].parent)
    table = pd.DataFrame({"image": [p.name for p in photographs], "infant": "A1", "eye": "right"})
    marks, overrides, corrections = NO_MARKS, FindingOverrides(), None
    if is_corrected:
        x, y = map(round, render_phantom(eye="left", stage=2, border_dd=11).fovea)
        marks, overrides = ImageMarks(fovea=(x, y)), FindingOverrides(stage=parse_stages("3"))
        corrections = table[:1].assign(stage="3", fovea_x=x, fovea_y=y)
    screening = serrata.screen(table, tmp_path / "batch", corrections=corrections)
    (eye,) = screening.eyes

    stored = [
        StoredImage(index, path.name, path, marks=NO_MARKS if index else marks)
        for index, path in enumerate(photographs)
    ]
    for _ in ("from the network", "from the disk cache"):
        analyser = CachedAnalyser(AnalysisPipeline(load_structure_model(None)), tmp_path)
        analysis = analyser.analyse_eye(stored, Eye.RIGHT, overrides, tmp_path, "clinic")
        findings, picture_directory = analysis.findings, tmp_path / analysis.pictures

        for name in (*EyeSummary.model_fields, "sources", "missing_views", "clock", "a_rop"):
            assert getattr(analysis, name) == getattr(eye, name), name
        for name in ("zone", "stage", "plus"):
            assert sort_terms(getattr(findings, name)) == getattr(eye, name)
        advice = advise(findings, by_photographs=True)
        assert (advice.rule, advice.urgency, advice.type) == (eye.rule, eye.urgency, eye.type)
        assert get_eye_icd10_code(findings, analysis.sources, Eye.RIGHT) == eye.icd10
        conflicts = list_record_conflicts(analysis, Eye.RIGHT, None)
        assert (*conflicts, *analysis.notes, *advice.notes) == eye.notes

        for photograph, image in zip(analysis.photographs, screening.images, strict=True):
            assert photograph.image.model_copy(update={"picture": image.picture}) == image
        pairs = zip(analysis.photographs, screening.images, strict=True)
        pictures = [(photograph.image.picture, image.picture) for photograph, image in pairs]
        for in_clinic, in_batch in [*pictures, (analysis.montage, eye.montage)]:
            expected = read_picture(tmp_path / "batch", in_batch)
            assert read_picture(picture_directory, in_clinic) == expected

    assert [image.status for image in screening.images] == ["ok", "error", "ok", "ungradable"]
    assert eye.montage
    assert any("fovea is on the wrong side" in note for note in eye.notes) == is_corrected
