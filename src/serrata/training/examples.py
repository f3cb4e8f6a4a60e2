"""A labelled photograph in memory, on the canvas of the network that learns from it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from serrata.io.masks import read_mask
from serrata.training.datasets.manifests import ManifestRow
from serrata.training.recipes import StructureRecipe
from serrata.vision.adult_models import LESIONS
from serrata.vision.field import Canvas, read_canvas

FIXED_POINT = 128

Plane = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class StructureExample:
    pixels: NDArray[np.uint16]
    field: Plane
    truth: dict[str, Plane]
    labelled: dict[str, Plane]
    anchors: dict[str, NDArray[np.float64]]
    """Points on each structure, on which crops are centred."""
    outlined: frozenset[str]


def has_labels(row: ManifestRow, recipe: StructureRecipe) -> bool:
    """Whether a row says anything about the recipe's structures."""
    return any(
        name in row.masks or (name == "disc" and row.disc) or _is_absent(row, name)
        for name in recipe.structures
    )


def _is_absent(row: ManifestRow, structure: str) -> bool:
    if structure in LESIONS:
        return (row.row.get_text("diagnosis") or "").lower() == "healthy"
    return {"disc": row.disc_visible, "ridge": row.rop}.get(structure) is False


def load_example(row: ManifestRow, recipe: StructureRecipe) -> StructureExample:
    """A structure is learnt from its mask, from a point, or from its known absence."""
    canvas = read_canvas(row.image, recipe.field_px)
    shape, placement = canvas.field.shape, canvas.placement
    truths, labelled = {}, {}
    for structure in recipe.structures:
        truth, known = np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)
        if structure in row.masks:
            mask = read_mask(row.masks[structure], placement.photograph_size)
            truth = placement.resample_to_canvas(mask, shape)
        elif structure == "disc" and row.disc:
            centre = np.round(placement.to_canvas(row.disc)).astype(int).tolist()
            core, doubt = recipe.disc_radii_px
            cv2.circle(known, centre, doubt, 0, -1)
            cv2.circle(known, centre, core, 255, -1)
            cv2.circle(truth, centre, core + 2, 255, -1)
        elif not _is_absent(row, structure):
            known[:] = 0
        truths[structure], labelled[structure] = truth, known
    return make_example(canvas, truths, labelled, frozenset(row.masks))


def sample_anchors(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the x, y of every seventh pixel of `mask`."""
    return np.argwhere(mask)[::7, ::-1].astype(float)


def make_example(
    canvas: Canvas,
    truth: dict[str, Plane],
    labelled: dict[str, Plane],
    outlined: frozenset[str] = frozenset(),
) -> StructureExample:
    """Pack a canvas with each structure's `truth` and the region where it is `labelled`."""
    anchors = {
        structure: sample_anchors(plane > 127)
        for structure, plane in truth.items()
        if plane.max() > 127
    }
    return StructureExample(
        pixels=(canvas.pixels * FIXED_POINT).astype(np.uint16),
        field=canvas.field.astype(np.uint8) * 255,
        truth=truth,
        labelled=labelled,
        anchors=anchors,
        outlined=outlined,
    )
