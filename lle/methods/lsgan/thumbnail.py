"""The small view of a whole picture that guides its enhancement."""

from functools import lru_cache

import cv2
import numpy as np

from lle.base.pixels import Pixels, white

SIDE = 128


def thumbnail(rgb: Pixels) -> Pixels:
    """128x128x3 float32 in 0..1, equal to torch's `adaptive_avg_pool2d`, without a float copy of the picture."""
    return _averaged_and_turned(_averaged_and_turned(rgb)) * np.float32(1 / white(rgb.dtype))


def _averaged_and_turned(pixels: Pixels) -> Pixels:
    """The rows averaged into 128 columns. Rows are contiguous, so they add much faster than columns."""
    starts, counts = _bins(len(pixels))
    exact = np.uint16 if pixels.dtype == np.uint8 and counts.max() <= 257 else np.float32
    sums: Pixels = pixels[starts].astype(exact, copy=False)
    for offset in range(1, counts.min()):
        sums += pixels[starts + offset]
    for offset in range(counts.min(), counts.max()):
        longer = np.flatnonzero(counts > offset)
        sums[longer] += pixels[starts[longer] + offset]
    return cv2.transpose(sums / counts[:, None, None].astype(np.float32))


@lru_cache(maxsize=64)
def _bins(length: int) -> tuple[Pixels, Pixels]:
    edges = np.arange(SIDE + 1) * length
    starts, stops = edges[:-1] // SIDE, -(-edges[1:] // SIDE)
    return starts, stops - starts
