"""What DICOM output, resuming and a cluster cost beside plain screening, on drawn eyes."""

import argparse
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client, LocalCluster

import serrata
from serrata.synthetic import VIEWS, encode_synthetic_image, generate_retina, render_photograph

WORKERS = 2


def draw_ward(root, eyes):
    retina = generate_retina(seed=1, stage=2, border_dd=9)
    for view in VIEWS:
        pixels = render_photograph(retina, view).pixels
        (root / f"{view}.jpg").write_bytes(encode_synthetic_image(pixels))
        for number in range(eyes):
            (folder := root / f"ward/baby{number}/OD").mkdir(parents=True, exist_ok=True)
            os.link(root / f"{view}.jpg", folder / f"{view}.jpg")
    return root / "ward"


def timed(*arguments, **options):
    start = time.perf_counter()
    results = serrata.screen(*arguments, jobs=WORKERS, **options)
    return results, time.perf_counter() - start


def stop_half_way(task, done, total):
    if done >= total / 2:
        raise KeyboardInterrupt


def resident_mb():
    return psutil.Process().memory_info().rss / 1e6


def main(root, eyes):
    ward, count = draw_ward(root, eyes), eyes * len(VIEWS)
    serrata.screen(ward / "baby0", root / "warm", dicom=True)
    alone, plain = timed(ward, root / "plain")
    print(f"{count} photographs, {WORKERS} threads: {1000 * plain / count:.0f} ms each")
    print(f"With --dicom: {timed(ward, root / 'dicom', dicom=True)[1] / plain:.2f} times as long")
    with suppress(KeyboardInterrupt):
        timed(ward, root / "resumed", progress=stop_half_way)
    resumed, seconds = timed(ward, root / "resumed")
    print(f"Resumed half way: {seconds / plain:.2f} times; equal results: {resumed == alone}")

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=WORKERS, threads_per_worker=1, **loopback) as cluster:
        address, client = cluster.scheduler_address, Client(cluster, set_as_default=False)
        serrata.screen([ward / f"baby{number}" for number in range(3)], cluster=address)
        early = max(client.run(resident_mb).values())
        shared, seconds = timed(ward, root / "cluster", cluster=address)
        late = max(client.run(resident_mb).values())
        client.close()
    print(f"{WORKERS} workers: {seconds / plain:.2f} times; equal results: {shared == alone}")
    print(f"A worker's memory: {early:.0f} MB after 3 eyes, {late:.0f} MB after {eyes} more")


if __name__ == "__main__":  # Each worker imports this file.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=30)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().eyes)
