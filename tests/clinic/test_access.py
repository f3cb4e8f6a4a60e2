"""Request every URL anonymously and in each role."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db import transaction
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from serrata.clinic.models import AuditEntry, Photograph, Role, User

PASSWORD = "a long enough phrase"
PUBLIC = {"login", "setup"}
FOR_CLINICIANS = {"findings", "mark", "sign", "amend", "discharge", "treatment", "strike-out"}
FOR_CLINICIANS |= {"retract-visit", "restore-visit"}
FOR_CLINICIANS |= {
    f"planner:{name}"
    for name in (
        "save",
        "check",
        "oedema",
        "compare",
        "sign",
        "amend",
        "keep",
        "withdraw",
        "outcome",
        "retract-treatment",
    )
}
INLINE_OR_EXTERNAL_CONTENT = re.compile(
    r"<script(?![^>]*(src=\"/static/|application/json))| style=| on\w+=|https?://"
)


def list_url_patterns(resolver=None, namespace="", inherited=()):
    for entry in (resolver or get_resolver()).url_patterns:
        parameters = (*inherited, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            child_namespace = f"{namespace}{entry.namespace}:" if entry.namespace else namespace
            yield from list_url_patterns(entry, child_namespace, parameters)
        else:
            yield namespace + entry.name, parameters, entry.callback


@pytest.fixture
def addresses(clinic, users, jpeg, planner):
    """Return the URLs by name. An unknown parameter is set to 1, and may then give a 404."""
    infant = clinic.enrol_infant(name="<b>Ada</b>")
    signed = clinic.examine_infant(infant, 7, stage="3", plus="plus")
    treatment, visit = clinic.record_treatment(infant, 6), clinic.open_visit(infant)
    clinic.upload_photographs(visit, "right", jpeg())
    state = clinic.doctor.get(reverse("review", args=[visit.pk])).context["state"]
    pictures = state["pictures"]["right"]
    adult = planner.create_patient(name="<b>Ada</b>")
    plan, case = planner.create_signed_case(adult).signature, planner.upload_photograph(adult)
    arguments = {
        "patient_id": adult.pk,
        "case_id": case.pk,
        "plan_id": plan.pk,
        "infant_id": infant.pk,
        "visit_id": visit.pk,
        "signature_id": signed.signature_id,
        "treatment_id": treatment.pk,
        "photograph_id": Photograph.objects.get().pk,
        "name": pictures["now"][0]["preview"].removeprefix("/pictures/"),
        "user_id": users["technician"].pk,
        "unit_id": clinic.unit.pk,
        "eye": "right",
        "slug": "review",
    }
    return {
        name: (
            reverse(
                name, kwargs={parameter: arguments.get(parameter, 1) for parameter in parameters}
            ),
            view,
            arguments.keys() >= set(parameters),
        )
        for name, parameters, view in list_url_patterns()
    }


def test_without_a_login_every_address_leads_to_the_login(addresses):
    assert len(addresses) > 40
    for name, (address, *_) in addresses.items():
        for send in (Client().get, Client().post):
            response = send(address)
            if name != "login":
                assert response.status_code == 302, name
                assert response.url.startswith("/login/"), name


@pytest.mark.parametrize("role", Role.values)
def test_each_role_opens_its_own_pages_and_no_others(addresses, log_in_as, role):
    for name, (address, view, exists) in addresses.items():
        if name in PUBLIC:
            continue
        if name in FOR_CLINICIANS:
            assert view.roles == {"clinician"}, name
        if address.startswith("/administration/"):
            assert view.roles == {"administrator"}, name
        for method in ("get", "post"):
            with transaction.atomic():
                response = getattr(log_in_as(role), method)(address)
                content = response.getvalue()
                transaction.set_rollback(True)
            allowed = {200, 302, 405, 409, 400 if method == "post" else 200, 200 if exists else 404}
            assert response.status_code in (allowed if role in view.roles else {403}), name
            assert response["Cache-Control"] == "no-store"
            assert "default-src" in response["Content-Security-Policy"]
            if "html" in response["Content-Type"]:
                assert b"<b>Ada" not in content, name
                assert not INLINE_OR_EXTERNAL_CONTENT.search(
                    content.decode().replace("http://www.w3.org", "")
                ), name


def test_a_post_without_its_token_is_refused(users, unit):
    client = Client(enforce_csrf_checks=True)
    client.force_login(users["clinician"], "django.contrib.auth.backends.ModelBackend")
    assert client.post(reverse("enrol")).status_code == 403


def test_the_first_run_creates_the_administrator_once(client, db):
    assert client.get("/", follow=True).request["PATH_INFO"] == "/setup/"
    fields = {"full_name": "Dr A", "username": "Ann", "unit": "NICU", "guideline": "uk"}
    weak = client.post("/setup/", fields | {"password1": "password123", "password2": "password123"})
    assert "too common" in weak.text
    fields |= {"password1": PASSWORD, "password2": PASSWORD}
    client.post("/setup/", fields)
    Client().post("/setup/", fields | {"username": "second"})
    assert [(u.username, u.roles) for u in User.objects.all()] == [("ann", ["administrator"])]


def test_five_failed_logins_lock_a_name_for_a_time(client, users):
    for name in ("clinician", "Clinician", "CLINICIAN", " clinician", "clinician"):
        client.post("/login/", {"username": name, "password": "wrong"})
    right = {"username": "Clinician", "password": PASSWORD}
    assert client.post("/login/", right).status_code == 429
    assert Client().post("/login/", right | {"username": "technician"}).status_code == 302
    assert AuditEntry.objects.filter(action="failed to log in", detail="as clinician").count() >= 5
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert client.post("/login/", right).status_code == 302


def test_a_closed_account_loses_its_session(clinic, users, log_in_as):
    admin, nurse = log_in_as("administrator"), users["technician"]
    clinic.post("person", nurse.pk, client=admin, full_name="N", roles=["technician"], seen=1)
    assert clinic.nurse.get("/").status_code == 302
    left_open = {"full_name": "N", "roles": ["clinician"], "is_active": "on", "seen": 1}
    clinic.post("person", nurse.pk, client=admin, status=409, **left_open)


def test_a_form_sent_after_the_session_ran_out_leads_back_to_its_page(client, users):
    assert client.post("/logout/").url == "/login/"
    sent = client.post("/visits/1/sign/", headers={"Referer": "http://testserver/visits/1/review/"})
    assert sent.url == "/login/?next=/visits/1/review/"
    assert "was not saved" in client.get(sent.url).text


def test_the_last_administrator_cannot_step_down(clinic, users, log_in_as):
    fields = {"full_name": "A", "roles": ["clinician"], "is_active": "on", "status": 200}
    response = clinic.post(
        "person", users["administrator"].pk, client=log_in_as("administrator"), **fields
    )
    assert "only administrator" in response.text


def test_the_trail_says_who_saw_and_did_what_and_cannot_be_rewritten(clinic, log_in_as):
    infant = clinic.enrol_infant(record_number="77")
    clinic.nurse.get(infant.get_absolute_url())
    clinic.examine_infant(infant)
    page = log_in_as("administrator").get(reverse("audit"), {"q": "077"}).context["page"]
    assert {(each.username, each.action) for each in page} >= {
        ("technician", "enrolled an infant"),
        ("technician", "viewed an infant"),
        ("clinician", "signed a visit"),
    }
    for rewrite in (page[0].save, page[0].delete, AuditEntry.objects.all().delete):
        with pytest.raises(TypeError, match="permanent"):
            rewrite()
