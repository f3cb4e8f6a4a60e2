import numpy as np
import pytest
import torch
from PIL import Image
from scipy.optimize import minimize_scalar

from serrata.errors import InputError
from serrata.reactivation.photographs import measure_eye
from serrata.reactivation.pipeline import study_reactivation
from serrata.reactivation.prediction import predict_reactivation
from serrata.reactivation.study import ImageSettings
from serrata.synthetic.cohort import simulate_cohort
from serrata.training.reactivation import compute_weighted_loss
from serrata.training.reactivation_samples import EyeSampler
from serrata.vision.dihedral import apply_dihedral_transform

pytestmark = pytest.mark.usefixtures("small_grids")
VIEWS = "disc", "temporal"
TINY = {"network": "test_resnet", "weights": "random", "side_px": 32}


def write_disc_image(path, redness, seed):
    """Write a flat disc, whose colour even an untrained network can detect."""
    rng = np.random.default_rng(seed)
    colour = np.array([160 + 25 * redness, 90, 50]) + rng.normal(0, 2, (64, 64, 3))
    inside = np.hypot(*(np.mgrid[:64, :64] - 31.5)) < 30
    path.parent.mkdir(exist_ok=True)
    Image.fromarray((colour * inside[..., None]).clip(0, 255).astype(np.uint8)).save(path)
    return path.name


def write_image_cohort(directory, infants):
    rows = []
    for index, eye in enumerate(simulate_cohort(infants, table_signal=3, image_signal=3)):
        name = write_disc_image(directory / f"{index}.png", eye.image_log_odds / 3, index)
        kept = "infant", "eye", "reactivation", "simulated"
        rows.append(
            {k: eye.cells[k] for k in kept} | {"score": eye.table_log_odds, "photographs": name}
        )
    return rows


def test_the_combined_model_beats_both_single_models_and_can_be_applied(tmp_path, save_rows):
    rows = write_image_cohort(tmp_path, 70)
    table = save_rows(tmp_path / "eyes.csv", rows[:120])
    external = save_rows(tmp_path / "other.csv", rows[120:])
    images = ImageSettings(**TINY, epochs=10)
    study = study_reactivation(table, out := tmp_path / "out", images=images, external=external)
    aucs = {name: metrics.auc for name, metrics in study.models.items()}
    assert aucs["image"] > 0.65 and aucs.pop("combined") > max(aucs.values()) + 0.03
    assert not (out / "work").exists()

    (tmp_path / "139.png").unlink()
    *eyes, last = predict_reactivation(out / "models/combined.json", external).eyes
    saved = [
        line.split(",")[-2] for line in (out / "predictions.csv").read_text().splitlines()[-20:]
    ]
    assert last.risk is None and "'139.png' does not exist" in last.warnings[0]
    assert any(driver.label == "Photographs" for eye in eyes for driver in eye.drivers)
    np.testing.assert_allclose([eye.risk for eye in eyes], np.array(saved[:-1], float), atol=1e-5)
    (out / "models/backbone.onnx").write_bytes(b"another")
    with pytest.raises(InputError, match="as its study wrote it"):
        predict_reactivation(out / "models/image.json", external)


def test_fine_tuning_after_an_intermediate_task_resumes(tmp_path, save_rows):
    table = save_rows(tmp_path / "eyes.csv", write_image_cohort(tmp_path, 16))
    (task := tmp_path / "task").mkdir()
    for index in range(20):
        write_disc_image(
            task / ("glaucoma" if index % 2 else "healthy") / f"{index}.png",
            4 * (index % 2) - 2,
            99 + index,
        )
    images = ImageSettings(**TINY, mode="full", epochs=1)
    options = {"images": images, "intermediate": task, "intermediate_epochs": 5}
    tasks = set()

    def interrupt(task, done, total):
        if task == "Fine-tuning (image fold 3)":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study_reactivation(table, out := tmp_path / "out", progress=interrupt, **options)
    study = study_reactivation(table, out, progress=lambda task, *_: tasks.add(task), **options)
    assert "Fine-tuning (image fold 3)" in tasks and "Fine-tuning (image fold 2)" not in tasks
    assert study.images.intermediate.accuracy.value == 1
    networks = {path.name: path.read_bytes() for path in out.glob("models/*.onnx")}
    assert networks.keys() == {"image.onnx", "combined.onnx"} and len({*networks.values()}) == 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("lost.png", "line 2, column 'photographs': 'lost.png' does not exist"),
        ("", "no photograph"),
        ("eyes.csv", "eyes.csv"),
        ("0.png; 5.png", "one photograph"),
    ],
)
def test_a_missing_photograph_stops_the_study_before_it_starts(tmp_path, save_rows, cell, message):
    rows = write_image_cohort(tmp_path, 16)
    rows[0]["photographs"] = cell
    with pytest.raises(InputError, match=message):
        study_reactivation(save_rows(tmp_path / "eyes.csv", rows), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_weighted_loss_upweights_errors_and_still_gives_the_true_risk():
    events, table = np.arange(10) < 3, np.full(10, 1.5)
    samples = EyeSampler.from_table_scores([[]] * 10, events, table, b=1)
    weights = samples.labels.sum(axis=1)
    assert weights.mean() == pytest.approx(1)
    assert weights[-1] / weights[0] == pytest.approx(np.exp(2 * np.tanh(0.75)))
    targets = torch.tensor(samples.labels), torch.tensor(samples.shifts)
    best = minimize_scalar(
        lambda z: compute_weighted_loss(torch.tensor([[0.0, z]]), targets).item()
    ).x
    assert 1 / (1 + np.exp(-best)) == pytest.approx(0.3, abs=1e-3)


def test_there_are_eight_different_dihedral_views():
    image = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    assert len({apply_dihedral_transform(image, number).tobytes() for number in range(8)}) == 8


def test_measurements_follow_the_synthetic_eye(tmp_path, render_phantom, save_image):
    def measure_views(name, **disease):
        views = (
            save_image(tmp_path / f"{name}{v}.png", render_phantom(v, **disease).pixels)
            for v in VIEWS
        )
        return measure_eye([*views], "right")

    diseased = measure_views("ill", stage=3, border_dd=5.5, tortuosity=1)
    healthy = measure_views("well", border_dd=13)
    assert diseased[0] > healthy[0] + 2 and diseased[2] < healthy[2]
    assert diseased[1] == pytest.approx(5.5, abs=1) and np.isnan(healthy[1])
