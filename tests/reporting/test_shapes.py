from xml.etree import ElementTree

import numpy as np
import pytest

from serrata.reporting.shapes import Label, Polylines, render_image, render_svg

SQUARE = np.array([[10.0, 10], [50, 10], [50, 50], [10, 50]])


def paint_shape(shape):
    return np.asarray(render_image(np.zeros((60, 60, 3), np.uint8), [shape], 2))[..., 0]


def test_svg_and_pixels_show_the_same_outline():
    shape = Polylines([SQUARE], "#f00", closed=True)
    (path,) = ElementTree.fromstring(render_svg([shape], (60, 60))).findall("{*}path")
    coordinates = np.array(path.get("d").strip("MZ").split(), float).reshape(-1, 2)
    assert sorted(coordinates.tolist()) == sorted(SQUARE.tolist())
    painted = paint_shape(shape) > 127
    assert painted[[20, 60, 100, 60], [60, 100, 60, 20]].all()
    assert not painted[25:96, 25:96].any()


def test_a_fill_is_blended_by_its_opacity():
    painted = paint_shape(Polylines([SQUARE], "#f00", opacity=0.2, closed=True, filled=True))
    assert (painted[60, 60], painted[5, 5]) == (51, 0)


def test_dashes_leave_gaps():
    painted = paint_shape(Polylines([SQUARE[:2]], "#f00", dash=(5, 5)))[20, 21:101] > 127
    assert painted.mean() == pytest.approx(0.6, abs=0.1)


def test_a_label_stays_text():
    document = render_svg([Label("<script>&", 5, 5)], (60, 60))
    assert ElementTree.fromstring(document).find("{*}text").text == "<script>&"
