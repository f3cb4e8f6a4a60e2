"""Backups and restores of a damaged clinic, through the real commands on SQLite."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1" / "clinic.zip"
PHOTOGRAPH = "files/photograph/6e/6e492ee9642c88703ace4f9f78dc5b5d"
SIGNED_PICTURE = "files/pictures/0/3/right/243d0d4f3efb/pictures/montage.jpg"
ANATOMY = "files/case/cf/cf3057001206c55d2124897a25a564be"
PAGE_SIZE = 4096


def run_serrata(directory, *arguments, kill_at=None):
    """Run a command. It exits without any cleanup when it calls the function `kill_at`."""
    code = "import os, unittest.mock, serrata.cli.app\n"
    if kill_at:
        code += f"unittest.mock.patch({kill_at!r}, lambda *_: os._exit(9)).start()\n"
    command = [sys.executable, "-c", f"{code}serrata.cli.app.app()", *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    return subprocess.run(
        [*command, "--data", directory],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


def assert_refused(result, *expected_texts):
    assert (result.returncode, result.stdout) == (2, "")
    for text in expected_texts:
        assert text in result.stderr


def zero_page(content, index):
    return content[: index * PAGE_SIZE] + bytes(PAGE_SIZE) + content[(index + 1) * PAGE_SIZE :]


@pytest.fixture(scope="module")
def restored_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("restored")
    assert run_serrata(directory, "restore", FIXTURE).returncode == 0
    return directory


@pytest.fixture
def clinic(restored_directory, tmp_path):
    return shutil.copytree(restored_directory, tmp_path / "clinic")


def test_a_backup_names_missing_and_changed_files(clinic, tmp_path):
    (clinic / PHOTOGRAPH).write_bytes(b"truncated")
    (clinic / SIGNED_PICTURE).unlink()
    (clinic / ANATOMY).unlink()
    target = tmp_path / "disk" / "backup.zip"
    assert_refused(
        run_serrata(clinic, "backup", target),
        "lacks 3 of",
        f"{PHOTOGRAPH} (changed)",
        f"{SIGNED_PICTURE} (missing)",
        f"{ANATOMY} (missing)",
    )
    assert list(target.parent.iterdir()) == []
    assert run_serrata(clinic, "backup", target, "--allow-missing-files").returncode == 0
    assert_refused(run_serrata(tmp_path / "copy", "restore", target), "lacks 3 of")


@pytest.mark.parametrize("page_index", [0, 60])
def test_a_damaged_database_is_not_backed_up_and_can_be_replaced(clinic, tmp_path, page_index):
    database = clinic / "clinic.sqlite3"
    original = database.read_bytes()
    database.write_bytes(damaged := zero_page(original, page_index))
    assert_refused(run_serrata(clinic, "backup", tmp_path / "backup.zip"), "database")
    assert not (tmp_path / "backup.zip").exists()
    assert run_serrata(clinic, "restore", FIXTURE, "--overwrite").returncode == 0
    assert database.read_bytes() == original
    (kept,) = clinic.glob("backups/before-restore-*/clinic.sqlite3")
    assert kept.read_bytes() == damaged


def test_a_backup_of_a_damaged_database_changes_nothing(clinic, tmp_path):
    original = (clinic / "clinic.sqlite3").read_bytes()
    with zipfile.ZipFile(FIXTURE) as source, zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("manifest.json", source.read("manifest.json"))
        archive.writestr("database", zero_page(source.read("database"), 60))
    assert_refused(run_serrata(clinic, "restore", tmp_path / "bad.zip", "--overwrite"), "damaged")
    assert (clinic / "clinic.sqlite3").read_bytes() == original
    assert not (clinic / ".restoring").exists()


def test_a_killed_restore_is_not_served_and_can_be_repeated(clinic):
    kill_at = "serrata.clinic.restore.replace_database"
    assert run_serrata(clinic, "restore", FIXTURE, "--overwrite", kill_at=kill_at).returncode == 9
    assert_refused(run_serrata(clinic, "serve", "--port", "0"), "did not finish")
    assert run_serrata(clinic, "restore", FIXTURE).returncode == 0
    assert not (clinic / ".restoring").exists()


def test_a_clinic_without_its_database_is_not_served(clinic):
    (clinic / "clinic.sqlite3").unlink()
    assert_refused(run_serrata(clinic, "serve", "--port", "0"), "missing or empty")
    assert not (clinic / "clinic.sqlite3").exists()


def test_the_next_backup_deletes_what_a_killed_one_left(clinic, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    run_serrata(clinic, "backup", disk, kill_at="serrata.clinic.backup.read_manifest")
    assert [path.suffix for path in disk.iterdir()] == [".serrata-partial"]
    assert run_serrata(clinic, "backup", tmp_path / "backup.zip").returncode == 0
    assert list(disk.iterdir()) == []
    assert [path for path in (clinic / "cache").rglob("*") if path.is_file()] == []


def test_a_backup_includes_the_units_guidelines(clinic, tmp_path):
    (clinic / "guidelines").mkdir(exist_ok=True)
    (clinic / "guidelines" / "notes.txt").write_text("Agreed in May")
    assert run_serrata(clinic, "backup", tmp_path / "backup.zip").returncode == 0
    assert run_serrata(tmp_path / "copy", "restore", tmp_path / "backup.zip").returncode == 0
    assert (tmp_path / "copy" / "guidelines" / "notes.txt").read_text() == "Agreed in May"
