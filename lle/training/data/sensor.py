"""What a camera adds to a dark exposure. Pictures are float32 in 0..1."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from lle.base.pixels import Pixels, linear_to_srgb, srgb_to_linear, to_depth

LEVEL = 1 / 255


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, like: Pixels, cell: float, channels: int = 1) -> Pixels:
    """Gaussian noise whose blobs are about `cell` pixels wide."""
    height, width = like.shape[:2]
    rows, columns = int(height / cell) + 2, int(width / cell) + 2
    coarse = rng.standard_normal((rows, columns, channels), np.float32)
    field = cv2.resize(coarse, (int(columns * cell) + 1, int(rows * cell) + 1), interpolation=cv2.INTER_CUBIC)
    top, left = rng.integers(0, max(1, int(cell)), 2)
    return np.atleast_3d(field)[top : top + height, left : left + width]


def add_grain(rng: Generator, image: Pixels, stops: float) -> Pixels:
    """Shot and read noise, white or smeared by demosaicing, as after an exposure `stops` too short."""
    light, grey = srgb_to_linear(image), 0.18 * 2.0**-stops
    strength, read_share = log_uniform(rng, 0.004, 0.11) * 2.0 ** (0.3 * stops), rng.uniform(0.02, 0.6)
    sigma = strength * np.sqrt(light * (grey * (1 - read_share)) + grey * grey * read_share)
    coarse = rng.random() < 0.15  # as a phone's own denoising leaves it, in a picture of many megapixels
    noise: Pixels = (
        0.7 * smooth_noise(rng, image, rng.uniform(1.5, 3), 3)
        if coarse
        else rng.standard_normal(image.shape, np.float32)
    )
    shared = rng.uniform(0, 0.9)
    noise = cv2.transform(noise, np.eye(3) * (1 - shared) + 0.57 * shared)
    if (smear := min(1.0, rng.uniform(-0.3, 1.3))) > 0:
        noise = cv2.addWeighted(noise, 1 - smear, cv2.blur(noise, (3, 3)), 2 * smear, 0)
    if rng.random() < 0.6:
        noise = noise + rng.uniform(0, 0.4) * smooth_noise(rng, image, rng.uniform(3, 6), 3)
    return linear_to_srgb(light + sigma * noise)


def fault_scale(image: Pixels) -> float:
    """Under 1 for a very dark picture, so that faults never drown it."""
    return min(1.0, 0.2 + 14 * float(image.mean()))


def add_faults(rng: Generator, image: Pixels, dtype: DTypeLike = np.uint8) -> Pixels:
    """The faults of phones and CCTV, each in some pictures; then rounding and, at 8 bits, often JPEG."""
    visible = fault_scale(image[::4, ::4])
    if rng.random() < 0.28:
        image = image + black_offsets(rng) * (visible * LEVEL) * (1 - image)
    elif rng.random() < 0.1:  # black set too low, which clips the shadows of some channels
        image = image - rng.random(3, np.float32) * (3 * visible * LEVEL)
    if rng.random() < 0.55:
        blotches = smooth_noise(rng, image, log_uniform(rng, 6, 56), 3)
        image = image + cv2.transform(blotches, np.eye(3) - 0.3) * (rng.uniform(0.6, 3) * visible * LEVEL)
    if rng.random() < 0.4:
        image = image + bands(rng, image) * (rng.uniform(0.4, 2.2) * visible * LEVEL)
    levels = to_depth(image, dtype)
    if levels.dtype == np.uint8 and rng.random() < 0.5:
        quality = int(rng.uniform(30, 75) if rng.random() < 0.65 * visible else rng.uniform(75, 98))
        levels = compressed(levels, quality)
    return levels


def bands(rng: Generator, like: Pixels) -> Pixels:
    thickness = int(log_uniform(rng, 1, 7))
    rows = rng.standard_normal((len(like), 1, 1 if rng.random() < 0.7 else 3), np.float32)
    return rows.repeat(thickness, axis=0)[: len(like)]


def compressed(levels: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", levels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def black_offsets(rng: Generator) -> Pixels:
    """In levels. White balance amplifies red and blue, so the veil is most often magenta."""
    shape = (rng.uniform(0.6, 1), rng.uniform(0, 0.3), rng.uniform(0.6, 1)) if rng.random() < 0.65 else rng.random(3)
    return np.array(shape, np.float32) * rng.uniform(2, 9)
