"""An adult's fundus: the disc, the fovea, and what a laser must not hit."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import dist

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.io.photographs import DecodedPhotograph, read_photograph
from serrata.io.pixels import ImageSource
from serrata.vision.adult_check import check_adult_photograph
from serrata.vision.adult_disc import find_adult_disc
from serrata.vision.adult_models import AdultModels, load_adult_models
from serrata.vision.field import Canvas, CanvasTransform, make_canvas
from serrata.vision.fovea import find_fovea
from serrata.vision.plaques import find_plaques
from serrata.vision.structures import ProbabilityMap, average_over_flips

_LARGE_LESIONS = ("haemorrhages", "soft_exudates")
# Zoom, mirroring, and what it is for. Thin vessels show best enlarged; and up close, the inside of
# a large blot looks like plain retina.
_TEST_TIME_AUGMENTATIONS = (
    (1.5, (0, 1), ("vessels",)),
    (0.625, (0,), _LARGE_LESIONS),
    (0.35, (1,), _LARGE_LESIONS),
)
_PIGMENT_DF = 0.11
_FOVEA_DISTANCE_RANGE_DD = (1.5, 4.2)
_MAX_ERROR_DF = 0.25  # About 1200 µm. With more uncertainty, the point is a guess.


@dataclass(frozen=True, slots=True)
class AdultDisc:
    x: float
    y: float
    diameter_px: float


@dataclass(frozen=True, slots=True)
class Fovea:
    x: float
    y: float
    error_df: float
    """How far out it may be, as a share of its distance from the disc."""


@dataclass(frozen=True, slots=True)
class Anatomy:
    """Points are in the photograph's pixels. Masks are on the canvas that `placement` locates."""

    placement: CanvasTransform
    field: NDArray[np.bool_]
    masks: Mapping[str, NDArray[np.bool_]]
    """disc, vessels, hard_exudates, soft_exudates, haemorrhages and plaques."""
    disc: AdultDisc | None
    fovea: Fovea | None


def find_anatomy(source: ImageSource, models: AdultModels | None = None) -> Anatomy:
    """Find an adult's anatomy. Raise InputError for an infant's eye or a non-colour image."""
    check_adult_photograph(source)
    return segment_anatomy(source, models or load_adult_models())[0]


def segment_anatomy(
    source: ImageSource, models: AdultModels
) -> tuple[Anatomy, dict[str, ProbabilityMap]]:
    """Return the anatomy, and the probability maps from which its masks were thresholded."""
    fine_px = models.detail.settings.field_px
    photograph = read_photograph(source, min_size_px=fine_px)

    def predict_maps(
        zoom: float, axes: tuple[int, ...]
    ) -> tuple[Canvas, dict[str, NDArray[np.float32]]]:
        canvas = make_canvas(photograph.pixels, photograph.size, round(zoom * fine_px))
        return canvas, average_over_flips(canvas, models.detail, [axes])

    with ThreadPoolExecutor(2) as pool:
        futures = [
            (pool.submit(predict_maps, zoom, axes), names)
            for zoom, axes, names in _TEST_TIME_AUGMENTATIONS
        ]
        fine, predicted = predict_maps(1, ())
        disc, fovea, disc_map = _find_disc_and_fovea(photograph, models, fine)
    augmented_maps = {name: [plane] for name, plane in predicted.items()}
    for result, names in futures:
        canvas, predicted = result.result()
        for name in names:
            augmented_maps[name].append(_resample_map(predicted[name], canvas, fine))
    # From afar the fovea's own pigment passes for a haemorrhage.
    close, *distant = augmented_maps["haemorrhages"]
    pigment = _make_foveal_mask(disc, fovea, fine)
    augmented_maps["haemorrhages"] = [
        close,
        *(np.where(pigment, close, plane) for plane in distant),
    ]
    augmented_maps["disc"] = [disc_map]
    maps = {
        name: np.mean(planes, 0).round().astype(np.uint8) for name, planes in augmented_maps.items()
    }
    masks = {name: plane >= models.get_threshold(name) for name, plane in maps.items()}
    masks["plaques"] = find_plaques(fine, masks["disc"])
    return Anatomy(fine.placement, fine.field, masks, disc, fovea), maps


def _find_disc_and_fovea(
    photograph: DecodedPhotograph, models: AdultModels, fine: Canvas
) -> tuple[AdultDisc | None, Fovea | None, NDArray[np.float32]]:
    """Return the disc, the fovea and the disc's map. The fovea is validated against the disc."""
    coarse = make_canvas(photograph.pixels, photograph.size, models.disc.settings.field_px)
    predicted, plane = find_adult_disc(coarse, models.disc)
    disc = fovea = None
    if predicted:
        x, y = coarse.placement.to_photograph(predicted.centre).tolist()
        disc = AdultDisc(x, y, predicted.diameter * coarse.placement.scale)
        whole = make_canvas(photograph.pixels, photograph.size, models.fovea.settings.field_px)
        if found := find_fovea(whole, models.fovea):
            fovea = _validate_fovea(*found, disc)
    return disc, fovea, _resample_map(plane.astype(np.float32), coarse, fine)


def _validate_fovea(point: NDArray[np.float64], error_px: float, disc: AdultDisc) -> Fovea | None:
    apart_px, (least, most) = dist(point, (disc.x, disc.y)), _FOVEA_DISTANCE_RANGE_DD
    if least <= apart_px / disc.diameter_px <= most and error_px <= _MAX_ERROR_DF * apart_px:
        return Fovea(float(point[0]), float(point[1]), error_px / apart_px)
    return None


def _resample_map(
    plane: NDArray[np.float32], source: Canvas, target: Canvas
) -> NDArray[np.float32]:
    """Resample `plane` from the canvas `source` to the canvas `target`."""
    zoom = np.divide(source.placement.step, target.placement.step)
    matrix = np.column_stack([np.diag(zoom), target.placement.to_canvas(source.placement.origin)])
    return np.asarray(cv2.warpAffine(plane, matrix, target.field.shape[::-1]), np.float32)


def _make_foveal_mask(
    disc: AdultDisc | None, fovea: Fovea | None, fine: Canvas
) -> NDArray[np.bool_]:
    """Make a mask on `fine` of about 500 µm around the fovea, where no spot may lie."""
    circle = np.zeros(fine.field.shape, np.uint8)
    if disc and fovea:
        centre, nerve = fine.placement.to_canvas([(fovea.x, fovea.y), (disc.x, disc.y)])
        radius = round(_PIGMENT_DF * dist(centre, nerve))
        cv2.circle(circle, centre.round().astype(int).tolist(), radius, 1, cv2.FILLED)
    return circle.view(bool)
