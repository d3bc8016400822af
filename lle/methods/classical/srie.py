"""SRIE (Fu et al., CVPR 2016), the paper's SIRE: reflectance and illumination from a weighted variational model."""

import numpy as np
from scipy import fft

from lle.base.pixels import Pixels
from lle.methods.classical.illumination import cover, gaussian, solved_brightness
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

C1, C2, LAMBDA, GAMMA = 0.01, 0.1, 1.0, 2.2
MOST_ROUNDS, TOLERANCE = 30, 1e-3


class Srie(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        return solved_brightness(rgb)

    def expose(self, guide: Guide[Pixels], summary: Pixels, strength: float) -> Guide[Pixels]:
        value = np.maximum(255 * summary, 0.01)  # the weights depend on this scale
        reflectance, illumination = _decompose(value)
        return {"gain": reflectance * 255 * (illumination / 255) ** (1 / GAMMA) / value}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        return tile * cover(guide["gain"], tile, region)


def _decompose(value: Pixels) -> tuple[Pixels, Pixels]:
    """Split Bregman on the logarithms, with periodic borders."""
    down, across = fft.fftfreq(value.shape[0])[:, None], fft.rfftfreq(value.shape[1])
    laplacian = (4 - 2 * np.cos(2 * np.pi * down) - 2 * np.cos(2 * np.pi * across)).astype(np.float32)

    def smoothed(plane: Pixels, weight: float) -> Pixels:
        return fft.irfft2(fft.rfft2(plane) / (1 + weight * laplacian), value.shape)

    observed = np.log(value)
    reflectance, illumination = np.zeros_like(value), np.maximum(np.log(gaussian(value, 5)), observed)
    edges, residual = _gradient(reflectance), _gradient(reflectance)
    for _ in range(MOST_ROUNDS):
        before = reflectance, illumination
        shrunk = edges + residual - (edges + residual).clip(-0.5 / LAMBDA, 0.5 / LAMBDA)
        wanted = observed - illumination + C1 * LAMBDA * _gradient_transposed(shrunk - residual)
        reflectance = np.minimum(smoothed(wanted, C1 * LAMBDA * np.exp(reflectance).mean()), 0)
        edges = np.exp(reflectance) * _gradient(reflectance)
        residual += edges - shrunk
        illumination = np.maximum(smoothed(observed - reflectance, C2 * np.exp(illumination).mean()), observed)
        changes = zip((reflectance, illumination), before)
        if all(np.square(new - old).sum() <= TOLERANCE**2 * np.square(old).sum() for new, old in changes):
            break
    return np.exp(reflectance), np.exp(illumination)


def _gradient(plane: Pixels) -> Pixels:
    return np.stack([np.roll(plane, -1, axis) - plane for axis in (0, 1)])


def _gradient_transposed(pair: Pixels) -> Pixels:
    return np.roll(pair[0], 1, 0) - pair[0] + np.roll(pair[1], 1, 1) - pair[1]
