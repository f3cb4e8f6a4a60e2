"""The one training loop: any network, any loss, resumable, on a CPU or a GPU."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from serrata.errors import InputError
from serrata.io.outputs import write_bytes

Sample = tuple[NDArray[Any], ...]
"""A network input, then whatever the loss needs."""

_CHECKPOINT_STEPS = 100


@dataclass(frozen=True, slots=True)
class TrainingSchedule:
    steps: int
    batch_size: int
    seed: int = 0
    device: str = "auto"
    workers: int = 0
    """Processes that draw samples; 0 draws them in the training process."""

    def __post_init__(self) -> None:
        for name, least in {"steps": 1, "batch_size": 1, "seed": 0, "workers": 0}.items():
            if (value := getattr(self, name)) < least:
                raise InputError(f"{name} is {value}; it must be {least} or more.")
        select_device(self.device)


class _SeededDataset(Dataset[Sample]):
    """Sample n depends on the seed and n alone, so a resumed run sees what it would have seen."""

    def __init__(self, draw: Callable[[np.random.Generator], Sample], seed: int) -> None:
        self.draw = draw
        self.seed = seed

    def __getitem__(self, index: int) -> Sample:
        return self.draw(np.random.default_rng([self.seed, index]))


def select_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device is {name!r}; use auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is 'cuda', but PyTorch finds no GPU; use cpu or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def load_weights(network: nn.Module, checkpoint: Path) -> None:
    """Give a network the averaged weights of an earlier run."""
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)["average"]
        prefix = "module."
        network.load_state_dict({k.removeprefix(prefix): saved[k] for k in saved if prefix in k})
    except Exception as error:  # Damaged archives and other networks raise many kinds.
        raise InputError(f"{checkpoint} is not a checkpoint of this network.") from error


def compute_rate_factor(step: int, steps: int) -> float:
    """Compute the learning-rate factor: a linear warm-up, then cosine decay to zero."""
    return min(1.0, (step + 1) / max(0.03 * steps, 1)) * (1 + math.cos(math.pi * step / steps)) / 2


def fit_network(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    draw: Callable[[np.random.Generator], Sample],
    loss: Callable[[Tensor, Sequence[Tensor]], Tensor],
    schedule: TrainingSchedule,
    *,
    checkpoint: Path | None = None,
    on_step: Callable[[int, float], None] | None = None,
) -> nn.Module:
    """Train, resuming from `checkpoint` if it exists; return the weights' moving average."""
    device = select_device(schedule.device)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    decay = 1 - 1 / max(0.03 * schedule.steps, 1)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    rate = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda at: compute_rate_factor(at, schedule.steps)
    )
    state: dict[str, Any] = {
        "network": network,
        "average": average,
        "optimiser": optimiser,
        "rate": rate,
    }
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in state.items():
            part.load_state_dict(saved[name])

    done = rate.last_epoch
    batches = DataLoader(
        _SeededDataset(draw, schedule.seed),
        batch_size=schedule.batch_size,
        sampler=range(done * schedule.batch_size, schedule.steps * schedule.batch_size),
        num_workers=schedule.workers,
    )
    for step, batch in enumerate(batches, start=done + 1):
        inputs, *targets = (part.to(device) for part in batch)
        value = loss(network(inputs.contiguous(memory_format=torch.channels_last)), targets)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        rate.step()
        average.update_parameters(network)
        if checkpoint and (step % _CHECKPOINT_STEPS == 0 or step == schedule.steps):
            buffer = io.BytesIO()
            torch.save({name: part.state_dict() for name, part in state.items()}, buffer)
            write_bytes(checkpoint, buffer.getvalue())
        if on_step:
            on_step(step, value.item())
    return average.module.cpu().eval()
