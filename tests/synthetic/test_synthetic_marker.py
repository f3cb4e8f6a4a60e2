import numpy as np
import pytest
from PIL import Image

from serrata.io.photographs import read_photograph
from serrata.synthetic import encode_synthetic_image, generate_retina, render_photograph
from serrata.vision import structures
from serrata.vision.field import read_canvas


@pytest.fixture(scope="module")
def pixels():
    return render_photograph(generate_retina(seed=1)).pixels


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_only_a_marked_image_is_synthetic(tmp_path, pixels, suffix):
    (marked := tmp_path / f"marked{suffix}").write_bytes(encode_synthetic_image(pixels, suffix))
    Image.fromarray(pixels).save(unmarked := tmp_path / f"unmarked{suffix}", comment="Ward 3")
    with Image.open(marked) as image:
        sources = [marked, image, unmarked]
        assert [read_photograph(source).is_synthetic for source in sources] == [True, True, False]


def test_the_classifier_is_not_applied_to_a_synthetic_image(tmp_path, pixels, monkeypatch):
    monkeypatch.setattr(structures, "_decode_classifier_outputs", lambda *_: "prediction")
    (path := tmp_path / "eye.png").write_bytes(encode_synthetic_image(pixels, ".png"))
    marked, unmarked = (
        structures.segment_canvas(read_canvas(source), structures.load_shipped_model())
        for source in (path, pixels)
    )
    assert (marked.prediction, unmarked.prediction) == (None, "prediction")
    np.testing.assert_array_equal(marked.maps["vessels"], unmarked.maps["vessels"])
