"""PSNR and SSIM: how close a picture is to the ground truth."""

import math

import cv2
import numpy as np

from lle.base.pixels import LUMA, Pixels
from lle.evaluation.metrics.filters import SSIM_RADIUS, Undefined, mean_ssim, strips


def psnr(rgb: Pixels, label: Pixels) -> float:
    """Over all channels; infinite for equal pictures."""
    return _decibels(cv2.norm(rgb, label, cv2.NORM_L2SQR) / rgb.size)


def psnr_matched_brightness(rgb: Pixels, label: Pixels) -> float:
    """After scaling the picture to the label's mean grey, and clipping. It uses the label, so it flatters."""
    own, wanted = (np.dot(cv2.mean(picture)[:3], LUMA) for picture in (rgb, label))
    if own == 0:
        raise Undefined("a black picture cannot be scaled")
    errors = (np.minimum(rgb[rows] * (wanted / own), 255) - label[rows] for rows, _ in strips(rgb.shape))
    return _decibels(sum(float(np.square(error).sum()) for error in errors) / rgb.size)


def ssim(picture: Pixels, label: Pixels) -> float:
    """Wang et al. 2004: an 11x11 Gaussian window, averaged over channels."""
    if min(picture.shape[:2]) <= 2 * SSIM_RADIUS:
        raise Undefined("needs at least 11x11 pixels")
    return mean_ssim(picture, label, SSIM_RADIUS)


def _decibels(squared_error: float) -> float:
    return 10 * math.log10(255**2 / squared_error) if squared_error else math.inf
