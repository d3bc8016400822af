"""Parts that the published networks share."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.2, inplace=True)


def chain(widths: tuple[int, ...], activation: Callable[[], nn.Module] = relu) -> nn.Sequential:
    """3x3 convolutions through these widths, each with its activation."""
    return nn.Sequential(*(layer for pair in pairwise(widths) for layer in (conv(*pair), activation())))


class Halving(nn.Conv2d):
    """A stride-2 convolution with TensorFlow's SAME padding, then ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2)

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[-2:]
        return super().forward(F.pad(features, (width % 2, 1, height % 2, 1))).relu_()


def nearest(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, size=like.shape[-2:])


def joined(*features: Tensor) -> Tensor:
    """Concatenated and channels-last, which the convolutions are fastest on."""
    return torch.cat(features, dim=1).contiguous(memory_format=torch.channels_last)


def initialise(network: nn.Module, fill: Callable[[Tensor], object]) -> None:
    """Fill every kernel, and zero its bias."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            fill(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def small_normal(weight: Tensor) -> None:
    nn.init.normal_(weight, std=0.02)


def start_at_grey(last: nn.Module) -> None:
    """An output layer under a ReLU never learns in a channel that starts negative."""
    nn.init.constant_(last.get_parameter("bias"), 0.3)
