"""Time the clinic over HTTP with 10,000 infants, all in follow-up, and 50,000 signed visits.

python benchmarks/clinic.py DATA/manifest.csv

The visits are by ophthalmoscope: 40 infants are signed for real, and their rows copied. With
DATABASE_URL set to an empty database, it runs on PostgreSQL.
"""

import argparse
import copy
import html
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import numpy as np
import psutil
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.models import OuterRef, Subquery
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from serrata.clinic.startup import open_clinic
from serrata.io.tables import read_table

INFANT_COUNT, VISITS_PER_INFANT, SIGNED_INFANT_COUNT, USER_COUNT = 10_000, 5, 40, 20
PASSWORD = "a benchmark's password"


def populate_database():
    from django.contrib.auth.hashers import make_password

    from serrata.clinic import analysis, scheduling, signing
    from serrata.clinic.audit import Actor
    from serrata.clinic.models import EyeExam, Infant, Signature, Unit, User, Visit
    from serrata.clinic.services.signatures import create_signature
    from serrata.clinic.services.visits import open_visit
    from serrata.rop.analysis.corrections import FindingOverrides
    from serrata.rop.findings import parse_plus, parse_stages, parse_zones

    password = make_password(PASSWORD)
    users = User.objects.bulk_create(
        User(username=f"user{n}", full_name=f"Dr {n}", roles=["clinician"], password=password)
        for n in range(USER_COUNT)
    )
    units = Unit.objects.bulk_create(Unit(name=f"Unit {n}") for n in range(20))
    for n in range(SIGNED_INFANT_COUNT):
        born = date.today() - timedelta(64 + n // 2)
        infant = units[n % 20].infants.create(
            record_number=f"N{n}", born_on=born, gestation_days=190
        )
        for week in range(VISITS_PER_INFANT):
            stage = "3" if week == VISITS_PER_INFANT - 1 and n % 10 == 0 else str(n % 3)
            verdict = FindingOverrides(
                parse_zones("I" if n % 10 == 0 else "II"), parse_stages(stage), parse_plus("none")
            )
            day = born + timedelta(35 + 7 * week)
            visit = open_visit(Actor(users[0]), infant.pk, examined_on=day, method="ophthalmoscope")
            for exam in visit.eyes.all():
                exam.verdict, exam.analysis = verdict, analysis.analyse_exam(exam, [], verdict)
                exam.save()
            draft = signing.build_draft(visit)
            create_signature(draft, users[0], draft.apply_choices())
        scheduling.reschedule_infant(infant)

    def clone_rows(rows, **columns):
        copies = [copy.copy(row) for row in rows]
        for index, row in enumerate(copies):
            vars(row).update(id=None, **{name: values[index] for name, values in columns.items()})
            row._state.fields_cache.clear()
        return [row.pk for row in type(rows[0]).objects.bulk_create(copies)]

    infants, visits, exams, signatures = (
        list(table.objects.order_by("pk")) for table in (Infant, Visit, EyeExam, Signature)
    )
    for first in range(SIGNED_INFANT_COUNT, INFANT_COUNT, SIGNED_INFANT_COUNT):
        numbers = [f"n{first + n}" for n in range(SIGNED_INFANT_COUNT)]
        infant_ids = np.repeat(
            clone_rows(infants, key=numbers, record_number=numbers), VISITS_PER_INFANT
        )
        visit_ids = clone_rows(
            visits, infant_id=infant_ids.tolist(), signature_id=[None] * len(visits)
        )
        clone_rows(exams, visit_id=np.repeat(visit_ids, 2).tolist())
        clone_rows(signatures, visit_id=visit_ids)
    own_signature = Signature.objects.filter(visit=OuterRef("pk")).values("pk")[:1]
    Visit.objects.update(signature=Subquery(own_signature))
    print(f"{Infant.objects.count():,} infants, {Visit.objects.count():,} visits")


class ClinicianSession:
    def __init__(self, site, number):
        self.site, self.cookies, self.seconds = site, CookieJar(), []
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))
        self.send_request("/login/")
        self.send_request("/login/", username=f"user{number}", password=PASSWORD)
        self.seconds.clear()

    def send_request(self, path, **fields):
        """Return the response body, or raise on an error. The timing includes any redirect."""
        token = next((cookie.value for cookie in self.cookies if cookie.name == "csrftoken"), "")
        body = encode_multipart(BOUNDARY, fields) if fields else None
        headers = {"X-CSRFToken": token, "Content-Type": MULTIPART_CONTENT}
        start = time.perf_counter()
        with self.opener.open(Request(self.site + path, body, headers), timeout=120) as response:
            text, self.path = response.read().decode(), response.url.removeprefix(self.site)
        self.seconds.append(time.perf_counter() - start)
        return text

    def open_visit(self, infant, method):
        self.send_request(f"/infants/{infant}/visit/", examined_on=date.today(), method=method)
        return re.match(r"/visits/\d+/", self.path)[0]

    def examine_infant(self, infant):
        self.send_request("/")
        self.send_request(f"/infants/?q=n{infant}")
        self.send_request(f"/infants/{infant}/")
        visit = self.open_visit(infant, "ophthalmoscope")
        for version, eye in enumerate(("right", "left"), 1):
            response = self.send_request(
                f"{visit}{eye}/findings/", seen=version, zone="II", stage="2", plus="none"
            )
        plan = json.loads(response)["parts"]["plan"]
        fields = re.findall(r'name="(seen|token|next_date|\w+_findings)" value="(.*?)"', plan)
        form = {name: html.unescape(value) for name, value in fields}
        form["right"], form["left"] = re.findall(r'value="(\w+)" selected', plan)
        assert "The visit is signed" in self.send_request(f"{visit}sign/", **form)


def report_latency(label, seconds, target=""):
    median, p95 = 1000 * np.percentile(seconds, [50, 95])
    print(f"{label}: median {median:,.0f} ms, 95% within {p95:,.0f} ms (n={len(seconds)}) {target}")
    return median


def get_cpu_time_ms(process):
    """Return the CPU time of `process`, which other jobs on the machine do not inflate."""
    return 1000 * sum(process.cpu_times()[:2])


def time_pages(user, process):
    pages = {"Worklist": "/", "Worklist of one unit": "/?unit=3", "Infant": "/infants/5000/"}
    for label, path in (pages | {"Search": "/infants/?q=n777"}).items():
        user.send_request(path)
        before = get_cpu_time_ms(process)
        for _ in range(20):
            user.send_request(path)
        report_latency(label, user.seconds[-20:], "target 300 ms" if "Worklist" in label else "")
        print(f"  {(get_cpu_time_ms(process) - before) / 20:.0f} ms of the server's processor time")
    for label, path in {"Round list": "/round/?unit=3", "CSV of everyone": "/worklist.csv"}.items():
        user.send_request(path)
        report_latency(label, user.seconds[-1:])


def time_photographs(user, process, manifest, rounds=3):
    """Time visits of six photographs per eye, from one group where the data set allows."""
    groups = defaultdict(list)
    for row in read_table(manifest, ["image"]).rows:
        if (row.get_text("camera"), row.get_text("split")) == ("retcam", "train"):
            groups[row.get_text("group")].append(row.resolve_path("image"))
    paths = (path for group in sorted(groups.values(), key=len, reverse=True) for path in group)
    ready_seconds, cpu_times_ms, mark_seconds, finding_seconds = [], [], [], []
    for infant in range(1, rounds + 1):
        visit, start = user.open_visit(infant, "photographs"), time.perf_counter()
        before = get_cpu_time_ms(process)
        for eye in ("right", "left"):
            files = [SimpleUploadedFile(f"{n}.jpg", next(paths).read_bytes()) for n in range(6)]
            assert (
                json.loads(user.send_request(f"{visit}{eye}/photographs/", photographs=files))[
                    "added"
                ]
                == 6
            )
        while json.loads(user.send_request(f"{visit}progress/"))["waiting"]:
            time.sleep(0.2)
        ready_seconds.append(time.perf_counter() - start)
        cpu_times_ms.append(get_cpu_time_ms(process) - before)
        response = {"seen": 3}
        for stage in "123":
            response = json.loads(
                user.send_request(f"{visit}right/findings/", seen=response["seen"], stage=stage)
            )
            finding_seconds.append(user.seconds[-1])
        for slide in [item for item in response["pictures"]["right"]["now"] if item.get("disc")][
            :3
        ]:
            point = {"x": slide["disc"]["x"] + 3, "y": slide["disc"]["y"], "seen": response["seen"]}
            response = json.loads(user.send_request(slide["markUrl"], mark="disc", **point))
            mark_seconds.append(user.seconds[-1])
    analysis_ms = report_latency(
        "Twelve photographs, upload to ready", ready_seconds, "target 5,000 ms"
    )
    print(f"  {np.median(cpu_times_ms):,.0f} ms of the server's processor time")
    for label, seconds in {
        "Setting a finding": finding_seconds,
        "Dragging the disc": mark_seconds,
    }.items():
        speedup = analysis_ms / report_latency(label, seconds)
        print(f"  {speedup:.0f} times as fast as the first analysis")


def time_concurrent_users(site, seconds=20):
    infants = list(range(100, INFANT_COUNT))
    random.Random(0).shuffle(infants)

    def run_user(user):
        while time.perf_counter() < end:
            try:
                user.examine_infant(infants.pop())
                signed.append(1)
            except (OSError, AssertionError) as error:
                errors.append(error)

    with ThreadPoolExecutor(USER_COUNT) as pool:
        users = list(pool.map(lambda number: ClinicianSession(site, number), range(USER_COUNT)))
        end, signed, errors = time.perf_counter() + seconds, [], []
        list(pool.map(run_user, users))
    report_latency(
        f"{USER_COUNT} users at once, without pauses", [s for user in users for s in user.seconds]
    )
    print(f"  {len(signed)} visits signed, {len(errors)} errors {errors[:3] or ''}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    with tempfile.TemporaryDirectory() as directory:
        print(open_clinic(Path(directory)).metadata.engine)
        from serrata.clinic import server

        if connection.introspection.table_names():
            sys.exit("DATABASE_URL names a database that is in use. Give an empty one.")
        server.migrate_database(print)
        with transaction.atomic():
            populate_database()
        command = [sys.executable, "-m", "serrata", "serve", "--data", directory, "--port", "0"]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                site = next(line for line in process.stdout if "http" in line).split()[-1][:-1]
                time_pages(user := ClinicianSession(site, 0), process)
                time_photographs(user, process, manifest)
                time_concurrent_users(site)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()
