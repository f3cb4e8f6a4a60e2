import csv
import json

import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

from serrata.cli.app import app
from serrata.errors import InputError
from serrata.io.workbooks import OutputWorksheet, write_workbook
from serrata.laser.features import FEATURES, plan_features
from serrata.laser.prognosis.cohort import read_cohort
from serrata.laser.prognosis.feature_comparison import laser_features
from serrata.laser.prognosis.model import load_model
from serrata.laser.prognosis.outcomes import LaserOutcome
from serrata.synthetic.demos.prognosis import OUTCOMES, SPOTS, write_prognosis_demo
from serrata.synthetic.laser_cohort import simulate_treatments

TRIANGLE = [(0, 0), (300, 0), (0, 400)]
HEADER = "patient,eye,acuity_before,acuity_after,thickness_before,thickness_after,spots"


def run_command(*arguments):
    return CliRunner().invoke(app, ["laser", *map(str, arguments)])


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write_spots(path, points):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, points, "%.4f", ",", header="x_um,y_um", comments="")


def write_table(directory, *rows, header=HEADER):
    write_spots(directory / "a.csv", TRIANGLE)
    (directory / "eyes.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return directory / "eyes.csv"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    write_prognosis_demo(directory := tmp_path_factory.mktemp("demo"))
    return directory


def test_the_demo_says_everywhere_that_it_is_simulated(demo):
    assert load_model(demo / "study").simulated
    assert "72 simulated eyes" in (demo / "study/report.html").read_text("utf-8")
    assert "72 simulated plans" in (demo / "features/report.html").read_text("utf-8")
    for name in ["study/eyes.csv", "features/features.csv", OUTCOMES, SPOTS]:
        assert {row["simulated"] for row in read_rows(demo / name)} == {"yes"}


def test_the_demo_recovers_each_eyes_class_and_the_groups_difference(demo):
    classes = [row["class_of_two"] == "safe" for row in read_rows(demo / "study/eyes.csv")]
    assert classes == [eye.safe for eye in simulate_treatments(72, 45)]
    differences = json.loads((demo / "features/features.json").read_text("utf-8"))["differences"]
    assert differences["nearest_sd"]["adjusted_p"] < 0.01 < differences["count"]["adjusted_p"]
    assert differences["nearest_sd"]["first_is_greater"] > 0.75


def test_the_command_saves_the_model_asked_for_and_lists_rows_left_out(demo, tmp_path):
    lines = (demo / OUTCOMES).read_text("utf-8-sig").splitlines()
    outcomes = write_table(tmp_path, *lines[1:31], "<b>,OD,60,,400,300,no", header=lines[0])
    common = ["study", outcomes, "--spots", demo / SPOTS, "--out", tmp_path / "out"]
    result = run_command(*common, "--features", "Comb_5", "--classifier", "tree")
    assert result.exit_code == 0, result.output
    assert "line 32 has no letters_after" in result.output
    model = load_model(tmp_path / "out")
    assert (model.eyes, len(model.predictor.features), len(model.predictor.forest.trees)) == (
        30,
        5,
        1,
    )
    for options, message in [
        ([], "--overwrite"),
        (["--empirical", "count,evenness"], "'evenness'"),
        (["--features", "empirical"], "--empirical"),
    ]:
        refused = run_command(*common, *options)
        assert (refused.exit_code, message in refused.output) == (2, True)
    assert load_model(tmp_path / "out") == model


def test_plans_come_from_files_one_table_or_feature_columns(tmp_path):
    row, expected = "P,OD,6/18,6/12,400,450", plan_features(TRIANGLE)
    (by_file,) = read_cohort(write_table(tmp_path, f"{row},a.csv")).eyes
    assert (by_file.features, by_file.outcome) == (expected, LaserOutcome(1, -1))
    spots = tmp_path / "all.csv"
    spots.write_text("patient,eye,x_um,y_um\n" + "".join(f"p,R,{x},{y}\n" for x, y in TRIANGLE))
    assert read_cohort(write_table(tmp_path, row), spots=spots).eyes == (by_file,)
    twice = write_table(tmp_path, f"{row},,May", f"{row},,June", header=f"{HEADER},treatment")
    with pytest.raises(InputError, match="match the spots of P right"):
        read_cohort(twice, spots=spots)
    cells, names = ",".join(map(str, expected.values())), ",".join(FEATURES)
    columns = write_table(tmp_path, f"{row},,{cells}", header=f"{HEADER},{names}")
    assert read_cohort(columns).eyes == (by_file,)


@pytest.mark.parametrize(
    "header",
    [
        "Patient ID,Side,BCVA pre (logMAR),BCVA post (logMAR),CMT pre (µm),CMT post (µm),Spots",
        "MRN,Eye,Baseline logMAR,VA logMAR final,thickness_before_um,Post-op CST,Spots",
    ],
)
def test_a_clinics_own_headers_are_understood(tmp_path, header):
    (eye,) = read_cohort(write_table(tmp_path, "P,OD,0.6,0.3,400,450,a.csv", header=header)).eyes
    assert (eye.patient, eye.eye, eye.outcome) == ("P", "right", LaserOutcome(1, -1))


def test_outcomes_and_spots_may_be_two_sheets_of_one_workbook(tmp_path):
    spots = OutputWorksheet(
        "Spots", ["patient", "X (µm)", "Y (µm)"], [["P", *xy] for xy in TRIANGLE]
    )
    eyes = OutputWorksheet("Eyes", HEADER.split(",")[:-1], [["P", "OD", "6/18", "6/12", 400, 450]])
    for sheets in ([spots, eyes], [eyes, spots]):
        write_workbook(path := tmp_path / "audit.xlsx", sheets)
        assert read_cohort(path, spots=path).eyes[0].features == plan_features(TRIANGLE)


def test_every_faulty_row_is_named_at_once(tmp_path):
    path = write_table(tmp_path, "P,OD,6/6,DNA,400,300,a.csv", "Q,OD,6/6,6/6,400,thick,a.csv")
    with pytest.raises(InputError, match=r"'DNA' is not a Snellen.*\n.*'thick' is not a number"):
        read_cohort(path)


def test_two_patients_spots_are_not_one_plan(tmp_path):
    path = write_table(
        tmp_path, "A,0,0", "A,300,0", "B,100,0", "B,500,0", header="Patient ID,x_um,y_um"
    )
    plans = laser_features(path, tmp_path / "out").plans
    assert [plan.features["nearest_mean"] for plan in plans] == [300, 400]


def test_a_bare_acuity_needs_its_notation(tmp_path):
    path = write_table(tmp_path, "P,OD,0.3,0.6,400,400,a.csv")
    with pytest.raises(InputError, match="`acuity`"):
        read_cohort(path)
    assert read_cohort(path, acuity="decimal").eyes[0].outcome.acuity == 1
    assert read_cohort(path, acuity="logmar").eyes[0].outcome.acuity == -1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["P,OD,6/6,6/6,0.4,0.3,a.csv"], "not a thickness in µm"),
        (["P,OD,6/6,6/6,400,300,a.csv", "p,right,6/6,6/6,400,300,a.csv"], "lines 2 and 3"),
        ([",OD,6/6,6/6,400,300,a.csv"], "names no patient"),
        (["P,OU,6/6,6/6,400,300,a.csv"], "not an eye"),
        (["P,OD,6/6,6/6,400,300,b.csv"], "does not exist"),
        (["P,OD,6/6,6/6,400,300,a.csv"], "A study needs 20"),
    ],
)
def test_a_faulty_cohort_stops_the_study_before_anything_is_written(tmp_path, rows, message):
    result = run_command("study", write_table(tmp_path, *rows), "--out", tmp_path / "out")
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not (tmp_path / "out").exists()


def test_directories_are_groups_and_one_bad_file_affects_no_other(tmp_path):
    pitches = {"hand": [200, 230, 260, 290], "grid": [250, 300, 310, 320]}
    for group, values in pitches.items():
        for pitch in values:
            write_spots(tmp_path / group / f"{pitch}.csv", [(0, 0), (pitch, 0)])
    (tmp_path / "hand/notes.csv").write_text("note\nnone\n")
    result = run_command(
        "features", tmp_path / "hand", tmp_path / "grid", "--out", tmp_path / "out"
    )
    assert (result.exit_code, "notes.csv" in result.output) == (1, True)
    actual = json.loads((tmp_path / "out/features.json").read_text("utf-8"))
    assert actual["groups"]["hand"]["nearest_mean"]["median"] == 245
    p = mannwhitneyu(*pitches.values()).pvalue
    assert actual["differences"]["nearest_mean"]["p"] == pytest.approx(p)
    assert "count" not in actual["differences"]


def test_many_plans_of_two_patients_are_no_evidence(tmp_path):
    rows = [f"{n},P{n % 2},G{n % 2},{x},0" for n in range(20) for x in (0, 200 + 90 * (n % 2) + n)]
    path = write_table(tmp_path, *rows, header="plan,patient,group,x_um,y_um")
    comparison = laser_features(path, tmp_path / "out")
    assert (len(comparison.plans), comparison.differences) == (20, {})


def test_plans_of_no_spot_or_one_are_shown_and_names_stay_text(tmp_path):
    (tmp_path / "plan.json").write_text('{"um_per_px": 5, "spots": []}')
    path = write_table(tmp_path, "<i>,=1+1,5,5", header="plan,group,x_um,y_um")
    laser_features([path, tmp_path / "plan.json"], tmp_path / "out")
    rows = read_rows(tmp_path / "out/features.csv")
    actual = [(row["group"], row["count"], row["nearest_mean"]) for row in rows]
    assert actual == [("'=1+1", "1", ""), ("No group", "0", "")]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("undefined" in page, "<i>" in page) == (True, False)


def test_unread_columns_are_listed_in_the_log_and_the_report(demo, tmp_path, caplog):
    header, *lines = (demo / OUTCOMES).read_text("utf-8-sig").splitlines()
    outcomes = write_table(
        tmp_path, *(f"{line},7.5" for line in lines[:30]), header=f"{header},HbA1c"
    )
    options = ["--features", "comb-5", "--classifier", "bayes", "--out", tmp_path / "out"]
    assert run_command("study", outcomes, "--spots", demo / SPOTS, *options).exit_code == 0
    assert "eyes.csv: columns not read: 'HbA1c'" in caplog.text
    assert "HbA1c" in (tmp_path / "out/report.html").read_text("utf-8")
