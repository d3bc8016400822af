"""Our generator as one ONNX graph, from pixels to pixels."""

import contextlib
import io
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.guard import Guard
from lle.methods.loading import check_controls
from lle.methods.networks import load_network
from lle.runtime.controls import Controls
from lle.runtime.grading import controlled, grade_of, graded
from lle.runtime.network import Network
from lle.runtime.torch_runner import TorchRunner

OPSET = 18


class WholePicture(nn.Module):
    """`lle enhance` on one 1 x 3 x H x W picture in 0..1, in a single pass."""

    def __init__(self, generator: Network, controls: Controls) -> None:
        super().__init__()
        self.generator, self.controls = generator, controls
        self.grade = grade_of(controls, generator.takes_strength, torch.device("cpu"))
        self.side, _, self.channels = generator.summarise(np.zeros((1, 1, 3), np.uint8)).shape

    def forward(self, image: Tensor) -> Tensor:
        generator, sides = self.generator, image.shape[2:]
        summary = _averaging(sides[0], self.side) @ image @ _averaging(sides[1], self.side).T
        if self.channels > 3:  # `point_samples`
            rows, columns = (torch.arange(self.side) * side // self.side for side in sides)
            summary = torch.cat([summary, image.index_select(2, rows).index_select(3, columns).amax(1, True)], dim=1)
        guide = generator.expose(generator.analyse(summary), summary, self.controls.strength)
        guide = controlled(guide, self.grade, self.controls)
        multiple = generator.geometry.multiple
        rows, columns = (
            torch.arange((side + multiple - 1) // multiple * multiple).clamp(max=side - 1) for side in sides
        )
        region = torch.stack([torch.scalar_tensor(value) for value in (0, 0, *sides)])[None]
        padded = generator.render(image.index_select(2, rows).index_select(3, columns), guide, region)
        output = padded.index_select(2, torch.arange(sides[0])).index_select(3, torch.arange(sides[1]))
        return graded(image, output, guide)


def export_onnx(
    target: Path, method: str | None, weights: Path | None, controls: Controls, overwrite: bool = False
) -> None:
    """The graph has the input "image" and the output "enhanced", of any height and width."""
    require("onnxscript", "onnx", "lle export")
    info, network = load_network(method, weights)
    output = Guard([weights, info.weights]).file(target, overwrite, "pass --overwrite or choose another name")
    if info.kind != "ours":
        raise LleError(f"lle exports its own generator, not {info.name}")
    check_controls(info.name, TorchRunner(network, torch.device("cpu")), controls)
    sides = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every torchvision operator that it skips
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        program = torch.onnx.export(
            WholePicture(network, controls).eval(),
            (torch.rand(1, 3, 203, 331),),
            input_names=["image"],
            output_names=["enhanced"],
            dynamic_shapes=(sides,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # the exporter's notes hold this machine's paths
        del node.metadata_props[:]
    output.write(model.SerializeToString())


def _averaging(length: int, side: int) -> Tensor:
    """side x length: `adaptive_avg_pool2d` along one axis, which has no ONNX form for a dynamic size."""
    edges, places = torch.arange(side + 1)[:, None] * length, torch.arange(length) * side
    inside = ((places + side > edges[:-1]) & (places < edges[1:])).float()
    return inside / inside.sum(1, keepdim=True)
