"""The overlays that show an eye's findings, and its clock-hour diagram."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import cv2
import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from serrata.reporting.shapes import Label, Polylines, Shape
from serrata.rop.analysis.coverage import HOURS, ClockHourCoverage
from serrata.rop.analysis.results import ClockResult
from serrata.rop.analysis.zones import compute_clock_direction
from serrata.vision.warp import Points

# Hues that a retina does not have.
LAYER_COLOURS = {"zones": "#00d9ff", "ridge": "#ff2bd6", "vessels": "#4dff9a", "heatmap": "#4d6bff"}
LAYER_TITLES = {"zones": "Disc and zones", "ridge": "Ridge", "vessels": "Vessels"}
"""The layers that are shown by default. The heat map would hide the lesion that it points to."""

type PointTransform = Callable[[ArrayLike], Points]
"""A mapping from eye coordinates to a picture's pixels."""

_UNIT_CIRCLE = compute_clock_direction(np.linspace(0, 12, 97))
_LETTER_PX, _BASELINE_OFFSET_PX = 10, 6
_EVIDENCE_LEVELS = (0.3, 0.45, 0.6, 0.75, 0.9)


def draw_vessels(paths: Iterable[Points]) -> list[Shape]:
    return [Polylines([*paths], LAYER_COLOURS["vessels"], opacity=0.55)]


def draw_ridge(outlines: Iterable[Points]) -> list[Shape]:
    return [Polylines([*outlines], LAYER_COLOURS["ridge"], width=1.6, closed=True)]


def draw_heat_map(evidence: NDArray[np.float32], field: NDArray[np.bool_]) -> Iterator[Shape]:
    """Shade `field` where the coarse map `evidence` is nearest to its maximum."""
    smooth = cv2.resize(evidence, field.shape[::-1], interpolation=cv2.INTER_CUBIC) * field
    for level in _EVIDENCE_LEVELS:
        above = (smooth > level * smooth.max()).view(np.uint8)
        contours, _ = cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        if outlines := [contour[:, 0].astype(float) for contour in contours]:
            yield Polylines(
                outlines, LAYER_COLOURS["heatmap"], opacity=0.1, closed=True, filled=True
            )


def draw_zones(
    coverage: ClockHourCoverage, to_pixels: PointTransform, toward: Points, size: tuple[int, int]
) -> Iterator[Shape]:
    """Draw the disc, the macula, zone I's band and each zone's edge, labelled toward `toward`.

    A pale continuous arc resembles a demarcation line, and so does the edge of a filled band.
    The band is therefore dotted spokes, and every edge is dashed.
    """
    colour, scale = LAYER_COLOURS["zones"], coverage.scale
    radii_dd = np.linspace(*scale.zone_one_band_dd, 4)
    spokes = [to_pixels(np.outer(radii_dd, direction)) for direction in _UNIT_CIRCLE[:-1:4]]
    cross = [to_pixels(coverage.fovea + arm * [[-1], [1]]) for arm in 0.16 * np.eye(2)]
    yield Polylines(spokes, colour, opacity=0.7, dash=(2, 5))
    yield Polylines([to_pixels(_UNIT_CIRCLE / 2)], colour, 1.4, closed=True)
    yield Polylines(cross, colour, 1.4)
    fovea_text = "fovea" if coverage.fovea_marked else "macula?"
    yield from _fit_label(np.add(to_pixels(coverage.fovea), (0, 22)), fovea_text, size)
    hour = np.arctan2(toward[0], -toward[1]) * 6 / np.pi
    for offset, (zone, edge_dd) in zip((0.5, -0.4, 0.2), scale.edges_dd.items(), strict=True):
        dash = (10, 8) if zone == "I" else (4, 9)
        yield Polylines([to_pixels(_UNIT_CIRCLE * edge_dd)], colour, 1.4, dash=dash, closed=True)
        point = to_pixels(edge_dd * compute_clock_direction(np.array(hour + offset)))
        yield from _fit_label(point, f"zone {zone}", size)


def _fit_label(point: Points, text: str, size: tuple[int, int]) -> Iterator[Label]:
    """Yield a label that the edges do not clip, or nothing if `point` is outside `size`."""
    if (point >= 0).all() and (point <= size).all():
        margin = np.array([_LETTER_PX * len(text) / 2, _LETTER_PX + 2])
        x, y = np.clip(point, margin, size - margin)
        yield Label(text, x, y + _BASELINE_OFFSET_PX, LAYER_COLOURS["zones"])


def draw_hour_labels(to_pixels: PointTransform, radius_dd: float) -> Iterator[Shape]:
    points = to_pixels(radius_dd * compute_clock_direction(np.array(HOURS, float)))
    for hour, (x, y) in zip(HOURS, points.tolist(), strict=True):
        yield Label(str(hour), x, y + _BASELINE_OFFSET_PX)


def draw_clock(clock: ClockResult) -> Markup:
    """Draw the zones and each clock hour's findings as inline SVG, as in a clinical note."""
    rim_dd, px_per_dd = 1.12 * max(clock.zone_edges_dd.values()), 6

    def list_arcs(radii_dd: Mapping[int, float]) -> list[Points]:
        span = np.linspace(-0.5, 0.5, 4)
        return [
            px_per_dd * min(radius_dd, rim_dd) * compute_clock_direction(hour + span)
            for hour, radius_dd in radii_dd.items()
        ]

    areas = {"#fff3e4": clock.seen_dd, "#b9e6c9": clock.vessel_reach_dd}
    half = px_per_dd * rim_dd + 12
    labels = (half - 6) * compute_clock_direction(np.array([12.0, 3, 6, 9]))
    parts = [
        f'<svg viewBox="{-half:.0f} {-half:.0f} {2 * half:.0f} {2 * half:.0f}" fill="none" '
        'role="img" aria-label="Findings by clock hour" font-size="10" text-anchor="middle">',
        f'<circle r="{px_per_dd * rim_dd:.0f}" fill="#c9d0d7"/>',
        *(
            Polylines([np.vstack(list_arcs(radii))], colour, closed=True, filled=True).format_svg()
            for colour, radii in areas.items()
        ),
        *(
            f'<circle r="{px_per_dd * edge_dd:.0f}" stroke="#55616e"/>'
            for edge_dd in clock.zone_edges_dd.values()
        ),
        f'<circle r="{px_per_dd / 2}" fill="#55616e"/>',
        Polylines(list_arcs(clock.ridge_dd), LAYER_COLOURS["ridge"], width=4).format_svg(),
        *(
            f'<text x="{x:.0f}" y="{y + 3:.0f}" fill="#55616e">{hour}</text>'
            for hour, (x, y) in zip((12, 3, 6, 9), labels.tolist(), strict=True)
        ),
        "</svg>",
    ]
    return Markup("".join(parts))
