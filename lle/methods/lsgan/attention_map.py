"""The Attention Map Network (section 3.1.2), run on a thumbnail."""

import torch
from torch import Tensor, nn

from lle.methods.lsgan.attention import MBCMHSA
from lle.methods.lsgan.layers import conv_block, upsample
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.network import Maps

WIDTH = 32
MODULES = 4


class AttentionMapNetwork(nn.Module):
    """A map for each level of the U-Net's decoder, which holds for the picture at any resolution."""

    side = 16

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        kernel = settings.kernel
        self.dense = nn.ModuleList(
            nn.Sequential(
                conv_block(3 + index * WIDTH, WIDTH, kernel),
                MBCMHSA(WIDTH, patch=2, kernel=kernel) if settings.map_attention else nn.Identity(),
            )
            for index in range(MODULES)
        )
        self.merge = conv_block(MODULES * WIDTH, WIDTH, kernel)
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Conv2d(WIDTH, width, kernel, padding=kernel // 2), nn.ReLU(), nn.MaxPool2d(1 << depth))
            for depth, width in enumerate(settings.widths)
        )
        for depth in range(len(self.gates)):  # from around 0, nearly all would close for good
            nn.init.ones_(self.gates.get_parameter(f"{depth}.0.bias"))

    def forward(self, thumbnail: Tensor) -> Maps:
        stack = [thumbnail.contiguous(memory_format=torch.channels_last)]
        for module in self.dense:
            stack.append(module(torch.cat(stack, dim=1)))
        merged = self.merge(torch.cat(stack[1:], dim=1))
        maps = [upsample(gate(merged), merged) for gate in self.gates]
        # The map loss takes three channels: each is the mean of one level's map.
        return {"gates": torch.cat(maps, dim=1), "preview": torch.stack([each.mean(1) for each in maps], dim=1)}
