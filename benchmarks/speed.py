"""Time the screening against the zone paper's two bare forward passes, in one run.

python benchmarks/speed.py MANIFEST [--scale]
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from zone_paper import SIZES, UNet

import serrata
from serrata.synthetic import VIEWS, encode_synthetic_image, generate_retina, render_photograph
from serrata.training.datasets.manifests import read_manifest

ROUNDS = 3
# A child inherits its parent's peak memory, so a small process starts the one being measured.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def seconds(work, clock=time.process_time):
    start = clock()
    work()
    return clock() - start


def screen(paths, work, **options):
    return lambda: serrata.screen(paths, tempfile.mkdtemp(dir=work), **options)


def command(*arguments):
    """Wall seconds and peak megabytes of a fresh process."""
    call = [sys.executable, "-c", MEASURE, sys.executable, "-m", "serrata", *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(call).split()))


def against_the_paper(cameras, work):
    torch.set_num_threads(1)
    networks = [(UNet().eval(), torch.rand(1, 3, size, size)) for size in SIZES.values()]

    @torch.inference_mode()
    def passes():
        return [network(pixels) for network, pixels in networks]

    screen([paths[0] for paths in cameras.values()], work)()
    passes()
    for camera, paths in cameras.items():
        rounds = [
            (
                median(seconds(passes) for _ in range(9)),
                seconds(screen(paths, work, jobs=1)) / len(paths),
            )
            for _ in range(ROUNDS)
        ]
        paper, ours = map(median, zip(*rounds, strict=True))
        print(f"{camera}: {ours:.3f} s against {paper:.3f} s, ratio {ours / paper:.2f}")


def one_eye(work):
    """Six drawn views, since no real eye in the data has that many."""
    retina, paths = generate_retina(seed=7, stage=2), []
    for seed, view in enumerate([*VIEWS, (-4, 3)]):
        paths.append(work / f"{seed}.jpg")
        pixels = render_photograph(retina, view, seed=seed).pixels
        paths[-1].write_bytes(encode_synthetic_image(pixels, quality=95))
    table = work / "eye.csv"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "infant", "eye"), *((p, "A", "R") for p in paths)])
    apart, joined = (
        median(seconds(screen(given, work), time.perf_counter) for _ in range(ROUNDS))
        for given in (paths, table)
    )
    cold = median(command("screen", table, "--out", work / f"eye{n}")[0] for n in range(ROUNDS))
    print(f"six views: apart {apart:.2f} s, joined {joined:.2f} s, ratio {joined / apart:.2f}")
    print(f"six views joined, from a cold start: {cold:.2f} s")


def at_scale(paths, work):
    for count in (200, 2000):
        (folder := work / str(count)).mkdir()
        for index in range(count):
            shutil.copy(paths[index % len(paths)], folder / f"{index}.jpg")
        wall, peak = command("screen", folder, "--out", work / f"out{count}")
        print(f"{count} photographs: {wall:.0f} s on {os.cpu_count()} cores, peak {peak:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--scale", action="store_true", help="also 200 and 2,000 photographs")
    arguments = parser.parse_args()
    rows = [row for row in read_manifest(arguments.manifest) if row.split == "test"]
    cameras = {name: [r.image for r in rows if r.camera == name] for name in ("retcam", "neo")}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        against_the_paper(cameras, work)
        for camera, paths in cameras.items():
            runs = [command("screen", path, "--out", work / path.stem) for path in paths[:ROUNDS]]
            print(f"one {camera} photograph from a cold start: {median(r[0] for r in runs):.2f} s")
        print(f"--help: {median(command('--help')[0] for _ in range(ROUNDS)):.2f} s")
        one_eye(work)
        if arguments.scale:
            at_scale([row.image for row in rows], work)


if __name__ == "__main__":
    main()
