"""The laser study on simulated cohorts of 167 eyes: its speed, a planted effect, and chance."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from serrata.laser.features import plan_features
from serrata.laser.prognosis.cohort import read_cohort
from serrata.laser.prognosis.discriminant import ClassScatter
from serrata.laser.prognosis.enumeration import find_best_subsets
from serrata.laser.prognosis.fitting import DEFAULT_TREE_COUNT
from serrata.laser.prognosis.model import get_band, load_model
from serrata.laser.prognosis.predictors import build_feature_matrix
from serrata.laser.prognosis.selection import MAX_ENUMERATED, select_features
from serrata.laser.prognosis.study import run_study
from serrata.laser.prognosis.validation import MAX_FOLDS
from serrata.stats.metrics import compute_auc
from serrata.stats.splits import assign_leave_one_out_folds
from serrata.synthetic.demos.prognosis import write_simulated_tables
from serrata.synthetic.laser_cohort import CAUSAL_FEATURE, simulate_treatments

EMPIRICAL = "count,nearest_median,nearest_sd"


def measure_cpu_time(work, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        result = work()
    return (time.process_time() - start) / repeats, result


def time_command(directory):
    arguments = [
        directory / "eyes.csv",
        "--spots",
        directory / "spots.csv",
        "--out",
        directory / "study",
    ]
    command = [sys.executable, "-m", "serrata", "laser", "study", "--empirical", EMPIRICAL]
    start = time.perf_counter()
    subprocess.run([*command, *arguments], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    cpu = os.times().children_user + os.times().children_system
    print(f"`serrata laser study`, 167 eyes of 108 patients: {seconds:.1f} s ({cpu:.1f} s of CPU)")


def time_components(cohort):
    plans = build_feature_matrix([eye.features for eye in cohort.eyes])
    safe = np.array([eye.outcome.safe for eye in cohort.eyes])
    pool = select_features(plans, safe).sets["informative"][:MAX_ENUMERATED]
    scatter = ClassScatter.from_features(plans[:, pool], safe)
    batched, best = measure_cpu_time(
        lambda: find_best_subsets(scatter.within, scatter.difference), 20
    )
    looped, winners = measure_cpu_time(
        lambda: [
            max(map(list, combinations(range(len(pool)), size)), key=scatter.compute_separability)
            for size in range(5, 10)
        ]
    )
    print(
        f"All {2 ** len(pool) - 1:,} subsets: {1000 * batched:.1f} ms; a loop over sizes 5-9 takes "
        f"{looped / batched:.0f} times as long (same winners: {winners == best[5:10]})"
    )
    total, study = measure_cpu_time(lambda: run_study(cohort, empirical=EMPIRICAL.split(",")))
    forest = RandomForestClassifier(DEFAULT_TREE_COUNT, max_depth=6, min_samples_leaf=5)
    forests = study.folds * len(study.sets)
    plain = forests * measure_cpu_time(lambda: forest.fit(plans[:, pool[:7]], safe), 10)[0]
    print(
        f"Validation: {total:.1f} s of CPU; its {forests:,} forests alone would take "
        f"{plain / total:.0f} times that in RandomForestClassifier (from 10 fits)"
    )
    rng = np.random.default_rng(0)
    small, large = (
        measure_cpu_time(lambda n=n: plan_features(rng.uniform(0, 300 * n**0.5, (n, 2))), 3)[0]
        for n in (1000, 10_000)
    )
    print(
        f"Features of 1,000 spots: {1000 * small:.0f} ms; of 10,000: {large / small:.1f} times that"
    )


def evaluate_planted_effect(directory):
    model = load_model(directory / "study")
    written = (directory / "study" / "study.json").read_text()
    weights = {
        name: abs(item["weight"] or 0) for name, item in json.loads(written)["features"].items()
    }
    print(f"Planted in {CAUSAL_FEATURE}; the heaviest weight is on {max(weights, key=weights.get)}")
    new_eyes = simulate_treatments(1500, 1000, seed=1000)
    predicted = np.array(
        [model.predict_outcome(plan_features(eye.points_um)).probability for eye in new_eyes]
    )
    safe = np.array([eye.safe for eye in new_eyes])
    ceiling = compute_auc(safe, [eye.probability for eye in new_eyes])
    print(
        f"  AUC {model.auc} as reported; {compute_auc(safe, predicted):.3f} on {len(new_eyes):,} "
        f"new eyes, where the true probabilities give {ceiling:.3f}"
    )
    bands = np.array([get_band(item) for item in predicted])
    for band in sorted(set(bands)):
        eyes = bands == band
        given, observed = predicted[eyes].mean(), safe[eyes].mean()
        print(f"  {band}: {eyes.sum()} eyes, given {given:.0%}, {observed:.0%} safe")


def compute_leaky_auc(cohort):
    """Score Bayes on Comb-7 as the paper seems to: with features selected once, on every eye."""
    plans = build_feature_matrix([eye.features for eye in cohort.eyes])
    safe = np.array([eye.outcome.safe for eye in cohort.eyes])
    columns = select_features(plans, safe).sets["comb-7"]
    folds, scores = (
        assign_leave_one_out_folds([eye.patient for eye in cohort.eyes], MAX_FOLDS, 0),
        np.zeros(len(safe)),
    )
    for fold in np.unique(folds):
        held_out = folds == fold
        discriminant = ClassScatter.from_features(
            plans[~held_out], safe[~held_out]
        ).fit_discriminant(columns)
        scores[held_out] = discriminant(plans[held_out][:, columns])
    return compute_auc(safe, scores)


def evaluate_shuffled_outcomes(cohort, shuffles, trees):
    rows = []
    for seed in range(shuffles):
        order = np.random.default_rng(seed).permutation(len(cohort.eyes))
        pairs = zip(cohort.eyes, order, strict=True)
        eyes = tuple(replace(eye, outcome=cohort.eyes[other].outcome) for eye, other in pairs)
        study = run_study(null := replace(cohort, eyes=eyes), trees=trees, seed=seed)
        cells = [item.auc.value for s in study.sets.values() for item in s.leave_one_out.values()]
        inside = study.sets["comb-7"].leave_one_out["bayes"].auc.value
        outside = compute_leaky_auc(null)
        model = study.model
        rows.append(
            [model.auc.value, np.mean(cells), max(cells), inside, outside, model.beats_chance]
        )
    saved, every, best, inside, outside, claimed = np.mean(rows, axis=0)
    print(f"Shuffled outcomes, mean AUC of {shuffles} studies with {trees} trees to a forest:")
    print(f"  saved model {saved:.3f}; all cells {every:.3f}; best cell, uncorrected, {best:.3f}")
    print(f"  Bayes on Comb-7: {inside:.3f} selected inside the folds, {outside:.3f} outside")
    print(f"  said to beat chance: {round(claimed * shuffles)} of {shuffles}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=20)
    parser.add_argument("--trees", type=int, default=10, help="In the shuffled studies only.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_simulated_tables(
            directory / "eyes.csv", directory / "spots.csv", simulate_treatments()
        )
        cohort = read_cohort(directory / "eyes.csv", spots=directory / "spots.csv")
        time_command(directory)
        time_components(cohort)
        evaluate_planted_effect(directory)
    evaluate_shuffled_outcomes(cohort, arguments.shuffles, arguments.trees)


if __name__ == "__main__":
    main()
