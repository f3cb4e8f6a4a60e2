"""The vessel tree and the vascular border of a synthetic eye.

A point is a complex number in disc diameters (DD) from the disc centre, temporal being positive.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type ComplexPoints = NDArray[np.complex128]
type FloatArray = NDArray[np.float64]

FOVEA_DD = 3.0
_STEP_DD = 0.05
_FOVEAL_AVASCULAR_RADIUS_DD = 0.8
_BRANCH_COSINE = 0.66
_MIN_WIDTH_DD = 0.014
# A trunk's bearing from the disc at each radius; the first is the arcade round the macula.
_TRUNK_RADII_DD = (0, 1, 2.2, 3.7, 6, 9, 16)
_TRUNK_DEGREES = ((88, 78, 61, 42, 26, 15, 9), (110, 126, 134, 139, 143, 145, 146))


@dataclass(frozen=True, slots=True)
class VascularBorder:
    """The edge of the vascular retina. It comes nearest to the disc on the temporal meridian."""

    nearest_dd: float
    scallop_phases: FloatArray

    def compute_radius(self, bearing: FloatArray) -> FloatArray:
        waves = np.sin(bearing[..., None] * (5, 11, 19, 31) + self.scallop_phases) + 1
        scallops = waves @ (0.02, 0.012, 0.006, 0.002) * np.tanh(4 * bearing) ** 2
        return self.nearest_dd * (1 + scallops) + 0.3 * (1 - np.cos(bearing))


@dataclass(frozen=True, slots=True)
class SyntheticVessel:
    points: ComplexPoints
    width_dd: FloatArray
    route_dd: FloatArray
    """Each point's distance from the disc along the tree, before tortuosity is added."""
    is_vein: bool


def generate_vessels(
    rng: Generator, border: VascularBorder, tortuosity: float
) -> list[SyntheticVessel]:
    """Generate the trunks, then a branch to each target from the point of least cost."""
    vessels = []
    for is_vein in (False, True):
        tree = []
        for degrees, width_dd in zip(_TRUNK_DEGREES, (0.066, 0.052), strict=True):
            for side in (-1, 1):
                centreline = _generate_trunk(rng, border, side * np.radians(degrees), is_vein)
                calibre = width_dd * (1 if is_vein else 0.75) * (1 + 0.6 * tortuosity)
                tree.append(_make_vessel(rng, centreline, calibre, 0, is_vein, tortuosity))
        for target in _sample_branch_targets(rng, border):
            if branch := _generate_branch(rng, tree, target, tortuosity):
                tree.append(branch)
        vessels += tree
    return vessels


def generate_smooth_noise(rng: Generator, distances: FloatArray, wavelength: float) -> FloatArray:
    """Sum random sinusoids at `distances`, with a standard deviation of about 1."""
    frequencies = 2 * np.pi / wavelength * np.array([0.6, 0.95, 1.35]) * rng.uniform(0.8, 1.2, 3)
    return np.sin(distances[:, None] * frequencies + rng.uniform(0, 7, 3)) @ (1, 0.85, 0.5)


def _generate_trunk(
    rng: Generator, border: VascularBorder, bearings: FloatArray, is_vein: bool
) -> ComplexPoints:
    radii = np.arange(0, _TRUNK_RADII_DD[-1], _STEP_DD)
    spread = (0.17 if is_vein else -0.17) + rng.uniform(-0.08, 0.08)
    corners = np.interp(radii, _TRUNK_RADII_DD, bearings + spread * np.sin(bearings))
    bearing = np.convolve(np.pad(corners, 12, mode="edge"), np.ones(25) / 25, mode="valid")
    return (radii * np.exp(1j * bearing))[radii < border.compute_radius(bearing) - 0.15]


def _sample_branch_targets(rng: Generator, border: VascularBorder) -> ComplexPoints:
    """Sample three points per clock hour of the border, and more inside it and at the macula."""
    hours = (np.arange(12) + rng.uniform(0.2, 0.8, (3, 12))).ravel() * np.pi / 6 - np.pi
    hours[[5, 6]] = -0.07, 0.07  # Otherwise no vessel reaches the meridian beyond the fovea.
    count = round(6 + 0.55 * border.nearest_dd**2)
    bearing = np.r_[hours, rng.uniform(-np.pi, np.pi, count)]
    depth = np.r_[np.ones(len(hours)), rng.uniform(0.1, 0.95, count) ** 0.6]
    points = (border.compute_radius(bearing) - 0.2) * depth * np.exp(1j * bearing)
    macula = FOVEA_DD + np.exp(1j * rng.uniform(-2.2, 2.2, 3))
    return np.r_[points, macula[np.abs(macula) < border.nearest_dd - 0.2]]


def _generate_branch(
    rng: Generator, tree: list[SyntheticVessel], target: complex, tortuosity: float
) -> SyntheticVessel | None:
    points = np.concatenate([vessel.points[8::4] for vessel in tree])
    routes = np.concatenate([vessel.route_dd[8::4] for vessel in tree])
    widths = np.concatenate([vessel.width_dd[8::4] for vessel in tree])
    # A cost on the distance from the disc makes a branch leave early, at an acute angle.
    cost = np.abs(target - points) + _BRANCH_COSINE * routes
    # Short cuts from the disc across the macula would hide the arcades.
    cost[(np.abs(points) < 2.2) & (target.real > 0.5 * abs(target))] += 3
    cost[np.abs(points) > abs(target) - 0.3] += 1  # Vessels grow outwards, not along the border.
    fork = np.argmin(cost)
    start, chord = points[fork], target - points[fork]
    if abs(chord) < 0.5:
        return None
    fraction = np.linspace(0, 1, round(abs(chord) / _STEP_DD))
    centreline = start + chord * (fraction + 1j * rng.normal(0, 0.2) * fraction * (1 - fraction))
    if np.abs(centreline - FOVEA_DD).min() < _FOVEAL_AVASCULAR_RADIUS_DD:
        return None
    calibre = widths[fork] * min(0.6 + 0.06 * abs(chord), 0.92)
    return _make_vessel(rng, centreline, calibre, routes[fork], tree[0].is_vein, tortuosity)


def _make_vessel(
    rng: Generator,
    centreline: ComplexPoints,
    width_dd: float,
    route_dd: float,
    is_vein: bool,
    tortuosity: float,
) -> SyntheticVessel:
    """Add tortuosity and taper to `centreline`, keeping its two ends fixed."""
    tangent = np.gradient(centreline)
    distances = np.abs(tangent).cumsum()
    # In plus disease arteries are more tortuous than veins, and most near the disc.
    amplitude = (
        tortuosity**1.4
        * (0.07 if is_vein else 0.095)
        * np.interp(np.abs(centreline), (5, 10), (1, 0.6))
    )
    offsets = 0.085 * generate_smooth_noise(rng, distances, 2.6)
    offsets += (0.011 + amplitude) * generate_smooth_noise(rng, distances, 0.75 - 0.08 * tortuosity)
    offsets *= np.tanh(2 * (distances - distances[0])) * np.tanh(2 * (distances[-1] - distances))
    points = centreline + 1j * tangent / np.abs(tangent) * offsets
    widths = width_dd * np.interp(distances / distances[-1], (0, 0.85, 1), (1, 0.62, 0.35))
    return SyntheticVessel(points, np.maximum(widths, _MIN_WIDTH_DD), route_dd + distances, is_vein)
