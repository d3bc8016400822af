"""CEIQ (Yan, Li and Fu, 2019): contrast quality, from a comparison with the equalised picture."""

import cv2
import numpy as np

from lle.base.pixels import Pixels
from lle.evaluation.metrics.filters import histogram, mean_ssim

LEVELS = 64
# The authors' regression has a linear kernel, so its 532 support vectors sum to these.
BIAS = 1.4026102186529432
WEIGHTS = (0.9040977940828352, 0.5918766787732892, 0.0366002108608612, -0.3329773895731023, 0.0231899222348133)


def ceiq(grey: Pixels) -> float:
    counts = histogram(grey)
    table = _equalising_table(counts)
    similarity = mean_ssim(grey, cv2.LUT(grey, table), border=0)
    own, equalised = (h.reshape(-1, 2).sum(axis=1) / grey.size for h in (counts, np.bincount(table, counts, 256)))
    shared = (own > 0) & (equalised > 0)
    p, q = own[shared], equalised[shared]
    entropies = (-(a * np.log2(b)).sum() for a, b in ((p, p), (q, q), (p, q), (q, p)))
    return float(BIAS + np.dot(WEIGHTS, (similarity, *entropies)))


def _equalising_table(counts: Pixels) -> Pixels:
    """MATLAB's `histeq`."""
    tolerance = counts / 2
    tolerance[[0, -1]] = 0
    level = np.ceil(LEVELS * (counts.cumsum() - tolerance) / counts.sum() - 2.0**-20).clip(1, LEVELS)
    return np.floor(255 * (level - 1) / (LEVELS - 1) + 0.5).astype(np.uint8)
