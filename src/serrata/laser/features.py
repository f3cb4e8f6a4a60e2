"""The 29 features of a plan's geometry, and the five prognostic factors that they describe."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from serrata.laser.frame import Points, validate_points
from serrata.laser.triangulation import find_delaunay_edges, label_components

LINKING_GAPS = 2.5
"""Spots this many median gaps apart, or nearer, are in one local area. No lattice ties with it."""
MODE_BIN_UM = 10
_PRECISION = 1e-6  # Of a plan's radius. Smaller differences are rounding error.
_MIN_RELATIVE_SPREAD = 2e-4  # Of the mean. A lattice written to 0.1 µm has this little spread.

Features = Mapping[str, float | None]
"""Values by feature name. None is undefined, such as the skewness of equal distances."""


@dataclass(frozen=True)
class Feature:
    """The display label and unit of one feature."""

    label: str
    unit: str = ""

    def format_number(self, value: float) -> str:
        return f"{value:z,.0f}" if self.unit else f"{value:z,.2f}".removesuffix(".00")

    def format_value(self, value: float | None) -> str:
        return "undefined" if value is None else f"{self.format_number(value)} {self.unit}".strip()


_SAMPLES = {"nearest": "Nearest spot", "delaunay": "Delaunay edge", "local": "Local edge"}
_STATISTICS = {
    "mean": ("mean", "µm"),
    "variance": ("variance", "µm²"),
    "sd": ("standard deviation", "µm"),
    "median": ("median", "µm"),
    "kurtosis": ("excess kurtosis", ""),
    "skewness": ("skewness", ""),
    "min": ("minimum", "µm"),
    "max": ("maximum", "µm"),
    "mode": ("mode", "µm"),
}
FEATURES = {"count": Feature("Spots"), "areas": Feature("Local areas")} | {
    f"{sample}_{statistic}": Feature(f"{distance}, {label}", unit)
    for sample, distance in _SAMPLES.items()
    for statistic, (label, unit) in _STATISTICS.items()
}


@dataclass(frozen=True)
class PrognosticFactor:
    """A named group of features."""

    name: str
    meaning: str
    features: tuple[str, ...]


def _list_feature_names(*statistics: str) -> tuple[str, ...]:
    return tuple(f"{sample}_{statistic}" for sample in _SAMPLES for statistic in statistics)


# The paper's table. It leaves out `areas`, the modes and the standard deviations, which stand
# here beside the count, the medians and the variances.
FACTORS = (
    PrognosticFactor(
        "Uniformity",
        "The nearer the typical distance is to the minimum, the more regular the plan.",
        _list_feature_names("median", "mode"),
    ),
    PrognosticFactor(
        "Coverage area", "The area burnt grows with the number of spots.", ("count", "areas")
    ),
    PrognosticFactor(
        "Balance",
        "How symmetrical and compact the histogram of distances is.",
        _list_feature_names("skewness", "kurtosis", "min", "max"),
    ),
    PrognosticFactor(
        "Histogram uniformity",
        "A flat histogram means many different distances, so less spread is better.",
        _list_feature_names("mean", "variance", "sd"),
    ),
    PrognosticFactor(
        "Determinism",
        "The closer these distances are to one another, the less random the plan.",
        _list_feature_names("variance", "mean", "median", "min", "max"),
    ),
)


def plan_features(points_um: ArrayLike) -> dict[str, float | None]:
    """Compute the 29 geometric features of a plan, in the order of `FEATURES`.

    Args:
        points_um: The (n, 2) spot centres, in microns. A repeated spot counts again and is 0 µm
            from its nearest, but is triangulated once.

    Returns:
        Each feature's value by name, or None where it is undefined.

    Example:
        >>> features = plan_features([(0, 0), (300, 0), (0, 400)])
        >>> features["count"], features["nearest_median"], features["delaunay_max"]
        (3, 300.0, 500.0)
    """
    points = validate_points(points_um)
    if len(points) < 2:
        return dict.fromkeys(FEATURES) | {"count": len(points), "areas": len(points)}
    tolerance = _PRECISION * np.linalg.norm(points - points.mean(axis=0), axis=1).max()
    distinct = np.unique(points, axis=0)
    duplicates = KDTree(distinct).query_pairs(tolerance, output_type="ndarray")[:, 1]
    distinct = np.delete(distinct, duplicates, axis=0)

    edges = find_delaunay_edges(distinct, tolerance)
    lengths = _measure_edge_lengths(distinct, edges)
    # Single linkage, since the Delaunay edges hold the minimum spanning tree.
    linkage_um = LINKING_GAPS * np.median(_measure_nearest_distances(distinct)) + tolerance
    labels = label_components(len(distinct), edges[lengths <= linkage_um])
    areas = np.split(distinct[labels.argsort()], np.bincount(labels).cumsum()[:-1])
    local = (
        np.concatenate(
            [_measure_edge_lengths(area, find_delaunay_edges(area, tolerance)) for area in areas]
        )
        if len(areas) > 1
        else lengths
    )
    features: dict[str, float | None] = {"count": len(points), "areas": len(areas)}
    for sample, distances in zip(
        _SAMPLES, (_measure_nearest_distances(points), lengths, local), strict=True
    ):
        statistics = _compute_statistics(distances, tolerance)
        features |= {f"{sample}_{name}": statistics.get(name) for name in _STATISTICS}
    return features


def _measure_nearest_distances(points: Points) -> NDArray[np.float64]:
    return KDTree(points).query(points, k=2)[0][:, 1]


def _measure_edge_lengths(points: Points, edges: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)


def _compute_statistics(distances: NDArray[np.float64], tolerance: float) -> dict[str, float]:
    """Return the defined statistics of `distances`, using population moments."""
    if not len(distances):
        return {}
    bins = np.floor((distances + tolerance) / MODE_BIN_UM + 0.5)
    centres, counts = np.unique(bins, return_counts=True)
    spread = distances.std() if distances.std() > tolerance else 0.0
    statistics = {
        "mean": distances.mean(),
        "variance": spread**2,
        "sd": spread,
        "median": np.median(distances),
        "min": distances.min(),
        "max": distances.max(),
        "mode": np.median(distances[bins == centres[counts.argmax()]]),
    }
    if spread > _MIN_RELATIVE_SPREAD * distances.mean():
        z_scores = (distances - distances.mean()) / spread
        statistics |= {"skewness": np.mean(z_scores**3), "kurtosis": np.mean(z_scores**4) - 3}
    return {name: float(value) for name, value in statistics.items()}
