"""Files that version 0.1.0 stored load with their values unchanged."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import serrata
from serrata.io.outputs import list_output_files
from serrata.laser.importing import import_spots
from serrata.laser.plan import Plan
from serrata.laser.prognosis import groups as prognosis_groups
from serrata.laser.prognosis import model as prognosis_model
from serrata.laser.prognosis import study as prognosis_study
from serrata.reactivation import model as reactivation_model
from serrata.reactivation import study as reactivation_study
from serrata.reactivation.forecast import ReactivationForecast
from serrata.reactivation.photographs import BackboneSettings
from serrata.training.evaluation.adult_figures import AdultEvaluation
from serrata.training.evaluation.infant_figures import InfantEvaluation
from serrata.vision.adult_models import load_adult_models
from serrata.vision.graders import load_graders
from serrata.vision.inference import OnnxModel
from serrata.vision.structures import load_structure_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
SCHEMAS = {
    "screening/results.json": serrata.Screening,
    "laser/plan.json": Plan,
    "prognosis/features.json": prognosis_groups.FeatureComparison,
    "prognosis/model.json": prognosis_model.PrognosisModel,
    "reactivation/model.json": reactivation_model.ReactivationModel,
    "reactivation/study.json": reactivation_study.ReactivationStudy,
    "reactivation/risks.json": ReactivationForecast,
    "evaluation.json": InfantEvaluation,
    "adult-evaluation.json": AdultEvaluation,
}


def drop_new_fields(loaded, stored):
    """Return `loaded` without the keys that `stored` lacks, at every depth."""
    if isinstance(stored, dict):
        return {key: drop_new_fields(loaded[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [drop_new_fields(*pair) for pair in zip(loaded, stored, strict=True)]
    return loaded


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_stored_value_survives_loading(name):
    content = (FIXTURES / name).read_bytes()
    stored = json.loads(content)
    loaded = json.loads(SCHEMAS[name].model_validate_json(content).model_dump_json(by_alias=True))
    assert drop_new_fields(loaded, stored) == stored


def test_a_laser_study_loads_with_the_predictor_from_its_model_file():
    stored = json.loads((FIXTURES / "prognosis" / "study.json").read_bytes())
    model = json.loads((FIXTURES / "prognosis" / "model.json").read_bytes())
    study = prognosis_study.LaserStudy.model_validate(stored | {"model": model})
    assert drop_new_fields(study.model_dump(mode="json"), stored) == stored


@pytest.mark.parametrize("name", ["plan.json", "spots.csv"])
def test_exported_spots_can_be_imported(name):
    spots = import_spots(FIXTURES / "laser" / name).spots_px
    assert len(spots) == 83
    assert tuple(spots[0]) == pytest.approx((786.853, 441.651))


@pytest.mark.parametrize(
    ("name", "expected_risk"),
    [
        ("logistic", 0.045952),
        ("catboost", 0.068582),
        ("random_forest", 0.164135),
        ("svm", 0.112781),
    ],
)
def test_reactivation_models_predict_the_same_risk(name, expected_risk):
    directory = FIXTURES / "reactivation"
    forecast = serrata.predict_reactivation(
        directory / "models" / f"{name}.json", directory / "simulated-new-eyes.csv"
    )
    assert forecast.eyes[0].risk == pytest.approx(expected_risk, abs=1e-6)


def test_networks_keep_their_settings():
    directory = FIXTURES / "networks"
    (grader,) = load_graders(directory / "grader.onnx")
    assert (grader.settings.task, grader.settings.temperature) == ("plus", 1.5)
    assert grader.settings.classes == ("none", "pre-plus", "plus") and grader.settings.reliable
    structures = load_structure_model(directory)
    assert (structures.settings.get_threshold("ridge"), structures.settings.ridge_evidence) == (
        102,
        1.25,
    )
    assert structures.settings.normal_tortuosity["all"].count == 40
    assert load_adult_models(directory).get_threshold("vessels") == 153
    backbone = OnnxModel(directory / "backbone.onnx", BackboneSettings)
    assert backbone.settings.side_px == 64
    assert backbone(np.ones((3, 64, 64), np.float32)).tolist() == [1, 1, 1]


def test_the_output_marker_lists_its_files(tmp_path):
    directory = shutil.copytree(FIXTURES / "laser", tmp_path / "laser")
    names = {path.name for path in list_output_files(directory)}
    assert names == {"plan.json", "spots.csv", "report.html"}
