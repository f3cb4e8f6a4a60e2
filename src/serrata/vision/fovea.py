"""Find an adult's fovea, and its error allowance."""

import numpy as np
from numpy.typing import NDArray

from serrata.vision.adult_models import FoveaSettings
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import Canvas, erode_mask
from serrata.vision.inference import OnnxModel
from serrata.vision.regions import contains_points

_PROBABILITY_MASS = 0.95
_CELL_PX = 2
_RIM_PX = 12  # A fovea just beyond the frame is put on its rim.


def find_fovea(
    canvas: Canvas, model: OnnxModel[FoveaSettings]
) -> tuple[NDArray[np.float64], float] | None:
    """Find the fovea and its error allowance, in the photograph's pixels."""
    contrast = compute_local_contrast(canvas.pixels, canvas.field)
    plain, mirrored = model(contrast)[0], model(contrast[..., ::-1].copy())[0, :, ::-1]
    logits = (plain + mirrored) / 2
    point, radius = compute_median_and_radius(np.exp(logits - logits.max()))
    if not contains_points(erode_mask(canvas.field, _RIM_PX), point):
        return None
    placement = canvas.placement
    return placement.to_photograph(point), radius * placement.scale * model.settings.widening


def compute_median_and_radius(
    probabilities: NDArray[np.float32],
) -> tuple[NDArray[np.float64], float]:
    """Compute the geometric median, and the radius around it that holds 95% of `probabilities`.

    Unlike the mean, the median is not drawn towards an unlikely second mode.
    """
    positions = np.argwhere(np.ones(probabilities.shape))[:, ::-1] * _CELL_PX + 0.5
    weights = probabilities.ravel().astype(float)
    centre = np.average(positions, axis=0, weights=weights)
    for _ in range(20):  # Weiszfeld's iteration.
        distances = np.linalg.norm(positions - centre, axis=1)
        centre = np.average(positions, axis=0, weights=weights / np.maximum(distances, _CELL_PX))
    return centre, float(
        np.quantile(distances, _PROBABILITY_MASS, weights=weights, method="inverted_cdf")
    )
