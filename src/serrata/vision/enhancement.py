"""Local contrast: what is left of a photograph once its lighting and colour cast are removed."""

import cv2
import numpy as np
from numpy.typing import NDArray

CONTRAST_CHANNELS = 6
_CELL_PX = 8
_DETAIL_SIGMA_PX = 12
_SHADING_SIGMA_PX = 48
_DARK_LEVEL = 12


def compute_local_contrast(
    pixels: NDArray[np.float32], field: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Compute the network input, (6, height, width): fine detail in RGB, then shading in RGB.

    Both are log ratios to a blur taken inside the field only, so the rim leaves no halo.
    """
    height, width = field.shape
    cells = width // _CELL_PX, height // _CELL_PX
    inside = field.astype(np.float32)
    weight = cv2.resize(inside, cells, interpolation=cv2.INTER_AREA)

    def blur(values: cv2.typing.MatLike, sigma_px: float) -> cv2.typing.MatLike:
        return cv2.GaussianBlur(values, (0, 0), sigma_px / _CELL_PX)

    near_weight = blur(weight, _DETAIL_SIGMA_PX) + 1e-6
    far_weight = blur(weight, _SHADING_SIGMA_PX) + 1e-6
    planes = np.empty((CONTRAST_CHANNELS, height, width), np.float32)
    # Each step writes into the two planes it leads to: fresh memory costs more than the maths.
    for index, (detail, shading) in enumerate(zip(planes[:3], planes[3:], strict=True)):
        cv2.log(np.add(pixels[..., index], _DARK_LEVEL, out=detail), detail)
        masked = np.multiply(detail, inside, out=shading)
        coarse = cv2.resize(masked, cells, interpolation=cv2.INTER_AREA)
        near = blur(coarse, _DETAIL_SIGMA_PX) / near_weight
        far = blur(coarse, _SHADING_SIGMA_PX) / far_weight
        detail -= cv2.resize(near, (width, height), shading)
        # A square root keeps faint vessels and a bright disc within one range.
        size = np.abs(detail, out=shading)
        size += 0.01
        cv2.divide(detail, np.sqrt(size, out=size), detail, 8)
        cv2.resize(8 * (near - far), (width, height), shading)
        detail *= inside
        shading *= inside
    return planes
