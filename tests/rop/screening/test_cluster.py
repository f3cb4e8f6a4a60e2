import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from pathlib import Path

import pytest

import serrata
from serrata.io.outputs import acquire_output_directory, list_output_files
from serrata.rop.screening import executors

distributed = pytest.importorskip("distributed")
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes on loopback, which inherit no setting about telemetry."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
        with (
            distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local,
            distributed.Client(local, set_as_default=False) as client,
        ):
            yield client


@pytest.fixture
def input_directory(tmp_path, render_phantom, save_image):
    for number in range(6):
        save_image(tmp_path / f"ward/baby{number}/OD/1.jpg", render_phantom(rotation=number).pixels)
    save_image(tmp_path / "ward/baby0/OD/2.jpg", render_phantom("temporal").pixels)
    (tmp_path / "ward/empty.jpg").touch()
    return tmp_path / "ward"


def read_results(directory):
    """Return the content of each result that the directory's markers list."""
    files = filter(Path.is_file, list_output_files(directory))
    return {path.relative_to(directory.resolve()): path.read_bytes() for path in files}


def test_results_equal_one_machines_though_a_worker_is_killed(
    cluster, input_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere, so relative paths are put to the test.
    (tmp_path / "c.csv").write_text("infant,eye,stage\nbaby3,R,3")
    options = {"masks": True, "corrections": "c.csv"}
    kill_marker = tmp_path / "last-words"

    def kill_one_worker():
        """The first to finish an eye is killed before it can return the result."""
        from serrata.rop.screening.screener import VisitScreener

        screen_visit = VisitScreener.screen_visit

        @wraps(screen_visit)  # A bound method is pickled by its name.
        def screen_and_die(*arguments):
            result = screen_visit(*arguments)
            with suppress(FileExistsError), kill_marker.open("x") as file:
                print(os.getenv("ORT_DISABLE_TELEMETRY"), file=file, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        VisitScreener.screen_visit = screen_and_die

    cluster.run(kill_one_worker)
    shared = serrata.screen("ward", "shared", cluster=cluster.scheduler.address, **options)
    assert kill_marker.read_text() == "1\n"
    assert shared == serrata.screen("ward", "alone", **options)
    assert Path("results.json") in read_results(tmp_path / "shared")
    assert read_results(tmp_path / "shared") == read_results(tmp_path / "alone")
    with ThreadPoolExecutor(1) as pool:  # Both jobs have released their directory's lock.
        for name in ("shared", "alone"):
            pool.submit(acquire_output_directory, tmp_path / name, "next", overwrite=True).result()
    cluster.wait_for_workers(2, 300)  # The other tests must not meet a worker half restarted.


def test_only_a_few_tasks_are_out_at_a_time(cluster):
    taken = []
    items = (taken.append(number) or number for number in range(40))
    with executors.connect_to_cluster(cluster.scheduler.address) as connected:
        results = connected.map_unordered(abs, items, lambda item: [])
        out = [len(taken) - done for done, _ in enumerate(results)]
    assert len(out) == 40
    assert max(out) <= 7


def test_a_worker_that_cannot_see_a_file_stops_the_job(cluster, tmp_path, monkeypatch):
    with executors.connect_to_cluster(cluster.scheduler.address) as connected:
        (tmp_path / "only-here.jpg").touch()
        monkeypatch.chdir(tmp_path)
        with pytest.raises(serrata.InputError, match=r"A worker cannot see only-here\.jpg"):
            list(connected.map_unordered(abs, [1], lambda item: [Path("only-here.jpg")]))


def test_a_worker_with_another_release_stops_the_job(cluster, monkeypatch):
    monkeypatch.setattr(executors, "_get_version", lambda: "0.0.0")
    with (
        executors.connect_to_cluster(cluster.scheduler.address) as connected,
        pytest.raises(serrata.InputError, match=r"this machine has 0\.0\.0"),
    ):
        list(connected.map_unordered(abs, [1], lambda item: []))


def test_a_cluster_that_cannot_work_leaves_nothing(input_directory, tmp_path, monkeypatch):
    wait = distributed.Client.wait_for_workers  # Only this is hurried: connecting may be slow.
    monkeypatch.setattr(distributed.Client, "wait_for_workers", lambda c, n, _: wait(c, n, 0.1))
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as idle,
        pytest.raises(serrata.InputError, match="no workers"),
    ):
        serrata.screen(input_directory, tmp_path / "out", cluster=idle.scheduler_address)
    with pytest.raises(serrata.InputError, match="No Dask scheduler answers"):
        serrata.screen(input_directory, tmp_path / "out", cluster="no-such-protocol://")
    assert not (tmp_path / "out").exists()
