"""What several metrics share: MATLAB's grey, the histogram, and the SSIM map."""

from collections.abc import Iterator

import cv2
import numpy as np

from lle.base.pixels import Pixels

GREY_WEIGHTS = np.array([[0.298936021293775, 0.587043074451121, 0.114020904255103, 0.5]])  # the half rounds
STRIP_PIXELS = 1 << 16  # float64 strips of this size stay in the processor's cache
SSIM_RADIUS = 5
SSIM_WINDOW = cv2.getGaussianKernel(2 * SSIM_RADIUS + 1, 1.5, cv2.CV_64F)
SSIM_C1, SSIM_C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


class Undefined(Exception):
    """The metric has no value for this picture; the message says why."""


def strips(shape: tuple[int, ...], margin: int = 0) -> Iterator[tuple[slice, slice]]:
    """Rows to read, with `margin` more on each side where there are any, and which of those rows are new."""
    height, rows = shape[0], max(8 * margin, STRIP_PIXELS // shape[1], 1)
    for top in range(0, height, rows):
        start, stop = max(0, top - margin), min(height, top + rows)
        yield slice(start, stop + margin), slice(top - start, stop - start)


def to_grey(rgb: Pixels) -> Pixels:
    """MATLAB's `rgb2gray`. OpenCV's differs on enough pixels to move NIQE by 0.06."""
    grey = np.empty(rgb.shape[:2], np.uint8)
    for rows, _ in strips(rgb.shape):
        grey[rows] = cv2.transform(rgb[rows].astype(np.float64), GREY_WEIGHTS)
    return grey


def histogram(grey: Pixels) -> Pixels:
    """Counted in strips, as OpenCV's float32 counts are exact only up to 2^24."""
    counts = (cv2.calcHist([grey[rows]], [0], None, [256], [0, 256]).ravel() for rows, _ in strips(grey.shape))
    return sum(counts, np.zeros(256))


def blur(values: Pixels, window: Pixels) -> Pixels:
    return cv2.sepFilter2D(values, cv2.CV_64F, window, window, borderType=cv2.BORDER_REPLICATE)


def mean_ssim(first: Pixels, second: Pixels, border: int) -> float:
    """The mean of the SSIM map without `border` pixels at each edge. Edge pixels repeat."""
    height, width = first.shape[:2]
    row_means = []
    for rows, new in strips(first.shape, SSIM_RADIUS):
        x, y = first[rows].astype(np.float64), second[rows].astype(np.float64)
        mean_x, mean_y, squares, product = (blur(v, SSIM_WINDOW)[new] for v in (x, y, x * x + y * y, x * y))
        cross, power = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
        similar = (2 * cross + SSIM_C1) * (2 * (product - cross) + SSIM_C2)
        similar /= (power + SSIM_C1) * (squares - power + SSIM_C2)
        row_means.append(similar[:, border : width - border].reshape(len(similar), -1).mean(axis=1))
    return float(np.concatenate(row_means)[border : height - border].mean())
