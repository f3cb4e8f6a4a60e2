"""Signing, exporting, amending and following up a laser plan."""

import json

import numpy as np
import pytest
from django.urls import reverse
from scipy.spatial.distance import cdist

from serrata.laser.importing import import_spots


def get_page(clinic, name, signature):
    return clinic.nurse.get(reverse(f"planner:{name}", args=[signature.pk]))


def list_sections(clinic):
    sections = clinic.nurse.get(reverse("planner:home")).context["sections"]
    return [title for title, *_, count in sections if count]


def test_a_draft_or_a_failing_plan_cannot_be_signed(planner):
    case = planner.create_planned_case()
    good = case.draft_json
    a_scar = {"area": "scars", "radius_px": 3, "paths": [[[400, 100]]]}
    faults = {
        "Confirm the eye and the fovea": {"confirmed": False},
        "Look for old scars": {"scars_reviewed": False, "strokes": [*good["strokes"], a_scar]},
        "Not clear of the fovea: spot 1": {"spots": [[256, 256], *good["spots"]]},
        "Not apart from each other": {"settings": {"pitch_um": 900}},
        "Not within the oedema": {"strokes": []},
        "There are no spots": {"spots": []},
    }
    for expected, fields in faults.items():
        assert expected in " ".join(planner.edit_draft(case, **good | fields)["outstanding"])
        assert expected in planner.post_action("sign", case, status=400).text
    assert case.is_open and not case.signatures.exists()


def test_the_exported_files_are_the_signed_plan(planner, clinic, tmp_path):
    case = planner.create_signed_case(planner.create_patient(record_number='7"/é'))
    for suffix in ("json", "csv"):
        response = get_page(clinic, suffix, case.signature)
        assert f'"7e-right-plan-{case.pk}-v1.{suffix}"' in response["Content-Disposition"]
        (path := tmp_path / f"plan.{suffix}").write_bytes(response.content)
        assert np.array_equal(import_spots(path).spots_px, case.draft.spots)
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert (plan["status"], plan["pattern"], plan["eye"]) == ("confirmed", "hexagonal", "right")
    assert plan["software"] and len(case.signature.record.networks) == 3


def test_a_signed_plan_is_only_amended_and_keeps_its_versions(planner, clinic):
    case = planner.create_signed_case(patient := planner.create_patient(name="Ida"))
    first, spots = case.signature, case.draft.spots
    assert "has been signed" in planner.edit_draft(case, 409, spots=[])
    with pytest.raises(TypeError, match="permanent"):
        first.save()
    renamed = {"name": "Jo", "record_number": "1", "born_on": "1960-01-01", "seen": 1}
    clinic.post("planner:edit-patient", patient.pk, **renamed)

    planner.post_action("amend", case, reason="Fewer")
    assert get_page(clinic, "csv", first).status_code == 409
    assert "cannot change the eye" in planner.edit_draft(case, 400, eye="left", confirmed=False)
    planner.edit_draft(case, spots=[])
    planner.post_action("keep", case)
    assert case.draft.spots == spots and get_page(clinic, "csv", first).status_code == 200

    planner.post_action("amend", case, reason="Fewer")
    planner.edit_draft(case, spots=spots[:4], pattern=None)
    planner.post_action("sign", case, note="<i>Gently</i>")
    kept = [(each.record.name, len(each.record.plan.spots)) for each in case.signatures.all()]
    assert kept == [("Ida", len(spots)), ("Jo", 4)]
    assert "Superseded" in get_page(clinic, "signed", first).text
    assert get_page(clinic, "json", first).status_code == 409
    assert "&lt;i&gt;Gently" in get_page(clinic, "signed", case.signature).text


def test_a_new_plan_keeps_off_the_eyes_other_plans_until_they_are_withdrawn(planner, clinic):
    patient, few = planner.create_patient(), {"max_spots": 5}
    earlier, rival = (planner.create_planned_case(patient, settings=few) for _ in range(2))
    planner.post_action("sign", earlier)
    assert "Not apart from earlier spots" in planner.post_action("sign", rival, status=400).text
    later = planner.create_planned_case(patient)
    assert cdist(later.draft.spots, earlier.draft.spots).min() * 26 > 299

    planner.post_action("withdraw", earlier, reason="Not given")
    assert get_page(clinic, "csv", earlier.signature).status_code == 409
    assert "do not treat" in get_page(clinic, "signed", earlier.signature).text
    planner.post_action("sign", rival)


def test_withdrawing_a_plan_that_was_given_keeps_its_burns(planner):
    given, rival = (
        planner.create_planned_case(patient, settings={"max_spots": 5})
        for patient in [planner.create_patient()] * 2
    )
    planner.post_action("sign", given)
    planner.record_outcome(given)
    planner.post_action("withdraw", given, reason="Finished with")
    assert "Not apart from earlier spots" in planner.post_action("sign", rival, status=400).text


def test_the_outcome_is_added_later_and_every_entry_is_kept(planner, clinic):
    case = planner.create_planned_case()
    assert list_sections(clinic) == ["To plan and sign"]
    planner.record_outcome(case, status=409)
    planner.post_action("sign", case)
    assert list_sections(clinic) == ["Signed, to treat"]

    mistakes = {
        "is not a Snellen fraction": {"acuity_before": "0.5"},
        "greater than or equal to 50": {"thickness_before": 4},
        "after the treatment": {"measured_on": clinic.days_from_today(-121)},
        "Give the day": {"measured_on": ""},
        "cannot be before": {"treated_on": clinic.days_from_today(-201)},
    }
    for expected, fields in mistakes.items():
        assert expected in planner.record_outcome(case, status=200, **fields).text
    planner.record_outcome(case, measured_on="", acuity_after="", thickness_after="")
    assert list_sections(clinic) == ["Outcome to record"] and case.follow_up.outcome is None
    planner.post_action("amend", case, reason="Too late", status=409)

    planner.record_outcome(case, seen=case.version - 1, status=409)
    planner.record_outcome(case, thickness_after=390)
    assert list_sections(clinic) == [] and case.follow_ups.count() == 2
    assert "Only acuity improved" in get_page(clinic, "signed", case.signature).text
