"""Histogram equalisation of HSV's value."""

from typing import Any

import numpy as np

from lle.methods.classical.base import Classical, Guide, with_brightness
from lle.pixels import Pixels, peak, to_depth
from lle.tiling import Region

LEVELS = 65536


class He(Classical):
    def analyse(self, rgb: Pixels) -> tuple[Guide, Any]:
        bands = (to_depth(peak(rgb[top : top + 256]), np.uint16) for top in range(0, len(rgb), 256))
        counts = sum((np.bincount(band.ravel(), minlength=LEVELS) for band in bands), np.zeros(LEVELS))
        above_darkest = (counts.cumsum() - counts[counts > 0][0]).clip(0)
        table = above_darkest / above_darkest[-1] if above_darkest[-1] else np.linspace(0, 1, LEVELS)
        return {"table": table.astype(np.float32)}, None

    def enhance(self, tile: Pixels, guide: Guide, summary: Any, region: Region) -> Pixels:
        value = peak(tile)
        return with_brightness(tile, value, guide["table"][to_depth(value, np.uint16)])
