import csv
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from serrata.errors import InputError
from serrata.io.outputs import (
    LOCK_FILE,
    MARKER_FILE,
    acquire_output_directory,
    open_atomic_file,
    write_csv,
    write_text,
)

WRITES = ("report.html", "masks")


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*")} - {
        MARKER_FILE,
        LOCK_FILE,
    }


def run_job(directory, job, *, overwrite=False, **options):
    out = acquire_output_directory(directory, job, overwrite=overwrite, writes=WRITES, **options)
    write_text(out.register_file("report.html"), job)
    write_text(out.register_file(f"masks/{job}/disc.png"), job)
    return out


def test_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(KeyboardInterrupt), open_atomic_file(tmp_path / "a.txt") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list_files(tmp_path) == {"a.txt"}
    assert (tmp_path / "a.txt").read_text() == "old"


def test_csv_cells_never_run_as_formulas(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"]
    write_csv(tmp_path / "a.csv", ["=h"], [formulas, [-1.5, "-2", -1e-9, None, 'é, "b"']])
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=h"],
            [f"'{text}" for text in formulas],
            ["-1.5", "-2", "-1e-09", "", 'é, "b"'],
        ]


def test_same_job_resumes_and_another_is_rejected(tmp_path):
    assert not run_job(tmp_path / "out", "first").resumed
    with (tmp_path / "out" / MARKER_FILE).open("a") as marker:
        marker.write('\n"masks/cut sh')
    assert acquire_output_directory(tmp_path / "out", "first", overwrite=False).resumed
    with pytest.raises(InputError, match=r"another job.*`overwrite`"):
        run_job(tmp_path / "out", "second")
    assert (tmp_path / "out" / "report.html").read_text() == "first"


def test_overwrite_removes_only_our_files(tmp_path):
    (tmp_path / "before.jpg").touch()
    run_job(tmp_path, "first")
    (tmp_path / "masks" / "after.png").touch()
    assert not acquire_output_directory(tmp_path, "second", overwrite=True).resumed
    assert list_files(tmp_path) == {"before.jpg", "masks", "masks/after.png"}


def test_users_file_at_an_output_path_is_kept(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html is already there"):
        run_job(tmp_path, "first")
    with pytest.raises(InputError, match="is an input"):
        run_job(tmp_path, "first", overwrite=True, inputs=[tmp_path / "report.html"])
    assert (tmp_path / "report.html").read_text() == "mine"
    run_job(tmp_path, "first", overwrite=True)
    assert (tmp_path / "report.html").read_text() == "first"


def test_earlier_result_used_as_input_is_kept(tmp_path):
    image = acquire_output_directory(tmp_path, "demo", overwrite=False).register_file("drawn.png")
    image.touch()
    run_job(tmp_path, "screen", overwrite=True, inputs=[image])
    assert image.exists()


def test_nothing_outside_the_directory_is_touched(tmp_path):
    (tmp_path / "user.jpg").touch()
    out = run_job(tmp_path / "out", "first")
    with pytest.raises(InputError, match="outside"):
        out.register_file("../user.jpg")
    with (tmp_path / "out" / MARKER_FILE).open("a") as marker:
        marker.write('\n"../user.jpg"')
    run_job(tmp_path / "out", "second", overwrite=True)
    assert (tmp_path / "user.jpg").exists()


def test_marker_of_an_unknown_format_is_not_trusted(tmp_path):
    run_job(tmp_path, "first")
    (tmp_path / MARKER_FILE).write_text('{"format": 2, "job": "first"}\n"report.html"')
    with pytest.raises(InputError, match="already there"):
        run_job(tmp_path, "first")


def test_out_is_a_file(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="cannot be written"):
        run_job(tmp_path / "out", "first", overwrite=True)


def acquire_in_subprocess(directory):
    code = """import sys, pathlib, serrata.io.outputs as outputs
outputs.acquire_output_directory(pathlib.Path(sys.argv[1]), "second", overwrite=True)"""
    return subprocess.run([sys.executable, "-c", code, directory], capture_output=True, text=True)


def test_a_second_job_is_rejected_until_the_first_has_finished(tmp_path):
    running = run_job(tmp_path, "first")
    assert "Another job is writing" in acquire_in_subprocess(tmp_path).stderr
    with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="Another job is writing"):
        pool.submit(run_job, tmp_path, "first").result()
    assert (tmp_path / "report.html").read_text() == "first"
    del running
    assert acquire_in_subprocess(tmp_path).returncode == 0


def test_a_cluster_worker_records_its_files_in_its_own_marker(tmp_path):
    worker = pickle.loads(pickle.dumps(run_job(tmp_path, "first")))
    shared_marker = (tmp_path / MARKER_FILE).read_bytes()
    write_text(worker.register_file("masks/worker.png"), "mask")
    assert (tmp_path / MARKER_FILE).read_bytes() == shared_marker
    acquire_output_directory(tmp_path, "second", overwrite=True)
    assert list_files(tmp_path) == set()
