"""Set up Django on SQLite, or on PostgreSQL when DATABASE_URL is set."""

import atexit
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import QuerySet
from django.template import VariableDoesNotExist
from django.template.context import BaseContext
from django.test import Client, override_settings
from django.urls import reverse

from serrata.clinic.startup import open_clinic

_umask = os.umask(0o022)
DATA_DIRECTORY = open_clinic(Path(tempfile.mkdtemp(prefix="serrata-tests-")))
os.umask(_umask)
atexit.register(shutil.rmtree, DATA_DIRECTORY.path, ignore_errors=True)
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATA_DIRECTORY.metadata.engine == "SQLite":
    settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = str(DATA_DIRECTORY.database)

from serrata.clinic import analysis  # noqa: E402
from serrata.clinic.models import Infant, Role, Unit, User, Visit  # noqa: E402
from serrata.clinic.planner.models import Case, Patient, SignedPlan  # noqa: E402
from serrata.reporting.pictures import encode_jpeg  # noqa: E402
from serrata.synthetic import encode_synthetic_image  # noqa: E402
from serrata.synthetic.macula import generate_macula  # noqa: E402

OPTIONAL_TEMPLATE_KEYS = {
    *("infant", "patient", "case"),  # The subject of a page's banner.
    *("intro", "points", "columns", "back"),  # The options of `render_form`.
    *("refusal", "cards"),  # An error, or the result that it replaces.
    *("image", "preview"),  # Absent while a photograph awaits analysis.
    *("visit", "treatment", "handover", "merge", "note"),  # The type of a timeline event.
}
PASSWORD = "a long enough phrase"
_SERIAL = count(1)


@pytest.fixture(autouse=True)
def use_midday_time_zone():
    """Use a time zone where it is noon, so that no test crosses midnight. Servers inherit it."""
    with override_settings(TIME_ZONE=f"Etc/GMT{datetime.now(UTC).hour - 12:+}"):
        yield


@pytest.fixture(autouse=True)
def fail_on_undefined_template_variables():
    """Fail if a template looks up a missing name, even in `{% if %}` or `{% for %}`.

    Only a lookup on None, or of one of `OPTIONAL_TEMPLATE_KEYS`, may fail.
    """
    undefined = set()

    def record_lookup(record):
        error = record.exc_info and record.exc_info[1]
        if isinstance(error, VariableDoesNotExist):
            (name, template), container = record.args, error.params[1]
            is_mapping = isinstance(container, BaseContext | dict)
            is_optional = container is None or (is_mapping and name in OPTIONAL_TEMPLATE_KEYS)
            if not (is_optional or template.startswith("django/")):
                undefined.add(f"{template}: {type(container).__name__} has no {name!r}")
        return False

    logger = logging.getLogger("django.template")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(record_lookup)
    yield
    logger.removeFilter(record_lookup)
    logger.setLevel(logging.NOTSET)
    assert not undefined, sorted(undefined)


@pytest.fixture(scope="module", autouse=True)
def disable_classifier(without_classifier):
    """Apply `without_classifier` to every clinic test; those that need a prediction inject one."""


def days_from_today(days):
    return date.today() + timedelta(days)


@pytest.fixture
def unit(db):
    return Unit.objects.create(name="NICU")


@pytest.fixture
def users(db):
    """Create one user of each role, named after it."""
    users_by_role = {}
    for role in Role.values:
        users_by_role[role] = User(username=role, full_name=f"The {role}", roles=[role])
        users_by_role[role].set_password(PASSWORD)
        users_by_role[role].save()
    return users_by_role


@pytest.fixture
def log_in_as(users):
    """Return a function that creates a logged-in client: `log_in_as("clinician")`."""

    def log_in(role):
        client = Client()
        client.force_login(users[role], "django.contrib.auth.backends.ModelBackend")
        return client

    return log_in


@pytest.fixture(scope="session")
def jpeg(render_phantom):
    """Return a function that encodes a synthetic photograph: `jpeg("temporal", stage=2)`."""
    return cache(
        lambda view="disc", **disease: encode_synthetic_image(
            render_phantom(view, **disease).pixels, quality=90
        )
    )


class ClinicClient:
    """A client that performs the clinic's common actions through its pages."""

    days_from_today = staticmethod(days_from_today)

    def __init__(self, unit, nurse, doctor):
        self.unit, self.nurse, self.doctor = unit, nurse, doctor

    def post(self, name, /, *args, client=None, status=302, **fields):
        response = (client or self.doctor).post(reverse(name, args=args), fields)
        form = response.context and response.context.get("form") and response.context["form"]
        assert response.status_code == status, form.errors if form else response.content
        return response

    def build_details(self, age=60, **fields):
        defaults = {"record_number": f"N{next(_SERIAL)}", "gestation_days": "26+0"}
        return (
            defaults
            | {"birth_weight_g": 800, "born_on": days_from_today(-age), "unit": self.unit.pk}
            | fields
        )

    def enrol_infant(self, age=60, **fields):
        self.post("enrol", client=self.nurse, **self.build_details(age, **fields))
        return Infant.objects.latest("pk")

    def open_visit(self, infant, days_ago=0, method="photographs"):
        fields = {"examined_on": days_from_today(-days_ago), "method": method}
        self.post("new-visit", infant.pk, client=self.nurse, **fields)
        return Visit.objects.latest("pk")

    def upload_photographs(self, visit, eye, *contents, name="frame.jpg"):
        files = [SimpleUploadedFile(name, content) for content in contents]
        response = self.post(
            "upload", visit.pk, eye, client=self.nurse, status=200, photographs=files
        )
        analysis.process_queue()
        return response.json()

    def get_version(self, record):
        record.refresh_from_db()
        return record.version

    def set_findings(self, visit, eyes=("right", "left"), **findings):
        for eye in eyes:
            self.post(
                "findings", visit.pk, eye, status=200, seen=self.get_version(visit), **findings
            )

    def get_signing_fields(self, visit):
        return self.doctor.get(reverse("review", args=[visit.pk])).context["form"].initial

    def sign_visit(self, visit, status=302, **choices):
        response = self.post(
            "sign", visit.pk, status=status, **self.get_signing_fields(visit) | choices
        )
        visit.refresh_from_db()
        return response

    def amend_visit(self, visit, status=302, **fields):
        defaults = {
            "reason": "Looked again",
            "seen": self.get_version(visit),
            "examined_on": visit.day,
        }
        return self.post("amend", visit.pk, status=status, **defaults | fields)

    def examine_infant(self, infant, days_ago=0, zone="II", stage="1", plus="none", **more):
        """Create and sign a visit by ophthalmoscope, with the same findings in both eyes."""
        visit = self.open_visit(infant, days_ago, "ophthalmoscope")
        self.set_findings(visit, zone=zone, stage=stage, plus=plus, **more)
        self.sign_visit(visit)
        return visit

    def record_treatment(self, infant, days_ago=0, given="ranibizumab", eyes=("right", "left")):
        """Record a treatment, and confirm it if it is queried."""
        fields = {"eyes": eyes, "given": given, "given_on": days_from_today(-days_ago)}
        response = self.doctor.post(reverse("treatment", args=[infant.pk]), fields)
        if response.status_code != 302:
            token = response.context["form"].fields["confirmation"].widget.attrs["value"]
            self.post("treatment", infant.pk, confirmation=token, **fields)
        return infant.treatments.last()

    def start_handover(self, infant, **fields):
        fields = {
            "on": days_from_today(0),
            "reason": "City hospital",
            "seen": self.get_version(infant),
        } | fields
        return self.post("transfer", infant.pk, client=self.nurse, **fields)

    def accept_handover(self, infant, **fields):
        form = self.doctor.get(reverse("accept-handover", args=[infant.pk])).context["form"]
        fields = form.initial | {"on": days_from_today(0), "accepted_by": "Dr Rao"} | fields
        return self.post("accept-handover", infant.pk, **fields)

    def get_appointment(self, infant):
        """Return the action, and its target and last safe dates in days from today."""
        infant.refresh_from_db()
        return (
            infant.action,
            (infant.due - days_from_today(0)).days,
            (infant.latest - days_from_today(0)).days,
        )

    def list_sections(self, infant, **query):
        listed = self.nurse.get(reverse("worklist"), query).context["listed"]
        return [group["section"].slug for group in listed if infant in group["infants"]]


@pytest.fixture
def clinic(unit, log_in_as):
    return ClinicClient(unit, log_in_as("technician"), log_in_as("clinician"))


class PlannerClient:
    """The laser planner's steps, through its pages, on a drawn right eye at 26 µm a pixel."""

    def __init__(self, clinic):
        self.post, self.get_version, self.nurse = clinic.post, clinic.get_version, clinic.nurse
        self.macula = generate_macula(size_px=512)

    def make_jpeg(self):
        """Each is another file."""
        return encode_jpeg(self.macula.pixels) + next(_SERIAL).to_bytes(8)

    def create_patient(self, **fields):
        usual = {"name": "Ida", "record_number": f"N{next(_SERIAL)}", "born_on": "1960-02-03"}
        self.post("planner:new-patient", client=self.nurse, **usual | fields)
        return Patient.objects.latest("pk")

    def upload_photograph(self, patient=None, content=None, name="fundus.jpg", **fields):
        file = SimpleUploadedFile(name, content or self.make_jpeg())
        fields = {"eye": "right", "taken_on": days_from_today(-200), "photograph": file} | fields
        response = self.post("planner:upload", (patient or self.create_patient()).pk, **fields)
        return Case.objects.latest("pk") if response.status_code == 302 else response

    def edit_draft(self, case, status=200, place="", seen=None, **fields):
        seen = seen or self.get_version(case)
        draft = json.dumps(case.draft_json | fields)
        sent = {"draft": draft, "place": place, "seen": seen}
        response = self.post("planner:save", case.pk, status=status, **sent)
        case.refresh_from_db()
        return response.json() if status == 200 else response.text

    def create_planned_case(self, patient=None, **fields):
        case, oedema = (
            self.upload_photograph(patient),
            {"area": "oedema", "sector": "outer-temporal"},
        )
        ready = {"confirmed": True, "scars_reviewed": True, "strokes": [oedema]}
        self.edit_draft(case, place="hexagonal", **ready | fields)
        return case

    def post_action(self, name, case, **fields):
        response = self.post(
            f"planner:{name}", case.pk, **{"seen": self.get_version(case)} | fields
        )
        case.refresh_from_db()
        return response

    def create_signed_case(self, patient=None, **fields):
        self.post_action("sign", case := self.create_planned_case(patient, **fields))
        return case

    def record_outcome(self, case, signed_days_ago=150, **fields):
        """Backdate the plan's signatures, then record a treatment and its outcome."""
        signed_at = datetime.now(UTC) - timedelta(signed_days_ago)
        QuerySet(SignedPlan).filter(case=case).update(at=signed_at)
        treated = {"treated_on": days_from_today(-120), "as_planned": True, "notation": "snellen"}
        before = {"acuity_before": "6/18", "thickness_before": 400}
        after = {"measured_on": days_from_today(-30), "acuity_after": "6/9", "thickness_after": 300}
        return self.post_action("outcome", case, **treated | before | after | fields)


@pytest.fixture
def planner(clinic, monkeypatch):
    """Its `macula` stands in for the networks, whose runs it counts."""
    planner = PlannerClient(clinic)
    planner.runs = []
    find = lambda *given: planner.runs.append(given) or planner.macula.anatomy  # noqa: E731
    monkeypatch.setattr("serrata.clinic.planner.services.intake.find_anatomy", find)
    return planner


class Installation:
    """A data directory with its own database, on which the real commands run."""

    def __init__(self, path, environment):
        self.path, self.environment, self.process = path, environment, None

    def _command(self, *arguments):
        return [sys.executable, "-m", "serrata", *map(str, arguments), "--data", str(self.path)]

    def run(self, *arguments, **options):
        options |= {"env": self.environment, "capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(self._command(*arguments), **options)

    def serve(self, *arguments):
        command = self._command("serve", "--port", 0, *arguments)
        self.process = subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, text=True
        )
        self.output = ""
        for line in self.process.stdout:
            self.output += line
            if address := re.search(r"http://127\.0\.0\.1:\d+", line):
                return address[0]
        raise AssertionError(f"The server did not start: {self.output}")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


@pytest.fixture
def install(tmp_path):
    """Return a function that creates a new `Installation`."""
    installations, databases, url = [], [], os.environ.get("DATABASE_URL")

    def run_sql(statement):
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    def create_installation():
        environment = dict(os.environ)
        if url:
            databases.append(name := f"serrata_{uuid.uuid4().hex}")
            run_sql(f"CREATE DATABASE {name}")
            environment["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{name}").geturl()
        installations.append(Installation(tmp_path / f"clinic{len(installations)}", environment))
        return installations[-1]

    yield create_installation
    for installation in installations:
        installation.kill()
    for name in databases:
        run_sql(f"DROP DATABASE {name} WITH (FORCE)")
