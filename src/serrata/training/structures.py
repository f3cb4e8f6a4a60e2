"""Train a structure network."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from pydantic import BaseModel

from serrata.training.crops import CROP_PX, CropSamples, MixedCrops
from serrata.training.examples import StructureExample
from serrata.training.export import export_onnx
from serrata.training.loop import TrainingSchedule, fit_network, load_weights
from serrata.training.optimiser import Muon
from serrata.training.recipes import StructureRecipe
from serrata.training.segmenter import Segmenter, compute_masked_loss
from serrata.vision.enhancement import CONTRAST_CHANNELS

_RATE, _CONTINUING_RATE = 5e-3, 2e-3
_WEIGHT_DECAY = 0.08


def train_segmenter(
    examples: Sequence[StructureExample],
    recipe: StructureRecipe,
    schedule: TrainingSchedule,
    *,
    checkpoint: Path,
    model: Path,
    settings: BaseModel,
    pseudo_labelled: Sequence[StructureExample] = (),
    start_from: Path | None = None,
    on_step: Callable[[int, float], None] | None = None,
) -> None:
    """Write an ONNX model, not yet calibrated, to `model`."""
    torch.manual_seed(schedule.seed)
    network = Segmenter(len(recipe.structures), full_size=recipe.full_size)
    if start_from:
        load_weights(network, start_from)
    crops = CropSamples(examples, recipe)
    trained = fit_network(
        network,
        Muon(network, _CONTINUING_RATE if start_from else _RATE, _WEIGHT_DECAY),
        MixedCrops(crops, CropSamples(pseudo_labelled, recipe)) if pseudo_labelled else crops,
        partial(compute_masked_loss, pooled_share=recipe.pooled_dice),
        schedule,
        checkpoint=checkpoint,
        on_step=on_step,
    )
    export_onnx(trained, model, settings, (CONTRAST_CHANNELS, CROP_PX, CROP_PX + 64), any_size=True)
