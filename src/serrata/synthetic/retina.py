"""Paint an infant's retina as a flat map, with the disc at its centre."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.errors import InputError
from serrata.rop.findings import Eye
from serrata.synthetic.anatomy import (
    FOVEA_DD,
    ComplexPoints,
    SyntheticVessel,
    VascularBorder,
    generate_smooth_noise,
    generate_vessels,
)

DD_PX = 51.0
MAP_PX = 1536
MAP_CENTRE = (MAP_PX - 1) / 2
_DISC_OVAL = np.array([0.9, 1 / 0.9]) * DD_PX / 2
_LABEL_BRUSH_PX = 6
_RIDGE_WIDTH_PX = {1: 5, 2: 11, 3: 14}
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, slots=True)
class SyntheticRetina:
    seed: int
    eye: Eye
    stage: int
    border_dd: float
    tortuosity: float
    a_rop: bool
    pixels: NDArray[np.uint8]
    """RGB, upright, `DD_PX` pixels to the disc diameter."""
    masks: Mapping[str, NDArray[np.bool_]]

    @property
    def temporal(self) -> int:
        """The sign of x on the fovea's side of the disc."""
        return -1 if self.eye is Eye.RIGHT else 1


def generate_retina(
    *,
    seed: int,
    eye: Eye | str = Eye.RIGHT,
    stage: int = 0,
    border_dd: float | None = None,
    tortuosity: float = 0.0,
    a_rop: bool = False,
) -> SyntheticRetina:
    """Generate one eye; `seed` determines its vessels.

    The vessels end `border_dd` disc diameters temporal to the disc centre (by default 10, or 5 in
    A-ROP) and a little further out elsewhere. The ridge follows that border on the temporal side.
    `tortuosity` is 0 for normal vessels, 0.5 for pre-plus and 1 for marked plus, as in all A-ROP.
    """
    eye = Eye(eye)
    if border_dd is None:
        border_dd = 5.0 if a_rop else 10.0
    if stage not in ((0,) if a_rop else range(4)):
        raise InputError(f"Cannot draw stage {stage}: use 0 to 3, or 0 for A-ROP.")
    if not 2 <= border_dd <= 14:
        raise InputError(f"Cannot draw a border at {border_dd} disc diameters: use 2 to 14.")
    if not 0 <= tortuosity <= 1:
        raise InputError(f"Cannot draw a tortuosity of {tortuosity}: use 0 to 1.")
    tortuosity = 1.0 if a_rop else tortuosity

    # An infant's two eyes share a seed, and must not be mirror images.
    rng = np.random.default_rng([seed, eye is Eye.RIGHT])
    border = VascularBorder(border_dd, rng.uniform(0, 2 * np.pi, 4))
    pixels = _paint_background(rng, border)
    masks = {
        "disc": _paint_disc(pixels),
        "vessels": _paint_vessels(pixels, generate_vessels(rng, border, tortuosity)),
        "ridge": _paint_ridge(pixels, rng, border, stage) if stage else _make_blank_map(),
    }
    if eye is Eye.RIGHT:
        pixels = cv2.flip(pixels, 1)
        masks = {name: cv2.flip(mask, 1) for name, mask in masks.items()}
    labels = {name: np.asarray(mask, bool) for name, mask in masks.items()}
    return SyntheticRetina(
        seed, eye, stage, border_dd, tortuosity, a_rop, np.asarray(pixels), labels
    )


def generate_noise_field(rng: Generator, cells: tuple[int, int], size: tuple[int, int]) -> MatLike:
    """Generate smooth noise of `size`, from a random grid of `cells` (columns, rows)."""
    noise = rng.standard_normal(cells[::-1], np.float32)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def _paint_background(rng: Generator, border: VascularBorder) -> MatLike:
    size = MAP_PX // 8
    axis = np.linspace(-1, 1, size) * (MAP_CENTRE - 3.5) / DD_PX
    position = axis + 1j * axis[:, None]
    radius = np.abs(position)
    noise = generate_noise_field(rng, (14, 14), (size, size))
    border_distance = radius - border.compute_radius(np.angle(position))
    avascular = 0.5 + 0.5 * np.tanh((border_distance + 0.7 + 0.2 * noise) / 1.3)
    colour = np.full((size, size, 3), (208, 106, 38) + rng.uniform(-1, 1) * np.array([4, -12, -8]))
    for tint, opacity in (
        ((184, 132, 74), np.clip(radius / 10 + 0.12 * noise - 0.2, 0, 1)),
        ((250, 164, 54), np.exp(-((radius / 2.5) ** 2)) * (0.8 + 0.08 * noise)),
        ((142, 138, 96), avascular * (0.92 + 0.05 * noise)),
        ((150, 78, 32), 0.55 * np.exp(-(np.abs((position - FOVEA_DD) / 1.3) ** 2))),
        ((128, 58, 26), 0.3 * np.exp(-(np.abs((position - FOVEA_DD) / 0.35) ** 2))),
    ):
        colour += (np.array(tint) - colour) * opacity[..., None]

    half = (MAP_PX // 2,) * 2
    texture = _generate_choroid_texture(rng, half) * cv2.resize(
        (1 - 0.8 * avascular).astype(np.float32), half
    )
    planes = [
        cv2.multiply(cv2.resize(plane, half), 1 + depth * texture, dtype=cv2.CV_8U)
        for plane, depth in zip(
            cv2.split(colour.astype(np.float32)), (0.008, 0.02, 0.02), strict=True
        )
    ]
    return cv2.resize(cv2.merge(planes), (MAP_PX, MAP_PX))


def _generate_choroid_texture(rng: Generator, size: tuple[int, int]) -> MatLike:
    """Generate streaks that radiate from the disc, over mottled pigment."""
    axis = np.linspace(-1, 1, size[0], dtype=np.float32)
    x = axis + 0.004 * generate_noise_field(rng, (50, 50), size)
    y = axis[:, None] + 0.004 * generate_noise_field(rng, (50, 50), size)
    radius, bearing = cv2.cartToPolar(x, y)
    streaks = cv2.remap(
        generate_noise_field(rng, (60, 420), (120, 840)),
        radius * 80,
        bearing * 133,
        cv2.INTER_LINEAR,
    )
    return (
        # Pale streaks only: dark ones would pass for vessels.
        np.maximum(streaks, 0) * np.interp(radius, (0, 0.12, 0.6), (0, 1.9, 0.9)).astype(np.float32)
        + 0.7 * generate_noise_field(rng, (380, 380), size)
        + 0.7 * generate_noise_field(rng, (48, 48), size)
    )


def _paint_disc(pixels: MatLike) -> MatLike:
    window = slice(MAP_PX // 2 - 48, MAP_PX // 2 + 48)
    y, x = np.ogrid[window, window]
    radius = np.hypot((x - MAP_CENTRE) / _DISC_OVAL[0], (y - MAP_CENTRE) / _DISC_OVAL[1])
    patch = pixels[window, window].astype(float)
    for tint, opacity in (
        ((186, 112, 44), 0.45 * np.exp(-(((radius - 1.05) / 0.22) ** 2))),
        ((254, 190, 92), 0.5 - 0.5 * np.tanh((radius - 0.98) / 0.09)),
        ((255, 228, 140), 0.8 * np.exp(-((radius / 0.45) ** 2))),
    ):
        patch += (tint - patch) * opacity[..., None]
    pixels[window, window] = patch
    mask = _make_blank_map()
    mask[window, window] = radius <= 1
    return mask


def _paint_vessels(pixels: MatLike, vessels: list[SyntheticVessel]) -> MatLike:
    blood, mask = np.zeros((2 * MAP_PX, 2 * MAP_PX), np.uint8), _make_blank_map()
    # Twice the size, for widths between whole pixels; the thickest last, to lie on top.
    for vessel in sorted(vessels, key=lambda vessel: vessel.width_dd[0]):
        path = _convert_to_polyline(vessel.points, zoom=2)
        for start in range(0, len(path) - 1, 12):
            width_px = vessel.width_dd[start] * DD_PX
            depth = min(25 + 95 * width_px, 255) * (1 if vessel.is_vein else 0.85)
            _draw_polyline(blood, path[start : start + 13], max(2 * width_px - 1, 2), depth)
        _draw_polyline(mask, _convert_to_polyline(vessel.points), _LABEL_BRUSH_PX, 1)
    shadow = cv2.GaussianBlur(cv2.resize(blood, (MAP_PX, MAP_PX)), (0, 0), 0.8)
    absorbed = cv2.merge(
        [cv2.convertScaleAbs(shadow, alpha=absorption) for absorption in (0.12, 0.42, 0.36)]
    )
    cv2.multiply(pixels, cv2.bitwise_not(absorbed), dst=pixels, scale=1 / 255)
    return mask


def _paint_ridge(pixels: MatLike, rng: Generator, border: VascularBorder, stage: int) -> MatLike:
    bearing = np.linspace(-1.45, 1.45, 241)
    distances = bearing * border.nearest_dd
    line = border.compute_radius(bearing) * np.exp(1j * bearing)
    strength = np.minimum(4 * (1.45 - np.abs(bearing)), 1)
    widths = _RIDGE_WIDTH_PX[stage] * (
        0.5 + 0.5 * strength + 0.12 * generate_smooth_noise(rng, distances, 2)
    )
    path, crest, mask = _convert_to_polyline(line), _make_blank_map(), _make_blank_map()
    for index in range(len(path) - 1):
        _draw_polyline(
            crest, path[index : index + 2], widths[index], (70 + 8 * stage) * strength[index]
        )
    _draw_polyline(mask, path[strength > 0.3], _RIDGE_WIDTH_PX[stage] + 4, 1)
    _blend_colour(pixels, crest, (226, 208, 146), blur_px=1.4 + 0.4 * stage)
    if stage == 3:
        tufts = _make_blank_map()
        growth = np.exp(0.9 * generate_smooth_noise(rng, distances, 2.2) - (bearing / 0.55) ** 2)
        for index in rng.choice(len(line), 800, p=growth / growth.sum()).tolist():
            depth_dd = rng.uniform(0, 0.55) * np.sqrt(growth[index] / growth.max())
            root = line[index] * (1 - (0.12 + depth_dd) / abs(line[index]))
            frond = root + rng.normal(0, 0.035, (4, 2)).cumsum(axis=0) @ (1, 1j)
            _draw_polyline(
                tufts, _convert_to_polyline(frond), rng.uniform(1, 3), rng.uniform(60, 130)
            )
        _blend_colour(pixels, tufts, (190, 72, 48), blur_px=1.3)
    return mask


def _blend_colour(
    pixels: MatLike, opacity: MatLike, colour: tuple[int, int, int], blur_px: float
) -> None:
    blurred = cv2.GaussianBlur(opacity, (0, 0), blur_px)
    covered = np.divmod(np.flatnonzero(blurred > 0), MAP_PX)
    background = pixels[covered].astype(float)
    pixels[covered] = (background + (colour - background) * blurred[covered][:, None] / 255).round()


def _convert_to_polyline(points: ComplexPoints, zoom: int = 1) -> NDArray[np.int32]:
    plane = np.column_stack([points.real, points.imag]) * DD_PX + MAP_PX / 2
    return np.round((plane * zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _draw_polyline(image: MatLike, path: NDArray[np.int32], width_px: float, value: float) -> None:
    cv2.polylines(image, [path], False, float(value), round(width_px), shift=_SUBPIXEL_BITS)


def _make_blank_map() -> MatLike:
    return np.zeros((MAP_PX, MAP_PX), np.uint8)
