"""Are views of one eye joined, strangers kept apart, and the disc carried to the right place?

python benchmarks/joining.py MANIFEST
"""

from collections import defaultdict
from itertools import combinations

import cv2
import numpy as np
from common import each, labelled_rows, view_of_pixels
from variations import as_saved, recoloured

from serrata.io.photographs import read_photograph
from serrata.rop.analysis.registration import register_views
from serrata.vision.field import FIELD_DIAMETER_PX
from serrata.vision.registration import register_features

STRANGERS = 1000
CROPS_PER_VIEW = 2


def joinable_view(row):
    photograph = read_photograph(row.image, min_size_px=FIELD_DIAMETER_PX)
    return view_of_pixels(photograph.pixels, photograph.size, joinable=True)


def real_groups(rows, views):
    groups = defaultdict(list)
    for row, view in zip(rows, views, strict=True):
        groups[row.group].append(view)
    mixed = [group for group in groups.values() if len({bool(view.disc) for view in group}) == 2]
    whole = sum(all(register_views(group).positions) for group in mixed)
    print(f"groups with and without a disc, every view placed: {whole} of {len(mixed)}")


def strangers(rows, views):
    """Of one camera, since those share a rim and dust."""
    pairs = [
        (one.landmarks, other.landmarks)
        for (a, one), (b, other) in combinations(zip(rows, views, strict=True), 2)
        if a.group != b.group and a.camera == b.camera and one.gradable and other.gradable
    ]
    chosen = [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))[:STRANGERS]]
    joined = sum(map(bool, each(lambda pair: register_features(*pair), chosen)))
    print(f"pairs from different groups joined: {joined} of {len(chosen)}")


def crop_error(view, seed):
    """A round crop without the disc: turned, zoomed, recoloured, and bent as by a lens."""
    rng, canvas, disc = np.random.default_rng(seed), view.structures.canvas, view.disc
    inward = complex(*(canvas.centre - disc.centre))
    heading = np.exp(1j * (np.angle(inward) + rng.uniform(-0.4, 0.4)))
    spin = np.exp(1j * rng.uniform(0, 2 * np.pi)) * rng.uniform(0.85, 1.15)
    radius, barrel = 200, rng.uniform(-0.06, 0.06)
    centre = complex(disc.x, disc.y) + heading * (radius * abs(spin) + rng.uniform(45, 80))

    def source(z):
        return centre + spin * z * (1 + barrel * np.minimum(np.abs(z) / radius, 1) ** 2)

    z = np.arange(-240, 240) + 1j * np.arange(-240, 240)[:, None]
    grid = np.dstack([source(z).real, source(z).imag]).astype(np.float32)
    pixels = cv2.remap(canvas.pixels, grid, None, cv2.INTER_CUBIC) * (np.abs(z) < radius)[..., None]
    pixels = recoloured(rng.uniform(0.8, 1.15, 3), rng.uniform(0.85, 1.2))(pixels.clip(0))
    crop = view_of_pixels(as_saved(pixels), joinable=True)
    position = register_views([view, crop]).positions[1]
    if position is None or position.anchor:
        return np.inf
    carried = complex(*crop.placement.to_photograph(position.disc.centre)) - (240 + 240j)
    return abs(source(carried) - complex(disc.x, disc.y)) / disc.diameter


def crops(views):
    jobs = list(enumerate([view for view in views if view.disc] * CROPS_PER_VIEW))
    errors = np.array(each(lambda job: crop_error(job[1], job[0]), jobs))
    print(
        f"warped crops with the disc within 0.5 DD: {(errors < 0.5).sum()} of {len(errors)}; "
        f"not joined {np.isinf(errors).sum()}; median error {np.median(errors):.2f} DD"
    )


def main():
    rows = labelled_rows(__doc__, splits=("train", "test"))
    views = each(joinable_view, rows)
    real_groups(rows, views)
    strangers(rows, views)
    last_split = "test" if any(row.split == "test" for row in rows) else "train"
    crops([view for row, view in zip(rows, views, strict=True) if row.split == last_split])


if __name__ == "__main__":
    main()
