"""The limits of modified ETDRS grid laser, and the sizes that a surgeon may choose within them."""

from dataclasses import dataclass

from serrata.errors import InputError

FOVEA_CLEARANCE_UM = 500
OUTER_LIMIT_UM = 3000
TEMPORAL_LIMIT_UM = 3500
DISC_CLEARANCE_UM = 500
MIN_PITCH_SPOT_DIAMETERS = 3
"""Leaves two burn widths between the edges of neighbouring spots."""
DISC_TO_FOVEA_UM = 4760
SCALE_UNCERTAINTY = 0.07
"""The relative uncertainty of a scale estimated from the disc-to-fovea distance."""
MAX_PLAN_SPOTS = 5000


@dataclass(frozen=True, slots=True)
class Settings:
    """The sizes of a plan.

    Args:
        spot_um: The spot diameter, from 25 to 300.
        pitch_um: The minimum distance between spot centres, from three diameters to 1500.
        margin_um: How far from its target a burn may land, from 25 to 500.
        max_spots: The cap on the spot count, from 1 to 5000.
        seed: The random seed of the patterns.

    Example:
        >>> Settings(spot_um=100).reach_um
        150.0
    """

    spot_um: float = 50
    pitch_um: float = 300
    margin_um: float = 100
    max_spots: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        require_microns("The spot's diameter", self.spot_um, 25, 300, "spot_um")
        require_microns("The margin", self.margin_um, 25, 500, "margin_um")
        min_pitch = MIN_PITCH_SPOT_DIAMETERS * self.spot_um
        label = f"The pitch of {self.spot_um:g} µm spots"
        require_microns(label, self.pitch_um, min_pitch, 1500, "pitch_um")
        if self.max_spots not in range(1, MAX_PLAN_SPOTS + 1):
            raise InputError(
                f"The cap on spots is {self.max_spots}; it must be a whole number from 1 to "
                f"{MAX_PLAN_SPOTS}.",
                parameter="max_spots",
                value=self.max_spots,
            )

    @property
    def reach_um(self) -> float:
        """The distance from a spot's centre to the farthest point that its burn may touch."""
        return self.spot_um / 2 + self.margin_um

    def get_burn_clearance_um(self, burn_reach_um: float) -> float:
        """Return the minimum distance from a spot's centre to that of an earlier burn.

        Either may be off its target, so the two reaches add up.
        """
        return max(self.pitch_um, self.reach_um + burn_reach_um)


def require_microns(
    label: str, value: float, minimum: float, maximum: float, parameter: str
) -> None:
    """Raise InputError, naming `label`, unless `value` is from `minimum` to `maximum`."""
    if not minimum <= value <= maximum:
        hint = f" If that is millimetres, write {1000 * value:g}."
        raise InputError(
            f"{label} is {value:g} µm; it must be from {minimum:g} to {maximum:g} µm."
            + (hint if minimum <= 1000 * value <= maximum else ""),
            parameter=parameter,
            value=value,
        )
