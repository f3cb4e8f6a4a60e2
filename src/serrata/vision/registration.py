"""Register two views of one retina on their vessels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.vision.structures import Structures
from serrata.vision.warp import Points, Warp, make_remap_grid

_MAX_KEYPOINTS = 900
_MIN_MATCHES = 8
_MIN_VESSEL_CORRELATION = 0.3
_MIN_SHARED_VESSEL_PX = 500
_SCALE_RANGE = (0.45, 2.2)
_MAX_DISTORTION = 0.25


@dataclass(frozen=True, slots=True)
class RegistrationFeatures:
    """What registration needs of a view. The maps are at half the canvas's size."""

    points: Points
    descriptors: NDArray[np.float32]
    vessels: NDArray[np.float32]
    interior: NDArray[np.uint8]
    centre: tuple[float, float]
    radius: float


def extract_registration_features(structures: Structures) -> RegistrationFeatures:
    """Extract SIFT features on and beside the vessels.

    The rim and avascular retina are excluded, since the rim and dust do not move with the eye.
    """

    def halve_plane(plane: cv2.typing.MatLike) -> NDArray[np.float32]:
        return np.asarray(
            cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32
        )

    def blur(plane: cv2.typing.MatLike, sigma: float) -> NDArray[np.float32]:
        return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)

    canvas = structures.canvas
    field = canvas.field[::2, ::2].astype(np.uint8)
    interior = cv2.erode(field, np.ones((9, 9), np.uint8), borderValue=0).astype(np.uint8)
    vessels = halve_plane(structures.maps["vessels"]) / np.float32(255)
    texture = halve_plane(blur(structures.contrast, 0.8))
    texture -= blur(texture, 4)
    texture /= np.sqrt(cv2.blur(texture**2, (41, 41)).clip(0)) + 0.03
    picture = np.clip(170 + 28 * texture - 110 * vessels**0.7, 0, 255).astype(np.uint8)
    near_vessels = cv2.dilate((vessels > 0.2).view(np.uint8), np.ones((13, 13), np.uint8))
    sift = cv2.SIFT.create(contrastThreshold=0.02, edgeThreshold=20, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(picture, cv2.bitwise_and(near_vessels, interior))
    strongest = np.argsort([-keypoint.response for keypoint in keypoints])[:_MAX_KEYPOINTS].tolist()
    points = np.array([keypoints[index].pt for index in strongest]).reshape(-1, 2) * 2 + 0.5
    histograms = np.asarray(descriptors[strongest] if keypoints else np.empty((0, 128)), np.float32)
    rooted = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-6))
    thin = vessels - blur(vessels, 4)
    return RegistrationFeatures(points, rooted, thin, interior, canvas.centre, canvas.radius)


def register_features(moving: RegistrationFeatures, fixed: RegistrationFeatures) -> Warp | None:
    """Estimate the warp from the canvas of `moving` to that of `fixed`.

    None unless keypoints agree on a plausible one, and the vessels then lie on each other.
    """
    if min(len(moving.points), len(fixed.points)) < _MIN_MATCHES:
        return None
    likeness = cv2.gemm(moving.descriptors, fixed.descriptors, 1, None, 0, flags=cv2.GEMM_2_T)  # type: ignore[call-overload]
    best = likeness.argmax(axis=1)
    mutual = likeness.argmax(axis=0)[best] == np.arange(len(best))
    # SIFT gives one point several times, at several angles; it must vote once.
    pairs = np.unique(np.hstack([moving.points[mutual], fixed.points[best[mutual]]]), axis=0)
    source, target = pairs[:, :2].copy(), pairs[:, 2:].copy()
    if len(pairs) < _MIN_MATCHES:
        return None
    rigid, flags = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=9, maxIters=6000
    )
    if rigid is None:
        return None
    agreeing = flags.ravel() > 0
    for tolerance_px in (14, 14, 10, 7, 5, 4):
        if agreeing.sum() < _MIN_MATCHES:
            return None
        warp = Warp.fit(source[agreeing], target[agreeing], moving.centre, moving.radius)
        agreeing = np.linalg.norm(warp(source) - target, axis=1) < tolerance_px
    if not _SCALE_RANGE[0] <= warp.scale <= _SCALE_RANGE[1] or warp.distortion > _MAX_DISTORTION:
        return None
    return (
        warp
        if _compute_vessel_correlation(moving, fixed, warp) >= _MIN_VESSEL_CORRELATION
        else None
    )


def _compute_vessel_correlation(
    moving: RegistrationFeatures, fixed: RegistrationFeatures, warp: Warp
) -> float:
    """Compute the correlation of the two vessel maps where the views overlap."""
    height, width = moving.interior.shape
    grid = make_remap_grid(lambda points: warp(2 * points + 0.5) / 2 - 0.25, (width, height))
    carried = cv2.remap(fixed.vessels, grid, None, cv2.INTER_LINEAR)
    overlap = cv2.remap(fixed.interior, grid, None, cv2.INTER_NEAREST) * moving.interior > 0
    here, there = moving.vessels[overlap], carried[overlap]
    if 4 * np.count_nonzero((here > 0.1) & (there > 0.1)) < _MIN_SHARED_VESSEL_PX:
        return 0.0
    return float((here * there).sum() / np.sqrt((here**2).sum() * (there**2).sum()))
