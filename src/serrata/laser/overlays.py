"""SVG of a site and its spots, in the photograph's pixels. It never contains user input."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from markupsafe import Markup

from serrata.laser.exclusions import Burn
from serrata.laser.frame import Points, RetinalFrame
from serrata.laser.oedema import ETDRS_RADII_UM
from serrata.laser.plan import Plan
from serrata.laser.planner import Planner
from serrata.laser.site import Layer

LAYERS = {
    "oedema": ("Oedema", "#5ab0ff"),
    "treatable": ("Where a centre may lie", "#4dff9a"),
    "vessels": ("Vessels", "#3b1a78"),
    "lesions": ("Exudates, haemorrhages, glare", "#ff2bd6"),
    "avoided": ("Scars, no-go areas, earlier spots", "#111111"),
    "limits": ("Fovea, disc, limits for centres", "#7fe9ff"),
    "grid": ("ETDRS grid", "#ffffff"),
}
"""Each layer's title and colour."""
VIOLATION_COLOUR = "#ffe600"
_MACULA_UM = 3900
_FILL_OPACITIES = {"treatable": 0.07, "vessels": 0.4, "lesions": 0.15, "avoided": 0.5}
_SPOTS_BORDER_UM = 400


class ViewBox(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def __str__(self) -> str:
        return " ".join(f"{number:.1f}" for number in self)


def fit_macula_view(frame: RetinalFrame) -> ViewBox:
    """Return a square that contains everything treatable."""
    return _fit_square(frame.to_px([[-_MACULA_UM] * 2, [_MACULA_UM] * 2]), 0)


def fit_spots_view(plans: Sequence[Plan]) -> ViewBox:
    """Return a square around the spots of `plans`, which share a photograph."""
    spots_px = np.vstack([plan.spots_px for plan in plans])
    return _fit_square(spots_px, _SPOTS_BORDER_UM / plans[0].um_per_px)


def _fit_square(points_px: Points, border_px: float) -> ViewBox:
    side = np.ptp(points_px, axis=0).max() + 2 * border_px
    left, top = (points_px.min(axis=0) + points_px.max(axis=0) - side) / 2
    return ViewBox(left, top, side, side)


def get_legend_key(name: str) -> str:
    """Return the key of `LAYERS` under which the mask or safety rule `name` is drawn."""
    if name in ("scars", "no_go", "rival_fovea", "earlier"):
        return "avoided"
    if name in ("hard_exudates", "soft_exudates", "haemorrhages", "plaques"):
        return "lesions"
    return name if name in LAYERS else "limits"


def list_legend(plan: Plan) -> list[tuple[str, str]]:
    """Return the title and colour of each layer that the drawing of a passing `plan` has."""
    measured = (result.rule for result in plan.check.rules if result.spare_um is not None)
    keys = {"treatable", "grid", *map(get_legend_key, measured)}
    return [entry for key, entry in LAYERS.items() if key in keys]


def draw_site_layers(planner: Planner) -> dict[str, Markup]:
    """Return a `<g>` for each of `LAYERS` that is not empty."""
    site, region = planner.site, planner.region
    frame = site.frame
    parts = dict.fromkeys(LAYERS, "")
    for name, layer in planner.layers.items():
        if name != "disc":  # It is drawn as a circle, among the limits.
            parts[get_legend_key(name)] += _draw_layer(layer)
    parts["avoided"] += "".join(_draw_burn(burn, frame) for burn in site.exclusions.burns)
    parts["limits"] = (
        _draw_layer(region.grid.to_layer(region.limits, site.photograph_size))
        + _draw_circles(np.array([frame.disc]), frame.disc_diameter_px / 2)
        + _draw_lines(frame, [[(-150, 0), (150, 0)], [(0, -150), (0, 150)]])
    )
    parts["grid"] = _draw_etdrs_grid(frame)
    return {
        name: Markup(
            f'<g class="{name}" stroke="{colour}" fill="{colour}" fill-rule="evenodd" '
            f'fill-opacity="{_FILL_OPACITIES.get(name, 0)}">{parts[name]}</g>'
        )
        for name, (_, colour) in LAYERS.items()
        if parts[name]
    }


def draw_spots(plan: Plan) -> Markup:
    """Draw each spot at its true size within its margin, and number those that break a rule."""
    radius = plan.spot_um / 2 / plan.um_per_px
    reach = radius + plan.margin_um / plan.um_per_px
    return Markup(
        f'<g class="margins" fill="none" stroke="#fff" stroke-opacity=".5">'
        f"{_draw_circles(plan.spots_px, reach)}</g>"
        f'<g class="spots" fill="#fff" stroke="#fff">{_draw_circles(plan.spots_px, radius)}</g>'
        + _draw_violations(plan.spots_px, plan.check.list_violations(), reach, 170 / plan.um_per_px)
    )


def _draw_violations(spots_px: Points, numbers: Collection[int], reach: float, font: float) -> str:
    centres = spots_px[[number - 1 for number in numbers]]
    labels = (
        _draw_label((x, y - reach - font / 2), str(number), font, VIOLATION_COLOUR)
        for number, (x, y) in zip(numbers, centres, strict=True)
    )
    return (
        f'<g fill="{VIOLATION_COLOUR}" fill-opacity=".4" stroke="{VIOLATION_COLOUR}">'
        f"{_draw_circles(centres, reach)}{''.join(labels)}</g>"
    )


def _draw_burn(burn: Burn, frame: RetinalFrame) -> str:
    """Draw an earlier burn at its own size, inside the outline of its own margin."""
    centre = np.array([(burn.x, burn.y)])
    margin = _draw_circles(centre, burn.reach_um / frame.um_per_px)
    return (
        _draw_circles(centre, burn.spot_um / 2 / frame.um_per_px) + f'<g fill="none">{margin}</g>'
    )


def _draw_layer(layer: Layer) -> str:
    outlines, _ = cv2.findContours(
        layer.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return ""
    corners = (cv2.approxPolyDP(outline, 0.8, True).ravel().tolist() for outline in outlines)
    path = "".join(f"M{' '.join(map(str, numbers))}Z" for numbers in corners)
    matrix = " ".join(f"{number:.6g}" for number in layer.placement.get_matrix().T.ravel())
    return f'<path transform="matrix({matrix})" stroke-linecap="round" d="{path}"/>'


def _draw_circles(centres: Points, radius: float) -> str:
    return "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.2f}"/>' for x, y in centres)


def _draw_lines(frame: RetinalFrame, ends_um: list[list[tuple[float, float]]]) -> str:
    ends = frame.to_px(ends_um).reshape(-1, 4)
    return '<path d="{}"/>'.format("".join("M{:.1f} {:.1f} {:.1f} {:.1f}".format(*e) for e in ends))


def _draw_etdrs_grid(frame: RetinalFrame) -> str:
    centre = np.array([frame.fovea])
    rings = "".join(_draw_circles(centre, radius / frame.um_per_px) for radius in ETDRS_RADII_UM)
    ends = [radius / 2**0.5 for radius in ETDRS_RADII_UM[::2]]
    spokes = _draw_lines(frame, [[(x * r, y * r) for r in ends] for x in (-1, 1) for y in (-1, 1)])
    font, edge = 170 / frame.um_per_px, _MACULA_UM - 200
    sides = {
        "T": (frame.temporal_sign, 0),
        "N": (-frame.temporal_sign, 0),
        "S": (0, -1),
        "I": (0, 1),
    }
    labels = [
        _draw_label(frame.to_px(np.multiply(sign, edge)), s, font) for s, sign in sides.items()
    ]
    bar = _draw_lines(frame, [[(-edge, edge), (1000 - edge, edge)]])
    length = _draw_label(frame.to_px((500 - edge, edge - 130)), "1000 µm", font)
    dashed = f'<g stroke-opacity=".55" stroke-dasharray="5 5">{rings}{spokes}</g>'
    return dashed + "".join(labels) + bar + length


def _draw_label(
    at: Points | tuple[float, float], text: str, font: float, colour: str = "#fff"
) -> str:
    return (
        f'<text x="{at[0]:.1f}" y="{at[1] + font / 3:.1f}" font-size="{font:.1f}" fill="{colour}" '
        f'fill-opacity="1" text-anchor="middle" stroke="#000" stroke-width="{font / 6:.1f}" '
        f'paint-order="stroke">{text}</text>'
    )
