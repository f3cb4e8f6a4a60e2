"""Delaunay edges that do not depend on a plan's rotation, translation or order.

Lattices are full of spots that share a line or a circle. There Qhull's choice rests on rounding
error, so slivers are dropped and each such circle is cut along its shortest diagonals.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

from serrata.laser.frame import Points

Indices = NDArray[np.int64]

_COLLINEAR_TOLERANCES = 15  # In tolerances. A row stays straight when it is stored to 0.001 px.
_TIE_BREAKING_POWER = 1.001  # Different diagonals can add up to the same plain length.


def label_components(count: int, pairs: Indices) -> Indices:
    """Label `count` nodes by connected component, given the edges in `pairs`."""
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def find_delaunay_edges(points: Points, tolerance: float) -> Indices:
    """Return the unique index pairs of distinct `points`. Collinear points form a chain."""
    if len(points) < 2:
        return np.empty((0, 2), np.int64)
    points = points - points.mean(axis=0)
    along, across = (points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]).T
    if np.ptp(across) <= _COLLINEAR_TOLERANCES * tolerance:
        order = along.argsort()
        return np.column_stack([order[:-1], order[1:]])

    mesh = Delaunay(points)
    corners = mesh.simplices.astype(np.int64)
    sides = np.stack([np.roll(corners, -1, axis=1), np.roll(corners, 1, axis=1)], axis=2)
    spans = points[sides[..., 1]] - points[sides[..., 0]]
    lengths = np.hypot(spans[..., 0], spans[..., 1])
    doubled_areas = np.abs(spans[:, 0, 0] * spans[:, 1, 1] - spans[:, 0, 1] * spans[:, 1, 0])
    is_proper = doubled_areas > _COLLINEAR_TOLERANCES * tolerance * lengths.max(axis=1)

    # Two triangles share a circle when the angles that face their common side add up to 180°.
    cosines = -(np.roll(spans, -1, axis=1) * np.roll(spans, 1, axis=1)).sum(axis=2)
    angles = np.arctan2(doubled_areas[:, None], cosines)
    triangle, side = np.nonzero(
        (mesh.neighbors >= 0) & is_proper[:, None] & is_proper[mesh.neighbors]
    )
    other = mesh.neighbors[triangle, side]
    facing = angles[other, (mesh.neighbors[other] == triangle[:, None]).argmax(axis=1)]
    tied = np.abs(np.pi - angles[triangle, side] - facing) * lengths[triangle, side] <= tolerance

    kept = np.ones(corners.shape, bool)
    kept[triangle[tied], side[tied]] = False
    cells = label_components(len(corners), np.column_stack([triangle[tied], other[tied]]))
    edges = np.concatenate([sides[kept], *_retriangulate_cells(points, corners, cells)])
    slivers = sides[~is_proper, lengths[~is_proper].argmax(axis=1)]
    codes, bridging = (np.sort(pairs, axis=1) @ [len(points), 1] for pairs in (edges, slivers))
    return np.column_stack(np.divmod(np.setdiff1d(codes, bridging), len(points)))


def _retriangulate_cells(points: Points, corners: Indices, cells: Indices) -> list[Indices]:
    """Return diagonals for the cells of four or more corners, batched by corner count."""
    cell, corner = np.divmod(np.unique(cells[:, None] * len(points) + corners), len(points))
    sizes = np.bincount(cell)[cell]
    diagonals = []
    for size in np.unique(sizes[sizes > 3]):
        rings = corner[sizes == size].reshape(-1, size)
        offsets = points[rings] - points[rings].mean(axis=1, keepdims=True)
        order = np.arctan2(offsets[..., 1], offsets[..., 0]).argsort(axis=1)
        diagonals += _find_shortest_diagonals(points, np.take_along_axis(rings, order, axis=1))
    return diagonals


def _find_shortest_diagonals(points: Points, rings: Indices) -> list[Indices]:
    """Find the minimum-weight triangulation of convex `rings`, by dynamic programming."""
    count, size = rings.shape
    cost = np.zeros((count, size, size))
    apexes = np.zeros((count, size, size), np.int64)
    for span in range(2, size):
        starts = np.arange(size - span)[:, None]
        between = starts + np.arange(1, span)
        options = cost[:, starts, between] + cost[:, between, starts + span]
        first, last = starts[:, 0], starts[:, 0] + span
        chords = np.linalg.norm(points[rings[:, first]] - points[rings[:, last]], axis=2)
        cost[:, first, last] = options.min(axis=2) + chords**_TIE_BREAKING_POWER
        apexes[:, first, last] = first + 1 + options.argmin(axis=2)

    diagonals = []
    ring, first, last = np.arange(count), np.zeros(count, np.int64), np.full(count, size - 1)
    while len(ring):
        apex = apexes[ring, first, last]
        ring, first, last = np.r_[ring, ring], np.r_[first, apex], np.r_[apex, last]
        ring, first, last = (array[last - first > 1] for array in (ring, first, last))
        diagonals.append(np.column_stack([rings[ring, first], rings[ring, last]]))
    return diagonals
