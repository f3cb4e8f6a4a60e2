"""The reactivation study and its predictions, from DataFrames and without an output directory."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import serrata
from serrata.synthetic.cohort import simulate_cohort

pytestmark = pytest.mark.usefixtures("small_grids")


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(eye.cells for eye in simulate_cohort(60, table_signal=3))
    return frame.assign(follow_up_months=8)


@pytest.fixture(scope="module")
def study(frame, small_grids, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory := tmp_path_factory.mktemp("working"))
        study = serrata.study_reactivation(frame[:90], external=frame[90:])
    assert not list(directory.iterdir())
    return study


def test_a_dataframe_gives_the_same_study_and_models_as_its_file(frame, study, tmp_path):
    frame[:90].to_csv(table := tmp_path / "eyes.csv", index=False)
    frame[90:].to_csv(external := tmp_path / "other.csv", index=False)
    for _ in ("fitted", "resumed"):
        from_file = serrata.study_reactivation(table, tmp_path / "out", external=external)
        assert from_file.models == study.models and from_file.external == study.external
        assert from_file.fitted_models == study.fitted_models


def test_the_study_has_a_dataframe_a_plot_and_a_short_repr(study):
    metrics = study.to_dataframe().set_index(["validation", "model"])
    expected = study.external.models["svm"]
    row = metrics.loc["External validation", "svm"]
    assert (row["auc"], row["auc_low"], row["auc_high"]) == (expected.auc, *expected.auc_ci)
    assert len(metrics) == 8 and metrics["simulated"].all()
    assert "90 simulated eyes" in repr(study) and len(str(study)) < 100
    plt.close(figure := study.plot())
    assert figure.axes[0].get_title() == "Cross-validation (simulated)\nROC"
    np.testing.assert_allclose(figure.axes[0].lines[1].get_xydata(), study.models["logistic"].roc)


def test_risks_keep_the_index_of_the_dataframe(frame, study):
    eyes = frame[90:93].copy()
    eyes.loc[91, "birth_weight_g"] = "1.2"
    forecast = serrata.predict_reactivation(study.fitted_models["logistic"], eyes)
    risks = forecast.to_dataframe()
    assert risks["risk"].isna().to_dict() == {90: False, 91: True, 92: False}
    assert risks["infant"].equals(eyes["infant"]) and "kilograms" in risks["warnings"][91]
    assert risks["risk"][92] == pytest.approx(forecast.eyes[2].risk, abs=1e-4)
    assert "3 eyes (SIMULATED)" in repr(forecast)


def test_a_changed_dataframe_does_not_resume_the_study_in_a_directory(frame, tmp_path):
    serrata.study_reactivation(frame, tmp_path)
    with pytest.raises(serrata.InputError, match="`overwrite`"):
        serrata.study_reactivation(frame[2:], tmp_path)
