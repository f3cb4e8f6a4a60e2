"""Does a photograph keep its result when it is saved in another form?"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import labelled_rows
from PIL import Image

import serrata
from serrata.io.photographs import read_photograph

PHOTOGRAPHS = 24


def save(image, path, **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)


def lit(pixels):
    return cv2.medianBlur(pixels.max(axis=2), 9)[..., None] > 12


def without_border(pixels):
    """A central rectangle with no black in its corners. It may cut off a ridge or the disc."""
    height, width = pixels.shape[:2]
    top, left = round(0.2 * height), round(0.14 * width)
    return pixels[top:-top, left:-left]


def palette(method):
    return lambda pixels, path: save(Image.fromarray(pixels).quantize(method=method), path)


FORMS = {
    "clean.bmp": save,
    "CMYK.jpg": lambda p, path: save(Image.fromarray(p).convert("CMYK"), path, quality=95),
    "grey.bmp": lambda p, path: save(Image.fromarray(p).convert("L"), path),
    "16 bits.tif": lambda p, path: cv2.imwrite(path, p[..., ::-1] * np.uint16(257)),
    "10 bits.tif": lambda p, path: cv2.imwrite(path, p[..., ::-1] * np.uint16(4)),
    "fine palette.bmp": palette(Image.Quantize.MEDIANCUT),
    "banded palette.bmp": palette(Image.Quantize.FASTOCTREE),
    "saturated red.bmp": lambda p, path: save(p | lit(p) * np.uint8([255, 0, 0]), path),
    "white surround.bmp": lambda p, path: save(np.where(lit(p), p, np.uint8(255)), path),
    "no border.bmp": lambda p, path: save(without_border(p), path),
}


def screen_forms(row):
    pixels = read_photograph(row.image, min_size_px=1000).pixels
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in FORMS]
        for path, write in zip(paths, FORMS.values(), strict=True):
            write(pixels, path)
        return serrata.screen(paths).images


def same_disc(one, other):
    if not (one.disc and other.disc):
        return one.disc == other.disc
    here, there = (np.subtract((i.disc.x, i.disc.y), np.divide(i.size, 2)) for i in (one, other))
    return np.linalg.norm(here - there) < one.disc.diameter_px / 4


rows = [row for row in labelled_rows(__doc__) if row.rop is not None]
results = [screen_forms(row) for row in rows[:: len(rows) // PHOTOGRAPHS or 1][:PHOTOGRAPHS]]
print(f"Of {len(results)} photographs:  refused  same ROP call  ROP lost  same disc")
for index, name in list(enumerate(FORMS))[1:]:
    pairs = [(forms[0], forms[index]) for forms in results if forms[index].status != "error"]
    same = sum(clean.rop == other.rop for clean, other in pairs)
    lost = sum((clean.rop, other.rop) == ("yes", "no") for clean, other in pairs)
    discs = sum(same_disc(clean, other) for clean, other in pairs)
    print(f"{Path(name).stem:20}{len(results) - len(pairs):8}{same:15}{lost:10}{discs:11}")
