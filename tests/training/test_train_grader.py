"""One real training, from random weights and as small as it can be, shared by every test."""

import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.errors import InputError
from serrata.io.tables import read_table
from serrata.rop.analysis.grader_predictions import run_graders
from serrata.rop.analysis.grading import FindingSource, grade_eye
from serrata.rop.analysis.image import measure_view
from serrata.rop.findings import FindingOverrides, Stage, parse_stages
from serrata.synthetic import generate_retina, render_photograph
from serrata.training.pipelines.grader import train_grader
from serrata.vision.field import read_canvas
from serrata.vision.graders import ClassRecord, Grader, GraderTask, load_graders
from serrata.vision.structures import load_shipped_model, segment_canvas

pytest.importorskip("timm")

OPTIONS = {"task": "stage", "folds": 2, "epochs": 2, "weights": "random", "drawn": True}


@pytest.fixture(scope="module")
def root(tmp_path_factory, save_image):
    root = tmp_path_factory.mktemp("graders")
    lines = ["image,infant,stage,split"]
    for infant, stage in enumerate([2, 3, 2, 3, 3]):
        retina = generate_retina(seed=infant, stage=stage, border_dd=9)
        save_image(root / f"{infant}.png", render_photograph(retina, "temporal").pixels)
        lines.append(f"{infant}.png,{infant},{stage},{'test' if infant == 4 else 'train'}")
    save_image(root / "disc.png", render_photograph(retina).pixels)
    (root / "eyes.csv").write_text("\n".join([*lines, "disc.png,4,<b>,test"]))
    return root


@pytest.fixture(scope="module")
def training(root):
    """Interrupted in its second fold, then resumed. Gives the card and the resumed run's steps."""

    def interrupt(task, done, total):
        if "fold 2" in task:
            raise KeyboardInterrupt

    options = OPTIONS | {"out": root / "models" / "stage", "warn": print}
    with pytest.raises(KeyboardInterrupt):
        train_grader(root / "eyes.csv", **options, progress=interrupt)
    tasks = []
    card = train_grader(root / "eyes.csv", **options, progress=lambda task, *_: tasks.append(task))
    return card, tasks


@pytest.fixture(scope="module")
def views(root):
    model = load_shipped_model()
    canvases = map(read_canvas, (root / "disc.png", root / "4.png"))
    return [
        measure_view(segment_canvas(each, model), model.settings, joinable=True)
        for each in canvases
    ]


def test_finished_work_is_not_repeated(root, training):
    card, tasks = training
    assert [task for task in tasks if "Training" in task] == ["Training (final)"]
    assert train_grader(root / "eyes.csv", root / "models/stage", **OPTIONS, warn=print) == card
    with pytest.raises(InputError, match="another job"):
        train_grader(root / "eyes.csv", root / "models/stage", **OPTIONS, seed=1, warn=print)
    assert not list((root / "models").rglob("*.pt"))


def test_the_card_is_honest(root, training):
    card, _ = training
    assert np.sum(card.cross_validated.confusion, axis=1).tolist() == [2, 2]
    assert np.sum(card.test.confusion, axis=1).tolist() == [0, 1]
    page = (root / "models/stage/report.html").read_text(encoding="utf-8")
    assert "Trained on synthetic eyes" in page and "will not use this grader" in page
    assert "&lt;b&gt;" in page and "<b>" not in page


def test_screening_sees_what_training_saw(root, training, views):
    tested = read_table(root / "models/stage/predictions.csv").rows[-1]
    assert (tested.get_text("image"), tested.get_text("fold")) == ("4.png", "test")
    grade = grade_eye(views, graders=load_graders(root / "models"))
    (opinion,) = grade.grader_predictions  # The view of the disc has no ridge to stage.
    assert opinion.probabilities["3"] == pytest.approx(
        tested.parse_number("probability 3"), abs=1e-5
    )
    assert (opinion.view_index, opinion.drawn, opinion.reliable) == (1, True, False)
    assert grade.findings == grade_eye(views).findings
    assert len(grade.notes) == 2


class Told(Grader):
    """A reliable grader with a given answer."""

    def __init__(self, settings, task, answer):
        record = ClassRecord(photographs=50, auc=1, auc_low=1, sensitivity=1, specificity=1)
        changes = {"classes": tuple(answer), "cross_validated": dict.fromkeys(answer, record)}
        self.settings = settings.model_copy(update={"task": task, "name": task, **changes})
        self.answer = answer

    def __call__(self, picture):
        return self.answer


def test_graders_come_between_the_measurement_and_the_clinician(training, views):
    settings = training[0].settings
    graders = [
        Told(settings, GraderTask.STAGE, {"1": 0, "2": 0, "3": 1}),
        Told(settings, GraderTask.PLUS, {"none": 0, "pre-plus": 0.25, "plus": 0.75}),
    ]
    assert [each.severity for each in run_graders(graders, views)] == [8, None]
    grade = grade_eye(views, graders=graders)
    assert (grade.findings.stage, grade.sources["plus"]) == ({Stage.THREE}, FindingSource.MODEL)
    grade = grade_eye(views, overrides=FindingOverrides(stage=parse_stages("1")), graders=graders)
    assert (grade.findings.stage, grade.sources["stage"]) == ({Stage.ONE}, FindingSource.CLINICIAN)


def test_loading_refuses_what_is_missing_broken_or_doubled(root, training, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_graders(tmp_path / "absent")
    with pytest.raises(InputError, match="no grader"):
        load_graders(tmp_path)
    for name in ("a.onnx", "b.onnx"):
        shutil.copy(root / "models/stage/grader.onnx", tmp_path / name)
    with pytest.raises(InputError, match=r"a\.onnx and .*b\.onnx are both graders of 'stage'"):
        load_graders(tmp_path)
    (tmp_path / "b.onnx").write_text("cut short")
    with pytest.raises(InputError, match="not a readable"):
        load_graders(tmp_path)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--task zone", "use one of: plus, stage"),
        ("--task stage --map 2", "LABEL=CLASS"),
        ("--task stage --epochs 0", "epochs is 0"),
        ("--task stage --freeze 9", "0 to 4"),
        ("--task stage --folds 1", "folds is 1"),
        ("--task stage --weights absent.safetensors", "--weights"),
    ],
)
def test_the_command_refuses_plainly(root, tmp_path, options, words):
    arguments = ["train", "grader", str(root / "eyes.csv"), "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, arguments + options.split())
    assert (result.exit_code, words in result.output) == (2, True)
    assert not (tmp_path / "out").exists()


def test_screening_shows_a_graders_opinion_and_that_it_is_drawn(root, training, tmp_path):
    results = serrata.screen(root / "4.png", tmp_path, models=root / "models")
    (opinion,) = results.images[0].graders
    assert (opinion.grader, opinion.drawn, opinion.used) == ("stage", True, False)
    assert "Grader “stage”, trained on drawn eyes" in (tmp_path / "report.html").read_text("utf-8")
