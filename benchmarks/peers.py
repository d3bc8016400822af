"""Zero-DCE and SCI as their authors run them, and the prototype: eager float32 PyTorch on the whole picture."""

import runpy
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from lle.methods.learned.sci import SCI
from lle.methods.learned.zero_dce import ZeroDCE

Peer = Callable[[Tensor], Tensor]


def zero_dce(device: torch.device, dtype: torch.dtype = torch.float32) -> Peer:
    """Speed does not depend on the weights, so these are untrained."""
    convs = ZeroDCE().to(device, dtype).convs

    def run(image: Tensor) -> Tensor:
        maps = [image]
        for conv in convs[:4]:
            maps.append(conv(maps[-1]).relu_())
        fifth = convs[4](torch.cat([maps[3], maps[4]], 1)).relu_()
        sixth = convs[5](torch.cat([maps[2], fifth], 1)).relu_()
        for curve in convs[6](torch.cat([maps[1], sixth], 1)).tanh().split(3, 1):
            image = image + curve * (image.pow(2) - image)
        return image

    return run


def sci(device: torch.device) -> Peer:
    network = SCI().eval().to(device)
    return lambda image: (image / network.illumination(image)).clamp(0, 1)


def prototype(folder: Path, device: torch.device) -> Peer:
    code = runpy.run_path(str(folder / "networks.py"))
    network = code["Generator"](code["SHAPES"]["compact"]).eval()
    network.load_state_dict(load_file(folder / "compact.safetensors"))
    return network.to(device, memory_format=torch.channels_last)
