import numpy as np
import pytest
from PIL import Image

from serrata.errors import InputError
from serrata.io.masks import read_mask, write_mask

MASK = np.zeros((6, 8), bool)
MASK[2:4, 1:6] = True
ONE = MASK.astype(np.uint8)
WHITE, ZERO, FULL = ONE * 255, ONE * 0, ONE * 0 + 255
FORMS = {
    "1-bit": MASK,
    "0/1": ONE,
    "0/255": WHITE,
    "16-bit": ONE.astype(np.uint16) * 65535,
    "anti-aliased": np.where(MASK, np.linspace(140, 255, 8), np.linspace(0, 110, 8)).astype("u1"),
    "RGB 0/1": np.dstack([ONE] * 3),
    "blue on black": np.dstack([ZERO, ZERO, WHITE]),
    "opaque RGBA": np.dstack([WHITE, WHITE, WHITE, FULL]),
    "white on transparent": np.dstack([FULL, FULL, FULL, WHITE]),
    "black on transparent": np.dstack([ZERO, ZERO, ZERO, WHITE]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    Image.fromarray(FORMS[form]).save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.png", (8, 6)), MASK)


@pytest.mark.parametrize("mask", [MASK, MASK & False, MASK | True])
def test_round_trip(tmp_path, mask):
    write_mask(tmp_path / "new" / "m.png", mask)
    assert np.array_equal(read_mask(tmp_path / "new" / "m.png", (8, 6)), mask)


def test_wrong_size(tmp_path):
    write_mask(tmp_path / "m.png", MASK)
    with pytest.raises(InputError, match="8×6 but its photograph is 6×8"):
        read_mask(tmp_path / "m.png", (6, 8))
