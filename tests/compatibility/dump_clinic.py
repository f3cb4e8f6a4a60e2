"""Upgrade the clinic in the directory `sys.argv[1]`, and print its records and pages as JSON."""

import json
import sys
from pathlib import Path

from django.test import Client
from django.urls import reverse

from serrata.clinic.startup import open_existing_clinic

open_existing_clinic(Path(sys.argv[1]))

from serrata.clinic import server  # noqa: E402
from serrata.clinic.models import EyeExam, Infant, Signature, User, Visit  # noqa: E402
from serrata.clinic.planner.models import Case, SignedPlan  # noqa: E402

server.migrate_database(lambda message: None)
server.apply_rules(lambda message: None)
client = Client(headers={"host": "localhost"})
clinician = next(user for user in User.objects.all() if user.is_clinician)
client.force_login(clinician, "django.contrib.auth.backends.ModelBackend")
pages = {
    f"{name} {row.pk}": reverse(name, args=[row.pk])
    for model, names in [
        (Infant, ["infant"]),
        (Visit, ["visit", "review"]),
        (Signature, ["report", "letter"]),
        (Case, ["planner:case"]),
        (SignedPlan, ["planner:signed"]),
    ]
    for row in model.objects.all()
    for name in names
} | {name: reverse(name) for name in ("worklist", "worklist-calendar", "planner:home")}
responses = {name: client.get(url, follow=True) for name, url in pages.items()}
dump = {
    "statuses": {name: response.status_code for name, response in responses.items()},
    "pages": {name: response.text for name, response in responses.items()},
    "infants": list(Infant.objects.order_by("pk").values_list("status", "action")),
    "treatments": [str(row) for row in Infant.objects.earliest("pk").treatments.all()],
    "records": {row.pk: row.record.model_dump(mode="json") for row in Signature.objects.all()},
    "right_analyses": {
        exam.visit_id: exam.analysis.model_dump(mode="json")
        for exam in EyeExam.objects.filter(eye="right")
        if exam.analysis
    },
    "cases": [
        [case.state, len(case.draft.spots), case.follow_up and case.follow_up.thickness_after]
        for case in Case.objects.order_by("pk")
    ],
    "signed_spot_counts": [len(row.record.plan.spots) for row in SignedPlan.objects.all()],
}
print(json.dumps(dump))
