"""NIQE (Mittal, Soundararajan and Bovik, 2013), as in the LIVE release. Its model's terms: niqe_notice.txt."""

import math
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from lle.base.pixels import Pixels
from lle.evaluation.metrics.filters import Undefined, blur

BLOCK = 96
WINDOW = cv2.getGaussianKernel(7, 7 / 6, cv2.CV_64F)
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # MATLAB's anti-aliased bicubic
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
ROUND_OFF = 1e-9  # in flat areas the sign of a smaller difference is chance, yet it would decide a pixel's side
BLOCKS_AT_ONCE = 8  # their work fits the processor's cache


def niqe(grey: Pixels) -> float:
    height, width = (side - side % BLOCK for side in grey.shape)
    if height * width < 2 * BLOCK**2:
        raise Undefined(f"needs at least {BLOCK}x{2 * BLOCK} pixels")
    cropped = grey[:height, :width]
    with np.errstate(invalid="ignore", divide="ignore"):
        features = np.hstack([_features(_moments(cropped, BLOCK)), _features(_moments(_halved(cropped), BLOCK // 2))])
    whole = features[~np.isnan(features).any(axis=1)]
    if len(whole) < 2:
        raise Undefined("the picture is too flat")
    mean, covariance = _pristine_model()
    difference = mean - np.nanmean(features, axis=0)
    pooled = (covariance + np.cov(whole, rowvar=False)) / 2
    return math.sqrt(difference @ np.linalg.pinv(pooled, hermitian=True) @ difference)


def _halved(grey: Pixels) -> Pixels:
    """Exact in float32: every value is a multiple of 2^-16, and all but overshoots are under 256."""
    rows = cv2.filter2D(grey, cv2.CV_32F, HALVING[:, None], anchor=(0, 3), borderType=cv2.BORDER_REFLECT)[::2]
    return cv2.filter2D(rows, cv2.CV_32F, HALVING[None], anchor=(3, 0), borderType=cv2.BORDER_REFLECT)[:, ::2]


def _moments(grey: Pixels, block: int) -> Pixels:
    """Blocks x 5 samples x the sums of `_sums`."""
    padded, span = cv2.copyMakeBorder(grey, 3, 3, 3, 3, cv2.BORDER_REPLICATE), BLOCKS_AT_ONCE * BLOCK**2 // block
    parts = [
        _sums(_normalised(padded[top : top + block + 6, left : left + span + 6]), block)
        for top in range(0, grey.shape[0], block)
        for left in range(0, grey.shape[1], span)
    ]
    return np.concatenate(parts) / block**2


def _normalised(padded: Pixels) -> Pixels:
    """Mean-subtracted, contrast-normalised values. Only the differences need float64."""
    values = padded.astype(np.float64)
    mean = blur(values, WINDOW)
    variance = cv2.absdiff(blur(values * values, WINDOW), mean * mean)
    difference = (values[3:-3, 3:-3] - mean[3:-3, 3:-3]).astype(np.float32)
    difference *= np.abs(difference) >= ROUND_OFF
    difference /= np.sqrt(variance[3:-3, 3:-3].astype(np.float32)) + 1
    return difference


def _sums(row: Pixels, block: int) -> Pixels:
    """For each block of a row and each sample: the count and the squares of each side, and the magnitudes."""
    blocks = np.ascontiguousarray(row.reshape(block, -1, block).swapaxes(0, 1))
    ones = np.ones(block * block, np.float32)
    samples = []
    for offset in (None, *NEIGHBOURS):
        values = (blocks if offset is None else np.roll(blocks, offset, axis=(1, 2)) * blocks).reshape(len(blocks), -1)
        below = np.minimum(values, np.zeros_like(ones))
        above = values - below
        counts = ([cv2.countNonZero(part) for part in side] for side in (below, above))
        samples.append([*counts, np.vecdot(below, below), np.vecdot(above, above), above @ ones - below @ ones])
    return np.array(samples, np.float64).transpose(2, 0, 1)


def _features(moments: Pixels) -> Pixels:
    """Blocks x 18: an asymmetric generalised Gaussian fitted to each sample."""
    share_below, share_above, squares_below, squares_above, magnitude = np.moveaxis(moments, 2, 0)
    left, right = np.sqrt(squares_below / share_below), np.sqrt(squares_above / share_above)
    skew = left / right
    ratio = magnitude**2 / (squares_below + squares_above) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shapes, boundaries, scales, means = _shape_table()
    index = np.where(np.isnan(ratio), 0, np.searchsorted(boundaries, ratio))
    shape, left, right = shapes[index], left * scales[index], right * scales[index]
    products = np.stack([shape, (right - left) * means[index], left, right], axis=2)[:, 1:]
    return np.column_stack([shape[:, 0], (left + right)[:, 0] / 2, products.reshape(len(shape), -1)])


@cache
def _shape_table() -> tuple[Pixels, Pixels, Pixels, Pixels]:
    shapes = np.arange(200, 10001) / 1000
    first, second, third = (np.array([math.gamma(value) for value in (n / shapes).tolist()]) for n in (1, 2, 3))
    ratios = second**2 / (first * third)
    return shapes, (ratios[1:] + ratios[:-1]) / 2, np.sqrt(first / third), second / first


@cache
def _pristine_model() -> tuple[Pixels, Pixels]:
    with files("lle.evaluation.metrics").joinpath("niqe_model.npz").open("rb") as file, np.load(file) as model:
        return model["mean"], model["covariance"]
