"""Check a clinician's findings before they are signed."""

from serrata.rop.birth import format_weeks_and_days
from serrata.rop.findings import ARop, Course, FindingOverrides, Plus, Stage, Zone

MIN_MATURE_PMA_WEEKS = 34
"""Our choice: the retina matures from about 36 weeks, less 2 for error in the gestation."""
_MATURE = frozenset({Stage.MATURE})
_DETACHMENTS = frozenset({Stage.FOUR_A, Stage.FOUR_B, Stage.FIVE})


def list_contradictions(overrides: FindingOverrides) -> list[str]:
    """List the stated findings that cannot both be true. They prevent signing."""
    if overrides.stage != _MATURE:
        return []
    conflicts = {
        f"end in zone {min(overrides.zone or Zone)}": overrides.zone
        and Zone.III not in overrides.zone,
        "have A-ROP": overrides.a_rop in (ARop.SUSPECTED, ARop.CONFIRMED),
    }
    return [
        f"Mature vessels cannot {conflict}. Correct one of the two."
        for conflict, applies in conflicts.items()
        if applies
    ]


def list_queries(
    overrides: FindingOverrides, pma_days: int | None, *, by_ophthalmoscope: bool
) -> list[str]:
    """List what is unlikely or missing in the stated findings. The clinician must confirm each."""
    queries = []
    if overrides.stage == _MATURE and pma_days and pma_days < 7 * MIN_MATURE_PMA_WEEKS:
        queries.append(
            f"The retina is rarely mature before PMA {MIN_MATURE_PMA_WEEKS} weeks, and this "
            f"infant was {format_weeks_and_days(pma_days)}."
        )
    if overrides.plus == frozenset({Plus.PLUS}) and (
        overrides.stage == _MATURE or overrides.course is Course.REGRESSED
    ):
        queries.append("Plus disease is unlikely in a mature or regressed retina.")
    if by_ophthalmoscope and (missing := _list_missing_findings(overrides)):
        queries.append(f"No {' or '.join(missing)} is given, so the advice assumes the worst.")
    return queries


def _list_missing_findings(overrides: FindingOverrides) -> list[str]:
    stated, stage = overrides.get_stated_findings(), overrides.stage or frozenset()
    if not stated or stage & _DETACHMENTS or overrides.a_rop is ARop.CONFIRMED:
        return []
    required = ("stage", "plus") if stage == _MATURE else ("zone", "stage", "plus")
    return [name for name in required if name not in stated]
