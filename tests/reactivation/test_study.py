import csv
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from typer.testing import CliRunner

from serrata.cli.app import app
from serrata.errors import InputError
from serrata.io.tables import read_table
from serrata.io.workbooks import OutputWorksheet, write_workbook
from serrata.reactivation.factors import FACTORS
from serrata.reactivation.learners import LogisticLearner
from serrata.reactivation.model import load_model
from serrata.reactivation.pipeline import study_reactivation
from serrata.reactivation.prediction import predict_reactivation
from serrata.reactivation.risk import predict_eye_risk
from serrata.reactivation.template import build_template
from serrata.stats.metrics import compute_auc
from serrata.synthetic.cohort import simulate_cohort
from serrata.synthetic.demos.reactivation import write_reactivation_demo

pytestmark = pytest.mark.usefixtures("small_grids")
MODELS = ["logistic", "random_forest", "svm", "catboost"]
HOSTILE_HEADER = "=1+1<script>"


def run_command(*arguments):
    return CliRunner().invoke(app, ["reactivation", *map(str, arguments)])


def read_predictions(directory):
    with (directory / "predictions.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory, small_grids, save_rows):
    directory = tmp_path_factory.mktemp("study")
    eyes = simulate_cohort(130, table_signal=3)
    rows = [eye.cells | {HOSTILE_HEADER: index % 7} for index, eye in enumerate(eyes)]
    rows[3]["birth_weight_g"] = "1.1"
    for name, part in {"first": rows[:180], "second": rows[180:]}.items():
        sheet = OutputWorksheet("Eyes", list(rows[0]), [list(row.values()) for row in part])
        write_workbook(directory / f"{name}.xlsx", [sheet])
    options = "--outcome", "Reactivation", "--id", "infant", "--external", directory / "second.xlsx"
    options += "--type", "Apgar 5 minutes=Number"
    return directory, run_command(
        "study", directory / "first.xlsx", *options, "--out", directory / "out"
    )


def test_study_json_has_the_documented_fields(finished_study):
    directory, result = finished_study
    study = json.loads((directory / "out/study.json").read_text())
    assert result.exit_code == 1 and "line 5, column 'birth_weight_g'" in result.stdout
    assert (
        study["rows"] + sum(study["left_out"].values()) == 180 and list(study["models"]) == MODELS
    )
    rows = [row for row in read_predictions(directory / "out") if row["fold"] != "external"]
    events, folds = (np.array([row[name] for row in rows], int) for name in ("event", "fold"))
    assert sum(events) == study["events"]
    for name, model in study["models"].items():
        risks = np.array([row[name] for row in rows], float)
        by_fold = [compute_auc(events[folds == fold], risks[folds == fold]) for fold in range(1, 6)]
        assert model["auc"] == pytest.approx(np.mean(by_fold), abs=0.01)
        assert 0.5 < model["auc_ci"][0] < model["auc"] < model["auc_ci"][1]
        assert model["sensitivity"] + model["specificity"] > 1.2
        assert study["external"]["models"][name]["auc"] > 0.7
    planted = {"A-ROP", "Zone I", "Gestational age", "Postmenstrual age at treatment"}
    assert len(planted & {item["factor"] for item in study["importances"][:6]}) >= 3


def test_the_report_and_workbook_keep_text_as_text(finished_study):
    directory = finished_study[0]
    page = (directory / "out/report.html").read_text()
    for message in (
        "SIMULATED",
        "Too few events",
        "Decision curve",
        "External validation",
        "Platt",
    ):
        assert message in page
    assert "<script>" not in page and "&lt;script&gt;" in page and str(directory) not in page
    with zipfile.ZipFile(directory / "out/tables.xlsx") as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist())
    baseline = read_table(directory / "out/tables.xlsx", ["Test", "P"])
    assert baseline.rows[-1].get_text("simulated:_factor") == HOSTILE_HEADER


def test_saved_models_give_the_same_numbers_in_a_process_without_their_libraries(finished_study):
    directory = finished_study[0]
    script = (
        "import json, sys\n"
        "sys.modules.update(catboost=None, torch=None, sklearn=None)\n"
        "from serrata.reactivation.prediction import predict_reactivation as predict\n"
        "table, *models = sys.argv[1:]\n"
        "print(json.dumps([{e.line: e.risk for e in predict(m, table).eyes} for m in models]))"
    )
    files = [directory / "second.xlsx", *(directory / f"out/models/{name}.json" for name in MODELS)]
    printed = subprocess.run(
        [sys.executable, "-c", script, *files], capture_output=True, check=True
    )
    rows = [row for row in read_predictions(directory / "out") if row["fold"] == "external"]
    for name, risks in zip(MODELS, json.loads(printed.stdout), strict=True):
        expected = [float(row[name]) for row in rows]
        np.testing.assert_allclose([risks[row["line"]] for row in rows], expected, atol=1e-6)


def test_only_the_support_vector_machine_holds_rows_and_it_says_so(finished_study):
    for name in MODELS:
        path = finished_study[0] / f"out/models/{name}.json"
        cautions, text = " ".join(load_model(path).cautions), path.read_text()
        assert "SIMULATED" in cautions and "Simulated 1" not in text
        assert ("holds rows" in cautions) == ("vectors" in text) == (name == "svm")


def test_one_eye_has_a_risk_drivers_and_warnings(finished_study):
    model = load_model(finished_study[0] / "out/models/logistic.json")
    usual = {f.name: False for f in FACTORS if f.levels == ("no", "yes")} | {"birth_weight_g": 1000}
    low, high = predict_eye_risk(model, usual), predict_eye_risk(model, usual | {"a_rop": True})
    assert (high.drivers[0].label, high.drivers[0].value) == ("A-ROP", "yes")
    assert high.drivers[0].change == pytest.approx(high.risk - low.risk) and high.risk > low.risk
    assert "Gestational age" in low.warnings[0]
    heavy = predict_eye_risk(model, usual | {"birth_weight_g": 4000})
    assert "Birth weight 4000 g is outside the values trained on" in heavy.warnings[-1]
    typo = predict_eye_risk(model, usual | {"birth_weight_g": 1.2})
    assert typo.risk is None and "kilograms" in typo.warnings[0]
    assert predict_eye_risk(model, {"a_rop": True}).risk is None


def test_predict_answers_for_the_eyes_it_can(finished_study, tmp_path):
    model = finished_study[0] / "out/models/logistic.json"
    result = run_command("predict", model, finished_study[0] / "first.xlsx", "--out", tmp_path)
    assert result.exit_code == 1 and result.stdout.count("no risk given") == 1
    for name in ("report.html", "risks.csv", "risks.json"):
        assert "SIMULATED" in (tmp_path / name).read_text()


def test_predict_names_infants_by_the_column_that_the_study_used(finished_study, tmp_path):
    model = load_model(finished_study[0] / "out")
    assert model.infant_column == "infant"
    renamed = model.model_copy(update={"infant_column": "chart"})
    (tmp_path / "model.json").write_text(renamed.model_dump_json())
    header = ",".join(column.name for column in model.columns)
    (tmp_path / "new.csv").write_text(f"case_no,chart,{header}\n1,H7{',' * len(model.columns)}\n")
    (eye,) = predict_reactivation(tmp_path, tmp_path / "new.csv", tmp_path / "risks").eyes
    assert eye.infant == "H7"
    assert "Published for the drug" not in (tmp_path / "risks/report.html").read_text()


@pytest.mark.parametrize("damage", [{"format": 2}, {"inputs": []}, {"slope": "steep"}])
def test_a_damaged_model_is_refused(finished_study, tmp_path, damage):
    model = json.loads((finished_study[0] / "out/models/catboost.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(model | damage))
    with pytest.raises(InputError, match="not a reactivation model"):
        load_model(tmp_path)


def test_published_rates_without_a_model(tmp_path):
    table = tmp_path / "eyes.csv"
    table.write_text(
        "infant,Anti-VEGF,zone,Date of IVI\n"
        "A,Lucentis,I,2026-01-01\nB,ranibizumab,2,\nC,Avastin,I,2026-01-01\nD,saline,I,\n"
    )
    first, second, third, fourth = predict_reactivation(None, table).eyes
    assert [eye.published.rate for eye in (first, second, third)] == [0.36, 0.13, 0.11]
    assert "2026-02-12 to 2026-03-14" in str(first.published) and first.risk is None
    assert third.published.zone is None and "'saline'" in fourth.warnings[0]
    result = run_command("predict", table)
    assert result.exit_code == 1 and "not this eye's own risk" in result.stdout


def test_the_filled_template_is_a_study_even_without_catboost(tmp_path, rows, monkeypatch):
    path = tmp_path / "eyes.xlsx"
    assert run_command("template", "--out", path).exit_code == 0
    assert run_command("template", "--out", path).exit_code == 2
    guide = read_table(path, ["Column", "Allowed values"])
    assert {row.get_text("column") for row in guide.rows} > {factor.name for factor in FACTORS}
    empty, guide = build_template()
    filled = [[row.get(name) for name in empty.header] for row in rows]
    write_workbook(path, [OutputWorksheet("Eyes", empty.header, filled, empty.entries), guide])
    monkeypatch.setitem(sys.modules, "catboost", None)
    study = study_reactivation(path, tmp_path / "out")
    assert list(study.models) == MODELS[:3] and not study.simulated and not study.bad_cells
    assert any("CatBoost was left out" in text and ".[study]" in text for text in study.warnings)
    with pytest.raises(InputError, match="`overwrite`"):
        study_reactivation(path, tmp_path / "out", seed=1)


def test_uneven_folds_do_not_invert_a_weak_signal(tmp_path, save_rows, monkeypatch):
    """Eleven infants' events cannot be spread evenly, and a heavy penalty leaves little else."""
    monkeypatch.setattr(LogisticLearner, "grid", {"C": (1e-4,)})
    rows = [
        {
            "infant": index // 2,
            "reactivation": int(index < 22),
            "x": (index < 22) + 0.37 * (index * 7 % 5),
        }
        for index in range(88)
    ]
    study_reactivation(save_rows(tmp_path / "eyes.csv", rows), tmp_path / "out", keep=["x"])
    univariate = compute_auc([row["reactivation"] for row in rows], [row["x"] for row in rows])
    pooled = compute_auc(
        [row["reactivation"] for row in rows],
        [r["logistic"] for r in read_predictions(tmp_path / "out")],
    )
    assert pooled == pytest.approx(univariate, abs=0.03)


def test_the_training_table_is_no_external_table(tmp_path, rows, save_rows):
    table = save_rows(tmp_path / "eyes.csv", rows)
    with pytest.raises(InputError, match="in the training table too"):
        study_reactivation(table, tmp_path / "out", external=table)
    assert not (tmp_path / "out").exists()


def test_an_external_table_needs_follow_up_in_a_unit_of_its_own(tmp_path, rows, save_rows):
    first = save_rows(tmp_path / "eyes.csv", rows)
    others = [eye.cells for eye in simulate_cohort(20, seed=1)]
    for row in others:
        del row["follow_up_months"]
    options = {"external": save_rows(tmp_path / "other.csv", others), "follow_up_unit": "months"}
    with pytest.raises(InputError, match="has no follow-up"):
        study_reactivation(first, tmp_path / "out", **options)
    save_rows(tmp_path / "other.csv", [row | {"fu_days": 90} for row in others])
    with pytest.raises(InputError, match="followed for under six months"):
        study_reactivation(first, tmp_path / "out", **options)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("drug", "ward=category"),
        ("drug=word", "--type is 'word'; it must be one of: number, weeks"),
        ("drg=number", "'drg'"),
    ],
)
def test_a_mistyped_type_is_refused(tmp_path, rows, save_rows, option, message):
    result = run_command(
        "study", save_rows(tmp_path / "a.csv", rows), "--type", option, "--out", tmp_path
    )
    assert result.exit_code == 2 and message in result.output


def test_the_demo_is_labelled_and_runs_twice(tmp_path):
    first = write_reactivation_demo(tmp_path)
    assert first.simulated and write_reactivation_demo(tmp_path) == first
    assert "SIMULATED" in (tmp_path / "risks/report.html").read_text()
