"""The stored results of a visit: each eye's analysis, and the record that a clinician signs.

Points are pixels of the upright photograph at its own size, x right and y down.
"""

from datetime import date

from pydantic import BaseModel, Field

from serrata.rop.advice import Advice
from serrata.rop.analysis.corrections import ImageMarks
from serrata.rop.analysis.grading import FindingSource
from serrata.rop.analysis.results import ClockResult, EyeSummary, ImageResult, PictureFiles
from serrata.rop.findings import ARop, Eye, FindingOverrides, Findings
from serrata.rop.records.wording import SignedWording
from serrata.rop.scheduling.appointments import Appointment, TreatmentEvent


class AnalysedPhotograph(BaseModel, frozen=True):
    id: int
    marks: ImageMarks
    image: ImageResult
    frame: tuple[float, float, float, float] | None = None
    """Left, top, width and height of the part that `image.picture` and its overlays show."""


class EyeAnalysis(EyeSummary):
    """One eye at one visit, with the clinician's corrections applied."""

    findings: Findings
    sources: dict[str, FindingSource]
    verdict: FindingOverrides
    automatic: Findings
    """What the findings would be without the clinician's overrides."""
    notes: tuple[str, ...] = ()
    missing_views: tuple[str, ...] = ()
    clock: ClockResult | None = None
    tortuosity: float | None = None
    tortuosity_deviations: float | None = None
    vessel_reach_dd: float | None = None
    """The farthest that vessels were followed from the disc."""
    photographs: tuple[AnalysedPhotograph, ...] = ()
    montage: PictureFiles | None = None
    pictures: str = ""
    """The directory that the pictures' paths are relative to."""
    models: dict[str, str] = Field(default_factory=dict)
    """The version of each model that analysed the photographs."""
    software: str

    @property
    def a_rop(self) -> ARop | None:
        """The A-ROP finding, or None if it was not assessed."""
        return self.findings.a_rop if "a_rop" in self.sources else None


class SignedEye(BaseModel, frozen=True):
    """One eye of a signed record. `analysis` and `advice` are None if it was not examined."""

    analysis: EyeAnalysis | None
    advice: Advice | None
    treated: TreatmentEvent | None
    proposed: Appointment
    agreed: Appointment
    answered: Appointment | None = None
    """The appointment that this visit fulfilled."""


class SignedRecord(BaseModel, frozen=True):
    """A self-contained snapshot of a visit, which no later change elsewhere affects."""

    name: str
    record_number: str
    unit: str
    born_on: date
    gestation_days: int | None
    birth_weight_g: int | None
    examined_on: date
    eyes: dict[Eye, SignedEye]
    overrides: tuple[str, ...]
    clinician: str
    software: str
    guideline: str
    rules_version: str
    wording: SignedWording | None = None
    """None in a record that 0.1.0 signed. Read it with `get_signed_wording`."""
