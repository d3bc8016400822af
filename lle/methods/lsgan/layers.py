"""Small parts that several networks share."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.runtime.tensors import full_precision


def conv_block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    """A last layer that starts by changing nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def open_gate(inputs: int, width: int) -> nn.Conv2d:
    gate = zeroed(nn.Conv2d(inputs, width, 1))
    nn.init.ones_(gate.get_parameter("bias"))
    return gate


def upsample(features: Tensor, like: Tensor) -> Tensor:
    with full_precision(features):  # autocast would widen the features to float32
        features = features.contiguous(memory_format=torch.channels_last)
        return F.interpolate(features, size=like.shape[-2:], mode="bilinear")


def enlarged(features: Tensor, factor: int) -> Tensor:
    """`upsample` by a whole factor, which ONNX Runtime does faster."""
    with full_precision(features):
        features = features.contiguous(memory_format=torch.channels_last)
        return F.interpolate(features, scale_factor=factor, mode="bilinear")


def pooled(maps: Tensor, side: int) -> Tensor:
    """`avg_pool2d`, which is slow on planes."""
    return maps.unflatten(2, (-1, side)).sum(3).unflatten(3, (-1, side)).sum(4) / side**2


def nudged(maps: Tensor) -> Tensor:
    """Up and to the left by one cell."""
    return F.pad(maps[..., 1:, 1:], (0, 1, 0, 1), mode="replicate")


def box_blur(maps: Tensor, size: int) -> Tensor:
    """As sums of shifts: `avg_pool2d` is slow, and on CUDA its padded channels-last gradient is wrong."""
    padded = F.pad(maps, (size // 2,) * 4, mode="replicate")
    for axis in (2, 3):
        padded = reduce(torch.add, (padded.narrow(axis, start, maps.shape[axis]) for start in range(size)))
    return padded / size**2
