"""Matplotlib drawings of plans, in the photograph's pixels and the report's colours."""

import math

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from serrata.io.photographs import DecodedPhotograph
from serrata.laser.exclusions import trace_outlines
from serrata.laser.overlays import LAYERS, VIOLATION_COLOUR, ViewBox, get_legend_key
from serrata.laser.plan import Plan
from serrata.laser.planner import Planner

_PANEL_COLUMNS = 4


def create_panels(count: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / _PANEL_COLUMNS)
    figure = plt.figure(figsize=(4 * _PANEL_COLUMNS, 4.4 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, _PANEL_COLUMNS, n + 1) for n in range(count)]


def plot_plan(
    plan: Plan, planner: Planner, photograph: DecodedPhotograph, view: ViewBox, ax: Axes | None
) -> Axes:
    """Draw the part of `plan` within `view`. Without `ax`, create a figure with a legend."""
    axes = ax or plt.figure(figsize=(8, 8.5), layout="constrained").add_subplot()
    width, height = photograph.size
    axes.imshow(photograph.pixels, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    legend = {}
    for name, layer in planner.layers.items():
        if outlines := list(map(layer.placement.to_photograph, trace_outlines(layer.mask))):
            title, colour = LAYERS[get_legend_key(name)]
            polygons = PolyCollection(outlines, facecolor="none", edgecolor=colour, linewidth=0.8)
            legend[title] = axes.add_collection(polygons)
    avoided_colour = LAYERS["avoided"][1]
    for burn in planner.site.exclusions.burns:
        radius_px = burn.spot_um / 2 / plan.um_per_px
        axes.add_patch(Circle((burn.x, burn.y), radius_px, color=avoided_colour))
    violations = plan.check.list_violations()
    for number, spot in enumerate(plan.spots, 1):
        centre, colour = (spot.x, spot.y), VIOLATION_COLOUR if number in violations else "white"
        axes.add_patch(Circle(centre, plan.spot_um / 2 / plan.um_per_px, color=colour))
        reach_px = planner.settings.reach_um / plan.um_per_px
        axes.add_patch(Circle(centre, reach_px, color=colour, fill=False, linewidth=0.5))
        if number in violations:
            axes.annotate(str(number), (spot.x, spot.y - reach_px), color=colour, ha="center")
    axes.plot(plan.fovea.x, plan.fovea.y, "+", color=LAYERS["limits"][1], markersize=12)
    left, top, side, _ = view
    axes.set(xlim=(left, left + side), ylim=(top + side, top))
    axes.set_title(plan.summary, fontsize="small" if ax else "large", wrap=True)
    if ax is None:
        axes.figure.legend(legend.values(), legend, loc="outside lower center", ncols=3)
    return axes
