"""Tortuosity and calibre of the zone I vessels, and their deviation from normal eyes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.rop.analysis.zones import DEFAULT_FOVEA_DD
from serrata.vision.centrelines import Centrelines, sample_along_normals
from serrata.vision.disc import TYPICAL_DIAMETER_PX, Disc
from serrata.vision.field import Canvas
from serrata.vision.structures import NormalRange

RAISED_DEVIATIONS = 2.3
FAR_OUTSIDE_DEVIATIONS = 3.5
QUADRANTS = ("upper left", "upper right", "lower left", "lower right")

_MIN_LENGTH_DD = 6.0
_MIN_QUADRANT_LENGTH_DD = 1.5
_MIN_NORMAL_EYE_COUNT = 10
_PROFILE_OFFSETS_PX = np.arange(-9.0, 10.0)


@dataclass(frozen=True, slots=True)
class VesselMeasure:
    tortuosity: float
    """Mean absolute curvature, in radians per disc diameter, with darker vessels counting more."""
    calibre_dd: float | None
    """The upper quartile of the vessels' width at half their depth."""
    length_dd: float


@dataclass(frozen=True, slots=True)
class PosteriorVessels:
    whole: VesselMeasure
    quadrants: Mapping[str, VesselMeasure]
    """Only those with enough vessel in view."""


def measure_vessels(lines: Centrelines, canvas: Canvas, disc: Disc) -> PosteriorVessels | None:
    """Measure the vessels in zone I, or return None if too little of them is visible."""
    # Thick vessels hide the disc's edge, and a small unit would then hide their tortuosity.
    px_per_dd = max(disc.diameter, TYPICAL_DIAMETER_PX)
    offsets = (lines.points - disc.centre) / px_per_dd
    distance = np.linalg.norm(offsets, axis=1)
    # Soft edges, so that a small change in the disc is a small change in the measure.
    in_zone = np.clip(2 * distance - 1, 0, 1) * np.clip(2 * DEFAULT_FOVEA_DD + 0.5 - distance, 0, 1)
    weight = lines.weight * in_zone
    depth, width = _measure_profiles(canvas, lines)
    width[weight < 0.3] = np.nan
    # Plus is judged on the major vessels; the course of a faint one is partly noise.
    prominence = weight * (np.convolve(depth, np.ones(15) / 15, "same") + 1e-4)

    def measure_subset(selected: NDArray[np.bool_], min_length_dd: float) -> VesselMeasure | None:
        length_dd = float(weight[selected].sum() / px_per_dd)
        if length_dd < min_length_dd:
            return None
        curvature = np.average(lines.curvature[selected], weights=prominence[selected])
        widths = width[selected & ~np.isnan(width)]
        calibre = float(np.percentile(widths, 75) / px_per_dd) if len(widths) else None
        return VesselMeasure(float(curvature * px_per_dd), calibre, length_dd)

    if (whole := measure_subset(weight > 0, _MIN_LENGTH_DD)) is None:
        return None
    quadrant = (offsets[:, 0] > 0) + 2 * (offsets[:, 1] > 0)
    parts = {
        name: part
        for index, name in enumerate(QUADRANTS)
        if (part := measure_subset(quadrant == index, _MIN_QUADRANT_LENGTH_DD))
    }
    return PosteriorVessels(whole, parts)


def _measure_profiles(
    canvas: Canvas, lines: Centrelines
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the vessel's depth and width at each point. Masks only follow brush strokes."""
    green = np.asarray(
        cv2.GaussianBlur(cv2.extractChannel(canvas.pixels, 1), (0, 0), 0.6), np.float32
    )
    profile = sample_along_normals(green, lines.points, lines.normals, _PROFILE_OFFSETS_PX)
    background = np.linspace(
        profile[:, :3].mean(axis=1), profile[:, -3:].mean(axis=1), len(_PROFILE_OFFSETS_PX)
    ).T
    contrast = (background - profile) / (background + 12)
    middle = contrast[:, np.abs(_PROFILE_OFFSETS_PX) <= 2]
    max_contrast = np.maximum(middle.max(axis=1), 1e-6)
    width = np.clip((contrast / max_contrast[:, None] - 0.5) * 3 + 0.5, 0, 1).sum(axis=1)
    return middle.mean(axis=1).clip(0), np.where(max_contrast > 0.02, width, np.nan)


def fit_normal_range(tortuosities: Sequence[float]) -> NormalRange | None:
    """Fit a log-normal range, or return None if there are too few `tortuosities`."""
    if len(tortuosities) < _MIN_NORMAL_EYE_COUNT:
        return None
    logs = np.log(tortuosities)
    return NormalRange(mean=logs.mean(), deviation=logs.std(ddof=1), count=len(logs))


def compute_deviations(
    tortuosity: float, camera: str, ranges: Mapping[str, NormalRange]
) -> float | None:
    """Return how many standard deviations `tortuosity` lies above the camera's normal mean.

    A camera without a range gets that of "unknown" or, failing that, the most lenient one.
    """
    camera_range = ranges.get(camera) or ranges.get("unknown")
    usable = [camera_range] if camera_range else list(ranges.values())
    log = float(np.log(max(tortuosity, 1e-6)))
    return min(((log - normal.mean) / normal.deviation for normal in usable), default=None)
