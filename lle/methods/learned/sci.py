"""SCI (Ma et al., CVPR 2022): a three-layer estimate of the illumination."""

from torch import Tensor, nn

from lle.methods.learned.layers import chain, conv, initialise, relu, small_normal
from lle.runtime.network import Maps, Network
from lle.runtime.tiling import Geometry


class SCI(Network):
    name = "sci"
    geometry = Geometry(halo=3)
    cpu_tile_pixels = 384 * 384

    def __init__(self) -> None:
        super().__init__()
        self.first = chain((3, 3))
        self.block = nn.Sequential(conv(3, 3), nn.BatchNorm2d(3), relu())
        self.last = conv(3, 3)
        initialise(self, small_normal)
        # The loss says little about brightness: from the published bias of 0, short runs end far too dark.
        nn.init.constant_(self.last.get_parameter("bias"), -1.8)

    @classmethod
    def official_names(cls) -> dict[str, str]:
        layers = {"in_conv.0": "first.0", "conv.0": "block.0", "conv.1": "block.1", "out_conv.0": "last"}
        return {f"enhance.{theirs}": ours for theirs, ours in layers.items()}

    def illumination(self, image: Tensor) -> Tensor:
        features = self.first(image)
        return (image + self.last(features + self.block(features)).sigmoid()).clamp(1e-4, 1)

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        return tile / self.illumination(tile)
