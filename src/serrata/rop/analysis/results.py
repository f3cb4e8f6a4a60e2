"""The results of an analysis, as they appear in `results.json` and the clinic's records.

Points are pixels of the upright photograph at its own size, x right and y down. Distances that
end in `_dd` are in disc diameters from the centre of the disc.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from serrata.rop.advice import RopType
from serrata.rop.analysis.tortuosity import VesselMeasure
from serrata.rop.analysis.vascularisation import VascularExtent
from serrata.rop.findings import Eye, Plus, Stage, Zone


class ResultModel(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


class DiscResult(ResultModel):
    x: float
    y: float
    diameter_px: float
    source: Literal["detected", "registered", "marked"]


class MaculaResult(ResultModel):
    x: float
    y: float
    source: Literal["estimated", "marked"]


class FieldResult(ResultModel):
    x: float
    y: float
    diameter_px: float


class RidgeResult(ResultModel):
    box: tuple[int, int, int, int]
    """Left, top, right, bottom."""
    zone: tuple[Zone, ...] | None
    """None, like the distance, when the view is not tied to a disc."""
    distance_dd: float | None


class PictureFiles(ResultModel):
    """Paths within the output directory: a reduced copy, and an SVG file per overlay."""

    preview: str
    size: tuple[int, int]
    overlays: dict[str, str]


class GraderResult(ResultModel):
    grader: str
    probabilities: dict[str, float]
    severity: float | None
    """For plus, from 1 to 9."""
    drawn: bool
    """The grader was trained on synthetic images."""
    used: bool
    """False for a grader that did little better than chance."""


class ImageResult(ResultModel):
    file: str
    status: Literal["ok", "ungradable", "error"]
    reason: str | None = None
    size: tuple[int, int] | None = None
    camera: str | None = None
    field: FieldResult | None = None
    disc: DiscResult | None = None
    macula: MaculaResult | None = None
    zone_radii_px: dict[Zone, float] | None = None
    ridge: RidgeResult | None = None
    vessel_reach_dd: float | None = None
    rop_score: float | None = None
    """From 0 to 1, with ROP present from 0.5."""
    rop: Literal["yes", "no", "unknown"] = "unknown"
    grade: str | None = None
    """The likeliest of the classifier's grades. An ungradable photograph never has "normal"."""
    grade_probabilities: dict[str, float] | None = None
    laterality: Eye | None = None
    """The side that the photograph itself shows, if the classifier is sure."""
    vascular_severity: float | None = None
    """From 1 to 9."""
    pixel_digest: str | None = None
    duplicate_of: tuple[str, ...] = ()
    """The other photographs of the batch that have identical content."""
    tortuosity: float | None = None
    tortuosity_deviations: float | None = None
    calibre_dd: float | None = None
    quadrants: dict[str, VesselMeasure] = {}
    graders: tuple[GraderResult, ...] = ()
    masks: dict[str, str] = {}
    picture: PictureFiles | None = None


class ClockResult(ResultModel):
    """The eye by clock hour, 1 to 12."""

    zone_edges_dd: dict[Zone, float]
    seen_dd: dict[int, float]
    vessel_reach_dd: dict[int, float]
    ridge_dd: dict[int, float]


class MostLikelyFindings(ResultModel):
    """The likeliest member of each of an eye's sets; None where nothing was assessed."""

    zone: Zone | None = None
    stage: Stage | None = None
    plus: Plus | None = None
    type: RopType | None = None
    """Assumes zone II and no plus where those were not assessed."""


class RetakeRequest(ResultModel):
    """A photograph to take again. It says nothing about disease."""

    reason: Literal["no disc view", "unread", "ungradable", "ridge at edge", "not joined"]
    file: str | None = None
    """None for "no disc view"."""


class EyeSummary(ResultModel):
    """What the batch report and the clinic lead with. The defaults are for stored results."""

    grade: str | None = None
    """The most severe of the photographs' likeliest grades."""
    grade_probability: float | None = None
    grade_file: str | None = None
    """The photograph that has `grade` with `grade_probability`."""
    most_likely: MostLikelyFindings = MostLikelyFindings()
    severity_score: float | None = None
    """The probability of stage 3 or worse, or A-ROP."""
    vascular_severity: float | None = None
    """From 1 to 9."""
    vascular_extent: VascularExtent | None = None
    """None for an eye that has a ridge, or no trusted disc."""
    disease_seen: bool = False
    """ROP, abnormal vessels or laser scars are likely, or A-ROP or detachment is possible."""
    retakes: tuple[RetakeRequest, ...] = ()
    laser_scars: bool = False
    wrong_side_files: tuple[str, ...] = ()
    """The photographs whose `laterality` is not the eye that they were filed under."""
