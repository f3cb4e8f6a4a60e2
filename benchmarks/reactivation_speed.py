"""Time the clinical study against the same grids in plain nested GridSearchCV, on every core."""

import csv
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from serrata.io.tables import read_table
from serrata.reactivation.cohort import read_cohort
from serrata.reactivation.eyes import OutcomeDefinition
from serrata.reactivation.factors import FOLLOW_UP, OUTCOME
from serrata.reactivation.layout import ColumnLayout
from serrata.reactivation.learners import LEARNERS, MIN_SAMPLES_PER_LEAF, RandomForestLearner
from serrata.reactivation.validation import make_importance_estimator, select_important_columns
from serrata.synthetic.cohort import simulate_cohort
from serrata.synthetic.demos.reactivation import write_simulated_cohort

KEEP = "oxygen_after_treatment"


def measure_time(work):
    """Return the wall time and the CPU time of `work`, including child processes."""

    def read_clocks():
        used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return np.array([time.perf_counter(), sum(u.ru_utime + u.ru_stime for u in used)])

    start = read_clocks()
    work()
    return read_clocks() - start


def run_study_command(table, out):
    """Run the command, so that start-up, reading, intervals and the report are all counted."""
    arguments = [sys.executable, "-m", "serrata", "reactivation", "study", table, "--out", out]
    subprocess.run([*arguments, "--keep", KEEP], check=True, capture_output=True)


def get_selection(trees):
    return select_important_columns(trees.feature_importances_).astype(float)


def run_nested_grid_search(table, out):
    cohort = read_cohort(read_table(table), ColumnLayout(), OutcomeDefinition(OUTCOME), keep=[KEEP])
    values, events = cohort.values, cohort.eyes.events.astype(int)
    with (out / "predictions.csv").open(encoding="utf-8-sig") as file:
        folds = np.array([int(row["fold"]) for row in csv.DictReader(file)])
    numbers = [index for index, column in enumerate(cohort.columns) if not column.levels]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=SimpleImputer(strategy="most_frequent"),
    )
    select = SelectFromModel(
        make_importance_estimator(0), threshold=0.5, importance_getter=get_selection
    )
    for learner in (kind(0) for kind in LEARNERS):
        if isinstance(learner, RandomForestLearner):
            model = RandomForestClassifier(min_samples_leaf=MIN_SAMPLES_PER_LEAF, random_state=0)
        else:
            model = learner.make_estimator()
        steps = [("prepare", prepare), *[("select", select)] * learner.selects, ("model", model)]
        search = GridSearchCV(
            Pipeline(steps),
            {f"model__{name}": list(tried) for name, tried in learner.grid.items()},
            scoring="neg_log_loss" if learner.gives_log_odds else "roc_auc",
            cv=LeaveOneGroupOut(),
            n_jobs=-1,
            error_score="raise",
        )
        for fold in np.unique(folds):
            rows = folds != fold
            search.fit(values[rows], events[rows], groups=folds[rows]).predict(values[~rows])
        search.fit(values, events, groups=folds)
    get_reusable_executor().shutdown()  # Its workers' CPU is counted once they have ended.


def main():
    print(f"{len(os.sched_getaffinity(0))} cores; seconds on the clock (and of CPU)")
    with TemporaryDirectory() as name:
        directory, times = Path(name), {}
        for rows in (250, 2500):
            write_simulated_cohort(
                table := directory / f"{rows}.csv", simulate_cohort(rows // 2), [FOLLOW_UP]
            )
            times[rows] = measure_time(lambda: run_study_command(table, directory / table.stem))
            print(f"Study, {rows} rows by 35 factors: {times[rows][0]:.1f} ({times[rows][1]:.1f})")
        print("Ten times the rows: {:.1f}× ({:.1f}×) the time".format(*times[2500] / times[250]))
        nested = measure_time(
            lambda: run_nested_grid_search(directory / "250.csv", directory / "250")
        )
        print("Nested GridSearchCV, 250 rows: {:.1f} ({:.1f})".format(*nested))
        print("The study takes {:.2f} ({:.2f}) of that".format(*times[250] / nested))


if __name__ == "__main__":
    main()
