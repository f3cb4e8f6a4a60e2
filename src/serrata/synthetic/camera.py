"""Render a synthetic retina as a wide-field contact camera would."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.synthetic.anatomy import FOVEA_DD
from serrata.synthetic.retina import DD_PX, MAP_CENTRE, SyntheticRetina, generate_noise_field

VIEWS = {
    "disc": (1.0, 0.0),
    "temporal": (6.9, 0.0),
    "nasal": (-6.8, 0.0),
    "superior": (0.5, -5.5),
    "inferior": (0.5, 5.5),
}
"""The centre of each view, in disc diameters temporal to the disc and below it."""

_SIZE = (640, 480)
_CENTRE = (np.array(_SIZE) - 1) / 2
_FIELD_RADIUS_PX = 315


class SyntheticDisc(NamedTuple):
    x: float
    y: float
    diameter_px: float


@dataclass(frozen=True, slots=True)
class SyntheticPhotograph:
    """A view and its ground truth, in pixels, x right and y down, even outside the frame."""

    pixels: NDArray[np.uint8]
    disc: SyntheticDisc
    disc_visible: bool
    """Whether the disc's centre is in the field."""
    fovea: tuple[float, float]
    masks: Mapping[str, NDArray[np.bool_]]


def render_photograph(
    retina: SyntheticRetina,
    view: str | tuple[float, float] = "disc",
    *,
    seed: int = 0,
    rotation_degrees: float = 0,
    caption: bool = True,
) -> SyntheticPhotograph:
    """Render one of `VIEWS`, or centre on (x right, y down) in disc diameters from the disc.

    `seed` changes only the lighting and the noise. A positive rotation rotates the retina
    anticlockwise.
    """
    centre = _resolve_view_centre(retina, view) * DD_PX + MAP_CENTRE
    to_frame = cv2.getRotationMatrix2D(centre.tolist(), rotation_degrees, 1)
    to_frame[:, 2] += _CENTRE - centre
    # Noise shared between two photographs would register them, whatever they showed.
    rng = np.random.default_rng(
        [seed, retina.seed, zlib.crc32(to_frame.round(3).tobytes()), retina.temporal + 1]
    )
    scene = cv2.warpAffine(retina.pixels, to_frame, _SIZE, borderMode=cv2.BORDER_REPLICATE)
    pixels = _add_camera_effects(scene, rng)
    if caption:
        cv2.putText(
            pixels, "DRAWN", (8, 471), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (200,) * 3, 1, cv2.LINE_AA
        )

    field = _compute_distance_from_centre() <= _FIELD_RADIUS_PX
    masks = {
        name: field
        & (cv2.warpAffine(mask.view(np.uint8), to_frame, _SIZE, flags=cv2.INTER_NEAREST) > 0)
        for name, mask in retina.masks.items()
    }
    x, y = (to_frame @ (MAP_CENTRE, MAP_CENTRE, 1)).tolist()
    fovea = to_frame @ (MAP_CENTRE + retina.temporal * FOVEA_DD * DD_PX, MAP_CENTRE, 1)
    visible = 0 <= round(x) < _SIZE[0] and 0 <= round(y) < _SIZE[1] and field[round(y), round(x)]
    return SyntheticPhotograph(
        pixels, SyntheticDisc(x, y, DD_PX), bool(visible), tuple(fovea.tolist()), masks
    )


def _resolve_view_centre(
    retina: SyntheticRetina, view: str | tuple[float, float]
) -> NDArray[np.float64]:
    if not isinstance(view, str):
        return np.array(view, float)
    if view not in VIEWS:
        raise InputError(f"There is no view {view!r}: use {', '.join(VIEWS)} or an (x, y) centre.")
    return np.array(VIEWS[view]) * (retina.temporal, 1)


def _add_camera_effects(scene: MatLike, rng: Generator) -> NDArray[np.uint8]:
    """Add haze, uneven illumination, the field's rim and sensor noise."""
    distance = _compute_distance_from_centre()
    radius_squared = np.square(distance / _FIELD_RADIUS_PX)
    haze = np.clip(
        0.06 + 0.12 * radius_squared + 0.04 * generate_noise_field(rng, (4, 3), _SIZE), 0, 1
    )
    illumination = (
        rng.uniform(0.96, 1.03)
        + 0.03 * generate_noise_field(rng, (3, 3), _SIZE)
        - 0.4 * radius_squared**2
    )
    aperture = np.clip((_FIELD_RADIUS_PX - distance) / 2 + 0.5, 0, 1)
    noise = 0.7 * generate_noise_field(rng, (400, 300), _SIZE)
    planes = [
        ((plane + (haze_level - plane.astype(np.float32)) * haze) * illumination + noise) * aperture
        for plane, haze_level in zip(cv2.split(scene), (140, 135, 80), strict=True)
    ]
    return np.asarray(cv2.convertScaleAbs(cv2.merge(planes)), np.uint8)


@cache
def _compute_distance_from_centre() -> NDArray[np.float32]:
    y, x = np.ogrid[: _SIZE[1], : _SIZE[0]]
    return np.hypot(x - _CENTRE[0], y - _CENTRE[1]).astype(np.float32)
