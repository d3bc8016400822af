"""Running a local operation over a picture of any size, in padded, overlapping tiles."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lle.base.pixels import Pixels

GRID = 64  # tiles start on this grid, so pooling and attention windows fall as in one whole pass


class Region(NamedTuple):
    """Where a tile starts, and the size of the unpadded picture that it is part of."""

    top: int
    left: int
    picture_height: int
    picture_width: int


@dataclass(frozen=True)
class Geometry:
    """What a method needs of a tile."""

    multiple: int = 1  # of each side
    halo: int = 0  # pixels of context around the part that is kept; a multiple of `multiple`
    minimum: int = 1  # side
    whole: float = 1  # a picture of up to so many tiles is not cut: it leaves room, and saves the halos

    def padding(self, side: int) -> int:
        return max(-side % self.multiple, self.minimum - side)


Core = tuple[slice, slice]  # the rows and columns of a tile that are kept
Render = Callable[[Pixels, Region, Core], Pixels]  # gives the core


def render_tiled(render: Render, rgb: Pixels, geometry: Geometry, budget: int) -> Pixels:
    """Apply `render` to tiles of about `budget` pixels, halo not counted, and join them without blending."""
    height, width = rgb.shape[:2]
    output = np.empty(rgb.shape, rgb.dtype)
    for rows, columns in _cores(height, width, geometry, budget):
        top, left = max(0, rows.start - geometry.halo), max(0, columns.start - geometry.halo)
        tile = rgb[top : rows.stop + geometry.halo, left : columns.stop + geometry.halo]
        below, right = (geometry.padding(side) for side in tile.shape[:2])
        if below or right:
            tile = np.pad(tile, ((0, below), (0, right), (0, 0)), mode="edge")
        core = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        output[rows, columns] = render(tile, Region(top, left, height, width), core)
    return output


def _cores(height: int, width: int, geometry: Geometry, budget: int) -> Iterator[Core]:
    halo, budget = geometry.halo, max(budget, height * width * (height * width <= geometry.whole * budget))
    # Squares waste the least on a halo; without one, wide strips are contiguous in memory.
    widest = max(math.isqrt(budget), budget // height) if halo else max(budget // min(height, 16), 1)
    grid = GRID if halo else 1
    columns = _spans(width, widest, grid)
    for rows in _spans(height, budget // columns[0].stop, grid):
        for span in columns:
            yield rows, span


def _spans(length: int, longest: int, grid: int) -> list[slice]:
    count = math.ceil(length / max(longest, grid))
    step = math.ceil(length / count / grid) * grid
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
