"""The fovea's network, which sees the whole fundus and gives each position its probability."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from serrata.training.export import export_onnx
from serrata.training.fovea_samples import VIEW_PX, FoveaSamples
from serrata.training.loop import TrainingSchedule, fit_network, load_weights
from serrata.training.optimiser import Muon
from serrata.training.pretrained import load_pretrained
from serrata.training.segmenter import DecoderBlock
from serrata.vision.adult_models import FoveaSettings
from serrata.vision.enhancement import CONTRAST_CHANNELS

_ENCODER_WIDTHS = (24, 56, 152, 368)
_DECODER_WIDTHS = (24, 48, 64)
_RATE, _WEIGHT_DECAY = 1.5e-3, 0.05


class FoveaNetwork(nn.Module):
    """One logit for every second pixel. Its encoder pools over the whole picture, so where exudate
    hides the fovea it still has the disc and the arcades to go by."""

    def __init__(self, weights: str) -> None:
        super().__init__()
        stages = (1, 2, 3, 4)
        self.encoder = load_pretrained(
            weights, features_only=True, out_indices=stages, drop_path_rate=0.1
        )
        deeper = (*_DECODER_WIDTHS[1:], _ENCODER_WIDTHS[-1])
        self.decoder = nn.ModuleList(
            map(DecoderBlock, _ENCODER_WIDTHS, deeper, _DECODER_WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(_DECODER_WIDTHS[0], 4, 3, 1, 1)

    def forward(self, contrast: Tensor) -> Tensor:
        detail, shading = torch.chunk(contrast, 2, dim=1)
        *skips, features = self.encoder(detail / 2 + shading)
        for merge, skip in reversed(list(zip(self.decoder, skips, strict=True))):
            features = merge(skip, features)
        return functional.pixel_shuffle(self.head(features), 2)


def _compute_loss(logits: Tensor, targets: Sequence[Tensor]) -> Tensor:
    """Compute the cross-entropy over positions, which rewards a calibrated uncertainty."""
    return functional.cross_entropy(logits.flatten(1), targets[0].flatten(1))


def train_fovea_network(
    views: FoveaSamples,
    schedule: TrainingSchedule,
    *,
    weights: str,
    checkpoint: Path,
    model: Path,
    start_from: Path | None = None,
    on_step: Callable[[int, float], None] | None = None,
) -> None:
    """Write an ONNX model, not yet calibrated, to `model`."""
    torch.manual_seed(schedule.seed)
    network = FoveaNetwork("random" if start_from else weights)
    if start_from:
        load_weights(network, start_from)
    optimiser = Muon(network, _RATE, _WEIGHT_DECAY)
    trained = fit_network(
        network, optimiser, views, _compute_loss, schedule, checkpoint=checkpoint, on_step=on_step
    )
    export_onnx(
        trained, model, FoveaSettings(), (CONTRAST_CHANNELS, VIEW_PX, VIEW_PX + 32), any_size=True
    )
