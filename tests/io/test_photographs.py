import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from serrata.errors import InputError
from serrata.io import photographs, pixels
from serrata.io.photographs import read_photograph

# Four flat quarters, which survive JPEG and show any rotation or flip.
QUARTERS = np.array([[[240, 90, 30], [20, 200, 60]], [[10, 20, 180], [0, 0, 0]]], np.uint8)
PIXELS = QUARTERS.repeat(32, axis=0).repeat(48, axis=1)
GREY = np.dstack([PIXELS[..., 0]] * 3)
STORED_FOR_ORIENTATION = {
    1: PIXELS,
    2: PIXELS[:, ::-1],
    3: PIXELS[::-1, ::-1],
    4: PIXELS[::-1],
    5: PIXELS.transpose(1, 0, 2),
    6: np.rot90(PIXELS),
    7: PIXELS[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(PIXELS, -1),
}


def assert_pixels_match(path, expected, tolerance=0):
    photograph = read_photograph(path)
    assert photograph.size == (96, 64)
    assert photograph.pixels.dtype == np.uint8
    assert np.abs(photograph.pixels.astype(int) - expected).mean() <= tolerance


def make_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        ("a.b.JPG", "RGB", 3),
        ("a.jpg", "CMYK", 3),
        ("é a.png", "RGB", 0),
        ("a.png", "RGBA", 0),
        ("a.png", "P", 0),
        ("a.tif", "CMYK", 0),
        ("a.tif", "RGB", 0),
        ("a.bmp", "RGB", 0),
    ],
)
def test_colour_modes(tmp_path, name, mode, tolerance):
    image = Image.fromarray(PIXELS)
    (image.quantize(4) if mode == "P" else image.convert(mode)).save(tmp_path / name)
    assert_pixels_match(tmp_path / name, PIXELS, tolerance)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_sixteen_bit_files(tmp_path, suffix, bits):
    samples = PIXELS.astype(np.uint16) << (bits - 8)
    cv2.imwrite(tmp_path / f"colour.{suffix}", samples[..., ::-1])
    cv2.imwrite(tmp_path / f"grey.{suffix}", samples[..., 0])
    assert_pixels_match(tmp_path / f"colour.{suffix}", PIXELS)
    assert_pixels_match(tmp_path / f"grey.{suffix}", GREY)


def test_a_banded_palette_is_rejected_and_a_fine_or_dithered_one_is_read(tmp_path, render_phantom):
    image = Image.fromarray(render_phantom().pixels)
    coarse = image.quantize(method=Image.Quantize.FASTOCTREE)
    for fine in (image.quantize(method=Image.Quantize.MEDIANCUT), image.quantize(palette=coarse)):
        fine.save(tmp_path / "fine.bmp")
        assert np.array_equal(read_photograph(tmp_path / "fine.bmp").pixels, fine.convert("RGB"))
    for banded in (coarse, image.convert("P")):
        banded.save(tmp_path / "banded.bmp")
        with pytest.raises(InputError, match="too coarse a colour palette"):
            read_photograph(tmp_path / "banded.bmp")


def test_transparent_surround_is_black_and_unused_alpha_is_ignored(tmp_path):
    rgba = np.dstack([PIXELS, np.full(PIXELS.shape[:2], 255, np.uint8)])
    rgba[32:, 48:] = (255, 255, 255, 0)
    Image.fromarray(rgba).save(tmp_path / "surround.png")
    Image.fromarray(np.dstack([PIXELS, 0 * PIXELS[..., 0]])).save(tmp_path / "unused.png")
    assert_pixels_match(tmp_path / "surround.png", PIXELS)
    assert_pixels_match(tmp_path / "unused.png", PIXELS)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", STORED_FOR_ORIENTATION)
def test_exif_orientation(tmp_path, suffix, orientation):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(STORED_FOR_ORIENTATION[orientation]).save(path, exif=make_exif(orientation))
    assert_pixels_match(path, PIXELS, 3)


def test_sixteen_bit_colour_is_rotated_upright_once(tmp_path):
    tifffile = pytest.importorskip("tifffile")
    samples = STORED_FOR_ORIENTATION[6].astype(np.uint16) << 4
    tifffile.imwrite(tmp_path / "a.tif", samples, extratags=[(0x0112, "H", 1, 6, True)])
    assert_pixels_match(tmp_path / "a.tif", PIXELS)


@pytest.mark.parametrize(("at_least", "shape"), [(16, (16, 24)), (17, (32, 48)), (500, (64, 96))])
def test_reduced_decoding_keeps_the_true_size(tmp_path, at_least, shape):
    Image.fromarray(STORED_FOR_ORIENTATION[6]).save(tmp_path / "a.jpg", exif=make_exif(6))
    photograph = read_photograph(tmp_path / "a.jpg", min_size_px=at_least)
    assert (photograph.size, photograph.pixels.shape[:2]) == ((96, 64), shape)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
def test_truncated_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged or truncated"):
        read_photograph(path)


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "empty"), (b"notes", "not a JPEG"), (None, "does not exist")]
)
def test_not_a_photograph(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_photograph(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("module", "limit"), [(pixels, "MAX_PIXELS"), (photographs, "MAX_IMAGE_BYTES")]
)
def test_limits_apply_before_decoding(tmp_path, monkeypatch, module, limit):
    path = tmp_path / "a.bmp"
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[:500])
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(InputError, match="the limit"):
        read_photograph(path)


def test_heavy_libraries_stay_unloaded():
    script = (
        "import sys, serrata.rop.screening.discovery, serrata.training.datasets.manifest_check;"
        "print({'pydicom', 'pandas', 'cv2', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
