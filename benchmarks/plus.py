"""Is tortuosity steady when a photograph is turned or resized, and is the advice useful?

python benchmarks/plus.py MANIFEST
"""

from collections import Counter

import numpy as np
from common import each, labelled_rows, view_of_pixels
from variations import as_saved, turned, wound

import serrata
from serrata.io.photographs import read_photograph
from serrata.rop.findings import Plus, Zone

CHANGES = {
    "turned": [turned(22.5), turned(90), turned(135)],
    "resized": [turned(0, 0.75), turned(0, 1.5)],
}
A_ROP = ("retcam-144.jpg", "retcam-300.jpg")
WINDINGS = (0, 1, 2, 3, 4)


def tortuosity(pixels):
    vessels = view_of_pixels(as_saved(pixels)).vessels
    return vessels.whole.tortuosity if vessels else np.nan


def steadiness(measured):
    for name, changes in CHANGES.items():

        def differences(pair, changes=changes):
            pixels = read_photograph(pair[0].image).pixels
            return [abs(tortuosity(change(pixels)) / pair[1].tortuosity - 1) for change in changes]

        values = np.ravel(each(differences, measured))
        median, high = np.nanpercentile(values, [50, 95])
        print(
            f"{name}: median change {median:.1%}, 95th percentile {high:.1%}; "
            f"{np.isnan(values).sum()} of {len(values)} not measured"
        )


def rise(normals):
    def series(row):
        pixels = read_photograph(row.image).pixels
        return [tortuosity(wound(pixels, strength)) for strength in WINDINGS]

    values = np.array(each(series, normals))
    steady = (np.diff(values) > 0).all(axis=1).sum()
    print(f"warped by {WINDINGS} px: median tortuosity {np.nanmedian(values, axis=0).round(2)}")
    print(f"eyes that rise at every step: {steady} of {len(values)}")


def known_a_rop(folder):
    for name in A_ROP:
        results = serrata.screen(folder / name)
        (eye,), (image,) = results.eyes, results.images
        print(f"{name}: {image.tortuosity_deviations:+.1f} SD, A-ROP {eye.a_rop}, {eye.action}")


def main():
    rows = labelled_rows(__doc__)
    known_a_rop(rows[0].image.parent)
    results = serrata.screen([row.image for row in rows])
    eyes = {eye.files[0]: eye for eye in results.eyes}
    pairs = list(zip(rows, results.images, strict=True))
    normals = [
        (row, eyes[image.file]) for row, image in pairs if row.rop is False and row.disc_visible
    ]
    print("normal, with the disc:", dict(Counter(str(eye.action) for _, eye in normals)))
    print("of those, flagged for plus:", sum(Plus.NONE not in eye.plus for _, eye in normals))
    alarming = [
        eyes[image.file]
        for image in results.images
        if Plus.NONE not in eyes[image.file].plus
        or (image.ridge and Zone.I in (image.ridge.zone or Zone))
    ]
    routine = sum(eye.action == "review" for eye in alarming)
    print(
        f"raised tortuosity, or a ridge that may be in zone I: {routine} of {len(alarming)} routine"
    )
    steadiness([(row, image) for row, image in pairs if image.tortuosity])
    rise([row for row, _ in normals])


if __name__ == "__main__":
    main()
