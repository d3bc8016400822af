"""The U-Net of the `slim` shape. It removes noise from a picture that the tone path has lifted."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.blotches import PATCH, REACH, BlotchFilter
from lle.methods.lsgan.layers import upsample, zeroed
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.tensors import cover, full_precision
from lle.runtime.tiling import Geometry

DETAIL_GAIN = 4
BLOCK = 4  # cells
FIRST_GATED = 1  # the attention maps are smooth, and cost least on the coarse levels


class SlimBackbone(nn.Module):
    """Four levels behind a 2x pixel-unshuffle, and a filter for large blotches."""

    geometry = Geometry(multiple=PATCH, halo=REACH)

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

    def correction(self, lifted: Tensor, dark: Tensor, gates: Tensor | None, region: Tensor) -> Tensor:
        first, *others = self.encoder[0].children()
        cells = _cells(lifted, dark, self.mixing)
        features = first(cells)
        rows, columns = (side // BLOCK for side in features.shape[2:])
        places = (
            self.places.to(features.dtype).view(1, BLOCK, BLOCK, -1).repeat(1, rows, columns, 1).permute(0, 3, 1, 2)
        )
        features = features.add_(places)
        for layer in others:
            features = layer(features)
        skips = [features]
        for level in self.encoder[1:]:
            skips.append(level(skips[-1]))
        features = skips.pop()
        with full_precision(lifted):
            patches = F.avg_pool2d(cells, PATCH // 2)[:, 12:]
            evening = self.blotches(patches[:, :3] + 0.5, (patches[:, 3:] + 0.3).square(), features.float())
        for depth in reversed(range(len(self.decoder))):
            skip = skips.pop()
            features = self.decoder[depth](upsample(self.reduce[depth](features), skip).add_(skip))
            if gates is not None and depth >= FIRST_GATED:
                gate = gates.split(self.gate_widths, dim=1)[depth - FIRST_GATED].to(features.dtype)
                features = cover(gate, region, features, 2 << depth, channels_last=True).mul_(features)
        weight, bias = (part / DETAIL_GAIN for part in self.head.parameters())
        cells = F.conv2d(features, weight, bias, padding="same").float()
        cells = cells.add_(upsample(evening.repeat_interleave(4, dim=1), cells)).unflatten(1, (3, 2, 2))
        return cells.permute(0, 1, 4, 2, 5, 3).reshape(lifted.shape)  # a pixel shuffle, in one copy


def _cells(lifted: Tensor, dark: Tensor, mixing: Tensor) -> Tensor:
    """Of each 2x2 cell: its 12 deviations from its mean, that mean, and how dark it was, which sets its noise.

    One product works them out and puts the channels last.
    """
    with full_precision(lifted):
        rows = (dark[..., ::2, :] + dark[..., 1::2, :]).sum(1)
        level = ((rows[..., ::2] + rows[..., 1::2]) / 12).sqrt()
        quarters = [
            lifted[:, channel, row::2, column::2] for channel in range(3) for row in (0, 1) for column in (0, 1)
        ]
        planes = torch.stack([*quarters, level, torch.ones_like(level)], dim=1)
        return (planes.flatten(2).mT @ mixing).unflatten(1, level.shape[1:]).permute(0, 3, 1, 2)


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
