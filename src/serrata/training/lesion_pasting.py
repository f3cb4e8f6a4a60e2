"""Copy-paste augmentation with real lesions.

Vessels and lesions are labelled on different cameras. Without pasting, a network could learn that
one camera never shows lesions, and would never be told that a haemorrhage is not a vessel.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.training.augmentation import Image
from serrata.training.examples import FIXED_POINT, StructureExample
from serrata.vision.adult_models import LESIONS

_CELL_PX = 8
_SURROUND_SIGMAS = (1.5, 8)


class LesionPaster:
    def __init__(self, examples: Sequence[StructureExample]) -> None:
        self.donors = [
            (example, _compute_transmission(example))
            for example in examples
            if example.outlined >= set(LESIONS) and example.anchors.keys() & LESIONS
        ]

    def __call__(self, rng: Generator, pixels: Image, truth: dict[str, Image]) -> Image:
        """Return `pixels` with pasted lesions, and add those to `truth` in place."""
        donor, transmission, lesion = self._choose_lesion(rng)
        size = len(pixels)
        corner = lesion - rng.uniform(0.1, 0.9, 2) * size
        shift = np.column_stack([np.eye(2), -corner.round()])
        turns, flags = int(rng.integers(4)), cv2.INTER_NEAREST

        def cut(plane: cv2.typing.MatLike) -> Image:
            window = cv2.warpAffine(plane, shift, (size, size), flags=flags)
            return np.rot90(window, turns).astype(np.float32)

        for name in LESIONS:
            truth[name] = np.maximum(truth[name], cut(donor.truth[name]) / 255)
        return pixels * np.exp(cut(transmission) * np.float32(rng.uniform(0.7, 1.2) / 1000))

    def paste_at(self, rng: Generator, pixels: Image, x: float, y: float) -> Image:
        """Return `pixels` with rotated and rescaled lesions, one of which covers `x`, `y`."""
        _, transmission, lesion = self._choose_lesion(rng)
        degrees, zoom = rng.uniform(0, 360), rng.uniform(0.7, 1.8)
        matrix = cv2.getRotationMatrix2D(lesion.tolist(), degrees, zoom)
        matrix[:, 2] = matrix[:, 2] + (x, y) - lesion
        laid = cv2.warpAffine(transmission, matrix, pixels.shape[1::-1]).astype(np.float32)
        return pixels * np.exp(laid * np.float32(rng.uniform(0.7, 1.4) / 1000))

    def _choose_lesion(
        self, rng: Generator
    ) -> tuple[StructureExample, cv2.typing.MatLike, NDArray[np.float64]]:
        """Choose a source example and a point on one of its lesions."""
        donor, transmission = self.donors[rng.integers(len(self.donors))]
        kind = rng.choice([name for name in LESIONS if name in donor.anchors])
        return donor, transmission, rng.choice(donor.anchors[kind])


def _compute_transmission(example: StructureExample) -> cv2.typing.MatLike:
    """Compute 1000 × the log ratio of each lesion's brightness to its surround; 0 elsewhere."""
    lesions = np.maximum.reduce([example.truth[name] for name in LESIONS])
    reach = cv2.GaussianBlur(cv2.dilate(lesions, np.ones((5, 5), np.uint8)), (0, 0), 1.5)
    clear = ((reach == 0) & (example.field > 0)).astype(np.float32)
    log = np.log(example.pixels / np.float32(FIXED_POINT) + 4)
    height, width = clear.shape
    cells = width // _CELL_PX, height // _CELL_PX
    coarse = cv2.resize(
        np.dstack([log * clear[..., None], clear]), cells, interpolation=cv2.INTER_AREA
    )
    near, far = (cv2.GaussianBlur(coarse, (0, 0), sigma) for sigma in _SURROUND_SIGMAS)
    blend = cv2.resize(near + 0.05 * far, (width, height))
    surround = blend[..., :3] / (blend[..., 3:] + 1e-9)
    weight = (reach / 255 * (example.field > 0))[..., None]
    return (1000 * np.clip(log - surround, -2, 2) * weight).astype(np.int16)
