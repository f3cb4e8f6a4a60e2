"""A synthetic adult macula, whose anatomy is known without a network."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from serrata.io.eyes import Side
from serrata.vision.field import CanvasTransform
from serrata.vision.macula import AdultDisc, Anatomy, Fovea

_CANVAS_PX = 1024
_FIELD_UM = 13_312
_DISC_UM = 4730, -534
"""Nasal and down from the fovea, which makes 4760 µm."""
_DISC_DIAMETER_UM = 1800
_COLOURS = {
    "disc": (250, 215, 150),
    "vessels": (130, 30, 20),
    "hard_exudates": (245, 215, 90),
    "soft_exudates": (230, 190, 160),
    "haemorrhages": (115, 25, 15),
}


@dataclass(frozen=True, slots=True, eq=False)
class SyntheticMacula:
    pixels: NDArray[np.uint8]
    anatomy: Anatomy
    um_per_px: float


def generate_macula(
    seed: int = 0, eye: Side = "right", size_px: int = _CANVAS_PX, fovea_error_df: float = 0.06
) -> SyntheticMacula:
    """Generate a square photograph centred on the fovea. `seed` fixes the eye at any size."""
    rng = np.random.default_rng(seed)
    nasal = 1 if eye == "right" else -1
    planes = {name: np.zeros((_CANVAS_PX,) * 2, np.uint8) for name in _COLOURS}
    canvas_um = _FIELD_UM / _CANVAS_PX

    def convert_to_px(points_um: ArrayLike) -> NDArray[np.int32]:
        pixels = np.asarray(points_um) * np.array([nasal, 1]) / canvas_um + _CANVAS_PX / 2
        return pixels.round().astype(np.int32)

    def paint_circle(name: str, centre_um: ArrayLike, radius_um: float) -> None:
        cv2.circle(
            planes[name], convert_to_px(centre_um).tolist(), round(radius_um / canvas_um), 1, -1
        )

    paint_circle("disc", _DISC_UM, _DISC_DIAMETER_UM / 2)
    fraction = np.linspace(0, 1, 80)
    for side in (-1, 1):
        rise = side * 4000 * np.sin(2 * fraction) ** 0.6
        arcade = np.column_stack([-9000 * fraction**1.3, rise]) + _DISC_UM
        cv2.polylines(planes["vessels"], [convert_to_px(arcade)], False, 1, 8)
        for start in arcade[12::11]:
            branch = np.outer(1 - rng.uniform(0.5, 0.8) * fraction, start)
            branch += 120 * np.sin(np.outer(fraction, rng.uniform(4, 12, 2)))
            cv2.polylines(planes["vessels"], [convert_to_px(branch)], False, 1, 2)
    for name, count in {"hard_exudates": 6, "soft_exudates": 1, "haemorrhages": 4}.items():
        for _ in range(count):
            paint_circle(name, rng.uniform(-2800, 2800, 2), rng.uniform(30, 140))

    radius = np.hypot(*(np.indices((_CANVAS_PX,) * 2) - _CANVAS_PX / 2)) * canvas_um
    field = radius < 0.49 * _FIELD_UM
    shade = field * (1 - 0.35 * np.exp(-((radius / 700) ** 2)))
    image = (shade[..., None] * (205, 95, 45)).astype(np.uint8)
    masks = {name: plane.view(bool) & field for name, plane in planes.items()}
    for name, mask in masks.items():
        image[mask] = _COLOURS[name]

    step = size_px / _CANVAS_PX
    placement = CanvasTransform((size_px, size_px), (step / 2 - 0.5,) * 2, (step, step))
    fovea, disc = placement.to_photograph(convert_to_px([(0, 0), _DISC_UM])).tolist()
    um_per_px = canvas_um / step
    anatomy = Anatomy(
        placement,
        field,
        masks,
        AdultDisc(disc[0], disc[1], _DISC_DIAMETER_UM / um_per_px),
        Fovea(fovea[0], fovea[1], fovea_error_df),
    )
    pixels = np.asarray(cv2.resize(image, (size_px, size_px)), np.uint8)
    return SyntheticMacula(pixels, anatomy, um_per_px)
