"""The reactivation study's accuracy: on a real table, on noise, and on a planted signal."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from serrata.reactivation.pipeline import study_reactivation
from serrata.reactivation.study import ImageSettings
from serrata.synthetic import encode_synthetic_image
from serrata.synthetic.cohort import simulate_cohort


def evaluate_real_table(arguments, directory):
    """Compare on the Duke very-low-birth-weight table with scikit-learn alone on the same folds."""
    study = study_reactivation(arguments.table, directory, outcome="dead", ignore=["hospstay"])
    folds = PredefinedSplit(pd.read_csv(directory / "predictions.csv")["fold"])
    table = pd.read_csv(arguments.table).drop(columns=["row", "hospstay"])
    dead = table.pop("dead")
    table = table.loc[:, table.isna().mean() <= 0.2]
    levels = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    numbers = make_column_selector(dtype_include="number")
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=make_pipeline(*levels),
    )
    for name, model in {
        "logistic": LogisticRegression(max_iter=1000),
        "random_forest": RandomForestClassifier(300, random_state=0),
        "svm": SVC(),
        "catboost": HistGradientBoostingClassifier(),
    }.items():
        pipeline = make_pipeline(prepare, model)
        plain = cross_val_score(pipeline, table, dead, cv=folds, scoring="roc_auc").mean()
        print(f"{name}: AUC {study.models[name].auc:.3f}; {type(model).__name__} {plain:.3f}")


def evaluate_noise(arguments, directory):
    """Study 200 columns of noise, with two near-identical eyes and a random outcome per infant.

    One seed's AUC has an SD of about 0.07, so a dozen seeds can miss 0.5 by 0.04.
    """
    aucs, infants = [], 150
    for seed in range(arguments.seeds):
        rng = np.random.default_rng(seed)
        columns = rng.normal(size=(infants, 200)).repeat(2, axis=0)
        table = pd.DataFrame(columns + rng.normal(0, 0.02, columns.shape)).add_prefix("x").round(4)
        table["infant"] = np.arange(infants).repeat(2)
        table["reactivation"] = rng.permutation(np.arange(infants) < 0.3 * infants).repeat(2)
        table.to_csv(directory / "noise.csv", index=False)
        study = study_reactivation(directory / "noise.csv", directory / str(seed), seed=seed)
        aucs.append({name: item.auc for name, item in study.models.items()})
        print(f"Seed {seed}:", *(f"{area:.3f}" for area in aucs[-1].values()), flush=True)
    print(pd.DataFrame(aucs).agg(["mean", "sem"]).round(3))


def evaluate_planted_signal(arguments, directory):
    """Study a signal that is half in the table and half in the synthetic vessels' tortuosity."""
    eyes = simulate_cohort(arguments.infants, table_signal=2, image_signal=2)
    for number, eye in enumerate(eyes):
        (directory / f"{number}.jpg").write_bytes(encode_synthetic_image(eye.render_pixels()))
    table = pd.DataFrame(eye.cells | {"photographs": f"{n}.jpg"} for n, eye in enumerate(eyes))
    table.to_csv(directory / "eyes.csv", index=False)
    images = ImageSettings(side_px=arguments.side_px)
    study = study_reactivation(directory / "eyes.csv", directory / "study", images=images)
    print(f"{study.rows} eyes, {study.events} events")
    for name in study.models:
        print(f"{name}: AUC {study.get_auc(name)}")
    for item in study.differences:
        if item.model == "combined":
            print(f"combined less {item.against}: {item.auc}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    benchmarks = {
        "real": evaluate_real_table,
        "noise": evaluate_noise,
        "planted": evaluate_planted_signal,
    }
    commands = {run: parts.add_parser(name, help=run.__doc__) for name, run in benchmarks.items()}
    for work, command in commands.items():
        command.set_defaults(work=work)
    commands[evaluate_real_table].add_argument("table", type=Path, help="vlbw.csv")
    commands[evaluate_noise].add_argument("--seeds", type=int, default=36)
    commands[evaluate_planted_signal].add_argument("--infants", type=int, default=200)
    commands[evaluate_planted_signal].add_argument("--side-px", type=int, default=160)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        arguments.work(arguments, Path(directory))


if __name__ == "__main__":
    main()
