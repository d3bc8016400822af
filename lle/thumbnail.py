"""The small view of a whole picture that guides its enhancement."""

from functools import lru_cache

import cv2
import numpy as np

from lle.pixels import Pixels, white

SIDE = 128


def thumbnail(rgb: Pixels) -> Pixels:
    """128x128x3 float32 in 0..1, equal to torch's `adaptive_avg_pool2d`, without a float copy of the picture."""
    height, width, channels = rgb.shape
    flat = rgb.reshape(height, -1)
    starts, stops = _bins(height)
    rows = np.empty((SIDE, width * channels), np.float32)
    for index, (start, stop) in enumerate(zip(starts, stops)):
        np.add.reduce(flat[start:stop], axis=0, dtype=_sum_type(rgb, stop - start), out=rows[index])
    columns = cv2.transpose(rows.reshape(SIDE, width, channels)).reshape(width, -1)
    lefts, rights = _bins(width)
    sums = np.stack([columns[left:right].sum(axis=0) for left, right in zip(lefts, rights)])
    counts = np.outer(np.subtract(stops, starts), np.subtract(rights, lefts)) * white(rgb.dtype)
    return sums.reshape(SIDE, SIDE, channels).transpose(1, 0, 2) / counts[..., None].astype(np.float32)


def _sum_type(rgb: Pixels, rows: int) -> type:
    return np.uint16 if rgb.dtype == np.uint8 and rows <= 257 else np.float32


@lru_cache(maxsize=64)
def _bins(length: int) -> tuple[list[int], list[int]]:
    return [i * length // SIDE for i in range(SIDE)], [-(-(i + 1) * length // SIDE) for i in range(SIDE)]
