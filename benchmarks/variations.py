"""The same photograph as another camera or technician might have given it."""

import cv2
import numpy as np


def placed(pixels, matrix, size):
    """Apply a 2 × 3 map to a photograph or a mask."""
    if pixels.dtype == bool:
        return cv2.warpAffine(pixels.astype(np.uint8) * 255, matrix, size) > 127
    zoom = np.sqrt(abs(np.linalg.det(matrix[:, :2])))
    if zoom < 0.9:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 / zoom)
    return cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC)


def turned(degrees, zoom=1.0):
    """Turn and resize, in a frame that grows to lose nothing."""

    def change(pixels):
        height, width = pixels.shape[:2]
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
        size = np.round(np.abs(matrix[:, :2]) @ (width, height)).astype(int)
        matrix[:, 2] += (size - (width, height)) / 2
        return placed(pixels, matrix, size.tolist())

    return change


def mirrored(pixels):
    return np.ascontiguousarray(pixels[:, ::-1])


def recoloured(gains, gamma):
    def change(pixels):
        if pixels.dtype == bool:
            return pixels
        return np.clip(255 * (pixels / 255) ** gamma * gains, 0, 255).round().astype(np.uint8)

    return change


def captioned(pixels):
    if pixels.dtype == bool:
        return pixels
    pixels, scale = pixels.copy(), pixels.shape[1] / 640
    for text, y in (("BABY 0042  OD  2026-03-14 10:32", 0.06), ("130 deg  gain 4  frame 17", 0.96)):
        at = round(10 * scale), round(y * len(pixels))
        cv2.putText(pixels, text, at, 0, 0.65 * scale, (255, 255, 255), round(2 * scale))
    return pixels


def glared(pixels):
    """A disc-sized patch of glare, the same on every run."""
    if pixels.dtype == bool:
        return pixels
    height, width = pixels.shape[:2]
    spot = np.zeros((height, width), np.float32)
    cv2.circle(spot, (round(0.52 * width), round(0.33 * height)), round(0.04 * width), 1, -1)
    spot = cv2.GaussianBlur(spot, (0, 0), width / 200)[..., None] * 0.85
    return (pixels * (1 - spot) + spot * (255, 245, 205)).round().astype(np.uint8)


def wound(pixels, strength, seed=0):
    """Make every vessel more tortuous, by waves about one disc diameter long."""
    height, width = pixels.shape[:2]
    rng, scale = np.random.default_rng(seed), width / 640
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    shifted = grid.copy()
    for angle in np.arange(4) * np.pi / 4 + rng.uniform(0, np.pi):
        along = np.array([np.cos(angle), np.sin(angle)], np.float32)
        wave = np.sin(grid @ along * 2 * np.pi / (rng.uniform(45, 75) * scale) + rng.uniform(0, 7))
        shifted += wave[..., None] * along[::-1] * (1, -1) * strength * scale
    return cv2.remap(pixels, shifted, None, cv2.INTER_CUBIC)


def as_saved(pixels):
    _, encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
