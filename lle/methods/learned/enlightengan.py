"""EnlightenGAN (Jiang et al., TIP 2021): a U-Net under a fixed attention map."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.methods.learned.layers import conv, initialise, joined, leaky, small_normal
from lle.runtime.network import Maps, Network
from lle.runtime.tensors import grey
from lle.runtime.tiling import Geometry

WIDTHS = (32, 64, 128, 256, 512)


def _unit(inputs: int, outputs: int, normalised: bool = True) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), leaky(), *([nn.BatchNorm2d(outputs)] if normalised else []))


class EnlightenGAN(Network):
    name = "enlightengan"
    geometry = Geometry(multiple=16, halo=112)
    cpu_tile_pixels = 768 * 768

    def __init__(self) -> None:
        super().__init__()
        levels = [*pairwise((4, *WIDTHS)), *pairwise(WIDTHS[::-1])]
        self.firsts = nn.ModuleList(_unit(*pair) for pair in levels)
        self.seconds = nn.ModuleList(_unit(w, w, index < 8) for index, (_, w) in enumerate(levels))
        self.narrow = nn.ModuleList(conv(*pair) for pair in levels[5:])
        self.head = conv(WIDTHS[0], 3, 1)
        # Under fixed BatchNorm, the published N(0, 0.02) would leave the head no signal to learn from.
        initialise(self, nn.init.kaiming_normal_)
        initialise(self.head, small_normal)

    @classmethod
    def official_names(cls) -> dict[str, str]:
        names = {"conv10": "head"} | {f"deconv{index + 5}": f"narrow.{index}" for index in range(4)}
        for level in range(9):
            for place, units in ((1, "firsts"), (2, "seconds")):
                names[f"conv{level + 1}_{place}"] = f"{units}.{level}.0"
                names[f"bn{level + 1}_{place}"] = f"{units}.{level}.2"
        return names

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        image, attention = 2 * tile - 1, [1 - grey(tile)]
        features, skips = joined(image, attention[0]), []
        for level in range(4):
            features = self.seconds[level](self.firsts[level](features))
            skips.append(features * attention[-1])
            features = F.max_pool2d(features, 2)
            attention.append(F.max_pool2d(attention[-1], 2))
        features = self.seconds[4](self.firsts[4](features) * attention[-1])
        for level, narrow in enumerate(self.narrow, 5):
            features = narrow(_doubled(features, region, 16 >> (level - 5)))
            features = self.seconds[level](self.firsts[level](joined(features, skips.pop())))
        return (image + attention[0] * self.head(features) + 1) / 2


def _doubled(features: Tensor, region: Tensor, scale: int) -> Tensor:
    """Bilinear, with the corners aligned as in the authors' PyTorch: those of the picture, not of the tile."""
    features = features.permute(0, 2, 3, 1)
    pictures = torch.arange(len(features), device=features.device)[:, None]
    for axis in (0, 1):
        count = features.shape[1]
        start, whole = region[:, axis, None] / scale, (region[:, 2 + axis, None] / 16).ceil() * 16 / scale
        steps = torch.arange(2 * count, device=features.device)
        source = ((2 * start + steps) * ((whole - 1) / (2 * whole - 1)) - start).clamp(0, count - 1)
        before, share = source.long(), source.frac()[..., None, None].to(features.dtype)
        after = (before + 1).clamp(max=count - 1)
        features = torch.lerp(features[pictures, before], features[pictures, after], share).transpose(1, 2)
    return features.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
