"""Running a local operation over a picture of any size, in padded, overlapping tiles."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lle.base.parallel import map_ahead
from lle.base.pixels import Pixels

GRID = 64  # tiles start on this grid, so pooling and attention windows fall as in one whole pass


class Region(NamedTuple):
    """Where a tile starts, and the size of the unpadded picture that it is part of."""

    top: int
    left: int
    picture_height: int
    picture_width: int


Core = tuple[slice, slice]  # the rows and columns of a tile that are kept
Render = Callable[[Pixels, Region, Core], Pixels]  # gives the core


@dataclass(frozen=True)
class Geometry:
    """What a method needs of a tile."""

    multiple: int = 1  # of each side
    halo: int = 0  # pixels of context around the part that is kept; a multiple of `multiple`
    minimum: int = 1  # side
    whole: float = 1  # a picture of up to so many tiles is not cut: it leaves room, and saves the halos
    reach: tuple[int, int] = (0, 0)  # the part of the halo, before and after, that is needed at full resolution

    def padding(self, side: int) -> int:
        return max(-side % self.multiple, self.minimum - side)

    def near(self, core: Core, sides: Sequence[int]) -> tuple[Core, Core]:
        """The part of a tile that is within `reach` of its core, and where the core lies in that part."""
        before, after = self.reach
        rows, columns = (
            slice(max(0, part.start - before), min(side, part.stop + self.padding(part.stop) + after))
            for part, side in zip(core, sides)
        )
        down, across = (slice(own.start - at.start, own.stop - at.start) for own, at in zip(core, (rows, columns)))
        return (rows, columns), (down, across)


def render_tiled(render: Render, rgb: Pixels, geometry: Geometry, budget: int, workers: int = 1) -> Pixels:
    """Apply `render` to tiles of about `budget` pixels, halo not counted, and join them without blending."""
    height, width = rgb.shape[:2]
    output = np.empty(rgb.shape, rgb.dtype)

    def fill(part: Core) -> None:
        rows, columns = part
        top, left = max(0, rows.start - geometry.halo), max(0, columns.start - geometry.halo)
        tile = rgb[top : rows.stop + geometry.halo, left : columns.stop + geometry.halo]
        below, right = (geometry.padding(side) for side in tile.shape[:2])
        if below or right:
            tile = cv2.copyMakeBorder(tile, 0, below, 0, right, cv2.BORDER_REPLICATE)
        core = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
        output[part] = render(tile, Region(top, left, height, width), core)

    cores = _cores(height, width, geometry, budget)
    deque(map_ahead(fill, cores, workers, spare=workers) if workers > 1 else map(fill, cores), maxlen=0)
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
