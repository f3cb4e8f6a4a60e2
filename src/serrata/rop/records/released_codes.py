"""The guideline titles and ICD-10-CM codes of 0.1.0, whose signed records do not store them.

Never edit these values: they are a part of those records.
"""

from serrata.rop.findings import NO_RIDGE, ARop, Eye, Findings, Stage

RELEASED_GUIDELINE_TITLES = {
    "aap": "AAP 2018",
    "china": "China 2014",
    "india": "India",
    "turkey": "Turkey",
    "uk": "UK 2022",
    "zone-paper": "Zone paper",
}
_STAGE_DIGITS = {"0": 1, "1": 2, "2": 3, "3": 4, "4A": 5, "4B": 5, "5": 6}
_EYE_DIGITS = {Eye.RIGHT: 1, Eye.LEFT: 2}


def get_released_icd10_code(findings: Findings, eye: Eye) -> str | None:
    """Return the code for an eye with a clinician's stage, which was always a single value."""
    stage = min(findings.stage)
    if findings.a_rop is ARop.CONFIRMED and stage in NO_RIDGE:
        return f"H35.10{_EYE_DIGITS[eye]}"
    if stage is Stage.MATURE or (stage is Stage.ZERO and not findings.disc_seen):
        return None
    return f"H35.1{_STAGE_DIGITS[stage]}{_EYE_DIGITS[eye]}"
