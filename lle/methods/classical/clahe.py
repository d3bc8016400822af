"""Contrast-limited adaptive histogram equalisation of HSV's value."""

from typing import Any

import cv2
import numpy as np

from lle.methods.classical.base import Classical, Guide, cover, with_brightness
from lle.pixels import Pixels, peak, to_depth
from lle.tiling import Region

CLIP_LIMIT = 3.0


def equalise_locally(values: Pixels) -> Pixels:
    """8 bits out, from 8x8 tiles."""
    return cv2.createCLAHE(CLIP_LIMIT, (8, 8)).apply(to_depth(values, np.uint8))


class Clahe(Classical):
    def analyse(self, rgb: Pixels) -> tuple[Guide, Any]:
        value = to_depth(peak(rgb), np.uint8)
        return {}, np.dstack([value, equalise_locally(value)])

    def enhance(self, tile: Pixels, guide: Guide, summary: Any, region: Region) -> Pixels:
        values = cover(summary, tile, region).astype(np.float32)
        return with_brightness(tile, values[..., 0].clip(1), values[..., 1])
