"""What differs between the structure networks: what they find, at which scale, and from what."""

from collections.abc import Mapping
from dataclasses import dataclass

from serrata.vision.adult_models import DetailSettings, DiscSettings
from serrata.vision.field import FIELD_DIAMETER_PX


@dataclass(frozen=True, slots=True)
class StructureRecipe:
    shares: Mapping[str, float]
    """The structures, each with the share of crops centred on it. The rest fall anywhere."""
    field_px: int
    full_size: bool
    """Whether the network answers for every pixel, or for every second one."""
    zoom_spread: float
    """The standard deviation of the logarithm of a crop's magnification."""
    pooled_dice: float
    """How much of the Dice loss is taken over the batch rather than crop by crop."""
    disc_radii_px: tuple[int, int] = (0, 0)
    """Round a marked centre, how far the disc reaches for certain and at most."""
    clouded: float = 0
    """The share of crops with labelled vessels that are clouded, since those eyes are all clear."""
    plus_disease: bool = False
    """Whether to draw thick, winding vessels on some crops."""

    @property
    def structures(self) -> tuple[str, ...]:
        return tuple(self.shares)


INFANT_RECIPE = StructureRecipe(
    {"disc": 0.16, "vessels": 0.42, "ridge": 0.28},
    FIELD_DIAMETER_PX,
    full_size=False,
    zoom_spread=0.11,
    pooled_dice=0.2,
    disc_radii_px=(12, 42),
    plus_disease=True,
)
DISC_RECIPE = StructureRecipe(
    {"disc": 0.5},
    DiscSettings().field_px,
    full_size=True,
    zoom_spread=0.18,
    pooled_dice=0.2,
    disc_radii_px=(16, 42),
)
DETAIL_RECIPE = StructureRecipe(
    {"vessels": 0.22, "hard_exudates": 0.2, "soft_exudates": 0.06, "haemorrhages": 0.32},
    DetailSettings().field_px,
    full_size=True,
    zoom_spread=0.18,
    pooled_dice=0.7,
    clouded=0.4,
)
