"""What a plan avoided because of the eye's history, stored so that a later plan can inherit it."""

from dataclasses import dataclass
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import BaseModel, Field

from serrata.laser.frame import Mask

_Coordinate = Annotated[int, Field(ge=0, le=100_000)]
Outline = Annotated[tuple[tuple[_Coordinate, _Coordinate], ...], Field(min_length=1)]
"""A closed polygon through the centres of border pixels. One inside another is a hole."""


class Burn(BaseModel, frozen=True, allow_inf_nan=False):
    """A spot of an earlier plan, with that plan's sizes. `x` and `y` are pixels."""

    x: float
    y: float
    spot_um: float = Field(gt=0, le=1000)
    margin_um: float = Field(ge=0, le=1000)

    @property
    def reach_um(self) -> float:
        """The distance from the centre to the farthest point that the burn may have touched."""
        return self.spot_um / 2 + self.margin_um


class Exclusions(BaseModel, frozen=True):
    """Scars, no-go areas and earlier burns, in the pixels of one plan's photograph."""

    scars: tuple[Outline, ...] = ()
    no_go: tuple[Outline, ...] = ()
    burns: tuple[Burn, ...] = ()

    @classmethod
    def from_masks(
        cls, scars: Mask | None, no_go: Mask | None, burns: tuple[Burn, ...] = ()
    ) -> Self:
        """Trace `scars` and `no_go`, which have the photograph's size, without loss."""
        return cls(scars=trace_outlines(scars), no_go=trace_outlines(no_go), burns=burns)


@dataclass(frozen=True, slots=True, eq=False)
class Inheritance:
    """The exclusions of all earlier plans, mapped to the current photograph."""

    scars: Mask | None = None
    no_go: Mask | None = None
    burns: tuple[Burn, ...] = ()


def trace_outlines(mask: Mask | None) -> tuple[Outline, ...]:
    """Return the polygons from which `cv2.fillPoly` reproduces `mask` exactly."""
    if mask is None:
        return ()
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return tuple(tuple(map(tuple, contour[:, 0].tolist())) for contour in contours)
