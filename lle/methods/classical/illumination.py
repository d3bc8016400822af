"""What the classical methods share: maps of the illumination, solved once and laid over each tile."""

import math

import cv2
import numpy as np

from lle.base.pixels import Pixels, peak, shrunk, to_float
from lle.runtime.tiling import Region

SOLVED_PIXELS = 1_000_000  # illumination is smooth, so on larger pictures it is solved at this size


def solved_brightness(rgb: Pixels) -> Pixels:
    """The largest channel in 0..1, at the size on which illumination is solved."""
    return to_float(shrunk(peak(rgb), SOLVED_PIXELS))


def cover(maps: Pixels, tile: Pixels, region: Region) -> Pixels:
    """The part of whole-picture `maps` that lies over a tile, with a channel axis."""
    height, width = tile.shape[:2]
    if maps.shape[:2] == (region.picture_height, region.picture_width):
        return np.atleast_3d(maps[region.top : region.top + height, region.left : region.left + width])
    down, across = maps.shape[0] / region.picture_height, maps.shape[1] / region.picture_width
    source = np.array([[across, 0, (region.left + 0.5) * across - 0.5], [0, down, (region.top + 0.5) * down - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.atleast_3d(cv2.warpAffine(maps, source, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE))


def gaussian(values: Pixels, sigma: float) -> Pixels:
    side = 2 * math.ceil(3 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def with_brightness(tile: Pixels, old: Pixels, new: Pixels) -> Pixels:
    """Change HSV's value, and keep hue and saturation."""
    return tile * (np.atleast_3d(new) / np.maximum(np.atleast_3d(old), 1e-6))
