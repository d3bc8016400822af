"""GLADNet (Wang et al., FG 2018): illumination from a 96x96 view, then detail at full size."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.base.pixels import Pixels, to_float
from lle.methods.learned.layers import Halving, chain, initialise, joined, nearest, start_at_grey
from lle.runtime.network import Maps, Network
from lle.runtime.tiling import Geometry

SIDE = 96


class GLADNet(Network):
    name = "gladnet"
    geometry = Geometry(halo=5)
    cpu_tile_pixels = 192 * 192

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(Halving(inputs, 64) for inputs in (3, 64, 64, 64, 64, 64))
        self.up = nn.ModuleList(chain((64, 64)) for _ in range(6))
        self.detail = chain((67, 128, 128, 128, 128, 3))
        initialise(self, nn.init.xavier_uniform_)
        start_at_grey(self.detail[-2])

    def summarise(self, rgb: Pixels) -> Pixels:
        rows, columns = (np.arange(SIDE) * side // SIDE for side in rgb.shape[:2])
        return to_float(rgb[np.ix_(rows, columns)])

    def analyse(self, summary: Tensor) -> Maps:
        skips = [summary]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        features = skips.pop()
        for layer in self.up[:-1]:
            skip = skips.pop()
            features = layer(nearest(features, skip)) + skip
        return {"illumination": self.up[-1](F.interpolate(features, size=SIDE))}

    def render(self, tile: Tensor, guide: Maps, region: Tensor) -> Tensor:
        place = region.long()
        rows, columns = (
            (place[:, axis, None] + torch.arange(tile.shape[2 + axis], device=tile.device))
            * SIDE
            // place[:, 2 + axis, None]
            for axis in (0, 1)
        )
        cells = (rows[:, :, None] * SIDE + columns[:, None]).flatten(1)
        maps = guide["illumination"].flatten(2).transpose(1, 2)
        spread = torch.stack([own.index_select(0, indices) for own, indices in zip(maps, cells)])
        return self.detail(joined(spread.unflatten(1, tile.shape[-2:]).permute(0, 3, 1, 2), tile)).float()
