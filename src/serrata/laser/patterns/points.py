"""Points as complex numbers, x + yi, which makes plane geometry plain arithmetic."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

Points = NDArray[np.complex128]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def to_xy(points: Points) -> NDArray[np.float64]:
    return np.ascontiguousarray(points).view(np.float64).reshape(-1, 2)


def build_tree(points: Points) -> cKDTree:
    return cKDTree(to_xy(points), balanced_tree=False, compact_nodes=False)


def find_close_pairs(points: Points, distance: float) -> tuple[Indices, Indices]:
    """Return the index pairs of `points` that are closer than `distance`, beyond rounding."""
    first, second = build_tree(points).query_pairs(distance, output_type="ndarray").T
    closer = np.abs(points[first] - points[second]) < distance * (1 - 1e-12)
    return first[closer], second[closer]


def find_local_maxima(heights: NDArray[np.number], first: Indices, second: Indices) -> Flags:
    """Flag the `heights` above all those paired with them. At most one of a pair is flagged."""
    highest = np.ones(len(heights), bool)
    highest[np.where(heights[first] < heights[second], first, second)] = False
    return highest
