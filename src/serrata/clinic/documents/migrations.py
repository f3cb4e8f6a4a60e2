"""Upgrade stored documents as they are read. A signed row is never rewritten.

`MIGRATIONS[n]` maps a definition in `schemas/format-n.json` to the function that converts such an
object from format n - 1, at any depth. Write literal values here, and import no domain class.
"""

from collections.abc import Callable
from typing import Any

type Document = dict[str, Any]
type DocumentMigration = Callable[[Document], Document]


def add_keys(null_keys: str = "", /, *, drop: str = "", **values: object) -> DocumentMigration:
    """Return a migration that adds `values` and `null_keys` (as null), and deletes `drop`."""
    added = dict.fromkeys(null_keys.split()) | values
    return lambda node: added | {key: value for key, value in node.items() if key != drop}


def _upgrade_advice(advice: Document) -> Document:
    finding, _, instruction = advice["rule"].partition(". ")
    parts = {"reason": finding.partition(" (")[0] + ".", "instruction": instruction}
    return add_keys("retake_within_days retake_date", **parts)(advice)


def _upgrade_appointment(appointment: Document) -> Document:
    return add_keys("retake_on", instruction=appointment["reason"].partition(". ")[2])(appointment)


MIGRATIONS: dict[int, dict[str, DocumentMigration]] = {
    2: {
        "Advice": _upgrade_advice,
        "Appointment": _upgrade_appointment,
        "EyeAnalysis": add_keys(
            "grade grade_probability grade_file severity_score vascular_severity vascular_extent",
            most_likely={"zone": None, "stage": None, "plus": None, "type": None},
            drop="format",  # Only the outermost object has a version now.
            disease_seen=False,
            laser_scars=False,
            retakes=[],
            wrong_side_files=[],
        ),
        "FindingOverrides": add_keys("zone stage plus a_rop course coverage"),
        "Findings": add_keys(laser_scars=False, unread_view=False),
        "ImageMarks": add_keys("disc disc_diameter_px disc_visible ridge_visible fovea"),
        "ImageResult": add_keys(
            "grade grade_probabilities laterality vascular_severity pixel_digest", duplicate_of=[]
        ),
        "Plan": add_keys("exclusions"),
        "PlanDraft": add_keys("covered_strokes", note="", drop="format"),
        "SignedRecord": add_keys("wording"),
    },
}
CURRENT_FORMAT = max(MIGRATIONS)
