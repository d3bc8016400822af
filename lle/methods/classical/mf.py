"""MF (Fu et al., Signal Processing 2016): three versions of the illumination, fused across scales."""

from itertools import pairwise

import cv2
import numpy as np

from lle.base.pixels import Pixels, to_float
from lle.methods.classical.clahe import equalise_locally
from lle.methods.classical.illumination import cover, solved_brightness
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))
LEVELS = 5


class Mf(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        return solved_brightness(rgb)

    def expose(self, guide: Guide[Pixels], summary: Pixels, strength: float) -> Guide[Pixels]:
        closed = cv2.morphologyEx(summary, cv2.MORPH_CLOSE, DISC)
        illumination = _guided_filter(summary / max(summary.max(), 1e-3), closed).clip(1e-3, 1)
        steepness = 10 + (1 - illumination.mean()) / illumination.mean()
        versions = np.dstack(
            [illumination, 2 / np.pi * np.arctan(steepness * illumination), to_float(equalise_locally(illumination))]
        )
        weights = np.exp(-((versions - 0.5) ** 2) / 0.125) * versions
        return {"gain": _fuse(versions, weights / weights.sum(axis=2, keepdims=True)) / illumination}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        return tile * cover(guide["gain"], tile, region)


def _guided_filter(guide: Pixels, values: Pixels, epsilon: float = 0.004) -> Pixels:
    def mean(plane: Pixels) -> Pixels:
        return cv2.blur(plane, (5, 5))

    slope = (mean(guide * values) - mean(guide) * mean(values)) / (mean(guide * guide) - mean(guide) ** 2 + epsilon)
    return mean(slope) * guide + mean(mean(values) - slope * mean(guide))


def _fuse(versions: Pixels, weights: Pixels) -> Pixels:
    """Laplacian pyramids of the versions, under Gaussian pyramids of the weights."""
    pyramid = [(versions, weights)]
    for _ in range(LEVELS - 1):
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))
    fused = np.multiply(*pyramid[-1]).sum(axis=2)
    for (coarse, _), (fine, weight) in pairwise(reversed(pyramid)):
        size = fine.shape[1::-1]
        fused = cv2.pyrUp(fused, dstsize=size) + ((fine - cv2.pyrUp(coarse, dstsize=size)) * weight).sum(axis=2)
    return fused
