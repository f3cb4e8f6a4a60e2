"""ICD-10-CM codes for ROP.

>>> get_icd10_code(Findings(stage="2"), Eye.LEFT)
'H35.132'
"""

from serrata.rop.findings import NO_RIDGE, ARop, Eye, Findings, Stage
from serrata.rop.rules.sources import CitedRow, read_builtin_rules


class _IcdFile(CitedRow, frozen=True):
    stem: str
    stage: dict[Stage, str]
    unspecified_stage: str
    eye: dict[Eye, str]
    both_eyes: str


def _read_table() -> _IcdFile:
    return read_builtin_rules("icd", _IcdFile)


def get_icd10_code(findings: Findings, eye: Eye) -> str | None:
    """Return the code for `eye`, or None if it may be mature or could not be graded."""
    stem = _get_code_stem(findings)
    return stem and stem + _read_table().eye[Eye(eye)]


def list_icd10_codes(right: Findings | None, left: Findings | None) -> tuple[str, ...]:
    """List an infant's codes. Two eyes with the same stage share one bilateral code."""
    if right and left and (stem := _get_code_stem(right)) and stem == _get_code_stem(left):
        return (stem + _read_table().both_eyes,)
    eyes = ((right, Eye.RIGHT), (left, Eye.LEFT))
    return tuple(
        code for findings, eye in eyes if findings and (code := get_icd10_code(findings, eye))
    )


def _get_code_stem(findings: Findings) -> str | None:
    table = _read_table()
    if findings.a_rop is ARop.CONFIRMED and findings.stage & NO_RIDGE:
        # A-ROP has no ordinary ridge, and the code for stage 0 would understate it.
        return table.stem + table.unspecified_stage
    if Stage.MATURE in findings.stage or (Stage.ZERO in findings.stage and not findings.disc_seen):
        return None
    digits = {table.stage[stage] for stage in findings.stage}
    return table.stem + (digits.pop() if len(digits) == 1 else table.unspecified_stage)
