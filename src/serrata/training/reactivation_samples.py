"""Training samples for the image and combined models, with the paper's augmentation and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from serrata.stats.arrays import BoolArray, FloatArray
from serrata.training.loop import Sample
from serrata.vision.dihedral import DIHEDRAL_COUNT, apply_dihedral_transform
from serrata.vision.preparation import GraderImage

_MIXUP_ALPHA = 0.2

type ViewsByEye = Sequence[Sequence[NDArray[Any]]]
"""For each eye, its images; or, with a frozen backbone, the features of their dihedral views."""


@dataclass(frozen=True, slots=True, eq=False)
class EyeSampler:
    """A sampler that draws every eye equally often, whatever its number of photographs."""

    views: ViewsByEye
    table: FloatArray
    """Each eye's log odds from the table, out of fold."""
    labels: FloatArray
    """One-hot, times the eye's weight in the loss."""
    shifts: FloatArray

    @classmethod
    def from_classes(cls, views: ViewsByEye, classes: NDArray[Any]) -> Self:
        labels = np.eye(int(classes.max()) + 1)[classes.astype(int)]
        return cls(views, np.zeros(len(labels)), labels, np.zeros_like(labels))

    @classmethod
    def from_table_scores(
        cls, views: ViewsByEye, events: BoolArray, table: FloatArray, b: float
    ) -> Self:
        """Apply the paper's weights a = exp(-b y G) / Z, with y and G from -1 to 1 and a mean of 1.

        They lower the optimal log odds by exactly 2 b G. The loss shifts the network's output by as
        much, so that the output is still a risk.
        """
        score = np.tanh(table / 2)
        weights = np.exp(-b * np.where(events, 1, -1) * score)
        labels = np.eye(2)[events.astype(int)] * (weights / weights.mean())[:, None]
        return cls(views, table, labels, np.outer(-2 * b * score, [0, 1]))

    def __call__(self, rng: Generator) -> Sample:
        weight = rng.beta(_MIXUP_ALPHA, _MIXUP_ALPHA)
        pairs = zip(self._sample_eye(rng), self._sample_eye(rng), strict=True)
        return tuple((weight * a + (1 - weight) * b).astype(np.float32) for a, b in pairs)

    def _sample_eye(self, rng: Generator) -> Sample:
        eye = int(rng.integers(len(self.views)))
        view = self.views[eye][int(rng.integers(len(self.views[eye])))]
        channels = view[:, None, None] if view.ndim == 1 else augment_image(rng, view)
        inputs = np.concatenate([channels, np.full_like(channels[:1], self.table[eye])])
        return inputs, self.labels[eye], self.shifts[eye]


def augment_image(rng: Generator, image: GraderImage) -> NDArray[np.float32]:
    """Apply a random dihedral transform, gamma and contrast, and half the time random erasing."""
    channels = apply_dihedral_transform(image, int(rng.integers(DIHEDRAL_COUNT)))
    channels = channels ** np.float32(np.exp(rng.normal(0, 0.15)))
    mean = channels.mean(axis=(1, 2), keepdims=True)
    channels = np.clip(mean + (channels - mean) * np.float32(np.exp(rng.normal(0, 0.15))), 0, 1)
    if rng.random() < 0.5:
        height, width = (len(image) * rng.uniform(0.1, 0.35, 2)).astype(int)
        top, left = rng.integers([len(image) - height, len(image) - width])
        channels[:, top : top + height, left : left + width] = mean
    return channels
