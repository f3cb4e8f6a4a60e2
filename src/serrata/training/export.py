"""Write a trained network as one ONNX file that carries its own settings."""

import logging
from pathlib import Path

import onnx
import torch
from pydantic import BaseModel
from torch import nn

from serrata.io.outputs import write_bytes
from serrata.vision.inference import SETTINGS_KEY


def export_onnx(
    network: nn.Module,
    path: Path,
    settings: BaseModel,
    input_shape: tuple[int, int, int],
    *,
    any_size: bool = False,
) -> None:
    """Export `network` for `input_shape`, whose height and width are dynamic if `any_size`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    free = torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        network.cpu().eval(),
        (torch.zeros(1, *input_shape),),
        dynamic_shapes=({2: free, 3: free},) if any_size else None,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of the training machine.
    _save_model(model, path, settings)


def attach_classifier(structures: Path, classifier: Path, path: Path, settings: BaseModel) -> None:
    """Write one model whose outputs are the maps of `structures`, then those of `classifier`.

    A classifier that `structures` already has is left out.
    """
    source = onnx.shape_inference.infer_shapes(onnx.load(structures))
    input_name, maps_name = source.graph.input[0].name, source.graph.output[0].name
    model = onnx.utils.Extractor(source).extract_model([input_name], [maps_name])
    branch = onnx.compose.add_prefix(onnx.load(classifier), "classifier/").graph
    model.graph.node.append(onnx.helper.make_node("Identity", [input_name], [branch.input[0].name]))
    model.graph.node.extend(branch.node)
    model.graph.initializer.extend(branch.initializer)
    model.graph.output.extend(branch.output)
    _save_model(model, path, settings)


def copy_with_settings(source: Path, path: Path, settings: BaseModel) -> None:
    _save_model(onnx.load(source), path, settings)


def _save_model(model: onnx.ModelProto, path: Path, settings: BaseModel) -> None:
    onnx.helper.set_model_props(model, {SETTINGS_KEY: settings.model_dump_json()})
    write_bytes(path, model.SerializeToString())
