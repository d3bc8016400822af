"""The U-Net of the `slim` shape. It removes noise from a picture that the tone path has lifted."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.blotches import PATCH, REACH, BlotchFilter
from lle.methods.lsgan.layers import pooled, upsample, zeroed
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.tensors import constant, cover, full_precision
from lle.runtime.tiling import Core, Geometry

DETAIL_GAIN = 4
NEAR = (80, 64)  # pixels before and after; the convolutions see no further
BLOCK = 4  # cells
FIRST_GATED = 1  # the attention maps are smooth, and cost least on the coarse levels


class SlimBackbone(nn.Module):
    """Four levels behind a 2x pixel-unshuffle, and a filter for large blotches."""

    geometry = Geometry(multiple=PATCH, halo=REACH, whole=3)

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        widths, kernel = settings.widths, settings.kernel
        self.gate_widths = list(widths[FIRST_GATED:-1])
        self.encoder = nn.ModuleList(
            nn.Sequential(*_conv(inputs, width, kernel, stride=2 if depth else 1), *_conv(width, width, kernel))
            for depth, (inputs, width) in enumerate(pairwise((16, *widths)))
        )
        self.reduce = nn.ModuleList(nn.Conv2d(below, width, 1) for width, below in pairwise(widths))
        self.decoder = nn.ModuleList(nn.Sequential(*_conv(width, width, kernel)) for width in widths[:-1])
        # Where a cell lies in JPEG's block. Without it, so small a network cannot find the blocks' edges.
        self.places = nn.Parameter(torch.zeros(BLOCK * BLOCK * widths[0]))
        self.blotches = BlotchFilter(widths[-1])
        self.mixing = nn.Buffer(_mixing(), persistent=False)
        self.head = zeroed(nn.Conv2d(widths[0], 12, kernel, padding=kernel // 2))

    @staticmethod
    def near(core: Core, tile: Tensor) -> Core:
        """What the convolutions need for `core`. The rest of the halo serves only the filter for blotches."""
        rows, columns = (
            slice(max(0, part.start - NEAR[0]), min(side, part.stop + -part.stop % PATCH + NEAR[1]))
            for part, side in zip(core, tile.shape[2:])
        )
        return rows, columns

    def correction(
        self, lifted: Tensor, dark: Tensor, gates: Tensor | None, region: Tensor, near: Core | None = None
    ) -> Tensor:
        """Of all of `lifted`, or of its part `near`."""
        with full_precision(lifted):
            rows = (dark[..., ::2, :] + dark[..., 1::2, :]).sum(1, keepdim=True)
            level = ((rows[..., ::2] + rows[..., 1::2]) / 12).sqrt()  # how dark a cell was, which sets its noise
            colours, levels = pooled(lifted, PATCH), pooled(level, PATCH // 2).square()
        if near:
            lifted, level = lifted[..., *near], level[..., *_shrunk(near, 2)]
            region = region + constant([near[0].start, near[1].start, 0, 0], region)
        first, *others = self.encoder[0].children()
        features = first(_cells(lifted, level, self.mixing))
        places = self.places.to(features.dtype).view(BLOCK, BLOCK, -1).repeat(1, features.shape[3] // BLOCK, 1)
        features = features.unflatten(2, (-1, BLOCK)).add_(places.permute(2, 0, 1)[:, None]).flatten(2, 3)
        for layer in others:
            features = layer(features)
        skips = [features]
        for halving in self.encoder[1:]:
            skips.append(halving(skips[-1]))
        features = skips.pop()
        with full_precision(lifted):
            evening = self.blotches(colours, levels, features.float(), near and _shrunk(near, PATCH))
        for depth in reversed(range(len(self.decoder))):
            skip = skips.pop()
            features = self.decoder[depth](upsample(self.reduce[depth](features), skip).add_(skip))
            if gates is not None and depth >= FIRST_GATED:
                gate = gates.split(self.gate_widths, dim=1)[depth - FIRST_GATED].to(features.dtype)
                features = cover(gate, region, features, 2 << depth, channels_last=True).mul_(features)
        # A spare fourth colour fills the processor's vectors, which makes the upsampling four times as fast.
        weight, bias = (torch.cat([part, part[:4]]) / DETAIL_GAIN for part in self.head.parameters())
        evening = F.pad(evening, (0, 0, 0, 0, 0, 1)).repeat_interleave(4, dim=1)
        cells = F.conv2d(features, weight, bias, padding="same").float()
        cells = cells.add_(upsample(evening, cells)).unflatten(1, (4, 2, 2))[:, :3]
        return cells.permute(0, 1, 4, 2, 5, 3).reshape(lifted.shape)  # a pixel shuffle, in one copy


def _shrunk(part: Core, factor: int) -> Core:
    rows, columns = (slice(each.start // factor, each.stop // factor) for each in part)
    return rows, columns


def _cells(lifted: Tensor, level: Tensor, mixing: Tensor) -> Tensor:
    """Of each 2x2 cell: its 12 deviations from its mean, that mean, and its `level` before the lift.

    One product works them out and puts the channels last.
    """
    with full_precision(lifted):
        quarters = lifted.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 1, 3, 5, 2, 4).flatten(1, 3)
        planes = torch.cat([quarters, level, torch.ones_like(level)], dim=1)
        return (planes.flatten(2).mT @ mixing).unflatten(1, level.shape[2:]).permute(0, 3, 1, 2)


def _mixing() -> Tensor:
    means = torch.eye(3).repeat_interleave(4, dim=0) / 4
    mixing = torch.zeros(14, 16)
    mixing[:12, :12], mixing[:12, 12:15] = DETAIL_GAIN * (torch.eye(12) - 4 * means @ means.T), means
    mixing[12, 15], mixing[13, 12:15], mixing[13, 15] = 1, -0.5, -0.3
    return mixing


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    nn.init.kaiming_normal_(conv.weight, a=0.5)
    nn.init.zeros_(conv.get_parameter("bias"))
    return conv, nn.LeakyReLU(0.1, inplace=True)
