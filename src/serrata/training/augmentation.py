"""Augmentations that simulate other cameras, worse disease and poor image quality."""

import string

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Image = NDArray[np.float32]


def _make_smooth_noise(rng: Generator, size: int, cell_px: float, channels: int = 1) -> Image:
    cells = max(round(size / cell_px), 2)
    noise = rng.standard_normal((cells, cells, channels), np.float32)
    return np.asarray(cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC), np.float32)


def _make_distance_map(size: int, x: float, y: float) -> Image:
    axis = np.arange(size, dtype=np.float32)
    return np.sqrt((axis - np.float32(x)) ** 2 + (axis[:, None] - np.float32(y)) ** 2)


def make_sampling_grid(
    rng: Generator, size: int, centre: NDArray[np.float64], zoom_spread: float, *, bend: bool = True
) -> Image:
    """Make the `cv2.remap` grid of a rotated, mirrored, rescaled and elastically bent crop."""
    # Half the crops stay near upright, where the disc is a standing oval.
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.normal(0, 0.2)
    zoom = np.exp(rng.normal(0, zoom_spread) + rng.normal(0, 0.03, 2)) * rng.choice([-1, 1], 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
    axis = np.arange(size, dtype=np.float32) - size / 2
    grid = cv2.transform(np.dstack(np.meshgrid(axis, axis)), np.column_stack([turn, centre]))
    if bend and rng.random() < 0.5:
        grid = grid + _make_smooth_noise(rng, size, 80, 2) * rng.uniform(0, 6)
    if bend and rng.random() < 0.2:
        cell_px = rng.uniform(11, 26)
        grid = grid + _make_smooth_noise(rng, size, cell_px, 2) * cell_px * rng.uniform(0.05, 0.18)
    return np.asarray(grid, np.float32)


def dilate_vessels(rng: Generator, pixels: Image) -> Image:
    """Thicken and darken the real vessels."""
    thick = cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))
    return np.asarray(pixels + (thick - pixels) * rng.uniform(0.7, 1.8), np.float32)


def add_tortuous_vessels(rng: Generator, pixels: Image, x: float, y: float) -> tuple[Image, Image]:
    """Draw thick, winding vessels out of a disc; also returns where they would be labelled."""
    strokes = np.zeros(pixels.shape[:2], np.uint8)
    brush = np.zeros_like(strokes)
    along = np.arange(0, 220, 2.0)
    for _ in range(rng.integers(3, 9)):
        waves = np.sin(along[:, None] / rng.uniform(4, 16, 3) + rng.uniform(0, 7, 3)).sum(axis=1)
        heading = rng.uniform(0, 2 * np.pi) + waves * rng.uniform(0.15, 0.7)
        steps = 2 * np.column_stack([np.cos(heading), np.sin(heading)])
        path = [np.round(16 * (rng.normal((x, y), 4) + steps.cumsum(axis=0))).astype(np.int32)]
        width = int(rng.integers(2, 6))
        cv2.polylines(strokes, path, False, int(rng.integers(130, 256)), width, cv2.LINE_AA, 4)
        cv2.polylines(brush, path, False, 255, width + 3, cv2.LINE_AA, 4)
    depth = cv2.GaussianBlur(strokes.astype(np.float32) / 255, (0, 0), rng.uniform(0.8, 1.6))
    absorbed = np.array([rng.uniform(0.1, 0.5), 1, rng.uniform(0.5, 1)], np.float32)
    darker = pixels * (1 - depth[..., None] * absorbed * rng.uniform(0.15, 0.45))
    return darker.astype(np.float32), (brush / 255).astype(np.float32)


def add_haze(rng: Generator, pixels: Image) -> Image:
    """Simulate a cataract and a coarser sensor: lower contrast, brightness and resolution."""
    size = len(pixels)
    veil = cv2.resize(cv2.resize(pixels, (4, 4), interpolation=cv2.INTER_AREA), (size, size))
    faint = pixels + (veil - pixels) * rng.uniform(0.2, 0.65)
    coarse = round(size * rng.uniform(0.55, 1))
    small = cv2.resize(faint * rng.uniform(0.6, 1), (coarse, coarse), interpolation=cv2.INTER_AREA)
    grain = rng.standard_normal((coarse, coarse, 1), np.float32) * rng.uniform(0, 1.2)
    enlarged = cv2.resize((small + grain).round(), (size, size), interpolation=cv2.INTER_CUBIC)
    return np.asarray(enlarged, np.float32)


def hide_fovea(rng: Generator, pixels: Image, x: float, y: float) -> Image:
    """Fade its pigment, and add exudate and dark decoys, so that the vessels must show the way."""
    size = len(pixels)
    if rng.random() < 0.7:
        near = cv2.GaussianBlur(pixels, (0, 0), 2)
        far = cv2.medianBlur(cv2.convertScaleAbs(pixels[::4, ::4]), 25)
        even = cv2.resize(far.astype(np.float32), (size, size))
        share = np.exp(
            -((_make_distance_map(size, x, y) / rng.uniform(25, 55)) ** 2)
        ) * rng.uniform(0.6, 1)
        pixels = np.asarray(pixels + (even - near) * share[..., None], np.float32)
    for _ in range(rng.integers(3)):
        reach = _make_distance_map(size, *rng.normal((x, y), 16)) / rng.uniform(6, 30)
        clumps = _make_smooth_noise(rng, size, rng.uniform(3, 9)) + 1.2 - 1.5 * reach
        gain = np.array([0.35, 1, 0.5], np.float32) * rng.uniform(0.3, 1.1)
        pixels = pixels * (1 + np.clip(2 * clumps, 0, 1)[..., None] * gain)
    for _ in range(rng.integers(3)):
        reach = _make_distance_map(size, *rng.normal((x, y), 35)) + 2 * _make_smooth_noise(
            rng, size, 12
        )
        blot = np.exp(-((reach / rng.uniform(4, 16)) ** 2)) * rng.uniform(0.05, 0.35)
        pixels = pixels * (1 - blot[..., None] * np.array([0.5, 1, 0.6], np.float32))
    return pixels


def add_glare(rng: Generator, pixels: Image) -> Image:
    """Add a bright spot, soft or sharp, about as large as a disc."""
    size = len(pixels)
    reach = (
        _make_distance_map(size, *rng.uniform(0, size, 2)) + _make_smooth_noise(rng, size, 40) * 2
    )
    spot = 0.5 - 0.5 * np.tanh((reach - rng.uniform(6, 36)) / rng.uniform(1, 14))
    colour = np.array([255, rng.uniform(200, 255), rng.uniform(110, 255)], np.float32)
    return pixels + (colour - pixels) * (spot * rng.uniform(0.15, 1))[..., None]


def clip_field(rng: Generator, pixels: Image, x: float, y: float) -> tuple[Image, Image]:
    """Put the field's rim, with a glow or a shadow, close to a point; also returns the inside."""
    angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(280, 380)
    back = radius - rng.uniform(-5, 40)
    depth = radius - _make_distance_map(
        len(pixels), x + back * np.cos(angle), y + back * np.sin(angle)
    )
    glow = np.exp(-np.abs(depth) / rng.uniform(3, 25)) * rng.uniform(-0.7, 0.8)
    return pixels * (1 + glow[..., None]), (depth > 0).astype(np.float32)


def add_caption(rng: Generator, pixels: Image) -> Image:
    ink = np.zeros(pixels.shape[:2], np.uint8)
    text = "".join(rng.choice(list(string.ascii_letters + string.digits + "   :/-"), 18))
    corner = rng.integers(-40, len(pixels), 2).tolist()
    weight = int(rng.integers(1, 3))
    cv2.putText(ink, text, corner, 0, rng.uniform(0.35, 1), 255, weight, cv2.LINE_AA)
    colours = np.array([[255, 255, 255], [255, 255, 0], [0, 255, 0], [0, 0, 0]], np.float32)
    colour = colours[rng.choice(4, p=[0.6, 0.2, 0.1, 0.1])]
    return np.asarray(pixels + (colour - pixels) * (ink[..., None] / np.float32(255)), np.float32)


def randomise_camera(rng: Generator, pixels: Image) -> Image:
    """Randomise colour, haze, shading, blur, noise and JPEG compression."""
    size = len(pixels)
    if rng.random() < 0.2:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.5)), np.float32)
    if rng.random() < 0.6:
        haze = cv2.resize(cv2.resize(pixels, (4, 4), interpolation=cv2.INTER_AREA), (size, size))
        pixels = pixels + (haze.astype(np.float32) - pixels) * rng.uniform(-0.5, 0.45)
    if rng.random() < 0.3:
        pixels = pixels * (1 + 0.1 * _make_smooth_noise(rng, size, 90))[..., None]
    if rng.random() < 0.7:
        grey = rng.uniform(-0.25, 0.4) if rng.random() < 0.93 else 1.0
        mix = (1 - grey) * np.eye(3) + grey * np.array([0.3, 0.59, 0.11])
        gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.12, (3, 1)))
        mixed = np.clip(cv2.transform(pixels, gain * mix / 255), 1e-4, 1)
        pixels = np.asarray(255 * cv2.pow(mixed, np.exp(rng.normal(0, 0.18))), np.float32)
    if rng.random() < 0.2:
        pixels = pixels + rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0.3, 2.5)
    pixels = np.clip(pixels, 0, 255)
    if rng.random() < 0.12:
        pixels = compress_jpeg(pixels, int(rng.integers(65, 96)))
    return pixels


def compress_jpeg(pixels: Image, quality: int) -> Image:
    """Encode and decode `pixels` as a JPEG of that `quality`."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    _, encoded = cv2.imencode(".jpg", cv2.convertScaleAbs(pixels[..., ::-1]), options)
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.float32)


def add_motion_blur(rng: Generator, pixels: Image, field: Image, length_px: float) -> Image:
    """Blur along a straight line of `length_px`. The rim of `field` mostly stays sharp."""
    radius = int(length_px / 2) + 1
    angle = rng.uniform(0, np.pi)
    offsets = np.linspace(-0.5, 0.5, 64)[:, None] * length_px * [np.sin(angle), np.cos(angle)]
    kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
    np.add.at(kernel, tuple((offsets.round().astype(int) + radius).T), 1 / len(offsets))
    if rng.random() < 0.25:
        return np.asarray(cv2.filter2D(pixels, -1, kernel), np.float32)
    weight = cv2.filter2D(field, -1, kernel)[..., None] + 1e-3
    return np.asarray(cv2.filter2D(pixels * field[..., None], -1, kernel) / weight, np.float32)
