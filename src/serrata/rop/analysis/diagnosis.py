"""The policy for when an analysed eye gets a diagnosis code."""

from collections.abc import Mapping

from serrata.rop.analysis.grading import FindingSource
from serrata.rop.findings import Eye, Findings, Stage
from serrata.rop.rules.icd import get_icd10_code


def get_eye_icd10_code(
    findings: Findings, sources: Mapping[str, FindingSource], eye: Eye | None
) -> str | None:
    """Return the ICD-10-CM code, if a clinician gave the stage or the photographs show ROP.

    Stage 0 is a diagnosis of the whole retina, which photographs without a ridge do not make.
    """
    is_staged = sources.get("stage") == FindingSource.CLINICIAN or Stage.ZERO not in findings.stage
    return get_icd10_code(findings, eye) if eye and is_staged else None
