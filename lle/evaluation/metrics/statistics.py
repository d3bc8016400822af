"""Entropy, standard deviation and local-variance noise of the grey picture."""

import math

import cv2
import numpy as np

from lle.base.pixels import Pixels
from lle.evaluation.metrics.filters import Undefined, histogram, strips


def entropy(grey: Pixels) -> float:
    counts = histogram(grey)
    shares = counts[counts > 0] / grey.size
    return abs(float((shares * np.log2(shares)).sum()))


def standard_deviation(grey: Pixels) -> float:
    if grey.size < 2:
        raise Undefined("needs at least two pixels")
    counts, levels = histogram(grey), np.arange(256)
    return math.sqrt(counts @ (levels - counts @ levels / grey.size) ** 2 / (grey.size - 1))


def noise(grey: Pixels) -> float:
    """The mean 3x3 variance, on a scale of 0 to 1. Texture raises it too."""
    total = 0.0
    for rows, new in strips(grey.shape, margin=1):
        values = grey[rows].astype(np.float32)  # these sums stay whole numbers under 2^24, so they are exact
        sums, squares = (
            cv2.boxFilter(v, -1, (3, 3), normalize=False, borderType=cv2.BORDER_REPLICATE)[new]
            for v in (values, values * values)
        )
        total += cv2.sumElems(9 * squares - sums * sums)[0]
    return total / (81 * 255**2 * grey.size)
