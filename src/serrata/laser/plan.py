"""A plan, as a Python value and as `plan.json`.

`x` and `y` are pixels of the upright photograph at its own size, x right and y down. `x_um` and
`y_um` run the same ways from the fovea.
"""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.io.opening import MEGABYTE, PathSource, get_source_path, translate_read_errors
from serrata.laser.exclusions import Exclusions
from serrata.laser.frame import Points
from serrata.laser.limits import Settings
from serrata.laser.prognosis.model import PlanPrognosis
from serrata.laser.safety import SafetyReport

if TYPE_CHECKING:
    from pandas import DataFrame

SIZE_COLUMNS = "spot_um", "pitch_um", "margin_um"
_MAX_PLAN_BYTES = 100 * MEGABYTE


class _PlanModel(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PhotographRecord(_PlanModel):
    name: str
    size: tuple[int, int]
    sha256: str


class FoveaRecord(_PlanModel):
    x: float
    y: float
    source: Literal["automatic", "confirmed"]
    error_um: float
    ring_um: float
    """No burn, even one off its target by the margin, comes nearer to x, y."""


class DiscRecord(_PlanModel):
    x: float
    y: float
    diameter_px: float
    source: Literal["automatic", "marked"]


class Spot(_PlanModel):
    x: float
    y: float
    x_um: float | None = None
    y_um: float | None = None


class SpotCoverage(_PlanModel):
    oedema_mm2: float
    """The area of oedema between the foveal ring and the outer limit."""
    treatable_mm2: float
    """The area in which a spot's centre may lie."""
    spots_per_mm2: float | None
    """The spot count divided by `oedema_mm2`."""
    gap_95_um: float | None
    """95% of the treatable region is this near to a spot."""
    gap_max_um: float | None


class Plan(_PlanModel):
    format: Literal[1, 2] = 2
    software: str
    status: Literal["draft", "confirmed"]
    to_confirm: tuple[str, ...]
    demonstration: bool = False
    """Whether the oedema is synthetic."""
    notes: tuple[str, ...]
    check: SafetyReport
    photograph: PhotographRecord
    eye: Side
    um_per_px: float
    scale_source: Literal["device", "estimated"]
    fovea: FoveaRecord
    disc: DiscRecord
    pattern: str | None
    """None for spots that were edited or imported."""
    spot_um: float
    pitch_um: float
    margin_um: float
    max_spots: int
    seed: int
    spots: tuple[Spot, ...]
    coverage: SpotCoverage
    features: dict[str, int | float | None]
    prognosis: PlanPrognosis | None = None
    avoids: tuple[str, ...]
    """Which of `scars`, `no_go` and `earlier` the surgeon gave, or the plan inherited."""
    masks: dict[str, str] = {}
    """Paths within the output directory."""
    exclusions: Exclusions | None = None
    """The geometry of `avoids`. None in a plan that was saved without them."""

    @property
    def settings(self) -> Settings:
        return Settings(self.spot_um, self.pitch_um, self.margin_um, self.max_spots, self.seed)

    @property
    def spots_px(self) -> Points:
        return np.array([(spot.x, spot.y) for spot in self.spots]).reshape(-1, 2)

    @property
    def summary(self) -> str:
        parts = [
            f"{self.eye} eye",
            f"{len(self.spots)} spot{'s' * (len(self.spots) != 1)}",
            self.pattern or "edited",
            self.status if self.check.passed else "FAILS its safety check",
        ]
        return ", ".join(parts + ["demonstration"] * self.demonstration)

    def __repr__(self) -> str:
        return f"<Plan: {self.summary}>"

    __str__ = __repr__

    def describe_violations(self) -> list[str]:
        """Return one line for each rule that is broken."""
        if not self.spots:
            return ["There are no spots"]
        return [
            f"Not {result.title[0].lower()}{result.title[1:]}: {result.format_spots()}"
            for result in self.check.broken
        ]

    def list_rows(self) -> list[dict[str, object]]:
        status = "demonstration" if self.demonstration else self.status
        shared = {name: getattr(self, name) for name in (*SIZE_COLUMNS, "eye")}
        shared["status"] = status if self.check.passed else "failed"
        return [
            {"spot": number, "x_px": spot.x, "y_px": spot.y, "x_um": spot.x_um, "y_um": spot.y_um}
            | shared
            for number, spot in enumerate(self.spots, 1)
        ]

    def to_dataframe(self) -> DataFrame:
        """Return a row per spot, with the columns of `spots.csv`. `status` may be "failed"."""
        from pandas import DataFrame

        return DataFrame(self.list_rows())


def read_plan(source: PathSource | Plan) -> Plan:
    if isinstance(source, Plan):
        return source
    path = get_source_path(source)
    with translate_read_errors(path, "plan", _MAX_PLAN_BYTES):
        try:
            return Plan.model_validate_json(path.read_text(encoding="utf-8-sig"), extra="forbid")
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{path} is not a plan.json that this version can read "
                f"({location or 'its text'}: {first['msg']}). Give the plan.json as exported, or a "
                "table of spots."
            ) from None
