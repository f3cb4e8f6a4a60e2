"""Smooth vessel centrelines, with their curvature and width."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.morphology import skeletonize

from serrata.vision.structures import ProbabilityMap
from serrata.vision.warp import Points, convert_to_pairs

ComplexPath = NDArray[np.complex128]
"""Points as x + iy, which makes the geometry short."""

_MIN_LENGTH_PX = 24
_SPUR_PX = 7
_MIN_CONFIDENCE = 0.6
_MAX_REMAP_ROWS = 32_000  # Of one call to `cv2.remap`.
_MIN_CONTINUATION_COSINE = 0.55
"""The least cosine between two pieces that are one vessel passing through a junction."""

_HALF_WINDOW = 13
_OFFSETS = np.arange(-_HALF_WINDOW, _HALF_WINDOW + 1)
_TAPER = np.cos(np.pi * _OFFSETS / (2 * _HALF_WINDOW + 2))
# A weighted local quartic: unlike a blur, it does not flatten the bends that it measures.
_QUARTIC_FIT = np.linalg.pinv(np.vander(_OFFSETS, 5, increasing=True) * _TAPER[:, None]) * _TAPER
_NORMAL_OFFSETS = np.arange(-6.0, 7.0)


@dataclass(frozen=True, slots=True)
class Centrelines:
    """Points about a pixel apart along every vessel, joined end to end in one array."""

    points: Points
    normals: Points
    length: NDArray[np.float64]
    """How much of the vessel each point stands for, in pixels."""
    curvature: NDArray[np.float64]
    """Absolute, per pixel."""
    confidence: NDArray[np.float64]
    """0 to 1; it falls to 0 at a vessel's ends, where curvature cannot be measured."""
    vessel: NDArray[np.int64]

    @property
    def weight(self) -> NDArray[np.float64]:
        """Length, discounted so that a vessel on the verge of being missed barely counts."""
        return self.length * self.confidence**2

    @property
    def confident_points(self) -> Points:
        return self.points[self.confidence > _MIN_CONFIDENCE]

    @property
    def confident_vessel_points(self) -> Points:
        """The points of every vessel that is confident somewhere, up to its ends."""
        return self.points[np.isin(self.vessel, self.vessel[self.confidence > _MIN_CONFIDENCE])]

    def split_paths(self) -> list[Points]:
        return np.split(self.points, np.flatnonzero(np.diff(self.vessel)) + 1)


def trace_centrelines(probability: ProbabilityMap, level: int) -> Centrelines | None:
    """Trace the vessels of `probability` at `level`; None if none is long enough to measure."""
    paths = [
        path
        for path in _join_segments(*_split_skeleton(probability >= level))
        if len(path) >= _MIN_LENGTH_PX
    ]
    if not paths:
        return None
    paths = [_resample_evenly(path) for path in paths]
    sizes = np.array([len(path) for path in paths])
    vessel = np.arange(len(paths)).repeat(sizes)
    last = sizes.cumsum()[vessel] - 1
    first = last - sizes[vessel] + 1
    index = np.arange(len(vessel))
    window = index[:, None] + _OFFSETS
    held = window.clip(first[:, None], last[:, None])
    mirrored = (2 * held - window).clip(first[:, None], last[:, None])

    def fit(points: ComplexPath) -> ComplexPath:
        """Fit position, velocity and half the acceleration, reflecting `points` at the ends."""
        return np.einsum("pw,tw->tp", 2 * points[held] - points[mirrored], _QUARTIC_FIT[:3])

    # A skeleton follows the pixel grid; the map's own centre of mass does not.
    points, velocity, _ = fit(np.concatenate(paths))
    normals = 1j * np.sign(velocity)
    profile = (
        sample_along_normals(
            probability, convert_to_pairs(points), convert_to_pairs(normals), _NORMAL_OFFSETS
        )
        / 255
    )
    weights = profile**2 * np.exp(-0.5 * (_NORMAL_OFFSETS / 4) ** 2) + 1e-9
    shift = (weights * _NORMAL_OFFSETS).sum(axis=1) / weights.sum(axis=1)
    points, velocity, bend = fit(points + normals * shift)

    speed = np.abs(velocity) + 1e-9
    from_end = np.minimum(index - first, last - index)
    return Centrelines(
        points=convert_to_pairs(points),
        normals=convert_to_pairs(1j * np.sign(velocity)),
        length=speed,
        curvature=2 * np.abs((velocity.conj() * bend).imag) / speed**3,
        confidence=profile.max(axis=1) * np.clip((from_end - 8) / 6, 0, 1),
        vessel=vessel,
    )


def sample_along_normals(
    image: NDArray[np.uint8] | NDArray[np.float32],
    points: Points,
    normals: Points,
    offsets: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Sample `image` along each point's normal, giving an array of shape (points, offsets)."""
    x, y = ((points[:, [at]] + normals[:, [at]] * offsets).astype(np.float32) for at in (0, 1))
    values = image.astype(np.float32, copy=False)
    parts = (
        slice(start, start + _MAX_REMAP_ROWS) for start in range(0, len(points), _MAX_REMAP_ROWS)
    )
    return np.concatenate([cv2.remap(values, x[part], y[part], cv2.INTER_LINEAR) for part in parts])


def _resample_evenly(path: ComplexPath) -> ComplexPath:
    coarse = np.append(path[:-2:3], path[-1])  # Chords, since a pixel chain is too long.
    along = np.abs(np.diff(coarse, prepend=coarse[0])).cumsum()
    count = round(along[-1]) + 1
    return np.interp(np.arange(count + 1) * along[-1] / count, along, coarse)


def _split_skeleton(mask: NDArray[np.bool_]) -> tuple[list[ComplexPath], list[int]]:
    """Split the skeleton into segments, and label each end with its junction (0 for none)."""
    skeleton = skeletonize(mask).view(np.uint8)
    neighbours = cv2.boxFilter(skeleton, -1, (3, 3), normalize=False)
    forks = (neighbours > 3).view(np.uint8) & skeleton
    _, junctions = cv2.connectedComponents(
        cv2.dilate(forks, np.ones((5, 5), np.uint8)), ltype=cv2.CV_16U
    )
    touched = cv2.dilate(junctions, np.ones((3, 3), np.uint8))
    pieces: list[ComplexPath] = []
    ends: list[int] = []
    lines = skeleton & (junctions == 0)
    for contour in cv2.findContours(lines, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        # The border of a line runs out and back; it turns round at the line's two ends.
        loop = contour[:, 0] @ (1, 1j)
        wrapped = np.concatenate([loop[-1:], loop, loop[:1]])
        (turns,) = (wrapped[2:] == wrapped[:-2]).nonzero()
        if len(loop) < 4 or len(turns) < 2:
            continue
        piece = loop[turns[0] : turns[-1] + 1]
        start, stop = (int(touched[int(end.imag), int(end.real)]) for end in (piece[0], piece[-1]))
        if len(piece) > _SPUR_PX or (start and stop):
            pieces.append(piece)
            ends += start, stop
    return pieces, ends


def _join_segments(pieces: list[ComplexPath], junctions: list[int]) -> list[ComplexPath]:
    """Chain the pieces that run straight on through a junction. End 2n starts piece n."""
    meeting = defaultdict(list)
    for end, junction in enumerate(junctions):
        if junction:
            leaving = pieces[end // 2][:: -1 if end % 2 else 1]
            heading = complex(leaving[:9][-1] - leaving[0])
            meeting[junction].append((end, heading / (abs(heading) or 1)))
    partner: dict[int, int] = {}
    for ends in meeting.values():
        pairs = [(-(u * v.conjugate()).real, a, b) for (a, u), (b, v) in combinations(ends, 2)]
        for straightness, one, other in sorted(pairs, reverse=True):
            if straightness >= _MIN_CONTINUATION_COSINE and not partner.keys() & {one, other}:
                partner[one], partner[other] = other, one

    paths, used = [], set()
    for start in sorted(range(2 * len(pieces)), key=partner.__contains__):
        chain = []
        at: int | None = start
        while at is not None and at // 2 not in used:
            used.add(at // 2)
            chain.append(pieces[at // 2][:: -1 if at % 2 else 1])
            at = partner.get(at ^ 1)
        if chain:
            paths.append(np.concatenate(chain))
    return paths
