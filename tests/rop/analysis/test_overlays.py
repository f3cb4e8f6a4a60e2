from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ImageFont

from serrata.reporting.shapes import Polylines, render_svg
from serrata.rop.analysis.coverage import ClockHourCoverage
from serrata.rop.analysis.overlays import draw_zones
from serrata.rop.analysis.zones import ZoneScale


@pytest.mark.parametrize("toward", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_a_label_at_the_edge_is_not_clipped(toward):
    coverage = ClockHourCoverage(ZoneScale.from_mark(3), np.array([3.0, 0]), True, {}, {}, {})
    shapes = draw_zones(coverage, lambda points: 250 + 31 * np.asarray(points), toward, (500, 500))
    labels = ElementTree.fromstring(render_svg(shapes, (500, 500))).findall("{*}text")
    assert [label.text for label in labels] == ["fovea", "zone I", "zone posterior II"]
    for label in labels:
        font = ImageFont.load_default(int(label.get("font-size")))
        box = np.reshape(font.getbbox(label.text, anchor="ms", stroke_width=2), (2, 2))
        corners = box + np.array([label.get("x"), label.get("y")], float)
        assert 0 <= corners.min() < corners.max() <= 500


def test_zones_have_no_fill_and_no_continuous_line_beyond_the_disc():
    coverage = ClockHourCoverage(ZoneScale.from_estimate(3), np.array([3.0, 0]), False, {}, {}, {})
    shapes = draw_zones(coverage, np.asarray, (1, 0), (500, 500))
    spokes, *others = (shape for shape in shapes if isinstance(shape, Polylines))
    assert spokes.dash
    assert not any(shape.filled for shape in (spokes, *others))
    solid_points = np.vstack([line for shape in others if not shape.dash for line in shape.lines])
    assert np.hypot(*solid_points.T).max() < 3.2
    assert np.hypot(*spokes.lines[0][[0, -1]].T) == pytest.approx([4.6, 7.52])
