import pytest

from serrata.io.outputs import write_csv
from serrata.reactivation import learners, validation
from serrata.stats import bootstrap
from serrata.synthetic.cohort import simulate_cohort


@pytest.fixture(scope="module")
def small_grids():
    """Reduce the trees and resamples, so that a study takes under a second."""
    make_estimator = validation.make_importance_estimator
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learners.LogisticLearner, "grid", {"C": (0.03, 1)})
        patch.setattr(
            learners.RandomForestLearner, "grid", {"max_depth": (2, 4), "n_estimators": (15,)}
        )
        patch.setattr(learners.SvmLearner, "grid", {"gamma": (0.02,), "C": (1, 3)})
        patch.setattr(learners.CatBoostLearner, "grid", {"depth": (2,), "iterations": (10, 25)})
        patch.setattr(
            validation,
            "make_importance_estimator",
            lambda seed: make_estimator(seed).set_params(n_estimators=15),
        )
        patch.setattr(bootstrap, "_RESAMPLE_COUNT", 200)
        yield


@pytest.fixture(scope="session")
def save_rows():
    def write_rows(path, rows):
        write_csv(path, list(rows[0]), (row.values() for row in rows))
        return path

    return write_rows


@pytest.fixture
def rows():
    """Return 80 simulated eyes, all with enough follow-up."""
    return [eye.cells | {"follow_up_months": "8"} for eye in simulate_cohort(40, table_signal=2.5)]
