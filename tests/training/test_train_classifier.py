import csv

import numpy as np
import pytest
import torch
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.jobs import ignore_progress
from serrata.training.classifier_loss import compute_classifier_loss
from serrata.training.classifier_samples import _find_temporal_direction
from serrata.training.datasets.classifier_data import read_graded_data
from serrata.training.evaluation.grade_figures import compute_grade_figures, compute_quadratic_kappa
from serrata.vision.classifier import GRADES, SCORE_COUNT
from serrata.vision.field import read_canvas
from serrata.vision.structures import load_shipped_model, load_structure_model, segment_canvas

CLASS_DIRECTORIES = ["Normal", *(f"Stage {n}" for n in range(1, 6)), "A-ROP", "Laser scars"]


def make_noise_image(seed):
    return np.random.default_rng(seed).integers(60, 200, (40, 160, 3), np.uint8)


def test_the_published_layout_is_split_by_infant(tmp_path, save_image):
    for infant in range(80):
        for side in "LR":
            name = f"Image/{CLASS_DIRECTORIES[infant % 8]}/{infant}_2020-01-01_{side}_1.png"
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            save_image(tmp_path / name, make_noise_image([infant, ord(side)]), synthetic=False)
    data = read_graded_data(tmp_path, tmp_path / "out", 0, ignore_progress)
    assert len({(item.infant, item.split) for item in data.photographs}) == 80
    assert all(min(counts) > 0 and sum(counts) == 20 for counts in data.count_grades().values())
    assert all(f"_{item.eye[0].upper()}_" in item.path.name for item in data.photographs)


def test_training_attaches_a_calibrated_classifier_to_the_structure_network(
    tmp_path, save_image, monkeypatch
):
    for name in ("_CROP_BATCH_SIZE", "_FIELD_BATCH_SIZE"):
        monkeypatch.setattr(f"serrata.training.pipelines.classifier.{name}", 2)
    monkeypatch.setattr("serrata.stats.bootstrap._RESAMPLE_COUNT", 20)
    lines = ["image,infant,eye,label,split"]
    for index, split in enumerate(["train"] * 8 + ["validation"] * 8 + ["test"]):
        save_image(tmp_path / f"{index}.png", make_noise_image(index), synthetic=False)
        lines.append(f"{index}.png,baby{index},left,{GRADES[index % 8]},{split}")
    (manifest := tmp_path / "manifest.csv").write_text("\n".join(lines))
    out = tmp_path / "out"
    options = ["--crop-steps", "1", "--field-steps", "1", "--workers", "0", "--weights", "random"]
    result = CliRunner().invoke(
        app, ["train", "classifier", str(manifest), "--out", str(out), *options]
    )
    assert result.exit_code == 0, result.output

    model, canvas = load_structure_model(out), read_canvas(tmp_path / "0.png")
    trained, shipped = segment_canvas(canvas, model), segment_canvas(canvas, load_shipped_model())
    assert np.array_equal(trained.maps["vessels"], shipped.maps["vessels"])
    assert sum(trained.prediction.probabilities.values()) == pytest.approx(1)
    assert model.settings.classifier.thresholds.stage.photograph_count == 5
    assert not model.settings.classifier.detects_adults
    with (out / "splits.csv").open(encoding="utf-8-sig") as file:
        assert [row["split"] for row in csv.DictReader(file)].count("test") == 1
    card = (out / "classifier-model-card.md").read_text("utf-8")
    assert "| normal | 1 | 1 | 1 |" in card
    assert "Eight-class accuracy" in card

    manifest.write_text("\n".join(line for line in lines if "A-ROP" not in line))
    with pytest.raises(serrata.InputError, match="train split has no photograph of: A-ROP"):
        serrata.train_classifier(manifest, tmp_path / "other")


def test_a_label_that_allows_every_grade_teaches_no_grade():
    contributions = torch.zeros(2, SCORE_COUNT, 1, 1, requires_grad=True)
    allowed = torch.tensor([[True] * 8, [False, True, True, True] + [False] * 4])
    compute_classifier_loss(
        contributions, [allowed, torch.zeros(2, 2), torch.zeros(2, 2)]
    ).backward()
    gradient = contributions.grad[:, :8, 0, 0]
    assert not gradient[0].any()
    assert ((gradient[1] < 0) == allowed[1]).all()


def test_the_temporal_direction_follows_mirroring_and_rotation():
    grid = np.dstack(np.meshgrid(np.arange(4.0), np.arange(4.0)))
    assert _find_temporal_direction(grid, "right").tolist() == [-1, 0]
    assert _find_temporal_direction(grid[:, ::-1], "right").tolist() == [1, 0]
    assert _find_temporal_direction(np.rot90(grid), "left").tolist() == [0, -1]


def test_grade_figures_match_known_answers():
    truth, calls = np.random.default_rng(0).integers(4, size=(2, 50))
    expected = cohen_kappa_score(truth, calls, weights="quadratic")
    assert compute_quadratic_kappa(truth, calls) == pytest.approx(expected)
    # Stage 1 called stage 2 is right among four classes; the laser photograph is left out there.
    figures = compute_grade_figures(np.eye(8)[[0, 2, 3, 0]], [0, 1, 3, 7], list("abcd"))
    assert figures["Eight-class accuracy"].value == 0.5
    assert figures["Four-class accuracy"].value == 1
