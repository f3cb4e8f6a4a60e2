"""The treatment site of one eye: its detected anatomy and the surgeon's marked areas."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from serrata.errors import InputError
from serrata.laser.clarity import check_vessel_visibility
from serrata.laser.exclusions import Exclusions, Inheritance
from serrata.laser.frame import Mask, Point, Points, RetinalFrame
from serrata.laser.limits import DISC_TO_FOVEA_UM, FOVEA_CLEARANCE_UM
from serrata.vision.field import CanvasTransform
from serrata.vision.macula import Anatomy

_MAX_MASK_PIXEL_UM = 20
"""Larger pixels are split, since distances treat a pixel as a small round dot."""


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    mask: Mask
    placement: CanvasTransform


@dataclass(frozen=True, slots=True, eq=False)
class MarkedAreas:
    """The surgeon's masks. Each covers the whole photograph, at any resolution."""

    oedema: Mask | None = None
    scars: Mask | None = None
    no_scars: bool = False
    """Whether the surgeon states that there are no scars, apart from inherited ones."""
    no_go: Mask | None = None
    inherited: Inheritance = field(default_factory=Inheritance)


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    frame: RetinalFrame
    photograph_size: tuple[int, int]
    view: Layer
    oedema: Layer
    disc: Layer
    obstacles: Mapping[str, Layer]
    """Vessels and lesions, and `scars`, `no_go` and `rival_fovea` where there are any."""
    exclusions: Exclusions
    """The scars, no-go areas and burns, whether marked now or inherited."""
    scars_reviewed: bool
    notes: tuple[str, ...]

    @property
    def burn_centres_px(self) -> dict[float, Points]:
        """The centres of the earlier burns, grouped by their reach in microns."""
        burns = self.exclusions.burns
        return {
            reach_um: np.array([(burn.x, burn.y) for burn in burns if burn.reach_um == reach_um])
            for reach_um in {burn.reach_um for burn in burns}
        }

    @property
    def to_confirm(self) -> tuple[str, ...]:
        """The names of the inputs that must be confirmed before a plan stops being a draft."""
        confirmations = {"fovea": self.frame.fovea_confirmed, "scars": self.scars_reviewed}
        return tuple(name for name, is_confirmed in confirmations.items() if not is_confirmed)


def build_site(anatomy: Anatomy, frame: RetinalFrame, marks: MarkedAreas) -> Site:
    """Combine `anatomy` and `marks` into layers. Without oedema, no spot can be placed."""
    if marks.no_scars and marks.scars is not None and marks.scars.any():
        raise InputError("Scars are marked, and also said to be absent. Give one or the other.")
    size = anatomy.placement.photograph_size
    view = Layer(anatomy.field, anatomy.placement)
    detected = {name: Layer(mask, anatomy.placement) for name, mask in anatomy.masks.items()}
    scars = _merge_masks(marks.scars, marks.inherited.scars, size)
    no_go = _merge_masks(marks.no_go, marks.inherited.no_go, size)
    areas = {"scars": scars, "no_go": no_go}
    marked = {
        name: _build_mask_layer(mask, size, frame)
        for name, mask in areas.items()
        if mask is not None
    }
    if frame.rival_fovea:
        marked["rival_fovea"] = _build_rival_fovea_layer(frame.rival_fovea, frame, anatomy)
    no_oedema = Layer(np.zeros_like(anatomy.field), anatomy.placement)
    return Site(
        frame,
        size,
        view,
        oedema=no_oedema if marks.oedema is None else _build_mask_layer(marks.oedema, size, frame),
        disc=detected.pop("disc"),
        obstacles=detected | marked,
        exclusions=Exclusions.from_masks(scars, no_go, marks.inherited.burns),
        scars_reviewed=marks.no_scars or marks.scars is not None,
        notes=frame.notes + check_vessel_visibility(anatomy, frame),
    )


def _build_rival_fovea_layer(fovea: Point, frame: RetinalFrame, anatomy: Anatomy) -> Layer:
    """Mask the clearance around the detected `fovea`, in case the marked one is mistyped.

    If it is the true fovea, it also sets the estimated scale.
    """
    estimated = DISC_TO_FOVEA_UM / math.dist(fovea, frame.disc)
    um_per_px = frame.um_per_px if frame.scale_from_device else estimated
    radius = frame.add_scale_margin(FOVEA_CLEARANCE_UM) / um_per_px / anatomy.placement.scale
    rows, columns = np.ogrid[: anatomy.field.shape[0], : anatomy.field.shape[1]]
    x, y = anatomy.placement.to_canvas(fovea)
    return Layer(np.hypot(columns - x, rows - y) <= radius, anatomy.placement)


def _merge_masks(marked: Mask | None, inherited: Mask | None, size: tuple[int, int]) -> Mask | None:
    """Return the union at the photograph's `size`. A partly marked pixel counts as marked."""
    if marked is None:
        return inherited
    _require_photograph_shape(marked, size)
    merged = cv2.resize(marked.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
    return merged if inherited is None else merged | inherited


def _require_photograph_shape(mask: Mask, size: tuple[int, int]) -> None:
    height, width = mask.shape
    if abs(size[0] * height / (size[1] * width) - 1) > 0.005:
        raise InputError(
            f"A {width}×{height} mask does not have the shape of its {size[0]}×{size[1]} "
            "photograph. Draw it over the whole photograph."
        )


def _build_mask_layer(mask: Mask, size: tuple[int, int], frame: RetinalFrame) -> Layer:
    _require_photograph_shape(mask, size)
    if (factor := math.ceil(size[0] / mask.shape[1] * frame.um_per_px / _MAX_MASK_PIXEL_UM)) > 1:
        mask = mask.repeat(factor, axis=0).repeat(factor, axis=1)
    step = size[0] / mask.shape[1], size[1] / mask.shape[0]
    origin = step[0] / 2 - 0.5, step[1] / 2 - 0.5
    return Layer(np.ascontiguousarray(mask, bool), CanvasTransform(size, origin, step))
