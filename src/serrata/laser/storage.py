"""Serialization of an `Anatomy`, so that a plan can be edited without repeating inference."""

import io
from typing import Literal

import numpy as np
from pydantic import BaseModel

from serrata.vision.field import CanvasTransform
from serrata.vision.macula import AdultDisc, Anatomy, Fovea


class _AnatomyHeader(BaseModel):
    format: Literal[1] = 1
    placement: CanvasTransform
    disc: AdultDisc | None
    fovea: Fovea | None
    masks: list[str]


def serialize_anatomy(anatomy: Anatomy) -> bytes:
    """Return a compressed NumPy archive of a JSON header and the masks."""
    header = _AnatomyHeader(
        placement=anatomy.placement,
        disc=anatomy.disc,
        fovea=anatomy.fovea,
        masks=list(anatomy.masks),
    )
    planes = np.stack([anatomy.field, *anatomy.masks.values()])
    np.savez_compressed(stored := io.BytesIO(), header=header.model_dump_json(), planes=planes)
    return stored.getvalue()


def deserialize_anatomy(stored: bytes) -> Anatomy:
    with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
        header = _AnatomyHeader.model_validate_json(archive["header"].item())
        field, *planes = archive["planes"]
    masks = dict(zip(header.masks, planes, strict=True))
    return Anatomy(header.placement, field, masks, header.disc, header.fovea)
