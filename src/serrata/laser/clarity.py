"""Vessel visibility check: a plan cannot avoid vessels that the photograph does not show."""

import numpy as np

from serrata.errors import InputError
from serrata.laser.frame import RetinalFrame
from serrata.laser.limits import TEMPORAL_LIMIT_UM
from serrata.vision.macula import Anatomy

_ARCADES_UM = 5000
# Fractions of retina. In typical photographs vessels cover 8% out to the arcades, and 5% of the
# macula.
_MIN_VESSEL_FRACTION = 0.01
_LOW_MACULAR_VESSEL_FRACTION = 0.015


def check_vessel_visibility(anatomy: Anatomy, frame: RetinalFrame) -> tuple[str, ...]:
    """Return a note if few macular vessels are visible; raise InputError if almost none are."""
    rows, columns = np.ogrid[: anatomy.field.shape[0], : anatomy.field.shape[1]]
    x, y = anatomy.placement.to_canvas(frame.fovea)
    squared_distances = (columns - x) ** 2 + (rows - y) ** 2
    pixel_um = anatomy.placement.scale * frame.um_per_px
    fraction, macular_fraction = (
        anatomy.masks["vessels"][
            anatomy.field & (squared_distances < (radius / pixel_um) ** 2)
        ].mean()
        for radius in (_ARCADES_UM, TEMPORAL_LIMIT_UM)
    )
    if fraction < _MIN_VESSEL_FRACTION:
        raise InputError(
            f"Too few vessels show: they cover {fraction:.2%} of the retina around the macula, "
            f"and {_MIN_VESSEL_FRACTION:.0%} is needed. Spots could fall on unseen ones. Take a "
            "sharper photograph."
        )
    if macular_fraction < _LOW_MACULAR_VESSEL_FRACTION:
        return ("Few vessels were found in the macula, so small ones may lie under spots.",)
    return ()
