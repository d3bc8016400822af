"""Zero-DCE (Guo et al., CVPR 2020): eight quadratic curves for each pixel."""

import torch
from torch import Tensor, nn

from lle.methods.learned.layers import conv, initialise, joined, small_normal
from lle.runtime.network import Maps, Network
from lle.runtime.tiling import Geometry


class ZeroDCE(Network):
    name = "zero-dce"
    geometry = Geometry(halo=7)
    cpu_tile_pixels = 256 * 256

    def __init__(self) -> None:
        super().__init__()
        widths = ((3, 32), (32, 32), (32, 32), (32, 32), (64, 32), (64, 32), (64, 24))
        self.convs = nn.ModuleList(conv(*pair) for pair in widths)
        initialise(self, small_normal)

    @classmethod
    def official_names(cls) -> dict[str, str]:
        return {f"e_conv{index + 1}": f"convs.{index}" for index in range(7)}

    def curves(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for layer in self.convs[:4]:
            features = layer(features).relu_()
            skips.append(features)
        features = self.convs[4](joined(skips[2], features)).relu_()
        features = self.convs[5](joined(skips[1], features)).relu_()
        return self.convs[6](joined(skips[0], features)).float().tanh()

    @staticmethod
    def apply_curves(image: Tensor, curves: Tensor) -> Tensor:
        for curve in curves.contiguous().split(3, dim=1):
            image = torch.addcmul(image, curve, image * image - image)
        return image

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        return self.apply_curves(tile, self.curves(tile))
