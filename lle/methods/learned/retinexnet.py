"""RetinexNet (Wei et al., BMVC 2018): decompose into reflectance and illumination, then relight."""

from torch import Tensor, nn

from lle.methods.learned.layers import Halving, chain, conv, initialise, joined, nearest
from lle.runtime.network import Maps, Network
from lle.runtime.tiling import Geometry


class Relight(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = conv(4, 64)
        self.down = nn.ModuleList(Halving(64, 64) for _ in range(3))
        self.up = nn.ModuleList(chain((64, 64)) for _ in range(3))
        self.last = nn.Sequential(conv(192, 64, 1), conv(64, 1))

    def forward(self, reflectance: Tensor, illumination: Tensor) -> Tensor:
        skips = [self.first(joined(reflectance, illumination))]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        features, scales = skips.pop(), []
        for layer, skip in zip(self.up, reversed(skips)):
            features = layer(nearest(features, skip)) + skip
            scales.append(features)
        return self.last(joined(*(nearest(scale, features) for scale in scales))).float()


class RetinexNet(Network):
    name = "retinexnet"
    geometry = Geometry(multiple=8, halo=40)
    cpu_tile_pixels = 448 * 448

    def __init__(self) -> None:
        super().__init__()
        self.decomposition = nn.Sequential(conv(4, 64, 9), chain((64,) * 6), conv(64, 4))
        self.relight = Relight()
        initialise(self, nn.init.xavier_uniform_)

    def decompose(self, image: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.decomposition(joined(image.amax(1, keepdim=True), image)).float().sigmoid()
        return layers[:, :3], layers[:, 3:]

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        reflectance, illumination = self.decompose(tile)
        return reflectance * self.relight(reflectance, illumination)
