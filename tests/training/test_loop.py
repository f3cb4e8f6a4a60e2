import numpy as np
import pytest
import torch
from torch import nn

from serrata.errors import InputError
from serrata.training.loop import TrainingSchedule, fit_network, load_weights
from serrata.training.optimiser import Muon
from serrata.training.segmenter import compute_masked_loss


def draw(rng):
    planes = rng.standard_normal((2, 4, 4), np.float32)
    return planes, 0.5 * planes[:1] - 0.25 * planes[1:] + 0.1


def train(**options):
    torch.manual_seed(0)
    network = nn.Conv2d(2, 1, 1)

    def loss(output, targets):
        return (output - targets[0]).square().mean()

    schedule = TrainingSchedule(250, 4, device="cpu")
    return fit_network(network, Muon(network, 0.05, 0), draw, loss, schedule, **options)


def test_it_learns_a_known_function():
    network = train()
    assert [*network.weight.flatten().tolist(), network.bias.item()] == pytest.approx(
        [0.5, -0.25, 0.1], abs=0.02
    )


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    def interrupt(step, loss):
        if step == 130:
            raise KeyboardInterrupt

    checkpoint, steps = tmp_path / "checkpoint.pt", []
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=checkpoint, on_step=interrupt)
    resumed = train(checkpoint=checkpoint, on_step=lambda step, loss: steps.append(step))
    assert steps == list(range(101, 251))
    assert torch.equal(resumed.weight, train().weight)


def test_a_later_run_can_start_from_an_earlier_ones_weights(tmp_path):
    trained, fresh = train(checkpoint=tmp_path / "checkpoint.pt"), nn.Conv2d(2, 1, 1)
    load_weights(fresh, tmp_path / "checkpoint.pt")
    assert torch.equal(fresh.weight, trained.weight)
    with pytest.raises(InputError, match="not a checkpoint of this network"):
        load_weights(nn.Conv2d(3, 1, 1), tmp_path / "checkpoint.pt")


def test_an_unlabelled_structure_teaches_nothing():
    logits = torch.zeros(1, 2, 8, 8, requires_grad=True)
    labelled = torch.tensor([1.0, 0.0]).view(1, 2, 1, 1).expand(1, 2, 8, 8)
    compute_masked_loss(logits, [torch.ones(1, 2, 8, 8), labelled]).backward()
    assert (logits.grad[0, 0] < 0).all()
    assert (logits.grad[0, 1] == 0).all()
