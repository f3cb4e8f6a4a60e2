import json

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from serrata.cli.app import app


@pytest.fixture(scope="module")
def screened(tmp_path_factory, render_phantom, without_classifier):
    """One drawn eye with a ridge and a disc, saved in every form, through the command."""
    folder = tmp_path_factory.mktemp("forms")
    pixels = render_phantom(stage=2, border_dd=5).pixels
    image, lit = Image.fromarray(pixels), pixels.max(axis=2, keepdims=True) > 12
    image.save(folder / "clean.bmp")
    image.convert("CMYK").save(folder / "é cmyk.v2.JPG", quality=95)
    image.convert("L").save(folder / "grey.bmp")
    image.quantize(method=Image.Quantize.MEDIANCUT).save(folder / "palette.bmp")
    cv2.imwrite(folder / "deep.tif", pixels[..., ::-1] * np.uint16(4))
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(folder / "turned.jpg", exif=exif, quality=95)
    for name, changed in {
        "red.bmp": pixels | lit * np.uint8([255, 0, 0]),
        "white.bmp": np.where(lit, pixels, np.uint8(255)),
        "alpha.tif": np.dstack([np.where(lit, pixels, np.uint8(99)), lit * np.uint8(255)]),
        "crop.bmp": pixels[60:-60, 60:-60],
    }.items():
        Image.fromarray(changed).save(folder / name)
    for stray in ("Thumbs.db", ".DS_Store", "._clean.bmp", "desktop.ini"):
        (folder / stray).write_bytes(b"\0")
    out = tmp_path_factory.mktemp("out")
    assert CliRunner().invoke(app, ["screen", str(folder), "--out", str(out)]).exit_code == 0
    return {each["file"]: each for each in json.loads((out / "results.json").read_text())["images"]}


def test_every_form_gives_the_clean_files_result(screened):
    clean = screened["clean.bmp"]
    distance = clean["ridge"]["distance_dd"]
    assert len(screened) == 10
    for name, image in screened.items():
        shift = 60 * (name == "crop.bmp")
        assert image["rop"] == "yes", name
        assert image["ridge"]["distance_dd"] == pytest.approx(distance, rel=0.1), name
        for axis in "xy":
            assert image["disc"][axis] + shift == pytest.approx(clean["disc"][axis], abs=3), name
