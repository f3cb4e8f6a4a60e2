from dataclasses import replace

import numpy as np
import pytest

from serrata.rop.analysis.corrections import ImageMarks
from serrata.rop.analysis.description import describe_view
from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import measure_view
from serrata.vision.disc import TYPICAL_DIAMETER_PX


def test_the_edge_of_the_frame_is_not_a_vessel(render_phantom, measure_pixels):
    view = measure_pixels(render_phantom("temporal", stage=2, border_dd=7).pixels)
    beyond_the_ridge = view.lines.points[:, 0] < view.ridge_outline[:, 0].min()
    assert len(view.lines.points) > 1000
    assert not beyond_the_ridge.any()


@pytest.mark.parametrize(
    ("top", "share", "marks", "rop"),
    [
        (3, 0.9, ImageMarks(), "unknown"),
        (3, 0.9, ImageMarks(ridge_visible=False), "no"),
        (3, 0.5, ImageMarks(), "no"),
        (100, 0.9, ImageMarks(), "no"),
        (3, 1.1, ImageMarks(), "yes"),
    ],
)
def test_a_ridge_cut_short_by_the_frame_is_not_dismissed(
    render_phantom, measure_pixels, top, share, marks, rop
):
    view = measure_pixels(render_phantom().pixels)
    line = np.zeros_like(view.structures.maps["ridge"])
    line[top : top + round(share * view.settings.ridge_evidence * TYPICAL_DIAMETER_PX), 320] = 255
    vessels = view.structures.maps["vessels"].copy()
    vessels[:200, 320:] = 0  # A line with vessels on both sides would be a reflex.
    maps = {**view.structures.maps, "ridge": line, "vessels": vessels}
    structures = replace(view.structures, maps=maps)
    grade = grade_eye([measure_view(structures, view.settings, marks=marks)])
    assert describe_view("a", grade, 0).rop == rop
