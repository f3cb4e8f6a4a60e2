"""Does anything unsuitable read as routine, and does the quality gate pass good photographs?

python benchmarks/suitability.py MANIFEST [--split test] [--count 100]

Each photograph is degraded, saved as PNG and screened alone. Give an adult manifest to count the
adult photographs that are refused.
"""

import argparse
import csv
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from common import each
from variations import recoloured

import serrata
from serrata.io.photographs import read_photograph
from serrata.synthetic.degradations import (
    add_motion_blur,
    compress_jpeg,
    paint_mass,
    simulate_angiogram,
)

DEGRADATIONS = {
    "original": lambda pixels: pixels,
    "JPEG quality 50": lambda pixels: compress_jpeg(pixels, 50),
    "JPEG quality 25": lambda pixels: compress_jpeg(pixels, 25),
    "light × 0.12": recoloured(0.12, 1),
    "light × 4": recoloured(4, 1),
    "blur of 0.1 DD": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 128),
    "motion blur of 0.4 DD": add_motion_blur,
    "painted mass": paint_mass,
    "simulated angiogram": simulate_angiogram,
}


def screen_degraded(paths, degrade):
    """Return the image and eye results of each of `paths`, in order."""
    with TemporaryDirectory() as directory:

        def save(index):
            path = Path(directory, f"{index}.png")
            cv2.imwrite(
                path, degrade(read_photograph(paths[index], min_size_px=640).pixels)[..., ::-1]
            )
            return path

        screening = serrata.screen(each(save, range(len(paths))))
    eyes = {eye.files[0]: eye for eye in screening.eyes}
    return [(image, eyes[image.file]) for image in screening.images]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", nargs="+", default=["test"])
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=DEGRADATIONS, default=list(DEGRADATIONS))
    arguments = parser.parse_args()
    with arguments.manifest.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] in arguments.split]
    random.Random(0).shuffle(rows)
    paths = [arguments.manifest.parent / row["image"] for row in rows[: arguments.count]]

    originals = screen_degraded(paths, DEGRADATIONS["original"])
    diseased = [index for index, (image, _) in enumerate(originals) if image.rop == "yes"]
    print(f"{len(paths)} photographs, {len(diseased)} with ROP seen in the original")
    print("degradation | ungradable | routine | urgent | ROP turned to no ROP | reasons")
    for name in arguments.only:
        results = originals if name == "original" else screen_degraded(paths, DEGRADATIONS[name])
        actions = Counter(eye.action for _, eye in results)
        reasons = Counter(str(image.reason) for image, _ in results if image.status != "ok")
        cleared_count = sum(results[index][0].rop == "no" for index in diseased)
        counts = reasons.total(), actions["review"], actions["urgent"] + actions["treat"]
        print(name, *counts, cleared_count, dict(reasons), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
