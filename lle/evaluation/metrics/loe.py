"""Lightness order error (Wang et al., 2013): how often enhancing swaps which of two places is the brighter."""

import cv2
import numpy as np

from lle.base.pixels import Pixels, peak
from lle.evaluation.metrics.filters import Undefined

SHORT_SIDE = 50


def loe(rgb: Pixels, dark: Pixels) -> float:
    """The common code: a 15x15 local maximum, sampled to a short side of about 50."""
    step = min(rgb.shape[:2]) // SHORT_SIDE
    if not step:
        raise Undefined(f"needs at least {SHORT_SIDE} pixels a side")
    widened = (cv2.dilate(peak(picture), np.ones((15, 15), np.uint8)) for picture in (rgb, dark))
    return _order_error(*(lightness[step - 1 :: step, step - 1 :: step] for lightness in widened))


def loe_100(rgb: Pixels, dark: Pixels) -> float:
    """The form of LIME and BIMEF: 100x100 samples and no filter."""
    places = np.ix_(*(np.floor(np.linspace(1, side, 100) + 0.5).astype(int) - 1 for side in rgb.shape[:2]))
    return _order_error(peak(rgb[places]), peak(dark[places]))


def _order_error(first: Pixels, second: Pixels) -> float:
    """Counts all pairs of samples at once, from the cumulative joint histogram."""
    joint = np.bincount(first.ravel().astype(int) * 256 + second.ravel(), minlength=256 * 256).reshape(256, 256)
    at_most = joint.cumsum(axis=0).cumsum(axis=1)
    return float((joint * (at_most[:, -1:] + at_most[-1:] - 2 * at_most)).sum() / first.size)
