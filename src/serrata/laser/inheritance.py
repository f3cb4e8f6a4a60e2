"""Carry the burns, scars and no-go areas of earlier plans over to the current photograph."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from serrata.errors import InputError
from serrata.laser.exclusions import Burn, Exclusions, Inheritance, Outline
from serrata.laser.frame import Mask, Points, RetinalFrame
from serrata.laser.plan import PhotographRecord, Plan

_MAX_SCALE_RATIO = 40


class _Similarity(NamedTuple):
    """The transform z → factor · z + offset, on pixels written as complex numbers."""

    factor: complex = 1
    offset: complex = 0

    def transform_points(self, points_px: ArrayLike) -> Points:
        mapped = np.reshape(points_px, (-1, 2)) @ (1, 1j) * self.factor + self.offset
        return np.column_stack([mapped.real, mapped.imag])


def inherit_exclusions(
    earlier_plans: Sequence[Plan], frame: RetinalFrame, photograph: PhotographRecord
) -> Inheritance:
    """Map each plan's spots and `exclusions` to `photograph`, and merge them.

    A plan made on another photograph is registered by its fovea and disc.
    """
    transforms = [_register_plan(plan, frame, photograph) for plan in earlier_plans]
    sources = [_collect_exclusions(plan) for plan in earlier_plans]
    pairs = list(zip(sources, transforms, strict=True))
    burns = (_move_burn(burn, transform) for source, transform in pairs for burn in source.burns)
    return Inheritance(
        scars=_rasterise_outlines(
            [(source.scars, transform) for source, transform in pairs], photograph.size
        ),
        no_go=_rasterise_outlines(
            [(source.no_go, transform) for source, transform in pairs], photograph.size
        ),
        burns=tuple(dict.fromkeys(burns)),
    )


def _collect_exclusions(plan: Plan) -> Exclusions:
    """Return what `plan` avoided, with its own spots added to the burns."""
    avoided = plan.exclusions or Exclusions()
    own_burns = (
        Burn(x=spot.x, y=spot.y, spot_um=plan.settings.spot_um, margin_um=plan.margin_um)
        for spot in plan.spots
    )
    return avoided.model_copy(update={"burns": (*avoided.burns, *own_burns)})


def _register_plan(plan: Plan, frame: RetinalFrame, photograph: PhotographRecord) -> _Similarity:
    if plan.photograph.sha256 == photograph.sha256:
        return _Similarity()
    name = plan.photograph.name
    if plan.eye != frame.eye:
        raise InputError(
            f"The earlier plan on {name} is of a {plan.eye} eye, and this is a {frame.eye} eye."
        )
    if plan.fovea.source != "confirmed":
        raise InputError(
            f"The earlier plan is on another photograph, {name}, and its fovea was never "
            "confirmed, so its spots cannot be placed on this one. Mark them as scars."
        )
    earlier_fovea, earlier_disc = (complex(point.x, point.y) for point in (plan.fovea, plan.disc))
    fovea, disc = complex(*frame.fovea), complex(*frame.disc)
    if abs(earlier_disc - earlier_fovea) * _MAX_SCALE_RATIO < abs(disc - fovea):
        raise InputError(
            f"The earlier plan on {name} has its disc {abs(earlier_disc - earlier_fovea):.0f} "
            "pixels from its fovea, so it cannot be registered. Give the plan.json as exported."
        )
    factor = (disc - fovea) / (earlier_disc - earlier_fovea)
    return _Similarity(factor, fovea - factor * earlier_fovea)


def _move_burn(burn: Burn, transform: _Similarity) -> Burn:
    ((x, y),) = transform.transform_points((burn.x, burn.y)).round(3).tolist()
    return burn.model_copy(update={"x": x, "y": y})


def _rasterise_outlines(
    areas: Sequence[tuple[Sequence[Outline], _Similarity]], size: tuple[int, int]
) -> Mask | None:
    """Return the union of the transformed `areas`, or None if none lies in the photograph."""
    mask = np.zeros(size[::-1], np.uint8)
    for outlines, transform in areas:
        if not outlines:
            continue
        polygons = [transform.transform_points(line).round().astype(np.int32) for line in outlines]
        cv2.fillPoly(mask, polygons, 1)
        if transform != _Similarity():
            # Cover half the diagonal of a source pixel, and the rounding of the vertices.
            thickness = 2 * math.ceil((abs(transform.factor) + 1) / math.sqrt(2))
            closed = [np.vstack([polygon, polygon[:1]]) for polygon in polygons]
            cv2.polylines(mask, closed, False, 1, thickness)
    return mask.view(bool) if mask.any() else None
