import numpy as np

from serrata.vision.centrelines import trace_centrelines
from serrata.vision.field import make_canvas
from serrata.vision.quality import compute_sharpness


def test_a_band_one_grey_level_deep_is_not_a_sharp_vessel():
    def of_band(depth):
        pixels = np.full((320, 320, 3), 120, np.uint8)
        pixels[158:163] -= depth
        band = np.zeros((320, 320), np.uint8)
        band[159:162, 20:-20] = 255
        return compute_sharpness(make_canvas(pixels, (320, 320)), trace_centrelines(band, 128))

    assert of_band(1) == 0
    assert of_band(6) > 0.55
