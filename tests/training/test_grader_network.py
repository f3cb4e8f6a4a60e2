import numpy as np
import pytest

torch = pytest.importorskip("torch")

from serrata.training.grader_network import GraderNetwork, GraderRecipe, GraderSamples  # noqa: E402


def test_classes_are_drawn_evenly_and_extra_pictures_half_the_time():
    flat = np.zeros((224, 224, 3), np.uint8)
    striped = flat.copy()
    striped[::8] = 255
    draw = GraderSamples([[flat, striped]] * 9 + [[flat]], np.array([0] * 9 + [1]))
    random = np.random.default_rng(0)
    labels, extra = np.array([(y, x.any()) for x, y in (draw(random) for _ in range(200))]).T
    assert labels.mean() == pytest.approx(0.5, abs=0.1)
    assert extra[labels == 0].mean() == pytest.approx(0.5, abs=0.15)
    assert not extra[labels == 1].any()


def test_frozen_stages_do_not_change():
    network = GraderNetwork(2, GraderRecipe(1, 0.001, 2, "random", 0, "cpu")).train()
    before = {name: value.clone() for name, value in network.state_dict().items()}
    network(torch.randn(2, 3, 64, 64)).sum().backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    after = network.state_dict()
    changed = {name.split(".")[1] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"s3", "s4", "head"}
