import csv
import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

from serrata.cli.app import app
from serrata.errors import InputError
from serrata.io.masks import read_mask, write_mask
from serrata.laser import Pattern, Settings, plan_features
from serrata.laser import case as laser_case
from serrata.laser.case import LaserCase
from serrata.laser.pipeline import check_plan, plan_laser
from serrata.laser.plan import read_plan
from serrata.laser.report import encode_plan
from serrata.synthetic.demos.laser import write_laser_demo
from serrata.synthetic.demos.prognosis import write_prognosis_demo
from serrata.synthetic.macula import generate_macula

NAME = "<b>eye.jpg"
EYES = {NAME: ("right", 1024), "larger.jpg": ("right", 1536), "left.jpg": ("left", 1024)}
SMALL = f"{NAME} --edema edema.png --max-spots 20"


@cache
def make_synthetic_eye(name=NAME):
    return generate_macula(0, *EYES[name])


@pytest.fixture
def run_laser(tmp_path, monkeypatch, save_image):
    """Return a function that runs `serrata laser`, with the synthetic eyes' true anatomy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        laser_case, "find_anatomy", lambda path, models: make_synthetic_eye(Path(path).name).anatomy
    )
    save_image(Path(NAME), make_synthetic_eye().pixels)
    oedema = np.zeros((1024, 1024), bool)
    oedema[380:600, 330:500] = True
    write_mask("edema.png", oedema)
    return lambda line: CliRunner().invoke(app, ["laser", *line.split()])


def list_outputs(directory):
    return {path.name for path in Path(directory).iterdir() if not path.name.startswith(".")}


def read_spot_rows(directory):
    with Path(directory, "spots.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_a_plan_is_written_as_json_csv_masks_and_a_report(run_laser):
    run = run_laser(f"plan {SMALL} --out out --masks")
    assert run.exit_code == 0 and "--fovea 512,512" in run.output
    plan = json.loads(Path("out/plan.json").read_text())
    assert (plan["format"], plan["status"], plan["check"]["passed"]) == (2, "draft", True)
    assert (plan["spot_um"], plan["pitch_um"], plan["pattern"]) == (50, 300, "even")
    assert (plan["fovea"]["x"], plan["disc"]["x"], plan["eye"]) == (512, 876, "right")
    spots = np.array([(spot["x"], spot["y"]) for spot in plan["spots"]])
    assert len(spots) == 20
    assert plan["features"] == pytest.approx(plan_features(spots * plan["um_per_px"]))
    table = np.array([[row[k] for k in ("x_um", "y_um")] for row in read_spot_rows("out")], float)
    assert table == pytest.approx((spots - 512) * plan["um_per_px"], abs=0.001)
    for name in ("vessels", "hard_exudates", "haemorrhages"):
        written = read_mask(Path("out", plan["masks"][name]), (1024, 1024))
        assert np.array_equal(written, make_synthetic_eye().anatomy.masks[name])
    page = Path("out/report.html").read_text()
    assert "Draft until the fovea" in page and "&lt;b&gt;eye.jpg" in page and NAME not in page


def test_the_same_job_repeats_and_another_is_refused(run_laser):
    first = plan_laser(LaserCase(NAME, "edema.png", max_spots=20), "out")
    assert plan_laser(LaserCase(NAME, "edema.png", max_spots=20), "out") == first
    confirm = f"plan {SMALL} --out out --fovea 512,512 --no-scars"
    assert run_laser(confirm).exit_code == 2 and read_plan(Path("out/plan.json")) == first
    assert run_laser(f"{confirm} --overwrite").exit_code == 0
    assert {row["status"] for row in read_spot_rows("out")} == {"confirmed"}


def test_without_oedema_it_draws_the_anatomy_and_asks(run_laser):
    run = run_laser(f"plan {NAME} --out out")
    assert run.exit_code == 2 and "No oedema is marked" in run.output
    assert list_outputs("out") == {"report.html"}
    assert 'class="vessels"' in Path("out/report.html").read_text()
    assert run_laser(f"plan {NAME} --sectors inner-temporal --out out").exit_code == 0
    assert "is an earlier one" in run_laser(f"plan {NAME} --out out --overwrite").output
    assert all(spot.x_um < -abs(spot.y_um) for spot in read_plan(Path("out/plan.json")).spots)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fovea 512", "two pixels"),
        ("--fovea nan,3", "two pixels"),
        ("--pattern spiral", "adaptive-boundary"),
        ("--pitch-um 0.3", "millimetres"),
        ("--eye OS", "as in a right eye"),
        ("--eye both", "right or left"),
        ("--thickness edema.png", "all three"),
        ("--scars edema.png --no-scars", "one or the other"),
        ("--no-go missing.png", "does not exist"),
        ("--earlier edema.png", "plan"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run_laser, options, message):
    run = run_laser(f"plan {SMALL} --out out {options}")
    assert run.exit_code == 2 and message in run.output
    assert not Path("out").exists()


def test_a_dicom_file_supplies_its_scale_and_laterality(run_laser, monkeypatch):
    monkeypatch.setattr(
        laser_case, "find_anatomy", lambda path, models: make_synthetic_eye().anatomy
    )
    file = Dataset()
    file.SOPClassUID, file.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.5.1", "1.2.3"
    file.set_pixel_data(make_synthetic_eye().pixels, "RGB", 8)
    file.PixelSpacing, file.ImageLaterality = [0.0125, 0.0125], "L"
    file.save_as("eye.dcm", enforce_file_format=True)
    case = LaserCase("eye.dcm", "edema.png", max_spots=5)
    with pytest.raises(InputError, match="given as the left eye"):
        plan_laser(case, "out")
    plan = plan_laser(replace(case, eye="right"), "out")
    assert (plan.um_per_px, plan.scale_source) == (12.5, "device")


def test_an_edited_plan_is_exported_only_if_it_passes(run_laser):
    run_laser(f"plan {SMALL} --spot-um 60 --out first")
    rows = read_spot_rows("first")
    write_rows("fewer.csv", rows[1:])
    assert run_laser(f"check {SMALL} --spots fewer.csv --out out").exit_code == 0
    kept = read_plan(Path("out/plan.json"))
    assert (len(kept.spots), kept.pattern, kept.spot_um) == (19, None, 60)

    write_rows("moved.csv", [rows[0] | {"x_um": 0, "y_um": 0}, *rows[1:]])
    assert "microns of spot 1 " in run_laser(f"check {SMALL} --spots moved.csv --out other").output

    write_rows("added.csv", [*rows, {"x_px": 490, "y_px": 512}])
    run = run_laser(f"check {SMALL} --spots added.csv --out out --overwrite")
    assert run.exit_code == 2 and "Not clear of the fovea: spot 21" in run.output
    assert list_outputs("out") == {"report.html"}
    failed = check_plan(LaserCase(NAME, "edema.png"), "added.csv", "out")
    with pytest.raises(InputError, match="not exported"):
        encode_plan(failed, "csv")


def test_a_plans_own_check_is_not_trusted_nor_its_no_go_area_forgotten(run_laser, save_image):
    Path("avoid.csv").write_text("x,y\n330,380\n400,380\n400,450\n")
    case = LaserCase(NAME, "edema.png", no_go="avoid.csv", max_spots=20)
    plan_laser(replace(case, fovea=(512, 512), no_scars=True), "first")
    again = check_plan(case, "first/plan.json", "again")
    assert again.check.passed and again.to_confirm == ("scars",)
    with pytest.raises(InputError, match="not that same file"):
        other = save_image(Path("left.jpg"), make_synthetic_eye("left.jpg").pixels)
        check_plan(replace(case, photograph=other), "first/plan.json", "out")
    edited = json.loads(Path("first/plan.json").read_text())
    edited["spots"].append({"x": 390, "y": 395})
    Path("edited.json").write_text(json.dumps(edited))
    checked = check_plan(replace(case, no_go=()), "edited.json", "out")
    assert "no_go" in {result.rule for result in checked.check.broken}


@pytest.mark.parametrize("command", ["plan --earlier", "check --spots"])
def test_a_plan_saved_without_its_exclusions_needs_them_again(run_laser, command):
    Path("avoid.csv").write_text("x,y\n330,380\n400,380\n400,450\n")
    run_laser(f"plan {NAME} --edema edema.png --max-spots 3 --no-go avoid.csv --out first")
    saved = json.loads(Path("first/plan.json").read_text())
    del saved["exclusions"]
    Path("saved.json").write_text(json.dumps(saved))
    refused = run_laser(f"{command} saved.json {SMALL} --out out")
    assert refused.exit_code == 2 and "Give --no-go again" in refused.output
    assert run_laser(f"{command} saved.json {SMALL} --no-go avoid.csv --out out").exit_code == 0


def test_a_third_plan_inherits_the_first_through_the_second(run_laser):
    Path("scar.csv").write_text("x,y\n330,380\n420,380\n420,480\n330,480\n")
    run_laser(f"plan {NAME} --edema edema.png --scars scar.csv --spot-um 100 --max-spots 3 --out 1")
    run_laser(f"plan {NAME} --edema edema.png --earlier 1/plan.json --max-spots 3 --out 2")
    run_laser(f"plan {SMALL} --earlier 2/plan.json --no-scars --out 3")
    first, second, third = (read_plan(Path(name, "plan.json")) for name in "123")
    assert [burn.spot_um for burn in third.exclusions.burns] == [100] * 3 + [50] * 3
    assert cdist(third.spots_px, first.spots_px).min() * third.um_per_px >= 300
    assert not any(spot.x < 429 and spot.y < 480 for spot in third.spots)
    assert "scars" in second.to_confirm and third.avoids == ("scars", "earlier")


def test_earlier_spots_are_avoided_on_a_later_photograph(run_laser, save_image):
    first = plan_laser(LaserCase(NAME, "edema.png", fovea=(512, 512), max_spots=10), "first")
    later, left = (
        save_image(Path(name), make_synthetic_eye(name).pixels)
        for name in ("larger.jpg", "left.jpg")
    )
    case = LaserCase(later, sectors="temporal", earlier="first/plan.json")
    second = plan_laser(case, "second", pattern="ordered")
    earlier_um, later_um = (
        [(spot.x_um, spot.y_um) for spot in plan.spots] for plan in (first, second)
    )
    assert 300 <= cdist(earlier_um, later_um).min() < 340
    with pytest.raises(InputError, match="is of a right eye"):
        plan_laser(replace(case, photograph=left), "third")


def test_spots_follow_a_thickness_map(run_laser):
    thickness = np.full((50, 50), 280)
    thickness[10:20, 10:20] = 420
    np.savetxt("map.csv", thickness, "%d", ",")
    pairs = [f"{x},{y},{262 + 10 * x},{262 + 10 * y}" for x in (0, 49) for y in (0, 49)]
    Path("pairs.csv").write_text("\n".join(["map_x,map_y,photo_x,photo_y", *pairs]))
    scan = "--thickness map.csv --landmarks pairs.csv --thicker-than 350"
    assert run_laser(f"plan {NAME} {scan} --out out").exit_code == 0
    spots = read_plan(Path("out/plan.json")).spots_px
    assert len(spots) > 4 and ((spots > 357 + 9) & (spots < 457 - 9)).all()


def test_compare_shows_every_pattern_and_exports_none(run_laser):
    run = run_laser(f"compare {NAME} --sectors inner-temporal --fovea 512,512 --out out")
    assert run.exit_code == 0 and list_outputs("out") == {"report.html", "comparison.csv"}
    with Path("out/comparison.csv").open(encoding="utf-8-sig") as file:
        counts = {row["pattern"]: int(row["count"]) for row in csv.DictReader(file)}
    assert set(counts) == set(Pattern) and counts["dense"] == max(counts.values())
    assert Path("out/report.html").read_text().count("<figure") == len(Pattern)


def test_a_model_gives_a_probability_with_its_warnings(run_laser):
    assert plan_laser(LaserCase(NAME, "edema.png"), "plain").prognosis is None
    write_prognosis_demo(Path("simulated"))
    run = run_laser(f"plan {SMALL} --model simulated/study --out out")
    forecast = read_plan(Path("out/plan.json")).prognosis
    assert 0 < forecast.probability < 1 and forecast.simulated
    for shown in (run.output, Path("out/report.html").read_text()):
        assert forecast.summary in shown and forecast.warnings[0] in shown


def test_help_gives_the_true_patterns_and_defaults(run_laser):
    text = " ".join(re.sub(r"[│()]", " ", run_laser("plan --help").output).split())
    assert all(pattern in text for pattern in Pattern)
    sizes = [
        getattr(Settings(), name) for name in ("spot_um", "pitch_um", "margin_um", "max_spots")
    ]
    assert [int(n) for n in re.findall(r"default: (\d+)", text)] == sizes


def test_the_demo_plans_on_a_real_photograph_with_the_shipped_networks(tmp_path):
    plan = write_laser_demo(tmp_path)
    assert plan.check.passed and plan.eye == "left" and len(plan.spots) > 20
    with Image.open(tmp_path / "retina.jpg") as image:
        assert image.size == plan.photograph.size
    assert {row["status"] for row in read_spot_rows(tmp_path / "plan")} == {"demonstration"}
    for directory in ("plan", "compare"):
        assert "The oedema is made up" in (tmp_path / directory / "report.html").read_text()
