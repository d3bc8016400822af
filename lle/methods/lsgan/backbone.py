"""The U-Net (section 3.1.1)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.attention import BRANCH_WIDTHS, MBCMHSA, ResidualMBCMHSA
from lle.methods.lsgan.layers import conv_block, upsample, zeroed
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.tensors import cover
from lle.runtime.tiling import GRID, Geometry

MULTIPLE = 16


class Backbone(nn.Module):
    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings, self.geometry = settings, _geometry_of(settings)
        widths, kernel, cell = settings.widths, settings.kernel, settings.stem**2
        corrects = settings.curve != "none"  # it then sees the lifted picture too, and returns a correction
        inputs = ((6 if corrects else 3) * cell, *widths[:-1])
        self.encoder = nn.ModuleList(_level(before, width, kernel) for before, width in zip(inputs, widths))
        self.attention: nn.Module = nn.Identity()
        if settings.bottleneck_attention:
            window = GRID // (8 * settings.stem)
            self.attention = (
                MBCMHSA(widths[-1], patch=2, kernel=kernel, window=window // 2)
                if settings.as_published
                else ResidualMBCMHSA(widths[-1], patch=1, window=window)
            )
        below, mixing = (*widths[1:], widths[-1]), kernel if settings.as_published else 1
        self.reduce = nn.ModuleList(
            nn.Conv2d(before, width, mixing, padding=mixing // 2) for before, width in zip(below, widths)
        )
        self.decoder = nn.ModuleList(_level(width, width, kernel) for width in widths)
        head = nn.Conv2d(widths[0], 3 * cell, kernel, padding=kernel // 2)
        self.head = zeroed(head) if corrects else head
        if corrects:
            self._start_from_detail()

    @torch.no_grad()
    def _start_from_detail(self) -> None:
        """Let fine detail flow straight to the head. From random weights, it takes thousands of steps to find."""
        top = [layer for level in (self.encoder[0], self.decoder[0]) for layer in level.modules()]
        first, *others = (layer.weight for layer in top if isinstance(layer, nn.Conv2d))
        cell = self.settings.stem**2
        for weight in (first, *others):
            weight.mul_(0.1).add_(nn.init.dirac_(torch.empty_like(weight)))
        detail = first[: 3 * cell].unflatten(1, (6, cell))  # a view: the filters that pass the lifted picture
        detail -= detail.mean((2, 3, 4), keepdim=True)
        for layer in top:
            if isinstance(layer, nn.BatchNorm2d):
                layer.bias[: 3 * cell] = 2  # so that ReLU passes both signs
        self.reduce[0].get_parameter("weight").mul_(0.1)

    def correction(self, lifted: Tensor, dark: Tensor, gates: Tensor | None, region: Tensor) -> Tensor:
        return self(torch.cat([lifted, dark], dim=1).sub_(0.5), gates, region)

    def forward(self, image: Tensor, gates: Tensor | None, region: Tensor) -> Tensor:
        """In -1..1. `gates` are the whole picture's attention maps, for all three levels."""
        stem = self.settings.stem
        features = F.pixel_unshuffle(image, stem).contiguous(memory_format=torch.channels_last)
        skips = []
        for level in self.encoder:
            skips.append(level(features))
            features = F.max_pool2d(skips[-1], 2)
        features = self.attention(features)
        for depth in (2, 1, 0):
            skip = skips.pop()
            features = self.decoder[depth](upsample(self.reduce[depth](features), skip).add_(skip))
            if gates is not None:
                gate = gates.split(list(self.settings.widths), dim=1)[depth].to(features.dtype)
                features = cover(gate, region, features, stem << depth, channels_last=True).mul_(features)
        return F.pixel_shuffle(self.head(features).contiguous(), stem).float().tanh_()


def _geometry_of(settings: GeneratorSettings) -> Geometry:
    """The halo that keeps tiles within one level of a whole pass."""
    radius = settings.stem * (settings.kernel // 2)
    down = 14 * radius + 5 * settings.stem  # pixels that the encoder reaches
    up = down + 14 * radius * settings.as_published
    if not settings.bottleneck_attention:
        # The outer third of the reach carries too little to show.
        return Geometry(MULTIPLE, _round_up((down + up) * 0.62, MULTIPLE))
    branches, fusion = max(BRANCH_WIDTHS) // 2 * 8 * settings.stem, 16 * radius * settings.as_published
    return Geometry(MULTIPLE, _round_up(up + fusion, GRID) + _round_up(0.9 * (down + branches), GRID))


def _round_up(value: float, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple


def _level(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs, kernel), conv_block(outputs, outputs, kernel))
