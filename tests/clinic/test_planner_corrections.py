"""Second sessions, retractions, identity corrections and retries in the laser planner."""

import io
import json
import math
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from serrata.clinic.export.laser import select_treated_cases
from serrata.clinic.models import AuditEntry
from serrata.clinic.planner.models import Case, FollowUp, Patient

FEW_SPOTS = {"max_spots": 4}
OEDEMA = {"area": "oedema", "sector": "outer-temporal"}
SCAR = {"area": "scars", "radius_px": 12, "paths": [[[175, 230]]]}
NO_GO = {"area": "no_go", "radius_px": 12, "paths": [[[175, 285]]]}


def get_signed_page(clinic, case):
    return clinic.doctor.get(case.signature.get_absolute_url()).text


def correct_identity(clinic, patient, status=302, **fields):
    values = patient.identity._asdict() | {"seen": clinic.get_version(patient)} | fields
    return clinic.post("planner:edit-patient", patient.pk, status=status, **values)


def test_a_second_plan_inherits_painted_areas_until_the_first_is_withdrawn(planner):
    patient = planner.create_patient()
    first = planner.create_signed_case(patient, strokes=[OEDEMA, SCAR, NO_GO], settings=FEW_SPOTS)
    second = planner.create_planned_case(patient, settings={"pitch_um": 150})
    centres = [stroke["paths"][0][0] for stroke in (SCAR, NO_GO)]
    distances_px = [math.dist(spot, centre) for spot in second.draft.spots for centre in centres]
    assert 12 + 125 / 26 <= min(distances_px) < 24
    faults = planner.edit_draft(second, spots=centres)["faults"]
    assert "not off old scars" in faults["1"] and "not off no-go areas" in faults["2"]

    planner.post_action("withdraw", first, reason="Another patient's photograph")
    state = planner.edit_draft(second)
    assert not state["site"]["has_scars"] and "Look for old scars" in state["outstanding"]


def test_a_plan_signed_without_its_inheritance_is_flagged_until_it_is_given(planner, clinic):
    first, second = (planner.create_signed_case(settings=FEW_SPOTS) for _ in range(2))
    assert "now fails" not in get_signed_page(clinic, second)
    Case.objects.filter(pk=second.pk).update(patient=first.patient)
    assert "now fails" not in get_signed_page(clinic, first)
    assert "Not apart from earlier spots" in get_signed_page(clinic, second)
    planner.record_outcome(second)
    assert "now fails" not in get_signed_page(clinic, second)


@pytest.mark.parametrize(
    "steps", [["retract-treatment", "withdraw"], ["withdraw", "retract-treatment"]]
)
def test_a_treatment_on_the_wrong_plan_is_struck_out_and_frees_the_retina(planner, clinic, steps):
    patient = planner.create_patient()
    wrong, rival = (planner.create_planned_case(patient, settings=FEW_SPOTS) for _ in range(2))
    planner.post_action("sign", wrong)
    planner.record_outcome(wrong)
    planner.create_signed_case(
        patient, settings=FEW_SPOTS, strokes=[OEDEMA | {"sector": "outer-nasal"}]
    )
    planner.post_action("retract-treatment", wrong, reason="", status=200)
    for step in steps:
        assert "Not apart from earlier spots" in planner.post_action("sign", rival, status=400).text
        planner.post_action(step, wrong, reason="Wrong <row>")
    planner.post_action("sign", rival)

    page = get_signed_page(clinic, wrong)
    assert "Struck out:</b> Wrong &lt;row&gt;" in page and "Given on" not in page
    assert FollowUp.objects.get().retraction.by.username == "clinician"
    assert "Wrong <row>" in AuditEntry.objects.get(action="struck out a laser treatment").detail


def test_a_given_plan_says_so_and_names_the_acuity_notation(planner, clinic):
    case = planner.create_signed_case(settings=FEW_SPOTS)
    planner.record_outcome(case, notation="decimal", acuity_before="0.3", acuity_after="0.5")
    printed, outcomes = get_signed_page(clinic, case).split("</article>")
    treated_on = clinic.days_from_today(-120)
    assert f"Given on {treated_on.day} {treated_on:%b %Y}. Do not treat" in printed
    assert "0.3 → 0.5<small>Decimal" in outcomes


def test_a_treatment_cannot_precede_the_signature(planner, clinic):
    case = planner.create_signed_case(settings=FEW_SPOTS)
    refused = planner.record_outcome(case, signed_days_ago=119, status=200)
    assert "cannot be before this plan was signed" in refused.text and not case.follow_up
    planner.record_outcome(case, signed_days_ago=120)
    assert case.follow_up.treated_on == clinic.days_from_today(-120)


def test_a_correction_of_identity_is_printed_and_audited(planner, clinic, log_in_as):
    patient = planner.create_patient(name="Ida", record_number="A-1")
    case = planner.create_signed_case(patient, settings=FEW_SPOTS)
    assert "corrected after signing" not in get_signed_page(clinic, case)
    correct_identity(clinic, patient, record_number="A-2", born_on="1961-02-03")
    changes = "Hospital number: A-1 → A-2; Date of birth: 3 Feb 1960 → 3 Feb 1961"
    assert changes in get_signed_page(clinic, case).split("</article>")[0]
    trail = log_in_as("administrator").get(reverse("audit"), {"q": "a2"}).context["page"]
    assert changes in trail[1].detail


def test_birth_cannot_follow_a_photograph(planner, clinic):
    patient = planner.create_patient()
    assert "is after" in planner.upload_photograph(patient, taken_on="1960-02-02", status=200).text
    planner.upload_photograph(patient)
    assert (
        "is after"
        in correct_identity(clinic, patient, 200, born_on=clinic.days_from_today(-199)).text
    )
    assert Patient.objects.get().born_on.year == 1960


def test_a_file_named_for_the_other_eye_needs_confirmation(planner):
    patient = planner.create_patient()
    queried = planner.upload_photograph(patient, name="fundus_OS.jpg", status=200)
    assert "is of the left eye, by its name" in queried.text and not Case.objects.exists()
    token = queried.context["form"].fields["confirmation"].widget.attrs["value"]
    assert (
        planner.upload_photograph(patient, name="fundus_OS.jpg", confirmation=token).eye == "right"
    )


def test_numbers_and_names_match_in_any_spelling(planner, clinic):
    patient = planner.create_patient(name="Élodie Müller", record_number="XB-31415")
    planner.create_patient(name="Jo", record_number="2718")
    for query in ("31415", "xb 31415", "MULLER", "élodie"):
        page = clinic.nurse.get(reverse("planner:home"), {"q": query}).context["page"]
        assert list(page) == [patient], query
    again = {"name": "Elodie", "record_number": "xb 31415", "born_on": "1960-02-03"}
    assert "has this number" in clinic.post("planner:new-patient", status=200, **again).text


def test_stored_records_with_two_spellings_of_a_number_share_their_burns(planner, clinic):
    patients = planner.create_patient(record_number="XB-31415"), planner.create_patient()
    for patient, number in zip(patients, ["XB-31415", "xb 31415"], strict=True):
        Patient.objects.filter(pk=patient.pk).update(record_number=number, key=number.lower())
    migration = import_module("serrata.clinic.planner.migrations.0002_retractions_and_search")
    migration.normalize_patients(apps, None)

    first, second = (
        planner.create_planned_case(patient, settings=FEW_SPOTS) for patient in patients
    )
    planner.post_action("sign", first)
    assert "Not apart from earlier spots" in planner.post_action("sign", second, status=400).text
    assert "has the same number" in clinic.nurse.get(patients[1].get_absolute_url()).text


def test_a_session_given_in_part_counts_in_the_exported_number(planner, clinic):
    patient = planner.create_patient()
    first, second = (planner.create_signed_case(patient, settings=FEW_SPOTS) for _ in range(2))
    planner.record_outcome(first, as_planned=False, treated_on=clinic.days_from_today(-140))
    planner.record_outcome(second)
    assert [case.get_session_number() for case in select_treated_cases()] == [2]


def test_oedema_added_after_placing_prompts_until_spots_are_placed_again(planner):
    case, prompt = (
        planner.create_planned_case(settings=FEW_SPOTS),
        "added after the spots were placed",
    )
    assert prompt not in planner.edit_draft(case, strokes=[OEDEMA, SCAR])["card"]
    added = OEDEMA | {"sector": "outer-superior"}
    assert prompt in planner.edit_draft(case, strokes=[OEDEMA, added])["card"]
    assert prompt not in planner.edit_draft(case, place="hexagonal")["card"]
    refusal = planner.edit_draft(case, 400, settings={"max_spots": 2.5})
    assert "The cap on spots is 2.5; it must be a whole number from 1 to 5000." in refusal


def test_signing_is_refused_unless_the_page_shows_what_is_stored(planner, clinic):
    patient = planner.create_patient()
    case = planner.create_planned_case(patient, settings=FEW_SPOTS)
    state = planner.edit_draft(case)
    shown = {
        "shown_draft": json.dumps(state["draft"]),
        "shown_digest": state["digest"],
        "shown_patient_version": patient.version,
    }
    fewer = json.dumps(state["draft"] | {"spots": state["draft"]["spots"][1:]})
    refusal = planner.post_action("sign", case, status=409, **shown | {"shown_draft": fewer})
    assert "marks or spots" in refusal.text
    planner.create_signed_case(
        patient, settings=FEW_SPOTS, strokes=[OEDEMA | {"sector": "outer-nasal"}]
    )
    correct_identity(clinic, patient, name="Jo")
    refusal = planner.post_action("sign", case, status=409, **shown)
    assert "what it must avoid and the patient" in refusal.text and case.is_open


def test_every_write_can_be_repeated_after_a_lost_reply(planner, clinic):
    patient, photograph = planner.create_patient(), planner.make_jpeg()
    case = planner.upload_photograph(patient, photograph)
    assert planner.upload_photograph(patient, photograph) == case and Case.objects.count() == 1
    Image.new("1", (300, 512), 1).crop((0, 0, 512, 512)).save(png := io.BytesIO(), "PNG")
    ready = {"confirmed": True, "scars_reviewed": True, "settings": FEW_SPOTS, "strokes": [OEDEMA]}
    writes = [
        lambda seen: planner.edit_draft(case, seen=seen, place="hexagonal", **ready),
        lambda seen: planner.post_action(
            "oedema", case, seen=seen, drawing=SimpleUploadedFile("mask.png", png.getvalue())
        ),
        lambda seen: planner.post_action("sign", case, seen=seen, note="First"),
        lambda seen: planner.post_action("amend", case, seen=seen, reason="Note"),
        lambda seen: planner.post_action("sign", case, seen=seen),
        lambda seen: planner.record_outcome(case, seen=seen),
        lambda seen: planner.post_action("retract-treatment", case, seen=seen, reason="Wrong row"),
        lambda seen: planner.post_action("withdraw", case, seen=seen, reason="Not needed"),
    ]
    for write in writes:
        write(seen := case.version)
        audit_count = AuditEntry.objects.count()
        write(seen)
        assert (case.version, AuditEntry.objects.count()) == (seen + 1, audit_count)
    assert (case.signatures.count(), case.follow_ups.count()) == (2, 1)
