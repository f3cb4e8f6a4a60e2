"""How the export treats burnt-in captions, on real infant photographs with drawn ones added.

python benchmarks/captions.py DATA [--split test]
"""

import argparse
import io
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from serrata.io.photographs import read_photograph
from serrata.training.datasets.manifests import read_manifest
from serrata.vision.field import find_field
from serrata.vision.redaction import redact_photograph

TEXTS = "Baby of Maria Lopez", "ID 4471902", "12/03/2024 09:41", "SMITH, J", "Li Wei", "11.1.21"
COLOURS = "white", "yellow", "lime", "cyan", "silver", "red", "black", "orange", "grey", "blue"
DEGREES = 0, 0, 0, 0, 90, 30


def captioned(pixels, random):
    """The photograph with a caption anywhere in its frame, the caption's ink, and its colour."""
    height, width = pixels.shape[:2]
    font = ImageFont.load_default(max(11, height * random.uniform(0.012, 0.05)))
    text, colour = str(random.choice(TEXTS)), str(random.choice(COLOURS))
    line = Image.new("L", font.getbbox(text)[2:])
    ImageDraw.Draw(line).text((0, 0), text, 255, font, stroke_width=random.choice([0, 0.5]))
    line = line.rotate(random.choice(DEGREES), Image.Resampling.BICUBIC, expand=True)
    at = random.beta(0.4, 0.4, 2) * np.subtract((width, height), line.size)  # Mostly near an edge.
    ink, picture = Image.new("L", (width, height)), Image.fromarray(pixels)
    ink.paste(line, tuple(at.astype(int)))
    picture.paste(colour, mask=ink)
    picture.save(saved := io.BytesIO(), "JPEG", quality=int(random.choice([75, 90, 95])))
    return np.asarray(Image.open(saved)), np.asarray(ink) > 127, colour


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds infant/manifest.csv")
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, default=32, help="photographs")
    given = parser.parse_args()
    random, counts = np.random.default_rng(0), Counter()
    rows = [r for r in read_manifest(given.data / "infant/manifest.csv") if r.split == given.split]
    for row in rows[:: -(-len(rows) // given.most)]:
        pixels = read_photograph(row.image).pixels
        clean = redact_photograph(pixels)
        field = cv2.contourArea(find_field(pixels))
        whole = clean is not None and clean.any(axis=2).sum() > 0.9 * field
        counts[f"no caption: {'kept whole' if whole else 'cut or withheld'}"] += 1
        for _ in range(3):
            written, ink, colour = captioned(pixels, random)
            if (left := redact_photograph(written)) is None:
                counts["caption: withheld"] += 1
            elif left.any(axis=2)[ink].any():
                share = left.any(axis=2)[ink].mean()
                counts[f"caption: {'most' if share > 0.5 else 'part'} LEFT ({colour})"] += 1
            else:
                counts["caption: removed"] += 1
    for outcome, count in sorted(counts.items()):
        print(f"{count:5}  {outcome}")


if __name__ == "__main__":
    main()
