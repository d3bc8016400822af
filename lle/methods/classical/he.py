"""Histogram equalisation of HSV's value."""

import numpy as np

from lle.base.pixels import Pixels, peak, to_depth
from lle.methods.classical.illumination import with_brightness
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

LEVELS = 65536


class He(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        """The histogram."""
        bands = (to_depth(peak(rgb[top : top + 256]), np.uint16) for top in range(0, len(rgb), 256))
        return sum((np.bincount(band.ravel(), minlength=LEVELS) for band in bands), np.zeros(LEVELS))

    def analyse(self, summary: Pixels) -> Guide[Pixels]:
        above_darkest = (summary.cumsum() - summary[summary > 0][0]).clip(0)
        table = above_darkest / above_darkest[-1] if above_darkest[-1] else np.linspace(0, 1, LEVELS)
        return {"table": table.astype(np.float32)}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        value = peak(tile)
        return with_brightness(tile, value, guide["table"][to_depth(value, np.uint16)])
