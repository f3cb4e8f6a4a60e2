"""Train the four graders on drawn eyes, then grade new drawn eyes with and without them.

Usage: python benchmarks/drawn_graders.py [--keep DIR]. It shows that the path works, and says
nothing about patients.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from serrata.io.outputs import write_csv
from serrata.rop.advice import advise
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import MeasuredView, measure_view
from serrata.synthetic import (
    SyntheticRetina,
    encode_synthetic_image,
    generate_retina,
    render_photograph,
)
from serrata.training.pipelines.grader import train_grader
from serrata.vision.field import make_canvas
from serrata.vision.graders import load_graders
from serrata.vision.structures import load_shipped_model, segment_canvas

# Stage, plus and type. Every ridge lies in zone II; A-ROP's vessels end in zone I.
EYES = (
    (0, "none", "immature"),
    (1, "none", "mild"),
    (1, "pre-plus", "mild"),
    (2, "none", "mild"),
    (2, "pre-plus", "mild"),
    (3, "none", "type 2"),
    (3, "pre-plus", "type 2"),
    (2, "plus", "type 1"),
    (3, "plus", "type 1"),
    (0, "plus", "A-ROP"),
)
TORTUOSITY = {"none": (0, 0.1), "pre-plus": (0.45, 0.55), "plus": (0.9, 1)}
VIEWS = ("disc", "temporal")
EPOCHS = {"plus": 4, "stage": 6, "treatable": 2, "a-rop": 8}
_FIRST_NEW_SEED = 10_000


def draw(seed: int) -> tuple[SyntheticRetina, tuple[int, str, str]]:
    stage, plus, rop_type = labels = EYES[seed % len(EYES)]
    random = np.random.default_rng(seed)
    a_rop = rop_type == "A-ROP"
    retina = generate_retina(
        seed=seed,
        eye=random.choice(["right", "left"]),
        stage=stage,
        border_dd=random.uniform(4, 5.5) if a_rop else random.uniform(8.8, 10.5),
        tortuosity=random.uniform(*TORTUOSITY[plus]),
        a_rop=a_rop,
    )
    return retina, labels


def write_training_set(folder: Path, count: int) -> Path:
    """Each label goes only to the views that screening would show its grader."""
    rows = []
    for seed in range(count):
        retina, (stage, plus, rop_type) = draw(seed)
        for view in VIEWS:
            name, disc = f"{seed}-{view}.jpg", view == "disc"

            pixels = render_photograph(retina, view).pixels
            (folder / name).write_bytes(encode_synthetic_image(pixels, quality=95))
            staged = stage if stage and not disc else None
            typed = rop_type if retina.a_rop or not disc else None
            rows.append([name, seed, plus if disc else None, staged, rop_type, typed])
    write_csv(folder / "eyes.csv", ["image", "infant", "plus", "stage", "treatable", "type"], rows)
    return folder / "eyes.csv"


def views_of(retina: SyntheticRetina) -> list[MeasuredView]:
    model = load_shipped_model()
    canvases = (make_canvas(render_photograph(retina, view).pixels, (640, 480)) for view in VIEWS)
    return [
        measure_view(segment_canvas(each, model), model.settings, joinable=True)
        for each in canvases
    ]


def main(keep: Path | None = None, eyes: int = 200, new_eyes: int = 30) -> None:
    with TemporaryDirectory() as temporary:
        folder = keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        table = folder / "eyes.csv"
        if not table.exists():
            write_training_set(folder, eyes)
        for task, epochs in EPOCHS.items():
            card = train_grader(
                table,
                folder / "models" / task,
                task=task,
                folds=2,
                epochs=epochs,
                frozen_stages=2,
                drawn=True,
            )
            print(task, *card.format_summary(), sep="\n")
        graders = load_graders(folder / "models")

    outcomes: Counter[str] = Counter()
    for seed in range(_FIRST_NEW_SEED, _FIRST_NEW_SEED + new_eyes):
        retina, (*_, rop_type) = draw(seed)
        views = views_of(retina)
        for name, used in (("With graders", graders), ("Without", ())):
            advice = advise(grade_eye(views, retina.eye, graders=used).findings)
            outcomes[f"{name}: {rop_type} read as {' or '.join(advice.type)}, {advice.action}"] += 1
    for outcome, count in sorted(outcomes.items()):
        print(f"{outcome}: {count}")


if __name__ == "__main__":
    typer.run(main)
