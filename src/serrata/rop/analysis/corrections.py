"""A clinician's corrections: points marked on a photograph, and findings for an eye."""

from dataclasses import dataclass, replace

from serrata.errors import InputError
from serrata.rop.findings import Coverage, FindingOverrides


@dataclass(frozen=True, slots=True)
class ImageMarks:
    """Marks in pixels of the upright photograph. None keeps the automatic value."""

    disc: tuple[float, float] | None = None
    disc_diameter_px: float | None = None
    disc_visible: bool | None = None
    ridge_visible: bool | None = None
    fovea: tuple[float, float] | None = None


NO_MARKS = ImageMarks()
NO_OVERRIDES = FindingOverrides()


def serialize_overrides(overrides: FindingOverrides) -> dict[str, str]:
    """Return the stated findings as text by field name. A set's values are joined by commas."""
    return {
        name: ",".join(sorted(value)) if isinstance(value, frozenset) else str(value)
        for name, value in overrides.get_stated_findings().items()
    }


def assume_complete_coverage(overrides: FindingOverrides) -> FindingOverrides:
    """Treat a stage given by ophthalmoscope as complete coverage, unless `coverage` is set."""
    if overrides.stage and overrides.coverage is None:
        return replace(overrides, coverage=Coverage.COMPLETE)
    return overrides


def validate_overrides(overrides: FindingOverrides) -> None:
    if overrides.coverage is Coverage.COMPLETE and overrides.stage is None:
        raise InputError("Give the stage before saying that all of the retina was seen.")
