"""Construction of a `RetinalFrame` from detected and marked landmarks, with plausibility checks."""

import math

import numpy as np

from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.laser.frame import Point, RetinalFrame
from serrata.laser.limits import DISC_TO_FOVEA_UM, SCALE_UNCERTAINTY
from serrata.vision.macula import AdultDisc, Anatomy, Fovea
from serrata.vision.regions import contains_points

_PLAUSIBLE_DISC_TO_FOVEA_UM = 3300, 6500
_MAX_TRUSTED_DISC_TO_FOVEA_UM = DISC_TO_FOVEA_UM * (1 + 2 * SCALE_UNCERTAINTY)
"""A scale that is too large shrinks the foveal ring, whether it is typed or in the file."""
_PLAUSIBLE_DISC_TO_FOVEA_DD = 1.5, 4.5
_LARGE_DISC_DF = 0.45
_MAX_TILT_DEGREES = 40
_MIN_UM_PER_PX, _MAX_UM_PER_PX = 1, 40
_MAX_MARK_OFFSET_DF = 0.075
"""About 350 µm. A smaller input error leaves every spot centre outside the foveola."""


def build_frame(
    anatomy: Anatomy,
    *,
    fovea: Point | None = None,
    confirmed: bool = True,
    disc: Point | None = None,
    um_per_px: float | None = None,
    recorded_um_per_px: float | None = None,
    eye: Side | None = None,
) -> RetinalFrame:
    """Build the frame from `fovea`, `disc` and `um_per_px`, with `anatomy` as the fallback.

    An implausible `um_per_px` or `recorded_um_per_px` is replaced by the estimate, with a note.
    Unless `confirmed`, a marked `fovea` keeps the detected fovea's uncertainty.
    """
    fovea_px, disc_px = (
        _resolve_landmark("fovea", fovea, anatomy.fovea),
        _resolve_landmark("disc", disc, anatomy.disc),
    )
    _require_in_view(anatomy, fovea_px)
    distance_px = math.dist(fovea_px, disc_px)
    diameter_px = _LARGE_DISC_DF * distance_px
    if anatomy.disc and _measure_offset_px(disc_px, anatomy.disc) < anatomy.disc.diameter_px / 2:
        diameter_px = anatomy.disc.diameter_px
    _require_plausible_landmarks(fovea_px, disc_px, diameter_px)

    notes, queried_um_per_px = [], None
    if (
        um_per_px
        and _resolve_scale(distance_px, um_per_px) * distance_px > _MAX_TRUSTED_DISC_TO_FOVEA_UM
    ):
        queried_um_per_px, um_per_px = um_per_px, None
        notes.append(
            f"The scale of {queried_um_per_px:g} µm per pixel does not fit this eye, whose "
            f"estimate is {DISC_TO_FOVEA_UM / distance_px:.2f}. Check it. The plan uses the "
            "estimate, which keeps the wider foveal ring."
        )
    elif um_per_px is None and recorded_um_per_px:
        recorded_um = recorded_um_per_px * distance_px
        if _PLAUSIBLE_DISC_TO_FOVEA_UM[0] <= recorded_um <= _MAX_TRUSTED_DISC_TO_FOVEA_UM:
            um_per_px = recorded_um_per_px
        else:
            notes.append(
                f"The file's scale of {recorded_um_per_px:g} µm per pixel does not fit this eye, "
                "so the scale is estimated."
            )
    scale = _resolve_scale(distance_px, um_per_px)
    rival, detected = None, anatomy.fovea
    if detected and _measure_offset_px(fovea_px, detected) > _MAX_MARK_OFFSET_DF * distance_px:
        rival = detected.x, detected.y
        notes.append(
            _describe_disagreement("fovea", fovea_px, detected, scale, "Spots keep clear of both")
        )
    if (
        anatomy.disc
        and _measure_offset_px(disc_px, anatomy.disc) > _MAX_MARK_OFFSET_DF * distance_px
    ):
        notes.append(
            _describe_disagreement(
                "disc", disc_px, anatomy.disc, scale, "The plan follows the mark"
            )
        )

    confirmed = confirmed and fovea is not None
    error_df = detected.error_df if detected and not confirmed else 0
    frame = RetinalFrame(
        fovea_px,
        disc_px,
        diameter_px,
        scale,
        scale_from_device=um_per_px is not None,
        fovea_confirmed=confirmed,
        fovea_error_um=error_df * distance_px * scale,
        disc_marked=disc is not None,
        notes=tuple(notes),
        rival_fovea=rival,
        queried_um_per_px=queried_um_per_px,
    )
    if eye and eye != frame.eye:
        raise InputError(
            f"This is given as the {eye} eye, but its fovea lies {eye} of its disc, as in a "
            f"{frame.eye} eye. Check the eye, and that the photograph is not mirrored or inverted.",
            parameter="eye",
            value=eye,
        )
    return frame


def _resolve_landmark(name: str, marked: Point | None, detected: Fovea | AdultDisc | None) -> Point:
    if marked is not None:
        return float(marked[0]), float(marked[1])
    if detected is None:
        raise InputError(
            f"The {name} cannot be found in this photograph. Take another, or mark it with "
            f"`{name}`.",
            parameter=name,
        )
    return detected.x, detected.y


def _measure_offset_px(point: Point, detected: Fovea | AdultDisc) -> float:
    return math.dist(point, (detected.x, detected.y))


def _describe_disagreement(
    name: str, mark: Point, detected: Fovea | AdultDisc, um_per_px: float, result: str
) -> str:
    return (
        f"The marked {name} is {_measure_offset_px(mark, detected) * um_per_px:,.0f} µm from the "
        f"automatic one, at {detected.x:.0f},{detected.y:.0f}. {result}: look again."
    )


def _require_in_view(anatomy: Anatomy, fovea: Point) -> None:
    on_canvas = anatomy.placement.to_canvas(fovea)
    if not ((np.abs(on_canvas) < 1e6).all() and contains_points(anatomy.field, on_canvas)):
        width, height = anatomy.placement.photograph_size
        raise InputError(
            f"The fovea at {fovea[0]:.0f},{fovea[1]:.0f} is outside the retina of this "
            f"{width}×{height} photograph. Mark it in pixels from the top left, x first.",
            parameter="fovea",
            value=fovea,
        )


def _require_plausible_landmarks(fovea: Point, disc: Point, diameter_px: float) -> None:
    landmarks = (
        f"The fovea at {fovea[0]:.0f},{fovea[1]:.0f} and the disc at {disc[0]:.0f},{disc[1]:.0f}"
    )
    minimum, maximum = _PLAUSIBLE_DISC_TO_FOVEA_DD
    distance_dd = math.dist(fovea, disc) / max(diameter_px, 1)
    if not minimum <= distance_dd <= maximum:
        raise InputError(
            f"{landmarks} are {distance_dd:.1f} disc diameters apart; in an adult they are "
            f"{minimum} to {maximum}. Mark whichever is wrong."
        )
    tilt = math.degrees(math.atan2(abs(fovea[1] - disc[1]), abs(fovea[0] - disc[0])))
    if tilt > _MAX_TILT_DEGREES:
        raise InputError(
            f"{landmarks} lie {tilt:.0f}° from level, and beyond {_MAX_TILT_DEGREES}° the temporal "
            "side is in doubt. Turn the photograph upright, or mark whichever is wrong."
        )


def _resolve_scale(distance_px: float, um_per_px: float | None) -> float:
    minimum, maximum = (um / distance_px for um in _PLAUSIBLE_DISC_TO_FOVEA_UM)
    if um_per_px is not None and not minimum <= um_per_px <= maximum:
        raise InputError(
            f"A scale of {um_per_px:g} µm per pixel puts the fovea {um_per_px * distance_px:,.0f} "
            f"µm from the disc. For this photograph it must be from {minimum:.2f} to "
            f"{maximum:.2f}. Check that it is in microns, and the photograph has not been resized.",
            parameter="um_per_px",
            value=um_per_px,
        )
    scale = um_per_px or DISC_TO_FOVEA_UM / distance_px
    if scale > _MAX_UM_PER_PX:
        raise InputError(
            f"A pixel of this photograph spans {scale:.0f} µm, and beyond {_MAX_UM_PER_PX} µm "
            "small vessels do not show. Export it at its full size."
        )
    if scale < _MIN_UM_PER_PX:
        raise InputError(
            f"The disc is {distance_px:,.0f} pixels from the fovea, which is farther than in any "
            "photograph. Mark whichever is wrong."
        )
    return scale
