import csv
import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.rop.screening.screener import VisitScreener

pytestmark = pytest.mark.usefixtures("without_classifier")


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def write_table(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def input_directory(tmp_path, render_phantom, save_image):
    directory = tmp_path / "ward"
    save_image(directory / "amy1/OD/1.jpg", render_phantom(stage=2, border_dd=11).pixels)
    save_image(
        directory / "amy1/OD/2.jpg", render_phantom("temporal", stage=2, border_dd=11).pixels
    )
    save_image(directory / "ben2/OS/1.jpg", render_phantom(eye="left", a_rop=True).pixels)
    return directory


def test_the_command_keeps_the_contract(input_directory, tmp_path):
    before, out = read_files(input_directory), tmp_path / "out"
    assert run_command("screen", input_directory, "--out", out, "--masks").exit_code == 0
    assert read_files(input_directory) == before
    results = json.loads((out / "results.json").read_text())
    assert results["schema"] == 1
    seen = [(i["file"], i["status"], i["disc"]["source"], i["rop"]) for i in results["images"]]
    assert seen == [
        ("amy1/OD/1.jpg", "ok", "detected", "no"),
        ("amy1/OD/2.jpg", "ok", "registered", "yes"),
        ("ben2/OS/1.jpg", "ok", "detected", "yes"),
    ]
    urgent, routine = results["eyes"]
    assert (urgent["infant"], urgent["eye"], urgent["a_rop"]) == ("ben2", "left", "suspected")
    assert (urgent["action"], urgent["within_days"], urgent["latest_days"]) == ("urgent", 1, 2)
    assert (
        routine.items()
        >= {
            "files": ["amy1/OD/1.jpg", "amy1/OD/2.jpg"],
            "zone": ["II"],
            "stage": ["1", "2", "3"],
            "plus": ["none"],
            "type": ["type 2", "mild"],
            "coverage": "incomplete",
            "action": "review",
            "within_days": 7,
        }.items()
    )
    assert routine["rule"].startswith("Stage 3 ROP in zone II cannot be ruled out")
    paths = results["images"][1]["masks"]
    masks = {name: Image.open(out / path).copy() for name, path in paths.items()}
    assert {mask.size for mask in masks.values()} == {(640, 480)}
    assert {name for name, mask in masks.items() if np.any(mask)} == {"vessels", "ridge"}
    with (out / "eyes.csv").open(encoding="utf-8-sig") as file:
        assert [row["action"] for row in csv.DictReader(file)] == ["urgent", "review"]


def test_python_gives_what_the_command_gives_on_any_number_of_cores(input_directory, tmp_path):
    run_command("screen", input_directory, "--out", tmp_path / "command", "--jobs", 2)
    saved = serrata.Screening.model_validate_json((tmp_path / "command/results.json").read_bytes())
    assert serrata.screen([input_directory], tmp_path / "python", jobs=1) == saved


def test_bad_files_get_rows_and_change_no_other_photograph(input_directory, tmp_path):
    clean = serrata.screen(input_directory)
    (input_directory / "empty.jpg").touch()
    (input_directory / "amy1/OD/0.jpg").write_bytes(
        (input_directory / "amy1/OD/1.jpg").read_bytes()[:4000]
    )
    Image.new("RGB", (640, 480)).save(input_directory / "black.png")
    assert run_command("screen", input_directory, "--out", tmp_path / "out").exit_code == 1
    results = serrata.screen(input_directory)
    images = {image.file: image for image in results.images}
    failed = [images.pop(name) for name in ("amy1/OD/0.jpg", "empty.jpg", "black.png")]
    assert [(image.status, image.rop) for image in failed] == [
        ("error", "unknown"),
        ("error", "unknown"),
        ("ungradable", "unknown"),
    ]
    assert str(tmp_path) not in failed[0].reason
    assert tuple(images.values()) == clean.images
    # The eye that was routine has a photograph that could not be read.
    assert [eye.action for eye in results.eyes] == ["urgent", "repeat", "repeat", "repeat"]


def test_other_results_are_never_replaced_unasked(input_directory, tmp_path):
    out = tmp_path / "out"
    run_command("screen", input_directory, "--out", out)
    (out / "eyes.csv").write_text("my notes")
    before = read_files(out)
    assert run_command("screen", input_directory / "ben2", "--out", out).exit_code == 2
    assert run_command("screen", input_directory, "--out", out, "--guideline", "uk").exit_code == 2
    assert run_command("screen", input_directory, "--out", out).exit_code == 0
    assert read_files(out) == before
    assert (
        run_command("screen", input_directory / "ben2", "--out", out, "--overwrite").exit_code == 0
    )
    assert len(list((out / "pictures").glob("*.jpg"))) == 1


def test_results_inside_the_input_folder_are_not_screened(input_directory):
    first = serrata.screen(input_directory, input_directory / "out")
    assert serrata.screen(input_directory, input_directory / "again").images == first.images


def test_an_interrupted_job_resumes_without_redoing_finished_eyes(
    input_directory, tmp_path, monkeypatch
):
    def interrupt_job(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    (input_directory / "a-share-that-dropped.jpg").touch()
    with pytest.raises(KeyboardInterrupt):
        serrata.screen(input_directory, tmp_path / "out", jobs=1, progress=interrupt_job)
    with (tmp_path / "out/.finished.jsonl").open("a") as journal:
        journal.write('\n{"eye": {"infant": "be')
    uninterrupted = serrata.screen(input_directory, tmp_path / "whole")
    measured, measure = [], VisitScreener.measure_source

    def record_call(self, source, **options):
        measured.append(source.name)
        return measure(self, source, **options)

    monkeypatch.setattr(VisitScreener, "measure_source", record_call)
    assert serrata.screen(input_directory, tmp_path / "out") == uninterrupted
    assert sorted(measured) == ["a-share-that-dropped.jpg", "ben2/OS/1.jpg"]


def test_a_table_gives_dates_and_treatment(input_directory):
    rows = """image,infant,eye,date,treatment,treatment_date
amy1/OD/1.jpg,A,R,2026-03-10,,
ben2/OS/1.jpg,B,L,2026-03-10,Avastin,2026-02-01
amy1/OD/2.jpg,A,,2026-03-10,,"""
    eyes = {
        eye.files[0]: eye
        for eye in serrata.screen(write_table(input_directory / "t.csv", rows)).eyes
    }
    assert eyes["amy1/OD/1.jpg"].due_date == date(2026, 3, 17)
    assert "due sooner" in eyes["amy1/OD/1.jpg"].notes[-1]
    assert (eyes["ben2/OS/1.jpg"].treatment, eyes["ben2/OS/1.jpg"].action) == (
        "anti-VEGF",
        "urgent",
    )
    assert (eyes["amy1/OD/2.jpg"].eye, eyes["amy1/OD/2.jpg"].action) == (None, "urgent")


def test_an_unreadable_visit_does_not_restart_the_clock(input_directory):
    rows = "image,infant,eye,date\nben2/OS/1.jpg,B,L,2026-12-01\ngone.jpg,B,L,2026-12-03"
    first, second = serrata.screen(write_table(input_directory / "t.csv", rows)).eyes
    assert (second.action, second.due_date, second.latest_days) == ("repeat", date(2026, 12, 2), 0)
    assert not any("again" in note for note in first.notes)


def test_findings_beside_the_photographs_are_never_passed_over(input_directory):
    path = write_table(input_directory / "t.csv", "image,zone,stage,plus\namy1/OD/1.jpg,I,3,plus")
    with pytest.raises(serrata.InputError, match="give it as `corrections`"):
        serrata.screen(path)
    results = serrata.screen(path, corrections=path)
    assert (results.eyes[0].action, results.images[0].rop) == ("treat", "unknown")


@pytest.mark.parametrize("point", ["fovea", "disc"])
def test_a_mistyped_mark_loses_nothing_and_is_reported(input_directory, tmp_path, point):
    corrections = write_table(
        tmp_path / "c.csv", f"image,{point}_x,{point}_y\namy1/OD/2.jpg,4120,236"
    )
    (eye,) = serrata.screen([input_directory], corrections=corrections).eyes[1:]
    assert (eye.stage, eye.zone) == (("1", "2", "3"), ("II",))
    assert eye.notes[0].startswith(f"The {point} marked on amy1/OD/2.jpg was not used")


def test_a_false_ridge_can_be_removed_from_one_view(input_directory, tmp_path):
    corrections = write_table(tmp_path / "c.csv", "image,ridge_visible\namy1/OD/2.jpg,no")
    assert serrata.screen(input_directory, corrections=corrections).eyes[1].stage == ("0",)


def test_a_future_date_puts_nothing_off(input_directory):
    rows = f"image,date\nben2/OS/1.jpg,{date.today() + timedelta(400)}"
    (eye,) = serrata.screen(write_table(input_directory / "t.csv", rows)).eyes
    assert (eye.due_date, eye.within_days) == (None, 1)
    assert eye.notes[0].startswith("Synthetic image: graded by the measurements alone")
    assert "in the future" in eye.notes[1]


def test_corrections_override_and_the_advice_follows(input_directory, tmp_path):
    rows = """Infant;Eye;Image;Stage;Plus;Disc visible
Amy1;OD;;3;plus;
;;ben2\\OS\\1.jpg;;;no"""
    amy, ben = serrata.screen(
        input_directory, corrections=write_table(tmp_path / "c.csv", rows)
    ).eyes
    assert (amy.type, amy.action, amy.icd10) == (("type 1",), "treat", "H35.141")
    assert (amy.sources["stage"], amy.sources["zone"]) == ("clinician", "measurement")
    assert (ben.clock, ben.within_days) == (None, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("infant,eye,stage\ncal,R,2", "has no photographs"),
        ("image,stage\nx.jpg,2", "not among the photographs"),
        ("infant,eye,stage\namy1,R,7", "line 2, column 'stage'"),
        ("infant,eye,stage\namy1,R,2\namy1,R,3", "differs from an earlier row"),
        ("image,disc_x\namy1/OD/1.jpg,20", "needs a value in disc_y"),
        ("infant,eye,stage\namy1,R,?", "corrects nothing"),
        ("infant,eye,stage,Plus disease\namy1,R,2,yes", "'plus_disease', which would go unread"),
        ("image,stage\namy1/OD/1.jpg,0", "findings are of the whole eye"),
        ("image,infant,stage\nben2/OS/1.jpg,amy1,2", "does not match the photograph's infant"),
        ("infant,eye,coverage\namy1,R,complete", "Give its stage too"),
    ],
)
def test_a_correction_that_cannot_be_applied_is_refused(input_directory, tmp_path, rows, cause):
    with pytest.raises(serrata.InputError, match=cause):
        serrata.screen(input_directory, corrections=write_table(tmp_path / "c.csv", rows))


@pytest.mark.parametrize(
    "options",
    [
        ["--jobs", 0],
        ["--guideline", "x"],
        ["--fovea-dd", 0],
        ["--disc-fit", "x"],
        ["--device", "x"],
        ["gone.jpg"],
    ],
)
def test_a_bad_option_does_nothing(input_directory, tmp_path, options):
    result = run_command("screen", input_directory, "--out", tmp_path / "out", *options)
    assert (result.exit_code, result.stderr[:6]) == (2, "Error:")
    assert not (tmp_path / "out").exists()


def test_an_unknown_treatment_is_refused_before_the_work(input_directory):
    with pytest.raises(serrata.InputError, match=r"ben2/OS/1\.jpg.*'drops'"):
        serrata.screen(
            write_table(input_directory / "t.csv", "image,treatment\nben2/OS/1.jpg,drops")
        )


def test_the_demo_shows_every_action_and_says_that_it_is_drawn(tmp_path):
    assert run_command("demo", "--out", tmp_path).exit_code == 0
    links = re.findall(r'href="([^":]+)"', (tmp_path / "index.html").read_text("utf-8"))
    assert len(links) == 7
    assert all((tmp_path / link).is_file() for link in links)
    results = json.loads((tmp_path / "screening/results/results.json").read_text())
    assert results["drawn"]
    assert {eye["action"] for eye in results["eyes"]} == {"treat", "urgent", "repeat", "review"}
    assert "These eyes are drawn" in (tmp_path / "screening/results/report.html").read_text("utf-8")
    assert run_command("demo", "--out", tmp_path).exit_code == 0
