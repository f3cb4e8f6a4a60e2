"""Oedema masks from ETDRS sectors or an OCT thickness map, at the photograph's size."""

import re
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.laser.frame import Mask, Points, RetinalFrame
from serrata.laser.limits import require_microns

ETDRS_RADII_UM = 500, 1500, 3000
_RINGS = {"inner": ETDRS_RADII_UM[:2], "outer": ETDRS_RADII_UM[1:]}
_DEGREES_FROM_TEMPORAL = {"superior": -90, "nasal": 180, "inferior": 90, "temporal": 0}
SECTORS = ("centre", *(f"{ring}-{side}" for ring in _RINGS for side in _DEGREES_FROM_TEMPORAL))
_SECTOR_GROUPS = {
    "all": SECTORS,
    "center": ("centre",),
    "central": ("centre",),
    **{word: tuple(s for s in SECTORS if word in s) for word in (*_RINGS, *_DEGREES_FROM_TEMPORAL)},
    **{sector: (sector,) for sector in SECTORS},
}
_MAX_RESIDUAL_UM = 150
_MIN_LANDMARK_SPREAD_UM = 300
_MAX_THICKNESS_UM = 2000
_PLAUSIBLE_MAP_UM = 2_000, 25_000


def parse_sectors(names: Iterable[str]) -> tuple[str, ...]:
    """Expand `names` such as "Inner temporal", "outer", "nasal" or "all" to `SECTORS`."""
    selected: set[str] = set()
    for name in filter(str.strip, ",".join(names).split(",")):
        if (key := re.sub(r"[\s_-]+", "-", name.strip().lower())) not in _SECTOR_GROUPS:
            raise InputError(
                f"{name!r} is not an ETDRS sector. Choose from {', '.join(SECTORS)}; or name a "
                "ring (inner), a side (temporal) or all.",
                parameter="sectors",
                value=name,
            )
        selected.update(_SECTOR_GROUPS[key])
    return tuple(sector for sector in SECTORS if sector in selected)


def build_sector_mask(names: Iterable[str], frame: RetinalFrame, size: tuple[int, int]) -> Mask:
    mask = np.zeros(size[::-1], np.uint8)
    for sector in parse_sectors(names):
        if sector == "centre":
            outline = _sample_arc(ETDRS_RADII_UM[0], 0, 180)
        else:
            ring, side = sector.split("-")
            inner, outer = (_sample_arc(r, _DEGREES_FROM_TEMPORAL[side], 45) for r in _RINGS[ring])
            outline = np.vstack([inner, outer[::-1]])
        corners = frame.to_px(outline * (frame.temporal_sign, 1))
        cv2.fillPoly(mask, [np.round(corners).astype(np.int32)], 1)
    return mask.view(bool)


def _sample_arc(radius_um: float, middle_degrees: int, half_degrees: int) -> Points:
    angles = np.radians(np.arange(-half_degrees, half_degrees + 1) + middle_degrees)
    return radius_um * np.column_stack([np.cos(angles), np.sin(angles)])


def threshold_thickness_map(
    thickness_um: NDArray[np.float32],
    on_map: Points,
    on_photograph: Points,
    thicker_than_um: float,
    frame: RetinalFrame,
    size: tuple[int, int],
) -> Mask:
    """Register `thickness_um` by its landmarks, and mask where it exceeds `thicker_than_um`."""
    require_microns("The threshold of thickness", thicker_than_um, 150, 1000, "thicker_than_um")
    measured = thickness_um[thickness_um > 0]
    median_um = float(np.median(measured)) if measured.size else 0
    require_microns("The map's median thickness", median_um, 100, 1200, "thickness")
    if (thickest := measured.max()) > _MAX_THICKNESS_UM:
        raise InputError(
            f"The map holds {thickest:g}, and no retina is over {_MAX_THICKNESS_UM} µm thick. If "
            "that marks where nothing was measured, write 0 there."
        )
    matrix = _fit_affine_transform(on_map, on_photograph, frame.um_per_px)
    sides_um = np.linalg.norm(matrix[:, :2], axis=0) * thickness_um.shape[::-1] * frame.um_per_px
    minimum, maximum = _PLAUSIBLE_MAP_UM
    if not ((minimum <= sides_um) & (sides_um <= maximum)).all():
        raise InputError(
            f"The landmarks make the map {sides_um[0] / 1000:.1f}×{sides_um[1] / 1000:.1f} mm; "
            f"each side must be from {minimum // 1000} to {maximum // 1000} mm. Give them in the "
            "map's own columns and rows, and the photograph's own pixels."
        )
    registered = cv2.warpAffine(np.nan_to_num(thickness_um), matrix, size)
    return np.asarray(registered > thicker_than_um)


def _fit_affine_transform(on_map: Points, on_photograph: Points, um_per_px: float) -> Points:
    """Fit the map-to-photograph matrix. It is affine, since OCT pixels are not square."""
    # Any three pairs fit exactly, so it takes a fourth to show a mistake.
    if len(on_map) < 4:
        raise InputError(f"There are {len(on_map)} pairs of landmarks; at least 4 are needed.")
    spread_um = np.sqrt(max(np.linalg.eigvalsh(np.cov(on_photograph.T))[0], 0)) * um_per_px
    if spread_um < _MIN_LANDMARK_SPREAD_UM:
        raise InputError("The landmarks lie close to one line. Choose some all around the fovea.")
    homogeneous = np.column_stack([on_map, np.ones(len(on_map))])
    fit = np.linalg.lstsq(homogeneous, on_photograph)[0]
    errors_um = np.linalg.norm(homogeneous @ fit - on_photograph, axis=1) * um_per_px
    if errors_um.max() > _MAX_RESIDUAL_UM:
        raise InputError(
            f"The landmarks disagree: pair {errors_um.argmax() + 1} is {errors_um.max():,.0f} µm "
            f"from where the fit puts it, and the limit is {_MAX_RESIDUAL_UM} µm. Check each pair."
        )
    return np.ascontiguousarray(fit.T)
