"""Spot counts, gaps, speed and scaling of the laser patterns on real maculae."""

import argparse
import csv
import time
from pathlib import Path

import cv2
import numpy as np

from serrata.laser.patterns import Pattern, gaps, pack

PITCHES_UM = (150, 200, 250, 300)
BASELINES = [pattern for pattern in Pattern if pattern not in ("dense", "even")]


def build_macular_mask(image, vessels):
    """Mask 500-3000 µm from the fovea, 125 µm clear of the labelled vessels; also give the scale.

    HRF marks no landmarks, but is centred on the fovea: that is the darkest point near the centre,
    and the disc is the brightest at its height.
    """
    green = cv2.GaussianBlur(cv2.imread(str(image))[..., 1].astype(np.float32), None, 20)
    y, x = np.indices(green.shape)
    positions = x + 1j * y
    off_centre = (positions - positions.mean()) / len(green)
    middle, level = abs(off_centre) < 0.1, abs(off_centre.imag) < 0.12
    fovea, disc = positions[middle][green[middle].argmin()], positions[level][green[level].argmax()]
    um_per_px = 4760 / abs(fovea - disc)
    clear = (cv2.imread(str(vessels), cv2.IMREAD_GRAYSCALE) == 0).astype(np.uint8)
    clearance = cv2.distanceTransform(clear, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * um_per_px
    radius = abs(positions - fovea) * um_per_px
    allowed = (radius >= 525) & (radius <= 2975) & (clearance >= 125)
    return allowed, um_per_px


def measure_gap_ratio(allowed, pitch, cap):
    lattice = pack(allowed, pitch, "hexagonal", max_spots=cap)
    even = pack(allowed, pitch, "even", max_spots=len(lattice))
    assert len(even) == len(lattice)
    return np.percentile(gaps(allowed, even), 95) / np.percentile(gaps(allowed, lattice), 95)


def print_summary(name, ratios):
    print(f"{name}: mean {np.mean(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f}")


def report_quality(maculae):
    regions = [(allowed, pitch / scale) for allowed, scale in maculae for pitch in PITCHES_UM]
    print(f"{len(regions)} regions: {len(maculae)} eyes at {PITCHES_UM} µm")
    counts = {
        name: np.array([len(pack(*region, name)) for region in regions])
        for name in (*BASELINES, "dense")
    }
    for name, count in counts.items():
        print_summary(f"spots, {name} / hexagonal", count / counts["hexagonal"])
    print_summary(
        "spots, dense / best of nine", counts["dense"] / np.max([counts[n] for n in BASELINES], 0)
    )
    name = "95th-percentile gap, even / hexagonal"
    print_summary(f"{name}, at its count", [measure_gap_ratio(*region, None) for region in regions])
    print_summary(
        f"{name}, 200 spots", [measure_gap_ratio(mask, 300 / scale, 200) for mask, scale in maculae]
    )


def time_pattern(allowed, pitch, pattern):
    start = time.process_time()
    count = len(pack(allowed, pitch, pattern))
    return count, time.process_time() - start


def report_speed(allowed, um_per_px):
    left, top, width, height = cv2.boundingRect(allowed.view(np.uint8))
    allowed = allowed[top : top + height, left : left + width].view(np.uint8)
    allowed = cv2.resize(allowed, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    pitch = 2 * 150 / um_per_px
    pitch *= (len(pack(allowed, pitch, "adaptive-boundary")) / 1000) ** 0.6
    photograph = cv2.resize(allowed, (4288, 2848), interpolation=cv2.INTER_NEAREST)
    wide_pitch = pitch * (photograph.size / allowed.size) ** 0.5
    print("pattern: spots, CPU seconds; ten times the area; the region enlarged to 4288×2848")
    for pattern in Pattern:
        count, seconds = time_pattern(allowed, pitch, pattern)
        _, tenfold = time_pattern(np.tile(allowed, (2, 5)), pitch, pattern)
        _, enlarged = time_pattern(photograph, wide_pitch, pattern)
        print(f"{pattern}: {count}, {seconds:.3f} s; ×{tenfold / seconds:.1f}; {enlarged:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--only", choices=["quality", "speed"])
    arguments = parser.parse_args()
    directory = arguments.manifest.parent
    with arguments.manifest.open() as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == arguments.split]
    maculae = [
        build_macular_mask(directory / row["image"], directory / row["vessels_mask"])
        for row in rows
        if row["vessels_mask"]
    ]
    if arguments.only != "speed":
        report_quality(maculae)
    if arguments.only != "quality":
        report_speed(*maculae[0])
