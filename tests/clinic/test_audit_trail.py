from serrata.clinic.models import AuditAction, AuditEntry, Unit


def get_detail(action):
    return AuditEntry.objects.get(action=action).detail


def test_an_edit_gives_old_and_new_values_as_the_form_shows_them(clinic):
    infant = clinic.enrol_infant(record_number="7")
    changes = {"gestation_days": "36+0", "sex": "female", "at_risk": "on", "bed": "4"}
    south = Unit.objects.create(name="South")
    details = clinic.build_details(61, record_number="7", unit=south.pk, **changes)
    clinic.post("edit-infant", infant.pk, seen=1, **details)
    old, new = clinic.days_from_today(-60), clinic.days_from_today(-61)
    assert get_detail(AuditAction.EDITED_INFANT).split("; ") == [
        f"Date of birth: {old.day} {old:%b %Y} → {new.day} {new:%b %Y}",
        "Sex: Not recorded → Female",
        "Gestation at birth: 26+0 → 36+0",
        "Unit: NICU → South",
        "Bed or cot: (blank) → 4",
        "Judged at risk: screen whatever the limits: no → yes",
    ]


def test_a_renamed_unit_or_person_keeps_the_old_name_in_the_trail(clinic, users, log_in_as):
    fields = {"client": log_in_as("administrator"), "seen": 1}
    guideline = clinic.unit.guideline
    clinic.post("unit", clinic.unit.pk, name="North", guideline=guideline, round_days=[0], **fields)
    assert get_detail(AuditAction.SAVED_UNIT) == (
        "North. Name: NICU → North; Days of the eye round: (none) → Monday"
    )
    fields |= {"full_name": "Nia", "roles": ["clinician"], "is_active": "on"}
    clinic.post("person", users["technician"].pk, **fields)
    assert get_detail(AuditAction.SAVED_ACCOUNT) == (
        "technician. Full name: The technician → Nia; Roles: Technician or nurse → Clinician"
    )
