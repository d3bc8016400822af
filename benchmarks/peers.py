"""Zero-DCE and SCI as their authors run them: eager float32 PyTorch on the whole picture."""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import torch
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


if __name__ == "__main__":  # SCI on a folder of JPEGs, with the fastest usual codec
    source, target, peer = *map(Path, sys.argv[1:]), sci(torch.device("cpu"))
    target.mkdir(exist_ok=True)
    with torch.no_grad():
        for path in source.iterdir():
            result = peer(torch.from_numpy(cv2.imread(path)).permute(2, 0, 1)[None].contiguous() / 255)
            cv2.imwrite(target / path.name, (result[0] * 255).byte().permute(1, 2, 0).contiguous().numpy())
