"""Plot screened photographs with their overlays."""

from collections.abc import Mapping
from math import ceil

from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from serrata.rop.analysis.pictures import LayeredPicture

_MAX_COLUMNS = 3


def plot_pictures(pictures: Mapping[str, LayeredPicture | None], title: str) -> Figure:
    """Return a grid of `pictures`, which are keyed by caption. None leaves an empty panel."""
    column_count = min(len(pictures), _MAX_COLUMNS)
    row_count = ceil(len(pictures) / column_count)
    figure = pyplot.figure(figsize=(5 * column_count, 4.4 * row_count + 0.6), layout="constrained")
    legend: dict[str, str] = {}
    for number, (caption, picture) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(row_count, column_count, number)
        axes.set_title(caption, fontsize="medium", parse_math=False)
        axes.set_axis_off()
        if picture:
            axes.imshow(picture.flatten_layers())
            legend |= picture.legend
    figure.suptitle(title)
    if handles := [Line2D([], [], color=colour, label=label) for label, colour in legend.items()]:
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure
