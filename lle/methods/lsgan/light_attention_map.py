"""The Attention Map Network of the `compact` shape, and of the `paper` shape in format version 1."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.attention import ResidualMBCMHSA
from lle.methods.lsgan.curve import logit
from lle.methods.lsgan.layers import box_blur, conv_block, open_gate, zeroed
from lle.methods.lsgan.meter import Meter
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.network import Maps
from lle.runtime.tensors import full_precision

WIDTH = 32
STRIDE = 4
MODULES = 4


class LightAttentionMapNetwork(nn.Module):
    """From a 128x128 thumbnail to 32x32 maps that hold for the picture at any resolution."""

    side = 128

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings = settings
        self.stem = nn.Conv2d(6, WIDTH, STRIDE, stride=STRIDE)
        self.dense = nn.ModuleList(
            nn.Sequential(
                conv_block(WIDTH * (index + 1), WIDTH, settings.kernel),
                ResidualMBCMHSA(WIDTH, patch=4, window=8) if settings.map_attention else nn.Identity(),
            )
            for index in range(MODULES)
        )
        self.merge = conv_block(MODULES * WIDTH, WIDTH, 1)
        self.preview = nn.Conv2d(WIDTH, 3, 1)  # the map that the loss ties to 1 - grey
        self.gates = nn.ModuleList(open_gate(WIDTH, width) for width in settings.widths)
        if settings.curve != "none":
            self.curve_local = zeroed(nn.Conv2d(WIDTH, 6, 1))
            pooled = 2 * MODULES * WIDTH
            self.curve_global = nn.Sequential(
                nn.GroupNorm(1, pooled), nn.Conv2d(pooled, 128, 1), nn.ReLU(), zeroed(nn.Conv2d(128, 7, 1))
            )
        if settings.curve == "metered":
            self.meter = Meter()

    def forward(self, thumbnail: Tensor) -> Maps:
        view = torch.cat([thumbnail, logit(thumbnail) / 4], dim=1)
        if self.settings.curve == "metered":
            view = _anti_alias(view)
        stack = [self.stem(view.contiguous(memory_format=torch.channels_last))]
        for module in self.dense:
            stack.append(module(torch.cat(stack, dim=1)))
        stacked = torch.cat(stack[1:], dim=1)
        merged = self.merge(stacked)
        guide = {"preview": self.preview(merged), "gates": torch.cat([F.relu(g(merged)) for g in self.gates], dim=1)}
        if self.settings.curve == "none":
            return guide
        with full_precision(thumbnail):
            return guide | self._tone(view[:, :3].float(), stacked.float(), merged.float())

    def _tone(self, thumbnail: Tensor, stacked: Tensor, merged: Tensor) -> Maps:
        pooled = torch.cat([stacked.mean((2, 3), keepdim=True), stacked.std((2, 3), keepdim=True)], dim=1)
        overall, brightness = self.curve_global(pooled).split([6, 1], dim=1)
        curve = box_blur(self.curve_local(merged), 5) + overall
        none = torch.zeros_like(brightness)
        share, extra, black = none + 1, none, none
        if self.settings.curve == "metered":
            share, extra, black, correction = self.meter(thumbnail)
            curve = curve + correction
        log_slope, shift = curve.chunk(2, dim=1)
        return {
            "curve": torch.cat([0.7 * torch.tanh(log_slope / 2), shift], dim=1),
            "brightness": 0.45 + 0.3 * torch.tanh(brightness / 2),
            "share": share,
            "extra": extra,
            "black": black,
        }


def _anti_alias(view: Tensor) -> Tensor:
    """Two box filters of the stem's stride remove the detail that would make exposure depend on framing."""
    with full_precision(view):
        view = F.pad(view, (STRIDE - 1,) * 4, mode="replicate")
        for axis in (2, 2, 3, 3):
            size = view.shape[axis] - STRIDE + 1
            view = sum((view.narrow(axis, start, size) for start in range(1, STRIDE)), view.narrow(axis, 0, size))
        return view / STRIDE**4
