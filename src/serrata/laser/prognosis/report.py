"""Write a laser study: its report, results, table of eyes and model."""

from collections import Counter

import numpy as np
from sklearn.metrics import roc_curve

from serrata.io.outputs import OutputDirectory, write_csv, write_text
from serrata.laser.features import FEATURES
from serrata.laser.prognosis import outcomes, selection
from serrata.laser.prognosis.cohort import LaserCohort
from serrata.laser.prognosis.model import BANDS, get_band
from serrata.laser.prognosis.study import LaserStudy
from serrata.reporting.pages import write_page
from serrata.stats.metrics import estimate_proportion
from serrata.stats.model_files import MODEL_FILE

REPORT, RESULTS, EYES = "report.html", "study.json", "eyes.csv"
OUTPUT_FILES = REPORT, RESULTS, EYES, MODEL_FILE
CLASSIFIER_NAMES = {"bayes": "Bayes", "tree": "Decision tree", "forest": "Random forest"}

_CALIBRATION_BINS = 5


def write_study(output: OutputDirectory, study: LaserStudy, cohort: LaserCohort) -> None:
    write_text(output.register_file(MODEL_FILE), study.model.model_dump_json())
    results = study.model_dump_json(indent=1, exclude={"model": {"predictor"}})
    write_text(output.register_file(RESULTS), results)
    _write_eyes(output, study, cohort)

    safe = np.array([eye.outcome.safe for eye in cohort.eyes])
    predicted = np.array(study.probabilities)
    bands = np.array([get_band(probability) for probability in predicted])
    bins = np.array_split(predicted.argsort(stable=True), _CALIBRATION_BINS)

    write_page(
        output.register_file(REPORT),
        "laser/prognosis/templates/laser-study.html",
        study=study,
        model=study.model,
        features=FEATURES,
        classifiers=CLASSIFIER_NAMES,
        outcomes=outcomes,
        selection=selection,
        effects=Counter(eye.outcome.effect for eye in cohort.eyes),
        roc=np.column_stack(roc_curve(safe, predicted)[:2]).tolist(),
        calibration=[(predicted[rows].mean(), estimate_proportion(safe[rows])) for rows in bins],
        bands={band: (BANDS[band][1], estimate_proportion(safe[bands == band])) for band in BANDS},
    )


def format_summary(study: LaserStudy) -> list[str]:
    model = study.model
    return [
        f"Saved: {CLASSIFIER_NAMES[model.classifier]} on the {model.feature_set} set.",
        model.description,
        *model.warnings,
    ]


def _write_eyes(output: OutputDirectory, study: LaserStudy, cohort: LaserCohort) -> None:
    rows = [
        {
            "patient": eye.patient,
            "eye": eye.eye,
            "treatment": eye.treatment,
            "acuity_points": eye.outcome.acuity,
            "thickness_points": eye.outcome.thickness,
            "score": eye.outcome.score,
            "class_of_nine": eye.outcome.detail,
            "class_of_four": eye.outcome.effect,
            "class_of_two": "safe" if eye.outcome.safe else "dangerous",
            "probability_left_out": round(probability, 4),
            "simulated": "yes" if cohort.simulated else "no",
            **eye.features,
        }
        for eye, probability in zip(cohort.eyes, study.probabilities, strict=True)
    ]
    write_csv(output.register_file(EYES), list(rows[0]), (row.values() for row in rows))
