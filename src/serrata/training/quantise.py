"""Turn an exported network's convolutions to 8-bit integers, which CPUs run faster."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from serrata.io.outputs import write_bytes
from serrata.vision import inference  # noqa: F401 - turns telemetry off before the library loads

from onnxruntime import quantization  # isort: skip


class _CalibrationInputs(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, inputs: Iterable[NDArray[np.float32]]) -> None:
        self.feeds = ({name: planes[None]} for planes in inputs)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def quantise_model(path: Path, inputs: Iterable[NDArray[np.float32]]) -> None:
    """Rewrite the model, with each layer's range taken from `inputs`."""
    model = onnx.load(path)
    nodes = [node.name for node in model.graph.node]
    first, *_, before_last, _ = (
        index for index, n in enumerate(model.graph.node) if n.op_type == "Conv"
    )
    logging.disable(logging.WARNING)  # Advice to preprocess, which the export has done.
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantization.quantize_static(
                model,
                result := Path(folder, path.name),
                _CalibrationInputs(model.graph.input[0].name, inputs),
                per_channel=True,
                # Seven-bit weights cannot overflow on CPUs without VNNI, so all agree.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                # The first is faster in floating point, and the last two keep centrelines smooth.
                nodes_to_exclude=[nodes[first], *nodes[before_last:]],
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
            )
            write_bytes(path, result.read_bytes())
    finally:
        logging.disable(logging.NOTSET)
