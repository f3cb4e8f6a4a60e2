import numpy as np

from serrata.synthetic.macula import generate_macula
from serrata.vision.field import make_canvas
from serrata.vision.plaques import find_plaques


def test_a_broad_plaque_is_found_whole_and_the_disc_is_not():
    eye = generate_macula()
    plaque = np.hypot(*(np.indices((1024, 1024)) - np.reshape((560, 380), (2, 1, 1)))) < 120
    pixels = np.where(plaque[..., None], np.uint8([245, 215, 90]), eye.pixels)
    canvas = make_canvas(pixels, (1024, 1024))
    plaque, disc = (
        canvas.placement.resample_to_canvas(mask, canvas.field.shape) > 127
        for mask in (plaque, eye.anatomy.masks["disc"])
    )
    found = find_plaques(canvas, disc)
    assert found[plaque].mean() > 0.99
    assert not found[disc].any() and found.sum() < 1.2 * plaque.sum()
