"""Find an adult's optic disc."""

import cv2
import numpy as np

from serrata.vision.adult_models import DiscSettings
from serrata.vision.disc import Disc, is_confident, sort_by_evidence
from serrata.vision.field import Canvas
from serrata.vision.inference import OnnxModel
from serrata.vision.regions import find_regions, keep_regions
from serrata.vision.structures import ProbabilityMap, average_over_flips

_FLIP_AXES = ((), (0,), (1,), (0, 1))
_MIN_DIAMETER_PX, _MAX_DIAMETER_PX = 25, 130
_SMOOTHING_PX = 2.5


def find_adult_disc(
    canvas: Canvas, model: OnnxModel[DiscSettings]
) -> tuple[Disc | None, ProbabilityMap]:
    """Return the disc in canvas pixels, and its probability map without other regions."""
    level, seen = (
        model.settings.get_threshold("disc"),
        average_over_flips(canvas, model, _FLIP_AXES)["disc"],
    )
    smooth = cv2.GaussianBlur(seen, (0, 0), _SMOOTHING_PX).round().astype(np.uint8)
    for region in sort_by_evidence(find_regions(smooth, level))[:1]:
        disc = Disc.from_centre(region.pixels.mean(axis=0), 2 * np.sqrt(len(region.pixels) / np.pi))
        if is_confident(region) and _MIN_DIAMETER_PX <= disc.diameter <= _MAX_DIAMETER_PX:
            return disc, keep_regions(smooth, [region], level)
    return None, np.zeros_like(smooth)
