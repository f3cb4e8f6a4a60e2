"""Write a reactivation study: its report, workbook, predictions, models and JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from serrata.io.outputs import OutputDirectory, write_csv, write_text
from serrata.io.workbooks import OutputWorksheet, write_workbook
from serrata.reactivation import report_tables as tables
from serrata.reactivation.charts import build_charts
from serrata.reactivation.eyes import CohortEyes
from serrata.reactivation.model import SIMULATED_CAUTION, load_model
from serrata.reactivation.report_methods import describe_methods
from serrata.reactivation.study import ReactivationStudy
from serrata.reporting.pages import write_page
from serrata.stats.arrays import FloatArray
from serrata.stats.model_files import MODEL_FILE

REPORT, _JSON, _WORKBOOK = "report.html", "study.json", "tables.xlsx"
_PREDICTIONS, MODELS_DIRECTORY = "predictions.csv", "models"
STUDY_FILES = REPORT, _JSON, _WORKBOOK, _PREDICTIONS, MODEL_FILE, MODELS_DIRECTORY

type ScoredEyes = tuple[CohortEyes, Sequence[object], Mapping[str, FloatArray]]
"""Eyes, the fold of each, and their risks by model."""


def write_study(
    output: OutputDirectory, study: ReactivationStudy, scored: Sequence[ScoredEyes]
) -> None:
    for name, model in study.fitted_models.items():
        write_text(output.register_file(f"{MODELS_DIRECTORY}/{name}.json"), model.model_dump_json())
    write_text(output.register_file(MODEL_FILE), study.model.model_dump_json())
    parts = [
        (
            assessment,
            tables.build_models_table(title, assessment, study),
            tables.build_comparison_table(f"{title}, paired", assessment, study),
            build_charts(assessment),
        )
        for title, assessment in study.assessments.items()
    ]
    cautions, methods = list_cautions(study), describe_methods(study)
    bad_cells = [[message] for message in study.bad_cells]
    sheets = {
        "baseline": tables.build_baseline_table(study),
        "importances": tables.build_importance_table(study),
        "columns": tables.build_columns_table(study),
        "grids": tables.build_settings_table(study),
        "bad_cells": OutputWorksheet("Bad cells", ["Taken as missing"], bad_cells),
        "notes": OutputWorksheet("Notes", ["Notes"], [[text] for text in (*cautions, methods)]),
    }
    book = [*(sheet for part in parts for sheet in part[1:3]), *sheets.values()]
    if study.simulated:
        book = [replace(s, header=[f"SIMULATED: {s.header[0]}", *s.header[1:]]) for s in book]
    write_workbook(output.register_file(_WORKBOOK), book)
    _write_predictions(output, study, scored)
    context = {"study": study, "cautions": cautions, "methods": methods, "parts": parts, **sheets}
    write_page(output.register_file(REPORT), "reactivation/templates/reactivation.html", **context)
    write_text(output.register_file(_JSON), study.model_dump_json(indent=1))


def read_study(directory: Path) -> ReactivationStudy | None:
    """Load the study in `directory` if it is complete. Its JSON is written last."""
    if not all((directory / name).exists() for name in STUDY_FILES):
        return None
    study = ReactivationStudy.model_validate_json((directory / _JSON).read_bytes())
    paths = {name: directory / MODELS_DIRECTORY / f"{name}.json" for name in study.models}
    if not all(path.exists() for path in paths.values()):
        return None
    return study.model_copy(update={"fitted_models": {k: load_model(v) for k, v in paths.items()}})


def list_cautions(study: ReactivationStudy) -> list[str]:
    message = f"Cells that could not be read, and were taken as missing: {len(study.bad_cells)}."
    return (
        [SIMULATED_CAUTION] * study.simulated + [message] * bool(study.bad_cells) + study.warnings
    )


def format_study(study: ReactivationStudy) -> list[str]:
    lines = []
    for title, assessment in study.assessments.items():
        counts = f"{assessment.rows} eyes, {assessment.infants} infants, {assessment.events} events"
        lines.append(f"{title.removesuffix(' validation')}: {counts}")
        lines += [
            f"  {study.titles[name]:30} AUC {assessment.get_auc(name)}, "
            f"sensitivity {metrics.sensitivity:.2f}, specificity {metrics.specificity:.2f}"
            for name, metrics in assessment.models.items()
        ]
    return [*lines, f"{MODEL_FILE}: {study.titles[study.recommended]}"]


def _write_predictions(
    output: OutputDirectory, study: ReactivationStudy, scored: Sequence[ScoredEyes]
) -> None:
    rows = (
        [row.line, eyes.infants[index], eyes.sides[index], folds[index], int(eyes.events[index])]
        + [round(risks[name][index], 6) if name in risks else None for name in study.models]
        + ["yes"] * study.simulated
        for eyes, folds, risks in scored
        for index, row in enumerate(eyes.rows)
    )
    header = ["line", "infant", "eye", "fold", "event", *study.models]
    write_csv(output.register_file(_PREDICTIONS), header + ["simulated"] * study.simulated, rows)
