"""The editor's draft of a laser plan: its strokes in order, its settings and its spots.

Points are pixels of the upright photograph at its own size, x right and y down.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.laser.exclusions import Exclusions, trace_outlines
from serrata.laser.frame import Mask, RetinalFrame
from serrata.laser.framing import build_frame
from serrata.laser.inheritance import inherit_exclusions
from serrata.laser.limits import MAX_PLAN_SPOTS, Settings
from serrata.laser.oedema import SECTORS, build_sector_mask
from serrata.laser.patterns import Pattern
from serrata.laser.plan import PhotographRecord, Plan
from serrata.laser.planner import Planner
from serrata.laser.site import MarkedAreas, build_site
from serrata.vision.macula import Anatomy

Area = Literal["oedema", "scars", "no_go"]
_Pixel = Annotated[float, Field(ge=-50_000, le=50_000)]
_Point = tuple[_Pixel, _Pixel]
_MAX_STROKES = 1000
_TYPED_FIELDS = {
    "settings.max_spots": ("The cap on spots", f"a whole number from 1 to {MAX_PLAN_SPOTS}"),
    "settings.spot_um": ("The spot's diameter", "a number of microns"),
    "settings.pitch_um": ("The pitch", "a number of microns"),
    "settings.margin_um": ("The margin", "a number of microns"),
    "um_per_px": ("The scale", "a number of microns per pixel above 0"),
}
"""The label and the requirement of each field that a user types, for error messages."""


class Stroke(BaseModel, frozen=True):
    """An ETDRS sector; a brush's paths; or, with no radius, outlines that may have holes."""

    area: Area
    erase: bool = False
    sector: Annotated[str, Field(pattern=f"^({'|'.join(SECTORS)})$")] | None = None
    radius_px: float = Field(default=0, ge=0, le=2000)
    paths: tuple[Annotated[tuple[_Point, ...], Field(min_length=1)], ...] = ()

    @classmethod
    def from_mask(cls, area: Area, mask: Mask) -> Self:
        """Return the stroke that paints exactly `mask`."""
        return cls(area=area, paths=trace_outlines(mask))


class PlanDraft(BaseModel, frozen=True):
    eye: Side
    fovea: _Point | None = None
    disc: _Point | None = None
    """None selects the detected point."""
    um_per_px: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    confirmed: bool = False
    """Whether the surgeon has confirmed the eye and the fovea."""
    strokes: tuple[Stroke, ...] = Field(default=(), max_length=_MAX_STROKES)
    scars_reviewed: bool = False
    settings: Settings = Settings()
    spots: tuple[_Point, ...] = Field(default=(), max_length=MAX_PLAN_SPOTS)
    pattern: Pattern | None = None
    """The pattern that placed the spots; None once they are edited."""
    covered_strokes: tuple[int, ...] | None = Field(default=None, validate_default=True)
    """Checksums of the oedema strokes when spots were last placed. None takes the current ones."""
    note: str = Field(default="", max_length=600, pattern=r"^[^\x00]*$")
    """The note for the signature, as typed so far."""

    @field_validator("covered_strokes")
    @classmethod
    def _default_covered_strokes(
        cls, checksums: tuple[int, ...] | None, info: ValidationInfo
    ) -> tuple[int, ...] | None:
        if not info.data.get("spots"):
            return None
        return _hash_oedema(info.data.get("strokes", ())) if checksums is None else checksums

    @property
    def has_unplanned_oedema(self) -> bool:
        """Whether oedema was added after the spots were placed."""
        covered = self.covered_strokes
        return covered is not None and not set(_hash_oedema(self.strokes)).issubset(covered)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            detail = error.errors()[0]
            location = ".".join(map(str, detail["loc"])) or "the plan"
            if isinstance(cause := detail.get("ctx", {}).get("error"), InputError):
                raise cause from None
            message = f"{location}: {detail['msg']}."
            if location in _TYPED_FIELDS:
                label, requirement = _TYPED_FIELDS[location]
                message = f"{label} is {detail['input']}; it must be {requirement}."
            raise InputError(message, parameter=location, value=detail["input"]) from None

    def replace_fields(self, **fields: object) -> Self:
        return self.model_validate(dict(self) | fields)

    def apply_pattern(self, planner: Planner, pattern: Pattern) -> Self:
        spots = planner.place_spots(pattern).tolist()
        return self.replace_fields(spots=spots, pattern=pattern, covered_strokes=None)

    def trace_exclusions(self, plan: Plan) -> Exclusions:
        """Return the scars and no-go areas painted in this draft, of which `plan` was made."""
        fovea, disc, size = plan.fovea, plan.disc, plan.photograph.size
        frame = RetinalFrame((fovea.x, fovea.y), (disc.x, disc.y), disc.diameter_px, plan.um_per_px)
        return Exclusions.from_masks(
            rasterise_strokes(self.strokes, "scars", frame, size),
            rasterise_strokes(self.strokes, "no_go", frame, size),
        )


def _hash_oedema(strokes: Sequence[Stroke]) -> tuple[int, ...]:
    """Return a checksum of each stroke that adds oedema."""
    additions = (stroke for stroke in strokes if stroke.area == "oedema" and not stroke.erase)
    return tuple(zlib.crc32(stroke.model_dump_json().encode()) for stroke in additions)


@dataclass(frozen=True, slots=True, eq=False)
class AnalysedFundus:
    """A photograph's record and its detected anatomy."""

    record: PhotographRecord
    anatomy: Anatomy
    recorded_um_per_px: float | None = None

    def build_frame(self, draft: PlanDraft) -> RetinalFrame:
        return build_frame(
            self.anatomy,
            fovea=draft.fovea,
            confirmed=draft.confirmed,
            disc=draft.disc,
            um_per_px=draft.um_per_px,
            recorded_um_per_px=self.recorded_um_per_px,
            eye=draft.eye,
        )

    def build_planner(self, draft: PlanDraft, earlier: Sequence[Plan] = ()) -> Planner:
        frame = self.build_frame(draft)
        marks = MarkedAreas(
            oedema=rasterise_strokes(draft.strokes, "oedema", frame, self.record.size),
            scars=rasterise_strokes(draft.strokes, "scars", frame, self.record.size),
            no_go=rasterise_strokes(draft.strokes, "no_go", frame, self.record.size),
            inherited=inherit_exclusions(earlier, frame, self.record),
        )
        # In an editor, marking one scar is not saying that there are no more.
        site = replace(build_site(self.anatomy, frame, marks), scars_reviewed=draft.scars_reviewed)
        return Planner(site, draft.settings, self.record)


def rasterise_strokes(
    strokes: Sequence[Stroke], area: Area, frame: RetinalFrame, size: tuple[int, int]
) -> Mask | None:
    """Return the mask of the `strokes` for `area`, or None if it is empty."""
    mask = np.zeros(size[::-1], np.uint8)
    for stroke in filter(lambda stroke: stroke.area == area, strokes):
        paths = [np.round([*path, path[-1]]).astype(np.int32) for path in stroke.paths]
        level = int(not stroke.erase)
        if stroke.sector:
            mask[build_sector_mask([stroke.sector], frame, size)] = level
        elif stroke.radius_px:
            cv2.polylines(mask, paths, False, level, max(round(2 * stroke.radius_px), 1))
        elif paths:
            cv2.fillPoly(mask, paths, level)
    return mask.view(bool) if mask.any() else None
