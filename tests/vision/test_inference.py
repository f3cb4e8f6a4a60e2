import numpy as np
import pytest

from serrata.errors import InputError
from serrata.vision import inference
from serrata.vision.inference import OnnxModel
from serrata.vision.structures import SHIPPED_MODEL, StructureSettings

AZURE, CUDA, CPU = (f"{name}ExecutionProvider" for name in ("Azure", "CUDA", "CPU"))


@pytest.fixture
def machine(monkeypatch):
    """Pretends to have some providers, and lists those asked for. Everything runs on the CPU."""
    real = inference.onnxruntime.InferenceSession

    def pretend(available, *, starts=True):
        asked = []

        def session(content, options, providers):
            asked.extend(each if isinstance(each, str) else each[0] for each in providers)
            opened = real(content, options, [CPU])
            opened.get_providers = lambda: asked if starts else [CPU]
            return opened

        monkeypatch.setattr(inference.onnxruntime, "get_available_providers", lambda: available)
        monkeypatch.setattr(inference.onnxruntime, "InferenceSession", session)
        return asked

    return pretend


@pytest.mark.parametrize(
    ("available", "device", "chosen"),
    [
        ([AZURE, CUDA, CPU], "auto", [CUDA, CPU]),
        ([AZURE, CUDA, CPU], "cuda", [CUDA, CPU]),
        ([AZURE, CUDA, CPU], "cpu", [CPU]),
        ([AZURE, CPU], "auto", [CPU]),
    ],
)
def test_a_gpu_is_used_unless_refused_and_never_a_remote_provider(
    machine, available, device, chosen
):
    asked = machine(available)
    model = OnnxModel(SHIPPED_MODEL, StructureSettings, device)
    assert asked == chosen
    assert np.isfinite(model(np.zeros((6, 64, 64), np.float32))).all()


@pytest.mark.parametrize("available", [[AZURE, CPU], [CUDA, CPU]])
def test_a_gpu_that_is_asked_for_must_start(machine, available):
    machine(available, starts=False)
    with pytest.raises(InputError, match="no GPU here"):
        OnnxModel(SHIPPED_MODEL, StructureSettings, "cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="'azure'; use one of: auto, cpu, cuda"):
        OnnxModel(SHIPPED_MODEL, StructureSettings, "azure")
