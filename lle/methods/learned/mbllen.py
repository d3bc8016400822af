"""MBLLEN (Lv et al., BMVC 2018): ten depths of features, each enhanced by its own branch."""

from itertools import pairwise

from torch import Tensor, nn

from lle.methods.learned.layers import chain, conv, initialise, joined, relu, start_at_grey
from lle.runtime.network import Maps, Network
from lle.runtime.tiling import Geometry

BRANCHES = 10


def _branch() -> nn.Sequential:
    layers = [
        conv(32, 8),
        *(nn.Conv2d(*pair, 5) for pair in pairwise((8, 8, 16, 32))),
        *(nn.ConvTranspose2d(*pair, 5) for pair in pairwise((32, 16, 8, 3))),
    ]
    return nn.Sequential(*(part for layer in layers for part in (layer, relu())))


class MBLLEN(Network):
    name = "mbllen"
    geometry = Geometry(halo=23, minimum=13)
    cpu_tile_pixels = 448 * 448

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.ModuleList(chain((32 if index else 3, 32)) for index in range(BRANCHES))
        self.branches = nn.ModuleList(_branch() for _ in range(BRANCHES))
        self.fusion = conv(3 * BRANCHES, 3, 1)
        initialise(self, nn.init.kaiming_uniform_)
        nn.init.normal_(self.fusion.weight, std=0.05)
        start_at_grey(self.fusion)

    @classmethod
    def official_names(cls) -> dict[str, str]:
        names = {f"conv2d_{5 * BRANCHES + 1}": "fusion"}
        for index in range(BRANCHES):
            names[f"conv2d_{5 * index + 1}"] = f"trunk.{index}.0"
            names |= {f"conv2d_{5 * index + 2 + n}": f"branches.{index}.{2 * n}" for n in range(4)}
            names |= {f"conv2d_transpose_{3 * index + 1 + n}": f"branches.{index}.{8 + 2 * n}" for n in range(3)}
        return names

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        features, results = tile, []
        for layer, branch in zip(self.trunk, self.branches):
            features = layer(features)
            results.append(branch(features))
        return self.fusion(joined(*results)).float().relu()
