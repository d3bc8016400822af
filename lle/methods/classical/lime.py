"""LIME (Guo, Li and Ling, TIP 2017), with its fast solver and without its optional denoising."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lle.methods.classical.base import Classical, Guide, cover, gaussian, solved_brightness
from lle.pixels import Pixels
from lle.tiling import Region

ALPHA, SIGMA, GAMMA, EPSILON = 0.15, 2, 0.8, 1e-3


class Lime(Classical):
    def analyse(self, rgb: Pixels) -> tuple[Guide, Any]:
        first = solved_brightness(rgb).astype(np.float64)
        height, width = first.shape
        system = sparse.eye_array(first.size)
        for axis, step in ((0, width), (1, 1)):
            if first.shape[axis] == 1:
                continue
            change = np.diff(first, axis=axis, append=first.take([-1], axis))
            weights = ALPHA / ((np.abs(gaussian(change, SIGMA)) + EPSILON) * (np.abs(change) + EPSILON))
            np.moveaxis(weights, axis, 0)[-1] = 0  # nothing lies beyond the border
            rows = first.size - step
            forward = sparse.eye_array(rows, first.size, k=step) - sparse.eye_array(rows, first.size)
            system = system + forward.T @ sparse.diags_array(weights.ravel()[:rows]) @ forward
        # The system is symmetric and positive definite, so it needs no pivoting.
        factors = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        illumination = factors.solve(first.ravel()).reshape(height, width)
        return {}, (illumination.clip(EPSILON, 1) ** GAMMA).astype(np.float32)

    def enhance(self, tile: Pixels, guide: Guide, summary: Any, region: Region) -> Pixels:
        return tile / cover(summary, tile, region)
