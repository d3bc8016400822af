"""The interface of every trainable network, shared by tiling, video, training and export."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lle.pixels import LUMA, Pixels
from lle.tiling import Geometry

Guide = dict[str, Tensor]


class Network(nn.Module):
    """Whole-picture work happens once, in `summarise` and `analyse`; `render` is local.

    Pictures are N x 3 x H x W in 0..1. A region is N x 4: the fields of `lle.tiling.Region`.
    """

    name: ClassVar[str]  # stored in weights files
    geometry = Geometry()
    cpu_tile_pixels = 512 * 512

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Network":
        return cls(**settings)

    def stored_settings(self) -> dict[str, Any]:
        return {}

    @classmethod
    def official_names(cls) -> dict[str, str]:
        """Our name for each layer in the authors' own checkpoint."""
        return {}

    def summarise(self, rgb: Pixels) -> Pixels:
        """A small float32 array, channels last and of a fixed shape, with all that `analyse` needs."""
        return np.zeros((1, 1, 1), np.float32)

    def analyse(self, summary: Tensor) -> Guide:
        """Maps that hold for the whole picture. Video averages them over time."""
        return {}

    @property
    def takes_strength(self) -> bool:
        """Whether `expose` applies the strength; otherwise the caller blends with the input."""
        return False

    def expose(self, guide: Guide, summary: Tensor, strength: float | Tensor) -> Guide:
        """Fit the guide to this very picture."""
        return guide

    def render(self, tile: Tensor, guide: Guide, region: Tensor) -> Tensor:
        raise NotImplementedError

    def render_padded(self, image: Tensor, guide: Guide, region: Tensor) -> Tensor:
        """`render` for any size, in one pass."""
        height, width = image.shape[-2:]
        padding = (0, self.geometry.padding(width), 0, self.geometry.padding(height))
        padded = F.pad(image, padding, mode="replicate") if any(padding) else image
        return self.render(padded, guide, region)[..., :height, :width]


def full_precision(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, enabled=False)


def grey(image: Tensor) -> Tensor:
    return (image * constant(LUMA, image).view(3, 1, 1)).sum(1, keepdim=True)


def constant(values: Sequence[float], like: Tensor) -> Tensor:
    """`new_tensor` without a copy from the CPU, which a CUDA graph cannot record."""
    return torch.stack([like.new_full((), value) for value in values])


def centres(region: Tensor, axis: int, count: int, scale: int = 1) -> Tensor:
    """N x count: the middles of a tile's cells of `scale` pixels, from 0 to 1 across the whole picture."""
    steps = (torch.arange(count, device=region.device) + 0.5) * scale
    return (region[:, axis, None] + steps) / region[:, axis + 2, None]


def linear_weights(positions: Tensor, count: int) -> Tensor:
    """N x positions x count: linear interpolation among `count` cells that span 0 to 1, edges repeated."""
    cell = (positions * count - 0.5).clamp(0, count - 1)
    return (1 - (cell[..., None] - torch.arange(count, device=positions.device)).abs()).clamp(min=0)


def resample(maps: Tensor, rows: Tensor, columns: Tensor, *, channels_last: bool = False) -> Tensor:
    """Bilinear samples of small `maps` on a grid of positions from 0 to 1, as two matrix products."""
    batch, channels, height, width = maps.shape
    down, across = linear_weights(rows, height).to(maps.dtype), linear_weights(columns, width).to(maps.dtype)
    if channels_last:
        wide = across[:, None] @ maps.permute(0, 2, 3, 1)
        return (down @ wide.flatten(2)).unflatten(2, (-1, channels)).permute(0, 3, 1, 2)
    tall = (down[:, None] @ maps).reshape(batch, -1, width)
    return (tall @ across.transpose(1, 2)).unflatten(1, (channels, -1))


def cover(maps: Tensor, region: Tensor, like: Tensor, scale: int = 1, channels_last: bool = False) -> Tensor:
    """The part of whole-picture `maps` that lies over a tile's features `like`, which are `scale` times smaller."""
    rows, columns = (centres(region, axis, like.shape[2 + axis], scale) for axis in (0, 1))
    return resample(maps, rows, columns, channels_last=channels_last)
