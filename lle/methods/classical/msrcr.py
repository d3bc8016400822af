"""Multi-scale Retinex with colour restoration (Jobson, Rahman and Woodell, 1997)."""

import numpy as np

from lle.base.pixels import Pixels, resized, shrunk, to_float
from lle.methods.classical.illumination import SOLVED_PIXELS, cover, gaussian
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

SIGMAS = (15, 80, 250)  # in pixels of the size on which illumination is solved
ALPHA = 125
CLIPPED = 1  # per cent at each end of each channel
LEVEL = 1 / 255


class Msrcr(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        """A small copy, and then the logarithm of its surround."""
        small = to_float(shrunk(rgb, SOLVED_PIXELS))
        return np.stack([small, sum(np.log(_wide_blur(small, sigma) + LEVEL) for sigma in SIGMAS) / len(SIGMAS)])

    def analyse(self, summary: Pixels) -> Guide[Pixels]:
        limits = np.percentile(_retinex(*summary), (CLIPPED, 100 - CLIPPED), axis=(0, 1))
        return {"limits": limits.astype(np.float32)}

    def expose(self, guide: Guide[Pixels], summary: Pixels, strength: float) -> Guide[Pixels]:
        return guide | {"surround": summary[1]}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        low, high = guide["limits"]
        if (high - low).min() < 1e-3:  # a flat picture has nothing to stretch
            return tile
        return (_retinex(tile, cover(guide["surround"], tile, region)) - low) / (high - low)


def _retinex(image: Pixels, log_surround: Pixels) -> Pixels:
    logs = np.log(image + LEVEL)
    total = image[..., :1] + image[..., 1:2] + image[..., 2:] + 3 * LEVEL
    return (logs - log_surround) * (logs + np.log(ALPHA / total))


def _wide_blur(image: Pixels, sigma: float) -> Pixels:
    """Blurring a smaller copy gives the same smooth result far sooner."""
    height, width = image.shape[:2]
    factor = sigma / 4
    small = resized(image, max(1, round(width / factor)), max(1, round(height / factor)))
    return resized(gaussian(small, 4), width, height).clip(0)
