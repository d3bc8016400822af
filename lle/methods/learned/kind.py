"""KinD (Zhang et al., ACM MM 2019): decompose, restore the reflectance, adjust the illumination."""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.pixels import Pixels, white
from lle.methods.learned.layers import chain, conv, initialise, joined, leaky
from lle.runtime.network import Maps, Network
from lle.runtime.tensors import grey
from lle.runtime.tiling import Geometry

RATIO = 5.0
BLUR_SIGMA, BLUR_RADIUS = 3, 12


class UNet(nn.Module):
    """Returns its first and its last features."""

    def __init__(self, inputs: int, widths: tuple[int, ...], convs: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(chain((a, *(b,) * convs), leaky) for a, b in pairwise((inputs, *widths)))
        narrowing = widths[-2::-1]
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2, bias=False) for w in narrowing)
        self.merge = nn.ModuleList(chain((2 * w, *(w,) * convs), leaky) for w in narrowing)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        skips: list[Tensor] = []
        for level in self.down:
            features = level(F.max_pool2d(features, 2, ceil_mode=True) if skips else features)
            skips.append(features)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1]):
            features = merge(joined(up(features)[..., : skip.shape[2], : skip.shape[3]], skip))
        return skips[0], features


class Decomposition(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(3, (32, 64, 128), convs=1)
        self.reflectance = conv(32, 3, 1)
        self.branch = chain((32, 32), leaky)
        self.illumination = conv(64, 1, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        first, last = self.body(image)
        illumination = self.illumination(joined(self.branch(first), last))
        return self.reflectance(last).float().sigmoid(), illumination.float().sigmoid()


class Restoration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(4, (32, 64, 128, 256, 512), convs=2)
        self.last = conv(32, 3)

    def forward(self, reflectance: Tensor, illumination: Tensor) -> Tensor:
        return self.last(self.body(joined(reflectance, illumination))[1]).float().sigmoid()


class KinD(Network):
    name = "kind"
    geometry = Geometry(multiple=16, halo=112)
    cpu_tile_pixels = 768 * 768

    def __init__(self) -> None:
        super().__init__()
        self.decomposition = Decomposition()
        self.restoration = Restoration()
        self.adjustment = chain((2, 32, 32, 32, 1), leaky)
        initialise(self, nn.init.xavier_uniform_)

    def summarise(self, rgb: Pixels) -> Pixels:
        return np.array([[[rgb.min(), rgb.max()]]], np.float32) / white(rgb.dtype)

    def analyse(self, summary: Tensor) -> Maps:
        return {"range": summary}

    @staticmethod
    def stretch(image: Tensor, limits: Tensor) -> Tensor:
        low, high = limits.chunk(2, dim=1)
        return ((image - low) / (high - low).clamp(min=1e-3)).clamp(0, 1)

    def adjust(self, illumination: Tensor, ratio: Tensor | float) -> Tensor:
        return self.adjustment(joined(illumination, torch.ones_like(illumination) * ratio)).float().sigmoid()

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        image = self.stretch(tile, guide["range"])
        reflectance, illumination = self.decomposition(image)
        restored = self.restoration(reflectance, illumination) * self.adjust(illumination, RATIO)
        return torch.lerp((2 * _blurred(grey(reflectance))).sqrt().clamp(max=1) * restored, image, illumination)


def _blurred(plane: Tensor) -> Tensor:
    offsets = torch.arange(-BLUR_RADIUS, BLUR_RADIUS + 1, device=plane.device)
    window = (-((offsets / BLUR_SIGMA) ** 2) / 2).softmax(0)
    padded = F.pad(plane, (BLUR_RADIUS,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, window.view(1, 1, -1, 1)), window.view(1, 1, 1, -1)).float()
