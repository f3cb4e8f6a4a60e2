"""Fit the ROP classifier's network, and export it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel
from torch import nn

from serrata.training.classifier_examples import GradedExample
from serrata.training.classifier_loss import compute_classifier_loss
from serrata.training.classifier_samples import CROP_PX, ClassifierSamples
from serrata.training.export import export_onnx
from serrata.training.loop import TrainingSchedule, fit_network
from serrata.training.optimiser import Muon
from serrata.vision.enhancement import CONTRAST_CHANNELS
from serrata.vision.field import FIELD_DIAMETER_PX

_CROP_RATE, _FIELD_RATE = 1e-3, 5e-4
_WEIGHT_DECAY = 0.05


def fit_classifier(
    network: nn.Module,
    schedule: TrainingSchedule,
    checkpoint: Path,
    *,
    examples: Sequence[GradedExample],
    whole_fields: bool,
    progress: Callable[[str, int, int], None],
) -> nn.Module:
    """Run one phase of training, on crops or on whole fields, and return the averaged network."""
    task = "Training on whole fields" if whole_fields else "Training on crops"
    return fit_network(
        network.requires_grad_(True),
        Muon(network, _FIELD_RATE if whole_fields else _CROP_RATE, _WEIGHT_DECAY),
        ClassifierSamples(examples, FIELD_DIAMETER_PX if whole_fields else CROP_PX),
        compute_classifier_loss,
        schedule,
        checkpoint=checkpoint,
        on_step=lambda step, _: progress(task, step, schedule.steps),
    )


def export_classifier(network: nn.Module, path: Path, settings: BaseModel) -> None:
    """Write `network` as ONNX, for canvases of any size."""
    export_onnx(network, path, settings, (CONTRAST_CHANNELS, 320, 480), any_size=True)
