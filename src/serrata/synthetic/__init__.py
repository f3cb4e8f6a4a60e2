"""Synthetic eyes with ground truth, for the demo and the tests.

>>> retina = generate_retina(seed=1, stage=2, border_dd=9)
>>> view = render_photograph(retina, "temporal")
>>> view.pixels.shape, view.disc_visible, bool(view.masks["ridge"].any())
((480, 640, 3), False, True)
"""

from serrata.synthetic.camera import VIEWS, SyntheticDisc, SyntheticPhotograph, render_photograph
from serrata.synthetic.encoding import encode_synthetic_image
from serrata.synthetic.retina import SyntheticRetina, generate_retina

__all__ = [
    "VIEWS",
    "SyntheticDisc",
    "SyntheticPhotograph",
    "SyntheticRetina",
    "encode_synthetic_image",
    "generate_retina",
    "render_photograph",
]
