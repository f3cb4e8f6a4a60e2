import csv

import numpy as np
import pytest
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.io.masks import write_mask
from serrata.training.crops import CropSamples
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.training.examples import load_example
from serrata.training.recipes import INFANT_RECIPE
from serrata.vision.classifier import GRADES
from serrata.vision.structures import STRUCTURES, load_structure_model


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, render_phantom, save_image):
    folder = tmp_path_factory.mktemp("labelled")
    lines = ["image,camera,group,split,rop,disc_visible,disc_mask,vessels_mask,ridge_mask"]
    for seed, split in enumerate(["train"] * 4 + ["test"] * 2):
        for view, labels in {
            "disc": "no,yes,{0}-disc.png,{0}-vessels.png,",
            "temporal": "yes,,,,{0}-ridge.png",
        }.items():
            shot, name = render_phantom(view, seed=seed, stage=2), f"{seed}{view}"
            save_image(folder / f"{name}.jpg", shot.pixels)
            for structure, mask in shot.masks.items():
                write_mask(folder / f"{name}-{structure}.png", mask)
            lines.append(f"{name}.jpg,cam{seed % 2},g{seed},{split},{labels.format(name)}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def graded_manifest(tmp_path_factory, render_phantom, save_image):
    """Eight arbitrarily labelled photographs in each of train and validation, and one in test."""
    directory = tmp_path_factory.mktemp("graded")
    splits = ["train"] * len(GRADES) + ["validation"] * len(GRADES) + ["test"]
    pixels, lines = render_phantom().pixels, ["image,infant,split,label"]
    for index, split in enumerate(splits):
        save_image(directory / f"{index}.jpg", np.roll(pixels, 4 * index, axis=1))
        lines.append(f"{index}.jpg,{index},{split},{GRADES[index % len(GRADES)]}")
    (directory / "manifest.csv").write_text("\n".join(lines))
    return directory / "manifest.csv"


def test_training_writes_a_working_model_its_splits_and_its_card(
    manifest, graded_manifest, tmp_path
):
    options = ["--steps", "2", "--validation-share", "0.25", "--workers", "0", "--credit", "Drawn"]
    options += ["--graded", str(graded_manifest)]
    result = CliRunner().invoke(
        app, ["train", "structures", str(manifest), "--out", str(tmp_path), *options]
    )
    assert result.exit_code == 0, result.output
    model = load_structure_model(tmp_path)
    assert model(np.zeros((6, 96, 160), np.float32)).shape == (3, 48, 80)
    assert set(model.settings.thresholds) == set(STRUCTURES)
    assert b"site-packages" not in model.source.read_bytes()
    with (tmp_path / "splits.csv").open(encoding="utf-8-sig") as file:
        splits = {(row["group"], row["split"]) for row in csv.DictReader(file)}
    assert sorted(group for group, _ in splits) == ["g0", "g1", "g2", "g3"]
    assert [split for _, split in splits].count("validation") == 1
    card = (tmp_path / "model-card.md").read_text("utf-8")
    assert "| Mask: ridge | 3 |" in card
    assert "from 8 graded photographs" in card


def test_every_problem_is_listed_before_training_starts(manifest, tmp_path):
    broken = manifest.with_name("broken.csv")
    broken.write_text(manifest.read_text().replace("0disc.jpg", "gone.jpg").replace("g5", "g1"))
    with pytest.raises(serrata.InputError, match=r"(?s)gone\.jpg.*g1"):
        serrata.train_structures(broken, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_only_what_is_labelled_is_learnt(manifest, tmp_path):
    (tmp_path / "discs.csv").write_text("image,disc_visible\n0temporal.jpg,no")
    rows = read_labelled_rows(manifest, ["train"], tmp_path / "discs.csv")
    examples = [load_example(row, INFANT_RECIPE) for row in rows[:4]]
    known = [[bool(plane.any()) for plane in example.labelled.values()] for example in examples]
    assert known == [[True] * 3, [True, False, True], [True] * 3, [False, False, True]]


def test_crops_keep_their_labels_on_the_vessels(manifest):
    row = read_labelled_rows(manifest, ["train"])[0]
    crops = CropSamples([load_example(row, INFANT_RECIPE)], INFANT_RECIPE)
    darker = []
    for seed in range(40):
        planes, truth, _ = crops(np.random.default_rng(seed))
        assert np.isfinite(planes).all()
        if (vessels := truth[1] > 0.5).any():
            darker.append(planes[1, ::2, ::2][vessels].mean() < planes[1].mean())
    assert len(darker) > 35
    assert all(darker)


def test_evaluation_gives_figures_by_camera_and_the_worst_cases(manifest, tmp_path):
    evaluation = serrata.evaluate(manifest, tmp_path)
    assert list(evaluation.cameras) == ["all", "cam0", "cam1"]
    figures = evaluation.cameras["all"]
    assert (figures.photographs, figures.discs_judged, figures.discs_missed) == (4, 2, 0)
    assert figures.dice["disc"].value > 0.88
    assert (figures.rop_auc.value, figures.sensitivity.value, figures.specificity.value) == (
        1,
        1,
        1,
    )
    assert (tmp_path / "report.html").read_text("utf-8").count("data:image/jpeg") == 6


def test_wrong_labels_are_counted_as_mistakes(manifest):
    wrong = manifest.with_name("wrong.csv")
    wrong.write_text(
        "image,split,rop,disc_visible\n4disc.jpg,test,yes,no\n4temporal.jpg,test,no,yes"
    )
    figures = serrata.evaluate(wrong).cameras["all"]
    assert (figures.discs_missed, figures.discs_invented, figures.rop_auc.value) == (1, 1, 0)
