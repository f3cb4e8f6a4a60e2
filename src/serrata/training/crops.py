"""The augmented crops that a structure network sees."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from serrata.training import augmentation
from serrata.training.examples import FIXED_POINT, Plane, StructureExample
from serrata.training.lesion_pasting import LesionPaster
from serrata.training.loop import Sample
from serrata.training.recipes import StructureRecipe
from serrata.vision.enhancement import compute_local_contrast

CROP_PX = 256
_LESION_PASTE_PROBABILITY = 0.3
_PSEUDO_LABELLED_SHARE = 0.35


class CropSamples:
    """Draws crops so that every structure gets its share, however few pixels it covers."""

    def __init__(self, examples: Sequence[StructureExample], recipe: StructureRecipe) -> None:
        self.recipe = recipe
        self.grafts = LesionPaster(examples) if "haemorrhages" in recipe.shares else None
        self.choices: list[tuple[StructureExample, str | None]] = []
        weights: list[float] = []
        for structure, share in recipe.shares.items():
            showing = [example for example in examples if structure in example.anchors]
            worth = np.array([3 if structure in each.outlined else 1 for each in showing])
            self.choices += [(example, structure) for example in showing]
            weights += list(share * worth / worth.sum())
        self.choices += [(example, None) for example in examples]
        weights += [(1 - sum(recipe.shares.values())) / len(examples)] * len(examples)
        self.chances = np.array(weights) / sum(weights)

    def __call__(self, rng: Generator) -> Sample:
        example, structure = self.choices[rng.choice(len(self.choices), p=self.chances)]
        if structure:
            centre = rng.choice(example.anchors[structure]) + rng.uniform(-70, 70, 2)
        else:
            centre = rng.uniform(0.1, 0.9, 2) * example.field.shape[::-1]
        # Pixels outside the field teach nothing, so crops lean inward.
        middle = np.array(example.field.shape[::-1]) / 2
        outward = np.linalg.norm((centre - middle) / middle)
        furthest = 1 - rng.uniform(0.5, 0.95) * CROP_PX / self.recipe.field_px
        centre = middle + (centre - middle) * min(1, furthest / outward)
        grid = augmentation.make_sampling_grid(rng, CROP_PX, centre, self.recipe.zoom_spread)

        def cut(plane: Plane) -> augmentation.Image:
            return np.asarray(cv2.remap(plane, grid, None, cv2.INTER_LINEAR), np.float32) / 255

        truth = {name: cut(plane) for name, plane in example.truth.items()}
        labelled = [cut(plane) for plane in example.labelled.values()]
        # Cubic, to keep the grain that whole photographs have.
        fixed_point = cv2.remap(example.pixels, grid, None, cv2.INTER_CUBIC)
        pixels: augmentation.Image = np.asarray(fixed_point, np.float32) / FIXED_POINT
        if self.grafts and self.grafts.donors and rng.random() < _LESION_PASTE_PROBABILITY:
            pixels = self.grafts(rng, pixels, truth)
        if "vessels" in example.outlined and rng.random() < self.recipe.clouded:
            pixels = augmentation.add_haze(rng, pixels)
        pixels, field = add_artefacts(rng, pixels, cut(example.field), truth, self.recipe)
        return (
            compute_local_contrast(augmentation.randomise_camera(rng, pixels), field > 0.5),
            np.stack([self._resize_to_output(plane * field) for plane in truth.values()]),
            np.stack([self._resize_to_output(np.maximum(plane, 1 - field)) for plane in labelled]),
        )

    def _resize_to_output(self, plane: augmentation.Image) -> augmentation.Image:
        if self.recipe.full_size:
            return plane
        return np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


class MixedCrops:
    """Draws a fixed share of crops from pseudo-labelled examples, however many there are."""

    def __init__(self, labelled: CropSamples, pseudo_labelled: CropSamples) -> None:
        self.labelled, self.pseudo_labelled = labelled, pseudo_labelled

    def __call__(self, rng: Generator) -> Sample:
        crops = self.pseudo_labelled if rng.random() < _PSEUDO_LABELLED_SHARE else self.labelled
        return crops(rng)


def add_artefacts(
    rng: Generator,
    pixels: augmentation.Image,
    field: augmentation.Image,
    truth: dict[str, augmentation.Image],
    recipe: StructureRecipe,
) -> tuple[augmentation.Image, augmentation.Image]:
    """Add what the training set lacks. Drawn vessels are added to `truth` in place."""
    disc = np.argwhere(truth["disc"] > 0.5) if "disc" in truth else np.empty((0, 2))
    y, x = disc.mean(axis=0) if len(disc) else rng.uniform(0, len(pixels), 2)
    if recipe.plus_disease and rng.random() < 0.12:
        pixels = augmentation.dilate_vessels(rng, pixels)
    if recipe.plus_disease and len(disc) and rng.random() < 0.2:
        pixels, drawn = augmentation.add_tortuous_vessels(rng, pixels, x, y)
        truth["vessels"] = np.maximum(truth["vessels"], drawn)
    if rng.random() < 0.15:
        pixels = augmentation.add_glare(rng, pixels)
    if rng.random() < 0.15:
        pixels, inside = augmentation.clip_field(rng, pixels, x, y)
        field = field * inside
    if rng.random() < 0.1:
        pixels = augmentation.add_caption(rng, pixels)
    return pixels, field
