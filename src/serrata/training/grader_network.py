"""The graders' network, RegNetY-002, and how it is fitted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from serrata.errors import InputError
from serrata.training.loop import Sample, TrainingSchedule, fit_network
from serrata.training.pretrained import load_pretrained
from serrata.vision.preparation import GRADER_INPUT_PX, GraderImage, convert_to_planes

BATCH_SIZE = 16
_STAGES = 4
_WEIGHT_DECAY = 0.01


@dataclass(frozen=True, slots=True)
class GraderRecipe:
    epochs: int
    rate: float
    frozen_stages: int
    weights: str
    """Where training starts: "imagenet", "random" or a file of the network's weights."""
    seed: int
    device: str

    def __post_init__(self) -> None:
        if self.epochs < 1:
            raise InputError(f"epochs is {self.epochs}; it must be 1 or more.")
        if not 0 < self.rate <= 1:
            raise InputError(f"The rate is {self.rate:g}; it must be above 0 and at most 1.")
        if self.frozen_stages not in range(_STAGES + 1):
            raise InputError(f"Cannot freeze {self.frozen_stages} stages; use 0 to {_STAGES}.")
        self.make_schedule(1)
        load_pretrained(
            self.weights
        )  # A failed download should not wait for the data to be prepared.

    def make_schedule(self, photographs: int) -> TrainingSchedule:
        steps = math.ceil(self.epochs * photographs / BATCH_SIZE)
        return TrainingSchedule(steps, BATCH_SIZE, self.seed, self.device)


class GraderNetwork(nn.Module):
    def __init__(self, classes: int, recipe: GraderRecipe) -> None:
        super().__init__()
        torch.manual_seed(recipe.seed)
        self.network = load_pretrained(recipe.weights, num_classes=classes)
        early = list(self.network.children())[: recipe.frozen_stages + 1]  # The stem comes first.
        self._frozen = early if recipe.frozen_stages else []
        for stage in self._frozen:
            stage.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for stage in self._frozen:
            stage.eval()
        return self

    def forward(self, planes: Tensor) -> Tensor:
        return self.network(planes)


class GraderSamples:
    """Draws every class equally often. A photograph's first picture is its main one."""

    def __init__(self, pictures: Sequence[Sequence[GraderImage]], truth: NDArray[np.int64]) -> None:
        self.pictures = pictures
        self.members = [np.flatnonzero(truth == each) for each in range(truth.max() + 1)]

    def __call__(self, rng: Generator) -> Sample:
        label = int(rng.integers(len(self.members)))
        main, *others = self.pictures[int(rng.choice(self.members[label]))]
        picture = others[rng.integers(len(others))] if others and rng.random() < 0.5 else main
        return _augment_image(rng, picture), np.array(label)


def _augment_image(rng: Generator, picture: GraderImage) -> NDArray[np.float32]:
    """Rotate, mirror, shift and rescale intensity. Bending would change the plus grade."""
    middle = (GRADER_INPUT_PX - 1) / 2
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else rng.normal(0, 8)
    turn = cv2.getRotationMatrix2D((middle, middle), angle, np.exp(rng.normal(0, 0.06)))
    turn[:, 2] = turn[:, 2] + rng.normal(0, 6, 2)
    mirrored = picture[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    turned = cv2.warpAffine(mirrored, turn, (GRADER_INPUT_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
    gain = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.08, (3, 1, 1)))
    return convert_to_planes(np.asarray(turned, np.uint8)) * gain.astype(np.float32)


def _compute_loss(logits: Tensor, targets: Sequence[Tensor]) -> Tensor:
    return functional.cross_entropy(logits, targets[0], label_smoothing=0.05)


def fit_grader(
    pictures: Sequence[Sequence[GraderImage]],
    truth: NDArray[np.int64],
    recipe: GraderRecipe,
    *,
    checkpoint: Path,
    on_step: Callable[[int, float], None] | None = None,
) -> nn.Module:
    network = GraderNetwork(int(truth.max()) + 1, recipe)
    free = [weight for weight in network.parameters() if weight.requires_grad]
    return fit_network(
        network,
        torch.optim.AdamW(free, recipe.rate, weight_decay=_WEIGHT_DECAY),
        GraderSamples(pictures, truth),
        _compute_loss,
        recipe.make_schedule(len(truth)),
        checkpoint=checkpoint,
        on_step=on_step,
    )


@torch.inference_mode()
def predict_logits(network: nn.Module, pictures: Sequence[GraderImage]) -> NDArray[np.float64]:
    """Compute a row of logits for each of `pictures`."""
    batches = (
        pictures[index : index + BATCH_SIZE] for index in range(0, len(pictures), BATCH_SIZE)
    )
    planes = (
        torch.from_numpy(np.stack([convert_to_planes(each) for each in batch])) for batch in batches
    )
    return torch.cat([network(batch) for batch in planes]).double().numpy()
