"""Run the real commands in subprocesses."""

import errno
import html
import http.client
import json
import os
import re
import socket
import stat
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

PASSWORD = "a long enough phrase"
SETUP = {"full_name": "Dr A", "username": "ann", "password1": PASSWORD, "password2": PASSWORD}
SETUP |= {"signs": "on", "unit": "NICU", "guideline": "aap"}
VIEWS = ("disc", "temporal", "nasal", "superior", "inferior")


class HttpSession:
    def __init__(self, site, **headers):
        self.site, self.headers, self.cookies = site, headers, {}

    def _send(self, method, path, body=None, length=None):
        connection = http.client.HTTPConnection(urlsplit(self.site).netloc, timeout=600)
        headers = {
            "Cookie": "; ".join(map("=".join, self.cookies.items())),
            "X-CSRFToken": self.cookies.get("csrftoken", ""),
            "Content-Type": MULTIPART_CONTENT,
            "Content-Length": str(length or len(body or b"")),
        }
        connection.request(method, path, body, headers | self.headers)
        return connection

    def send_request(self, path, **fields):
        body = encode_multipart(BOUNDARY, fields) if fields else None
        with closing(self._send("POST" if fields else "GET", path, body)) as connection:
            self.response = connection.getresponse()
            for cookie in self.response.headers.get_all("Set-Cookie", []):
                self.cookies.update([cookie.split(";")[0].split("=")])
            return self.response.read().decode(errors="replace")

    def send_partial_request(self, path, **fields):
        body = encode_multipart(BOUNDARY, fields)
        return self._send("POST", path, body[: len(body) // 2], len(body))

    def set_up_visit(self):
        self.send_request("/setup/")
        self.send_request("/setup/", **SETUP)
        born = date.today() - timedelta(40)
        self.send_request(
            "/infants/new/", record_number="1", born_on=born, gestation_days="26", unit=1
        )
        self.send_request("/infants/1/visit/", examined_on=date.today(), method="photographs")

    def wait_for_analysis(self):
        for _ in range(3000):
            if not (answer := json.loads(self.send_request("/visits/1/progress/")))["waiting"]:
                return answer["parts"]
            time.sleep(0.2)
        raise AssertionError("The analysis did not finish.")


def run_python(installation, code):
    opening = "from serrata.clinic.startup import *; import sys\n"
    opening += "open_existing_clinic(Path(sys.argv[1]))"
    command = [sys.executable, "-c", f"{opening}\nfrom django.core.management import *\n{code}"]
    command.append(installation.path)
    return subprocess.check_output(command, env=installation.environment, text=True)


def dump_contents(installation):
    rows = json.loads(run_python(installation, "call_command('dumpdata', '--natural-foreign')"))
    files = {
        path.relative_to(installation.path): path.read_bytes()
        for folder in ("files", "models")
        for path in (installation.path / folder).rglob("*")
        if path.is_file()
    }
    return [row for row in rows if row["fields"].get("action") != "made a backup"], files


def test_a_clinic_survives_being_killed_backed_up_and_restored(install, jpeg, tmp_path):
    installation = install()
    session = HttpSession(installation.serve())
    session.set_up_visit()
    files = [SimpleUploadedFile(f"{view}.jpg", jpeg(view)) for view in VIEWS]
    truncated = SimpleUploadedFile("truncated.jpg", jpeg(stage=2))
    # While this stands in for the pictures' folder, the analysis can start but never finish.
    (obstacle := installation.path / "files" / "pictures").touch()
    with session.send_partial_request("/visits/1/left/photographs/", photographs=truncated).sock:
        answer = session.send_request("/visits/1/right/photographs/", photographs=files)
        installation.kill()
    assert json.loads(answer)["added"] == 5
    obstacle.unlink()

    session.site = installation.serve()
    parts = session.wait_for_analysis()
    assert parts["right-eye"].count("<b>Good</b>") == 5 and "<img" not in parts["left-eye"]
    page = session.send_request("/visits/1/review/")
    form = dict(re.findall(r'name="(seen|token|next_date)" value="(.*?)"', page))
    form |= {"right": "review", "left": "review", "override_reason": "If one is needed"}
    session.send_request("/visits/1/sign/", **form, note="Très bien")
    assert "Très bien" in html.unescape(session.send_request("/signed/1/report/"))

    backup = tmp_path / "backup.zip"
    assert installation.run("backup", backup).returncode == 0
    assert "being served already" in installation.run("restore", backup, "--overwrite").stderr
    for path in (backup, installation.path, *installation.path.rglob("*")):
        assert os.name != "posix" or not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    original = dump_contents(installation)
    assert {jpeg(view) for view in VIEWS} <= set(original[1].values())

    copy = install()
    assert copy.run("restore", backup).returncode == 0
    assert dump_contents(copy) == original

    session.send_request("/infants/1/death/", on=date.today(), seen=1)
    assert session.response.status == 302
    installation.kill()
    assert "--overwrite" in installation.run("restore", backup).stderr
    assert installation.run("restore", backup, "--overwrite").returncode == 0
    assert dump_contents(installation) == original
    assert len(list(installation.path.glob("backups/before-restore-*.zip"))) == 1

    damaged = bytearray(backup.read_bytes())
    damaged[damaged.index(jpeg("nasal")) + 5000] ^= 1
    backup.write_bytes(damaged)
    empty = install()
    result = empty.run("restore", backup)
    assert (result.returncode, "damaged" in result.stderr, empty.path.exists()) == (2, True, False)


def test_behind_a_proxy_only_https_is_served_and_setup_needs_its_code(install):
    installation = install()
    site = installation.serve("--public-url", "https://rop.example")
    plain = HttpSession(site)
    plain.send_request("/login/")
    assert plain.response.headers["Location"] == "https://rop.example/login/"
    proxied = {"Host": "rop.example", "X-Forwarded-Proto": "https", "Origin": "https://rop.example"}
    session = HttpSession(site, **proxied)
    session.send_request("/setup/")
    assert "Secure" in session.response.headers["Set-Cookie"]
    assert "not the code" in session.send_request("/setup/", **SETUP, code="guess")
    session.send_request(
        "/setup/", **SETUP, code=re.search(r"code is (\w+)", installation.output)[1]
    )
    assert "Worklist" in session.send_request("/")
    assert "max-age" in session.response.headers["Strict-Transport-Security"]
    other_host = HttpSession(site, **proxied | {"Host": "other.example"})
    other_host.send_request("/login/")
    assert other_host.response.status == 400

    installation.kill()
    run_python(installation, "call_command('migrate', 'sessions', 'zero')")
    assert (
        installation.run(
            "password", "Ann", input="another long one\n" * 2, start_new_session=True
        ).returncode
        == 0
    )
    session = HttpSession(installation.serve())
    (kept,) = installation.path.glob("backups/before-upgrade-*.zip")
    with zipfile.ZipFile(kept) as archive:
        assert "database" in archive.namelist()
    session.send_request("/login/")
    session.send_request("/login/", username="ann", password="another long one")
    assert "Worklist" in session.send_request("/")


def test_the_demo_has_drawn_patients_a_new_password_and_its_own_database(install):
    installation = install()
    installation.environment["DATABASE_URL"] = "postgresql:///never-opened?host=/nonexistent"
    session = HttpSession(installation.serve("--demo"))
    session.send_request("/login/")
    session.send_request(
        "/login/", username="doctor", password=re.search(r"password (\w+)", installation.output)[1]
    )
    page = session.send_request("/")
    assert "eyes are drawn" in page
    assert {"treat", "overdue", "review", "week", "first"} <= set(re.findall(r'id="(\w+)"', page))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")
def test_an_upload_is_spooled_in_the_clinic_and_a_write_error_is_reported(install):
    installation = install()
    session = HttpSession(installation.serve())
    session.set_up_visit()
    url, server = "/visits/1/left/photographs/", psutil.Process(installation.process.pid)

    def make_upload():
        return SimpleUploadedFile("large.jpg", bytes(8_000_000))

    def list_spool_files():
        paths = map(os.path.realpath, Path(f"/proc/{server.pid}/fd").iterdir())
        return [
            path for path in paths if path.startswith(str(installation.path.resolve() / "cache"))
        ]

    with session.send_partial_request(url, photographs=make_upload()).sock:
        deadline = time.monotonic() + 60
        while not list_spool_files() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert len(list_spool_files()) == 1

    server.rlimit(psutil.RLIMIT_FSIZE, (4_000_000, 4_000_000))
    answer = session.send_request(url, photographs=make_upload())
    assert session.response.status == 507
    assert "cannot write to its disk (File too large)" in answer
    assert "Worklist" in session.send_request("/")


def test_a_full_disk_is_named_as_the_cause_of_a_failed_upload(clinic, jpeg, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    visit = clinic.open_visit(clinic.enrol_infant())
    monkeypatch.setattr("serrata.clinic.storage.sync_to_disk", raise_disk_full)
    clinic.nurse.raise_request_exception = False
    upload = SimpleUploadedFile("a.jpg", jpeg())
    response = clinic.nurse.post(f"/visits/{visit.pk}/right/photographs/", {"photographs": upload})
    assert response.status_code == 507
    assert "not saved" in response.text and "No space left on device" in response.text


def test_a_mistaken_command_changes_nothing(install):
    installation = install()
    assert "HTTPS" in installation.run("serve", "--public-url", "http://rop.example").stderr
    assert "no clinic" in installation.run("backup", "b.zip").stderr
    assert not installation.path.exists()
    installation.path.mkdir()
    (installation.path / "thesis.txt").touch()
    assert "holds other files" in installation.run("serve").stderr
    (installation.path / "thesis.txt").unlink()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = installation.run("serve", "--port", taken.getsockname()[1])
    assert (result.returncode, "another --port" in result.stderr) == (2, True)
    assert "real clinic" in installation.run("serve", "--demo").stderr


@pytest.mark.django_db
def test_the_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run")
