"""Measure grading through `serrata screen`, on the graded photographs.

python benchmarks/grading.py MANIFEST [--split validation] [--work DIR] [--structures FILE]

MANIFEST has the columns image, infant, eye, date, split, label and original_width. Each photograph
is screened alone, and then with the other views of its eye. Last come synthetic sets of views,
drawn from photographs of different eyes, whose errors are independent and so add up fastest,
and the five standard views of normal phantoms.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import each

from serrata.rop.advice import advise
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import measure_view
from serrata.synthetic import VIEWS, generate_retina, render_photograph
from serrata.training.evaluation.grade_figures import compute_grade_figures
from serrata.vision.classifier import GRADES
from serrata.vision.field import make_canvas, read_canvas
from serrata.vision.structures import load_structure_model, segment_canvas

SEVERE = ["stage 4", "stage 5", "A-ROP"]
RIDGE = ["stage 1", "stage 2", "stage 3"]
SET_COUNT = 200
PHANTOM_COUNT = 12
MAX_PHOTOGRAPHS_PER_KIND = 80


def run_screen(table, output_directory, model):
    """Screen the rows of `table`, and return each photograph's result and that of its eye."""
    table_path = output_directory.with_suffix(".csv")
    table.to_csv(table_path, index=False)
    command = ["screen", table_path, "--out", output_directory, "--overwrite"]
    command += ["--structures", model.source]
    subprocess.run([sys.executable, "-m", "serrata", *command], check=True, capture_output=True)
    results = json.loads((output_directory / "results.json").read_bytes())
    eyes = {file: eye for eye in results["eyes"] for file in eye["files"]}
    return results["images"], [eyes[image["file"]] for image in results["images"]]


def screen_alone(rows, work_directory, model):
    """Return `rows` with the results of screening each photograph as an eye of its own."""
    table = pd.DataFrame({"image": rows.image, "infant": [f"n{index}" for index in rows.index]})
    images, eyes = run_screen(table.assign(eye=rows.eye), work_directory / "alone", model)
    return rows.assign(
        **{name: [image[name] for image in images] for name in ("status", "rop", "laterality")},
        probabilities=[image["grade_probabilities"] for image in images],
        has_disc=[image["disc"] is not None for image in images],
        stages=[{stage.rstrip("AB") for stage in eye["stage"]} for eye in eyes],
        action=[eye["action"] for eye in eyes],
    )


def format_share(outcomes):
    count = len(outcomes)
    return f"{sum(outcomes)} of {count} ({np.mean(outcomes):.1%})" if count else "no photographs"


def compute_figures(rows):
    """Return the figures of `rows` as text, by name."""
    severe, ridge = rows[rows.label.isin(SEVERE)], rows[rows.label.isin(RIDGE)]
    routine = rows.action == "review"
    normal_disc = rows[(rows.label == "normal") & rows.has_disc]
    called = normal_disc[normal_disc.laterality.notna()]
    # A photograph with no grade gets equal probabilities, and counts as wrong unless it is normal.
    probabilities = [[*row.values()] if row else [1 / 8] * 8 for row in rows.probabilities]
    truth = [GRADES.index(label) for label in rows.label]
    estimates = compute_grade_figures(probabilities, truth, rows.infant.tolist())
    covered = [label[-1] in stages for label, stages in zip(ridge.label, ridge.stages, strict=True)]
    return {
        "A-ROP or stage 4-5 called routine": format_share(routine[severe.index]),
        "A-ROP or stage 4-5 called no ROP": format_share(severe.rop == "no"),
        "A-ROP or stage 4-5 urgent": format_share(severe.action.isin(["treat", "urgent"])),
        **{name: str(estimate) for name, estimate in estimates.items()},
        "Stages 1-3: the set holds the true stage": format_share(covered),
        "Stages 1-3: mean size of the set": f"{ridge.stages.map(len).mean():.2f}",
        "Routine with the disc in view: normal": format_share(routine[normal_disc.index]),
        "Routine with the disc in view: stage 1-2": format_share(
            routine[rows.label.isin(RIDGE[:2]) & rows.has_disc]
        ),
        "Routine: stage 3": format_share(routine[rows.label == "stage 3"]),
        "Routine: laser scars, none recorded": format_share(routine[rows.label == "laser"]),
        "Side called in normal views of the disc": format_share(normal_disc.laterality.notna()),
        "Side right when called": format_share(called.laterality == called.eye),
        "Ungradable": format_share(rows.status != "ok"),
        "No grade given": format_share(rows.probabilities.isna()),
    }


def print_real_groups(rows, work_directory, model):
    """Print false alarms by the number of views, for eyes whose photographs are all mild."""
    keys = ["infant", "eye", "date"]
    grouped = rows[rows.groupby(keys).image.transform("size") > 1]
    if len(grouped):
        _, eyes = run_screen(grouped[["image", *keys]], work_directory / "grouped", model)
        rows = rows.copy()
        rows.loc[grouped.index, "action"] = [eye["action"] for eye in eyes]
    visits = rows.groupby(keys).agg(
        labels=("label", set),
        view_count=("label", "size"),
        has_disc=("has_disc", "any"),
        action=("action", "first"),
    )
    print("\nNot routine, real eyes with a view of the disc")
    for name, chosen in {
        "normal": visits.labels == {"normal"},
        "stage 1-2": visits.labels.map(lambda labels: max(labels) in RIDGE[:2]),
    }.items():
        chosen &= visits.has_disc & visits.labels.map({"normal", *RIDGE[:2]}.issuperset)
        for view_count, eyes in visits[chosen].groupby("view_count"):
            print(f"  {name}, {view_count} views: {format_share(eyes.action != 'review')}")


def measure_photograph(model, path):
    return measure_view(segment_canvas(read_canvas(Path(path)), model), model.settings)


def print_synthetic_sets(rows, model):
    """Print alarms as normal views are added to a normal, a mild or a severe first view."""
    normal = rows.label == "normal"
    views = {
        name: each(
            partial(measure_photograph, model),
            rows[chosen].image.tolist()[:MAX_PHOTOGRAPHS_PER_KIND],
        )
        for name, chosen in {
            "normal": normal,
            "stage 1-2": rows.label.isin(RIDGE[:2]) & rows.has_disc,
            "A-ROP or stage 4-5": rows.label.isin(SEVERE),
        }.items()
    }
    added_views = views["normal"]
    views["normal"] = [view for view in added_views if view.disc]
    random = np.random.default_rng(0)
    print(f"\nNot routine, {SET_COUNT} synthetic sets: one view and then normal ones")
    for name, first_views in views.items():
        view_sets = [
            [first_views[index % len(first_views)], *random.choice(added_views, 4, replace=False)]
            for index in range(SET_COUNT)
        ]
        print_alarms(name, view_sets)


def print_phantom_sets(model):
    """Print false alarms for the disc view of normal phantoms, and for all five views."""

    def measure_phantom(seed):
        retina = generate_retina(seed=seed, border_dd=14)
        frames = [render_photograph(retina, name).pixels for name in VIEWS]
        canvases = [
            replace(make_canvas(pixels, pixels.shape[1::-1]), is_synthetic=True)
            for pixels in frames
        ]
        return [
            measure_view(segment_canvas(canvas, model), model.settings, joinable=True)
            for canvas in canvases
        ]

    print("\nNot routine, normal phantoms")
    print_alarms("normal", each(measure_phantom, range(PHANTOM_COUNT)))


def print_alarms(name, view_sets):
    for view_count in (1, 2, 5):
        actions = [advise(grade_eye(views[:view_count]).findings).action for views in view_sets]
        print(f"  {name}, {view_count} views: {format_share(np.array(actions) != 'review')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", nargs="+", default=["validation"])
    parser.add_argument("--work", type=Path, help="keep the screening results in this directory")
    parser.add_argument("--structures", type=Path, help="a network other than the shipped one")
    arguments = parser.parse_args()
    model = load_structure_model(arguments.structures)
    rows = pd.read_csv(arguments.manifest, dtype={"infant": str})
    rows = rows[rows.split.isin(arguments.split)].reset_index(drop=True)
    rows["image"] = [str(arguments.manifest.absolute().parent / path) for path in rows.image]
    with TemporaryDirectory() as temporary_directory:
        work_directory = arguments.work or Path(temporary_directory)
        work_directory.mkdir(parents=True, exist_ok=True)
        rows = screen_alone(rows, work_directory, model)
        old_camera = rows.original_width <= 640
        columns = {"All": rows, "640 px camera": rows[old_camera], "Larger": rows[~old_camera]}
        figures = pd.DataFrame({name: compute_figures(part) for name, part in columns.items()})
        print(figures.fillna("no photographs").to_string())
        print_real_groups(rows, work_directory, model)
    print_synthetic_sets(rows, model)
    print_phantom_sets(model)


if __name__ == "__main__":
    main()
