"""Contrast-limited adaptive histogram equalisation of HSV's value."""

import cv2
import numpy as np

from lle.base.pixels import Pixels, peak, to_depth
from lle.methods.classical.illumination import cover, with_brightness
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

CLIP_LIMIT = 3.0


def equalise_locally(values: Pixels) -> Pixels:
    """8 bits out, from 8x8 tiles."""
    return cv2.createCLAHE(CLIP_LIMIT, (8, 8)).apply(to_depth(values, np.uint8))


class Clahe(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        return to_depth(peak(rgb), np.uint8)

    def expose(self, guide: Guide[Pixels], summary: Pixels, strength: float) -> Guide[Pixels]:
        return {"values": np.dstack([summary, equalise_locally(summary)])}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        values = cover(guide["values"], tile, region).astype(np.float32)
        return with_brightness(tile, values[..., 0].clip(1), values[..., 1])
