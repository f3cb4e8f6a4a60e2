from dataclasses import replace

import numpy as np

from serrata.rop.analysis import pipeline
from serrata.vision.classifier import GRADES, ClassifierPrediction


def test_an_upload_of_the_other_eye_is_warned_of_before_the_views_are_named(
    clinic, jpeg, monkeypatch
):
    probabilities = dict.fromkeys(GRADES, 0.0) | {"normal": 0.2, "A-ROP": 0.8}
    prediction = ClassifierPrediction(probabilities, np.ones((15, 20), np.float32), 0.99, 0, 0)
    segment = pipeline.segment_canvas
    monkeypatch.setattr(
        pipeline,
        "segment_canvas",
        lambda *arguments: replace(segment(*arguments), prediction=prediction),
    )
    visit = clinic.open_visit(clinic.enrol_infant())
    # No other test uploads this seed, so the injected prediction is cached for it alone.
    clinic.upload_photographs(visit, "right", jpeg(seed=41, eye="left"))
    analysis = visit.eyes.get(eye="right").analysis
    assert (analysis.grade, analysis.a_rop) == ("A-ROP", "suspected")
    assert "heatmap" in analysis.photographs[0].image.picture.overlays
    page = clinic.nurse.get(visit.get_absolute_url()).text
    assert page.index("looks like a left eye") < page.index("Still to take")
