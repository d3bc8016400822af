"""The first layers of VGG, for perceptual losses."""

import os
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from lle.base.errors import LleError, reason
from lle.methods.official import torch_tensors
from lle.runtime.tensors import constant

HUB_MODELS = {"vgg16": "timm/vgg16.tv_in1k", "vgg19": "timm/vgg19.tv_in1k"}
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Features(nn.Module):
    """The outputs of convolutions named by block and place, such as (3, 1) for conv3-1. Place 0 is the last.

    `source` is a name in `HUB_MODELS`, or a file with torchvision's `features.N.weight` layout, of any width.
    """

    def __init__(
        self, source: str, taps: tuple[tuple[int, int], ...], rectified: bool = False, centred: bool = True
    ) -> None:
        super().__init__()
        self.taps, self.rectified, self.centred = taps, rectified, centred
        self.blocks = nn.ModuleList(nn.ModuleList(block) for block in _blocks(source, max(taps)[0]))
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        mean, deviation = (constant(values, image).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_DEVIATION))
        features = ((image - mean * self.centred) / deviation).contiguous(memory_format=torch.channels_last)
        found: list[Tensor] = []
        for number, block in enumerate(self.blocks, 1):
            convs = list(block.children())
            features = torch.max_pool2d(features, 2, ceil_mode=True) if 1 < number < 5 else features
            for place, conv in enumerate(convs, 1):
                raw = conv(features)
                features = raw.relu()
                if (number, place) in self.taps or (place == len(convs) and (number, 0) in self.taps):
                    found.append(features if self.rectified else raw)
                if len(found) == len(self.taps):
                    return found
        return found


def _blocks(source: str, count: int) -> list[list[nn.Conv2d]]:
    path = _locate(source)
    try:
        tensors = load_file(path) if path.suffix == ".safetensors" else torch_tensors(path)
    except Exception as error:
        raise LleError(f"cannot read the feature network {path}: {reason(error)}") from error
    blocks: list[list[nn.Conv2d]] = [[]]
    index = 0
    while len(blocks) <= count:  # in that layout a ReLU follows each convolution, and a pooling each block
        if (weight := tensors.get(f"features.{index}.weight")) is not None:
            conv = nn.Conv2d(weight.shape[1], weight.shape[0], 3, padding=1)
            conv.load_state_dict({"weight": weight, "bias": tensors[f"features.{index}.bias"]})
            blocks[-1].append(conv)
            index += 2
        elif blocks[-1]:
            blocks.append([])
            index += 1
        else:
            raise LleError(f"{path} is not a VGG in torchvision's layout (features.0.weight, ...)")
    return blocks[:count]


def _locate(source: str) -> Path:
    if source not in HUB_MODELS:
        if not os.path.isfile(source):  # noqa: PTH113 (it never raises)
            raise LleError(f"--features takes {' or '.join(HUB_MODELS)} or a file, and {source} is neither")
        return Path(source)
    try:
        return Path(hf_hub_download(HUB_MODELS[source], "model.safetensors"))
    except Exception as error:  # the hub reports being offline and being refused in many ways
        other = next(name for name in HUB_MODELS if name != source)
        raise LleError(
            f"cannot download {HUB_MODELS[source]} ({reason(error)}); fetch its model.safetensors from huggingface.co "
            f"and pass it as --features FILE, or try --features {other}"
        ) from error
