"""Run ONNX models. A model carries its own settings, so one file is the whole of it."""

import os
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from serrata.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.

import onnxruntime

SETTINGS_KEY = "serrata"
DEVICES = ("auto", "cpu", "cuda")

# Providers are named, never taken from the library's list, which has remote ones such as Azure.
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# Full precision, as on the CPU, and no search for kernels at each new shape of photograph.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

Settings = TypeVar("Settings", bound=BaseModel)


class OnnxModel[Settings: BaseModel]:
    """A network with one input. Each call uses one core; threads may share it.

    The device "auto" is a GPU if ONNX Runtime has one, and otherwise the CPU.
    """

    def __init__(self, source: Path, settings_type: type[Settings], device: str = "auto") -> None:
        if device not in DEVICES:
            raise InputError(f"The device is {device!r}; use one of: {', '.join(DEVICES)}.")
        self.source, self._device, self._content = source, device, source.read_bytes()
        self._session = self._create_session()
        stored = self._session.get_modelmeta().custom_metadata_map.get(SETTINGS_KEY, "")
        try:
            self.settings = settings_type.model_validate_json(stored)
        except ValidationError as error:
            raise InputError(
                f"{source} is not the kind of model needed here, or comes from a newer Serrata."
            ) from error
        self._input = self._session.get_inputs()[0].name

    def __call__(self, planes: NDArray[np.float32]) -> NDArray[np.float32]:
        """Compute the first output for one input of shape (channels, height, width)."""
        return self.compute_outputs(planes)[0]

    def compute_outputs(self, planes: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """Compute every output for one input of shape (channels, height, width)."""
        return [batch[0] for batch in self._session.run(None, {self._input: planes[None]})]

    def __getstate__(self) -> dict[str, object]:
        """Pickle the weights without the session, which each cluster worker creates anew."""
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._session = self._create_session()

    def _create_session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Patterns are cached per input shape, and nearly every photograph has its own.
        options.enable_mem_pattern = False
        gpu = self._device != "cpu" and _CUDA in onnxruntime.get_available_providers()
        providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if gpu else [_CPU]
        try:
            session = onnxruntime.InferenceSession(self._content, options, providers)
        except Exception as error:  # Its errors share no base class but this.
            raise InputError(f"{self.source} is not a readable ONNX model.") from error
        # The library falls back to the CPU when it cannot start the GPU.
        if self._device == "cuda" and _CUDA not in session.get_providers():
            raise InputError(
                "The device is 'cuda', but ONNX Runtime has no GPU here. Install onnxruntime-gpu "
                "in place of onnxruntime, or set `device` to cpu."
            )
        return session
