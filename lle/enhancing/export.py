"""Our generator as one ONNX graph, from pixels to pixels."""

from pathlib import Path

import torch
from torch import Tensor, nn

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.guard import Guard
from lle.methods.loading import check_controls
from lle.methods.networks import load_network
from lle.runtime.controls import Controls
from lle.runtime.grading import graded
from lle.runtime.network import Network
from lle.runtime.network_runner import controlled, grade_of, refused_by
from lle.runtime.torch_runner import fold_batch_norm
from lle.runtime.tracing import traced


class WholePicture(nn.Module):
    """`lle enhance` on one 1 x 3 x H x W picture in 0..1, in a single pass."""

    def __init__(self, generator: Network, controls: Controls) -> None:
        super().__init__()
        self.generator, self.controls = generator, controls
        self.grade = {name: torch.tensor(value) for name, value in grade_of(controls, generator.takes_strength).items()}

    def forward(self, image: Tensor) -> Tensor:
        generator, sides = self.generator, image.shape[2:]
        summary = generator.summarise_tensor(image)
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
    check_controls(info.name, refused_by(network, controls))
    whole = WholePicture(fold_batch_norm(network.eval().requires_grad_(False)), controls)
    sides = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    output.write(traced(whole, {"image": torch.rand(1, 3, 203, 331)}, ["enhanced"], (sides,)))
