"""The U-Net of the `slim` shape. It removes noise from a picture that the tone path has lifted."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.lsgan.blotches import PATCH, REACH, BlotchFilter
from lle.methods.lsgan.layers import enlarged, pooled, zeroed
from lle.methods.lsgan.settings import GeneratorSettings
from lle.runtime.tensors import constant, cover, full_precision, part_of
from lle.runtime.tiling import Core, Geometry

DETAIL_GAIN = 4
NEAR = (80, 64)  # pixels before and after; the convolutions see no further
BLOCK = 4  # cells
FIRST_GATED = 1  # the attention maps are smooth, and cost least on the coarse levels


class SlimBackbone(nn.Module):
    """Four levels behind a 2x pixel-unshuffle, and a filter for large blotches."""

    geometry = Geometry(multiple=PATCH, halo=REACH, whole=3, reach=NEAR)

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
        self.cells = _Cells()
        self.cell_mean = nn.Buffer(torch.full((1, 3, 2, 2), 1 / 12), persistent=False)
        # A spare fourth colour fills the processor's vectors, which makes the upsampling four times as fast.
        self.spreading = nn.Buffer(torch.eye(4, 3).repeat_interleave(4, dim=0)[..., None, None], persistent=False)
        self.head = zeroed(nn.Conv2d(widths[0], 12, kernel, padding=kernel // 2))

    def correction(
        self, lifted: Tensor, dark: Tensor, gates: Tensor | None, region: Tensor, near: Core | None = None
    ) -> Tensor:
        """Of all of `lifted`, or of its part `near`."""
        with full_precision(lifted):
            level = F.conv2d(dark, self.cell_mean, stride=2).sqrt()  # how dark a cell was, which sets its noise
            colours, levels = pooled(lifted, PATCH), pooled(level, PATCH // 2).square()
        if near:
            lifted, level = part_of(lifted, near), part_of(level, _shrunk(near, 2))
            region = region + constant([near[0].start, near[1].start, 0, 0], region)
        first, *others = self.encoder[0].children()
        features = first(self.cells(lifted, level))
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
            evening = F.conv2d(evening, self.spreading)
        for depth in reversed(range(len(self.decoder))):
            skip = skips.pop()
            features = self.decoder[depth](enlarged(self.reduce[depth](features), 2).add_(skip))
            if gates is not None and depth >= FIRST_GATED:
                gate = gates.split(self.gate_widths, dim=1)[depth - FIRST_GATED].to(features.dtype)
                features = cover(gate, region, features, 2 << depth, channels_last=True).mul_(features)
        weight, bias = (torch.cat([part, part[:4]]) / DETAIL_GAIN for part in self.head.parameters())
        cells = F.conv2d(features, weight, bias, padding=self.head.padding).float().add_(enlarged(evening, PATCH // 2))
        return _shuffled(cells[:, :12])


class _Cells(nn.Module):
    """Of each 2x2 cell: its 12 deviations from its mean, that mean, and its level before the lift."""

    def __init__(self) -> None:
        super().__init__()
        means = torch.eye(3).repeat_interleave(4, dim=1) / 4
        kernels = torch.cat([DETAIL_GAIN * (torch.eye(12) - 4 * means.T @ means), means, torch.zeros(1, 12)])
        self.of_colour = nn.Buffer(kernels.view(16, 3, 2, 2), persistent=False)
        self.of_level = nn.Buffer(torch.eye(16)[-1].view(16, 1, 1, 1), persistent=False)
        self.offsets = nn.Buffer(torch.tensor([0] * 12 + [-0.5] * 3 + [-0.3]), persistent=False)

    def forward(self, lifted: Tensor, level: Tensor) -> Tensor:
        with full_precision(lifted):
            cells = F.conv2d(lifted.contiguous(memory_format=torch.channels_last), self.of_colour, self.offsets, 2)
            return cells + F.conv2d(level, self.of_level)


def _shuffled(cells: Tensor) -> Tensor:
    """`pixel_shuffle` by 2, one axis at a time, which ONNX Runtime does three times as fast."""
    batch, _, height, width = cells.shape
    rows = cells.reshape(batch, 6, 2, height * width).transpose(2, 3).reshape(batch, 3, 2, height, 2 * width)
    return rows.transpose(2, 3).reshape(batch, 3, 2 * height, 2 * width)


def _shrunk(part: Core, factor: int) -> Core:
    rows, columns = (slice(each.start // factor, each.stop // factor) for each in part)
    return rows, columns


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    nn.init.kaiming_normal_(conv.weight, a=0.5)
    nn.init.zeros_(conv.get_parameter("bias"))
    return conv, nn.LeakyReLU(0.1, inplace=True)
