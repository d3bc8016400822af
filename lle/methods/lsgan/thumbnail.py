"""The small view of a whole picture that guides its enhancement."""

from functools import lru_cache

import cv2
import numpy as np

from lle.base.pixels import Pixels, peak, to_float, white


def thumbnail(rgb: Pixels, side: int) -> Pixels:
    """A square of float32 in 0..1, equal to torch's `adaptive_avg_pool2d`, without a float copy of the picture."""
    return _averaged_and_turned(_averaged_and_turned(rgb, side), side) * np.float32(1 / white(rgb.dtype))


def summary_of(rgb: Pixels, side: int, with_points: bool) -> Pixels:
    """The thumbnail, and perhaps the largest channel of the first pixel of each of its cells."""
    if not with_points:
        return thumbnail(rgb, side)
    points = rgb[np.ix_(_bins(rgb.shape[0], side)[0], _bins(rgb.shape[1], side)[0])]
    return np.dstack([thumbnail(rgb, side), to_float(peak(points))])


def _averaged_and_turned(pixels: Pixels, side: int) -> Pixels:
    """The rows averaged into `side` columns. Rows are contiguous, so they add much faster than columns."""
    starts, counts = _bins(len(pixels), side)
    exact = np.uint16 if pixels.dtype == np.uint8 and counts.max() <= 257 else np.float32
    sums: Pixels = pixels[starts].astype(exact, copy=False)
    for offset in range(1, counts.min()):
        sums += pixels[starts + offset]
    for offset in range(counts.min(), counts.max()):
        longer = np.flatnonzero(counts > offset)
        sums[longer] += pixels[starts[longer] + offset]
    return cv2.transpose(sums / counts[:, None, None].astype(np.float32))


@lru_cache(maxsize=64)
def _bins(length: int, side: int) -> tuple[Pixels, Pixels]:
    edges = np.arange(side + 1) * length
    starts, stops = edges[:-1] // side, -(-edges[1:] // side)
    return starts, stops - starts
