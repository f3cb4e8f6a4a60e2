"""The augmented samples on which the ROP classifier is trained."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.training import augmentation
from serrata.training.augmentation import Image
from serrata.training.classifier_examples import ANY_GRADE, RIDGE_GRADES, GradedExample, Source
from serrata.training.examples import FIXED_POINT, Plane
from serrata.training.loop import Sample
from serrata.vision.classifier import GRADES
from serrata.vision.enhancement import compute_local_contrast
from serrata.vision.field import FIELD_DIAMETER_PX

CROP_PX = 320
_SOURCE_SHARES: dict[Source, float] = {"graded": 0.87, "extra": 0.08, "adult": 0.05}
_CROP_STAGE_WEIGHT = 2.5
"""Stages 1-3 are the hardest grades to tell apart, and a crop shows all that matters to them."""
_MOTION_BLUR_PX = (8, 32)
_HARMLESS_MOTION_PX = (2, 4)
_TEMPORAL_X = {"left": 1.0, "right": -1.0}


class ClassifierSamples:
    """Draw samples of `frame_px` squared: crops at the likely lesion, or whole fields.

    A sample holds the input planes, the grades that its label allows, the temporal unit vector,
    and whether it is an adult's and has motion blur. Rare grades are drawn more often, by the
    inverse square root of their count.
    """

    def __init__(self, examples: Sequence[GradedExample], frame_px: int) -> None:
        self.examples, self.frame_px = examples, frame_px
        kinds = [(item.photograph.source, item.photograph.grades) for item in examples]
        counts = Counter(kinds)
        weights = np.array([counts[kind] ** -0.5 for kind in kinds])
        if frame_px < FIELD_DIAMETER_PX:
            weights[[len(grades) == 1 and grades <= RIDGE_GRADES for _, grades in kinds]] *= (
                _CROP_STAGE_WEIGHT
            )
        sources = np.array([source for source, _ in kinds])
        for source in set(sources):
            weights[sources == source] *= _SOURCE_SHARES[source] / weights[sources == source].sum()
        self.probabilities = weights / weights.sum()

    def __call__(self, rng: Generator) -> Sample:
        example = self.examples[rng.choice(len(self.examples), p=self.probabilities)]
        photograph, centre = example.photograph, self._draw_centre(rng, example)
        # Bending would change tortuosity, and with it the grade.
        grid = augmentation.make_sampling_grid(rng, self.frame_px, centre, 0.07, bend=False)
        fixed_point = cv2.remap(example.pixels, grid, None, cv2.INTER_CUBIC)
        pixels: Image = np.asarray(fixed_point, np.float32) * (1 / FIXED_POINT)
        mask = cv2.remap(_truncate_field(rng, example.field), grid, None, cv2.INTER_LINEAR)
        field: Image = np.asarray(mask, np.float32) * (1 / 255)
        if rng.random() < 0.04:
            pixels = augmentation.add_glare(rng, pixels)
        if rng.random() < 0.03:
            pixels = augmentation.add_caption(rng, pixels)
        is_blurred = rng.random() < 0.04
        if is_blurred or rng.random() < 0.03:
            length_px = rng.uniform(*(_MOTION_BLUR_PX if is_blurred else _HARMLESS_MOTION_PX))
            pixels = augmentation.add_motion_blur(rng, pixels, field, length_px)
        if rng.random() < 0.55:
            pixels = augmentation.randomise_camera(rng, pixels)
        if rng.random() < 0.04:
            pixels = augmentation.compress_jpeg(pixels, int(rng.integers(30, 65)))
        grades = ANY_GRADE if is_blurred else photograph.grades
        return (
            compute_local_contrast(pixels, field > 0.5),
            np.array([grade in grades for grade in GRADES]),
            _find_temporal_direction(grid, photograph.eye),
            np.array([photograph.source == "adult", is_blurred], np.float32),
        )

    def _draw_centre(self, rng: Generator, example: GradedExample) -> NDArray[np.float64]:
        """Draw a centre near the likely lesion, moved inward so that the frame is mostly field."""
        middle = np.array(example.field.shape[::-1]) / 2
        offset = example.draw_crop_centre(rng) - middle
        max_offset_px = (FIELD_DIAMETER_PX - self.frame_px) * 0.6
        offset *= min(1, max_offset_px / (np.linalg.norm(offset) + 1e-6))
        return np.asarray(middle + offset + rng.normal(0, 10 + max_offset_px / 10, 2), np.float32)


def _truncate_field(rng: Generator, field: Plane) -> Plane:
    """Sometimes cut a round field to the 4:3 frame of an older camera, which predicts the grade."""
    height, width = field.shape
    if height < width or rng.random() > 0.15:
        return field
    truncated = field.copy()
    truncated[: height // 8] = truncated[-height // 8 :] = 0
    return truncated


def _find_temporal_direction(grid: Image, eye: str | None) -> Image:
    """Return the temporal unit vector in the sample's frame, or zero if `eye` is unknown."""
    if eye not in _TEMPORAL_X:
        return np.zeros(2, np.float32)
    jacobian = np.column_stack([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]])
    direction = np.linalg.solve(jacobian, [_TEMPORAL_X[eye], 0])
    return (direction / np.linalg.norm(direction)).astype(np.float32)
