"""Tracing torch code into an ONNX graph."""

import contextlib
import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

import lle.runtime.onnx_sessions  # noqa: F401 (the exporter would start ONNX Runtime with its telemetry on)

OPSET = 18


def traced(module: nn.Module, examples: dict[str, Any], outputs: Sequence[str], shapes: Any, **options: Any) -> bytes:
    """`examples` names the inputs. `shapes` says which sizes vary, as `torch.export` takes it."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every torchvision operator that it skips
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
            **options,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    for unused in [each for each in graph.input if each.name not in used]:
        graph.input.remove(unused)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]  # the exporter's notes hold this machine's paths
    return model.SerializeToString()
