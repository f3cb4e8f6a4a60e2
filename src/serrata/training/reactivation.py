"""The reactivation paper's image and combined models: a ResNeSt under a linear head."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from serrata.stats.arrays import FloatArray
from serrata.stats.estimators import LinearModel
from serrata.training.loop import TrainingSchedule, fit_network
from serrata.training.pretrained import load_pretrained
from serrata.training.reactivation_samples import EyeSampler
from serrata.vision.dihedral import stack_dihedral_views
from serrata.vision.preparation import GraderImage

BATCH_SIZE = 16
_HEAD_LEARNING_RATE, _BACKBONE_LEARNING_RATE = 0.05, 0.002


class ReactivationBackbone(nn.Module):
    """A network from images with values from 0 to 1 to pooled features."""

    def __init__(self, name: str, weights: str, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        network: Any = load_pretrained(
            weights, name, alternative_hint=", or set `images` to none", num_classes=0
        )
        self.network = network
        for part in ("mean", "std"):
            values = torch.tensor(network.pretrained_cfg[part])
            self.register_buffer(part, values[:, None, None])
        self.eval()

    def train(self, mode: bool = True) -> Self:
        """Keep the batch statistics frozen: a few dozen eyes are too few to estimate them."""
        return super().train(False)

    def forward(self, planes: Tensor) -> Tensor:
        return self.network((planes - self.get_buffer("mean")) / self.get_buffer("std"))

    @torch.inference_mode()
    def extract_features(self, images: Sequence[GraderImage]) -> NDArray[np.float32]:
        """Return a row for each dihedral view of each of `images`."""
        batches = map(stack_dihedral_views, images)
        return torch.cat([self(torch.from_numpy(batch)) for batch in batches]).numpy()

    def extract_pooled_features(self, eyes: Sequence[Sequence[GraderImage]]) -> NDArray[np.float32]:
        """Return a row for each of `eyes`: the mean of its features."""
        return np.array([self.extract_features(images).mean(axis=0) for images in eyes])


class RiskNetwork(nn.Module):
    """A classifier of log odds against class 0. The last input channel is the table's log odds."""

    def __init__(self, centre: NDArray[Any], scale: NDArray[Any], bias: NDArray[Any]) -> None:
        super().__init__()
        self.backbone: nn.Module = nn.Flatten()
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))
        self.weights = nn.Parameter(torch.zeros(len(centre), len(bias)))
        self.bias = nn.Parameter(torch.tensor(bias, dtype=torch.float32))
        self.table_weight = nn.Parameter(torch.ones(()))

    def forward(self, inputs: Tensor) -> Tensor:
        return self._apply_head(self.backbone(inputs[:, :-1]), inputs[:, -1, :1, 0])

    def _apply_head(self, features: Tensor, table: Tensor) -> Tensor:
        standardised = (features - self.get_buffer("centre")) / self.get_buffer("scale")
        log_odds = standardised @ self.weights + self.bias + self.table_weight * table
        return nn.functional.pad(log_odds, (1, 0))

    @torch.no_grad()
    def predict_log_odds(self, features: ArrayLike, table: ArrayLike) -> FloatArray:
        """Return a row per eye and a column per class, from the backbone's `features`."""
        features, table = (torch.tensor(array, dtype=torch.float32) for array in (features, table))
        return self._apply_head(features, table.reshape(-1, 1)).double().numpy()

    def copy_with_backbone(self, backbone: ReactivationBackbone) -> Self:
        network = copy.deepcopy(self)
        network.backbone = copy.deepcopy(backbone)
        return network

    @torch.no_grad()
    def export_head(self) -> LinearModel:
        """Return a two-class head on unstandardised features, which is 0 for an average eye."""
        weights = self.weights[:, 0].double() / self.get_buffer("scale")
        bias = -(weights @ self.get_buffer("centre").double()).item()
        return LinearModel(weights=tuple(weights.tolist()), bias=bias)


def compute_weighted_loss(logits: Tensor, targets: Sequence[Tensor]) -> Tensor:
    """Compute the cross-entropy of shifted `logits` against weighted one-hot labels."""
    labels, shift = targets
    return -(labels * (logits + shift).log_softmax(1)).sum(1).mean()


def train_risk_network(
    network: RiskNetwork,
    sampler: EyeSampler,
    epochs: int,
    *,
    penalty: float,
    seed: int,
    device: str,
    checkpoint: Path | None = None,
    on_step: Callable[[int, int], None] = lambda step, steps: None,
) -> RiskNetwork:
    """Train by SGD with cosine annealing. `penalty` is the head's, summed over the eyes."""
    eye_count, backbone_parameters = len(sampler.views), list(network.backbone.parameters())
    steps = math.ceil(epochs * eye_count / BATCH_SIZE)
    groups: list[dict[str, Any]] = [
        {"params": [network.weights], "weight_decay": penalty / eye_count},
        {"params": [network.bias, network.table_weight]},
        {"params": backbone_parameters, "lr": _BACKBONE_LEARNING_RATE},
    ]
    trained = fit_network(
        network,
        torch.optim.SGD(groups, _HEAD_LEARNING_RATE, momentum=0.9),
        sampler,
        compute_weighted_loss,
        TrainingSchedule(steps, BATCH_SIZE, seed, device if backbone_parameters else "cpu"),
        checkpoint=checkpoint,
        on_step=lambda step, _: on_step(step, steps),
    )
    assert isinstance(trained, RiskNetwork)
    return trained
