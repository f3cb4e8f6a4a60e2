"""The laser study and the feature comparison, from DataFrames and without an output directory."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import serrata
from serrata.synthetic.demos.prognosis import write_simulated_tables
from serrata.synthetic.laser_cohort import simulate_treatments


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    paths = directory / "outcomes.csv", directory / "spots.csv"
    write_simulated_tables(*paths, simulate_treatments(34, 28))
    return paths


def test_dataframes_give_the_same_study_as_their_files(paths, tmp_path):
    outcomes, spots = paths
    study = serrata.laser_study(pd.read_csv(outcomes), spots=pd.read_csv(spots), trees=2)
    expected = serrata.laser_study(outcomes, tmp_path, spots=spots, trees=2)
    assert (study.model, study.sets) == (expected.model, expected.sets)
    metrics = study.to_dataframe().set_index(["validation", "feature_set", "classifier"])
    row, result = metrics.loc["hold_out", "strict", "tree"], study.sets["strict"].hold_out["tree"]
    assert (row["auc"], row["accuracy"]) == (result.auc.value, result.accuracy)
    assert "34 simulated eyes" in repr(study) and len(repr(study)) < 100
    plt.close((axes := study.plot()).figure)
    first_auc = axes.collections[1].get_offsets()[0, 0]
    assert first_auc == study.sets["initial"].leave_one_out["bayes"].auc.value


def test_a_dataframe_gives_the_features_of_its_file(paths, tmp_path):
    comparison = serrata.laser_features(pd.read_csv(paths[1]))
    serrata.laser_features(paths[1], tmp_path)
    pd.testing.assert_frame_equal(comparison.to_dataframe(), pd.read_csv(tmp_path / "features.csv"))
    assert repr(comparison) == "<FeatureComparison of 34 simulated plans: manual, semi-automatic>"
    plt.close((axes := comparison.plot()).figure)
    assert [label.get_text() for label in axes.get_yticklabels()] == list(comparison.groups)


def test_each_of_several_dataframes_is_a_group():
    frames = [
        pd.DataFrame({"plan": list("aabb"), "x_um": [0, pitch, 0, pitch + 20], "y_um": 0})
        for pitch in (200, 300)
    ]
    groups = serrata.laser_features(frames).groups
    medians = {name: features["nearest_mean"].median for name, features in groups.items()}
    assert medians == {"Table 1": 210, "Table 2": 310}
