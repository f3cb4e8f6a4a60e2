"""Plan laser on IDRiD's photographs with default settings, and compare the plans with its labels.

The whole macula is taken as oedema. True microns take the labelled disc-to-fovea distance as 4760.

Usage: python benchmarks/laser_plans.py DATA/adult/manifest.csv [--split test] [--limit N]
"""

import math
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from common import each
from PIL import Image
from scipy.spatial import KDTree

from serrata.errors import InputError
from serrata.io.masks import read_mask, write_mask
from serrata.io.photographs import read_photograph
from serrata.laser.case import describe_photograph
from serrata.laser.framing import build_frame
from serrata.laser.limits import DISC_TO_FOVEA_UM, Settings
from serrata.laser.planner import Planner
from serrata.laser.site import MarkedAreas, build_site
from serrata.training.datasets.manifests import read_manifest
from serrata.vision.macula import find_anatomy

FULL_SIZE = 4288, 2848
LESIONS = "hard_exudates", "haemorrhages"


def measure_plan(row):
    anatomy = find_anatomy(row.image)
    size = anatomy.placement.photograph_size
    try:
        site = build_site(anatomy, build_frame(anatomy), MarkedAreas(np.ones(size[::-1], bool)))
        planner = Planner(
            site, Settings(), describe_photograph(row.image, read_photograph(row.image))
        )
        spots, dense = planner.place_spots("even"), planner.place_spots("dense")
    except InputError as error:
        return {"spots": 0, "refused": f"{row.image.name}: {error}"}
    result = {
        "spots": len(spots),
        "passed": [planner.safety_check(s).passed for s in (spots, dense)],
    }
    um_per_px = site.frame.um_per_px
    if fovea := row.fovea:
        um_per_px = DISC_TO_FOVEA_UM / math.dist(fovea, row.disc)
        region = planner.region
        all_centres = region.grid.to_px(np.argwhere(region.allowed)[:, ::-1])
        for name, centres in {"even": spots, "dense": dense, "any pattern": all_centres}.items():
            result[name] = np.linalg.norm(centres - fovea, axis=1).min() * um_per_px
        result["farthest"] = np.linalg.norm(spots - fovea, axis=1).max() * um_per_px
    if all(name in row.masks for name in LESIONS):
        lesions = np.logical_or(*(read_mask(row.masks[name], size) for name in LESIONS))
        distances_px = KDTree(np.argwhere(lesions)[:, ::-1]).query(spots)[0]
        result["on lesions"] = distances_px * um_per_px <= planner.settings.spot_um / 2
    return result


def time_full_size_plan(image):
    """Time the command from a cold start, on `image` enlarged to the camera's resolution."""
    with TemporaryDirectory() as name:
        photograph, oedema = Path(name, "eye.jpg"), Path(name, "oedema.png")
        Image.open(image).resize(FULL_SIZE, Image.Resampling.BICUBIC).save(photograph, quality=95)
        write_mask(oedema, np.ones(FULL_SIZE[::-1], bool))
        command = [sys.executable, "-m", "serrata", "laser", "plan", photograph, "--edema", oedema]
        for run, options in enumerate(([], ["--masks"], ["--pattern", "dense"])):
            start = time.perf_counter()
            out = ["--out", Path(name, str(run))]
            subprocess.run([*command, *out, *options], check=True, stdout=subprocess.DEVNULL)
            yield " ".join(options) or "defaults", time.perf_counter() - start


def main(manifest: Path, split: str = "test", limit: int | None = None) -> None:
    rows = [
        r
        for r in read_manifest(manifest)
        if r.split == split and r.row.get_text("source") == "idrid"
    ]
    rows = rows[:: math.ceil(len(rows) / limit)] if limit else rows
    results = each(measure_plan, rows)

    def collect_values(name):
        return [result[name] for result in results if name in result]

    counts = np.array(collect_values("spots"))
    print(*collect_values("refused"), sep="\n")
    print(
        f"At least 100 spots: {(counts >= 100).sum()} of {len(rows)} eyes "
        f"({np.mean(counts >= 100):.1%}; needed 95%). Refused: {len(collect_values('refused'))}. "
        f"Spots: median {np.median(counts):.0f}, 5th percentile {np.percentile(counts, 5):.0f}."
    )
    passed = np.concatenate(collect_values("passed"))
    print(f"Plans that pass the safety check: {passed.sum()} of {len(passed)}")
    for pattern in ("even", "dense", "any pattern"):
        edges = np.array(collect_values(pattern)) - Settings().spot_um / 2
        print(
            f"Nearest edge of a spot to the true fovea, {pattern}: {edges.min():.0f} µm; "
            f"within 500 µm in {(edges < 500).sum()} of {len(edges)} eyes (needed 0)"
        )
    print(f"Farthest spot from the true fovea: {max(collect_values('farthest')):.0f} µm")
    if touching := collect_values("on lesions"):
        spots = np.concatenate(touching)
        print(
            f"Spots that touch true hard exudate or haemorrhage: {spots.sum()} of {len(spots)} in "
            f"{len(touching)} eyes ({spots.mean():.2%}; needed under 1%)"
        )
    planned = next(row for row, count in zip(rows, counts, strict=True) if count)
    for options, seconds in time_full_size_plan(planned.image):
        print(f"4288×2848 to a plan, {options}: {seconds:.1f} s (needed under 5)")


if __name__ == "__main__":
    typer.run(main)
