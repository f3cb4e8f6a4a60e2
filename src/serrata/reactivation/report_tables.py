"""A reactivation study's tables. The report and the workbook show the same ones."""

from serrata.io.workbooks import Cell, OutputWorksheet
from serrata.reactivation.study import ReactivationStudy
from serrata.stats.metrics import format_estimate, format_p_value
from serrata.stats.risks import RiskAssessment


def build_models_table(
    name: str, assessment: RiskAssessment, study: ReactivationStudy
) -> OutputWorksheet:
    rows: list[list[Cell]] = [
        [
            study.titles[model],
            format_estimate(item.auc, *item.auc_ci),
            format_estimate(item.sensitivity, *item.sensitivity_ci),
            format_estimate(item.specificity, *item.specificity_ci),
            round(item.brier, 3),
        ]
        for model, item in assessment.models.items()
    ]
    measures = [f"{measure} (95% CI)" for measure in ("AUC", "Sensitivity", "Specificity")]
    return OutputWorksheet(name, ["Model", *measures, "Brier score"], rows)


def build_comparison_table(
    name: str, assessment: RiskAssessment, study: ReactivationStudy
) -> OutputWorksheet:
    rows = [
        [
            study.titles[item.model],
            study.titles[item.against],
            f"{item.auc.value:+.3f} ({item.auc.low:+.3f} to {item.auc.high:+.3f})",
            format_p_value(item.p),
        ]
        for item in assessment.differences
    ]
    return OutputWorksheet(name, ["Model", "Against", "Difference in AUC (95% CI)", "P"], rows)


def build_baseline_table(study: ReactivationStudy) -> OutputWorksheet:
    rows: list[list[Cell]] = []
    for row in study.baseline:
        p = None if row.p is None else format_p_value(row.p)
        rows.append([row.factor, *row.levels.get("", ("", "")), row.missing, row.test, p])
        for level, cells in row.levels.items():
            if level:
                rows.append([f"\N{EM SPACE}{level}", *cells, None, None, None])
    groups = f"No event (n = {study.rows - study.events})", f"Event (n = {study.events})"
    return OutputWorksheet("Baseline", ["Factor", *groups, "Missing", "Test", "P"], rows)


def build_importance_table(study: ReactivationStudy) -> OutputWorksheet:
    rows: list[list[Cell]] = [
        [
            item.factor,
            None if item.catboost is None else round(item.catboost, 4),
            round(item.gbdt, 4),
            "yes" if item.selected else "no",
            item.folds_selected,
        ]
        for item in study.importances
    ]
    header = ["Factor", "CatBoost", "GBDT", "Selected", "In folds"]
    return OutputWorksheet("Importances", header, rows)


def build_columns_table(study: ReactivationStudy) -> OutputWorksheet:
    rows: list[list[Cell]] = [[c.name, c.type, c.missing, c.use] for c in study.columns]
    return OutputWorksheet("Columns", ["Column", "Read as", "Missing", "Use"], rows)


def build_settings_table(study: ReactivationStudy) -> OutputWorksheet:
    rows: list[list[Cell]] = [
        [study.titles[model], name, ", ".join(f"{v:g}" for v in tried), study.chosen[model][name]]
        for model, grid in study.grids.items()
        for name, tried in grid.items()
    ]
    return OutputWorksheet("Grids", ["Model", "Setting", "Searched", "In the saved model"], rows)
