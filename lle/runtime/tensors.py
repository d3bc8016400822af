"""Tensor operations that networks share. None passes a value between Python and the device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lle.base.pixels import LUMA
from lle.runtime.tiling import Core


def full_precision(like: Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, enabled=False)


def grey(image: Tensor) -> Tensor:
    return (image * constant(LUMA, image).view(3, 1, 1)).sum(1, keepdim=True)


def constant(values: Sequence[float], like: Tensor) -> Tensor:
    """`new_tensor` without a copy from the CPU, which a CUDA graph cannot record."""
    return torch.stack([like.new_full((), value) for value in values])


def whole(image: Tensor) -> Tensor:
    """The region of a tile that is all of its picture."""
    return constant((0, 0, *image.shape[2:]), image)[None]


def part_of(maps: Tensor, part: Core) -> Tensor:
    """Unlike a slice, its size follows from `part` alone, which tracing needs."""
    for axis, span in zip((-2, -1), part):
        maps = maps.narrow(axis, span.start, span.stop - span.start)
    return maps


def averaging(length: int, side: int, like: Tensor) -> Tensor:
    """side x length: `adaptive_avg_pool2d` along one axis, which is slow on a GPU and has no ONNX form."""
    edges = torch.arange(side + 1, device=like.device)[:, None] * length
    places = torch.arange(length, device=like.device) * side
    inside = ((places + side > edges[:-1]) & (places < edges[1:])).to(like.dtype)
    return inside / inside.sum(1, keepdim=True)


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
    if channels_last and not torch.compiler.is_exporting():  # ONNX has one layout, and would transpose twice
        wide = across[:, None] @ maps.permute(0, 2, 3, 1)
        return (down @ wide.flatten(2)).unflatten(2, (-1, channels)).permute(0, 3, 1, 2)
    tall = (down[:, None] @ maps).reshape(batch, -1, width)
    return (tall @ across.transpose(1, 2)).unflatten(1, (channels, -1))


def cover(maps: Tensor, region: Tensor, like: Tensor, scale: int = 1, channels_last: bool = False) -> Tensor:
    """The part of whole-picture `maps` that lies over a tile's features `like`, which are `scale` times smaller."""
    rows, columns = (centres(region, axis, like.shape[2 + axis], scale) for axis in (0, 1))
    return resample(maps, rows, columns, channels_last=channels_last)
