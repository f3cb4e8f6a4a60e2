"""Synthetic faults for a synthetic or real RGB photograph, to test the quality gate."""

import io

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

type Pixels = NDArray[np.uint8]


def compress_jpeg(pixels: Pixels, quality: int) -> Pixels:
    """Encode `pixels` as a JPEG of `quality`, from 1 to 100, and decode it."""
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


def add_motion_blur(pixels: Pixels, length_fraction: float = 0.03, degrees: float = 20) -> Pixels:
    """Blur `pixels` along a line whose length is `length_fraction` of the width."""
    size = round(length_fraction * pixels.shape[1]) | 1
    kernel = np.zeros((size, size), np.float32)
    kernel[size // 2] = 1
    rotation = cv2.getRotationMatrix2D((size // 2, size // 2), degrees, 1)
    streak = cv2.warpAffine(kernel, rotation, (size, size))
    return np.asarray(cv2.filter2D(pixels, -1, streak / streak.sum()), np.uint8)


def paint_mass(
    pixels: Pixels,
    colour: tuple[int, int, int] = (225, 220, 205),
    centre: tuple[float, float] = (0.62, 0.58),
    radius: float = 0.13,
) -> Pixels:
    """Paint an opaque, soft-edged circle. `centre` and `radius` are fractions of the frame."""
    height, width = pixels.shape[:2]
    y, x = np.ogrid[:height, :width]
    distance = np.hypot(x - centre[0] * width, y - centre[1] * height) / width
    opacity = np.clip((radius - distance) / 0.03 + 0.5, 0, 1)[..., None]
    return np.asarray((pixels * (1 - opacity) + opacity * colour).round(), np.uint8)


def simulate_angiogram(pixels: Pixels) -> Pixels:
    """Invert the green channel inside the field, so that vessels are bright on grey."""
    grey = np.where(pixels.max(axis=2) > 20, 255 - pixels[..., 1], 0)
    return np.dstack([grey] * 3).astype(np.uint8)
