"""The adult networks: two see the whole fundus coarsely, and one its fine detail."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from serrata.errors import InputError
from serrata.vision.inference import OnnxModel
from serrata.vision.structures import SHIPPED_MODEL, MapSettings

LESIONS = ("hard_exudates", "soft_exudates", "haemorrhages")
ADULT_FILES = ("adult-disc.onnx", "adult-fovea.onnx", "adult-detail.onnx")
DISC_FILE, FOVEA_FILE, DETAIL_FILE = ADULT_FILES


class DiscSettings(MapSettings, frozen=True):
    kind: Literal["adult disc"] = "adult disc"
    structures: tuple[str, ...] = ("disc",)
    field_px: int = 384


class FoveaSettings(BaseModel, frozen=True):
    format: Literal[1] = 1
    kind: Literal["adult fovea"] = "adult fovea"
    field_px: int = 256
    widening: float = 1.35
    """An eye's allowance for error, over the radius that holds 95% of the fovea's probability."""


class DetailSettings(MapSettings, frozen=True):
    kind: Literal["adult detail"] = "adult detail"
    structures: tuple[str, ...] = ("vessels", *LESIONS)
    field_px: int = 1280


@dataclass(frozen=True, slots=True)
class AdultModels:
    disc: OnnxModel[DiscSettings]
    fovea: OnnxModel[FoveaSettings]
    detail: OnnxModel[DetailSettings]

    @property
    def sources(self) -> tuple[Path, ...]:
        return self.disc.source, self.fovea.source, self.detail.source

    def get_threshold(self, structure: str) -> int:
        return (self.disc if structure == "disc" else self.detail).settings.get_threshold(structure)


def load_adult_models(directory: Path | None = None, device: str = "auto") -> AdultModels:
    """Load the models in `directory`, or the shipped ones if it is None."""
    if directory is None:
        return _load_shipped_models(device)
    for name in ADULT_FILES:
        if not (directory / name).is_file():
            raise InputError(
                f"{directory} holds no {name}. Give the output directory of an adult training run."
            )
    return AdultModels(
        OnnxModel(directory / DISC_FILE, DiscSettings, device),
        OnnxModel(directory / FOVEA_FILE, FoveaSettings, device),
        OnnxModel(directory / DETAIL_FILE, DetailSettings, device),
    )


@cache
def _load_shipped_models(device: str) -> AdultModels:
    return load_adult_models(SHIPPED_MODEL.parent, device)
