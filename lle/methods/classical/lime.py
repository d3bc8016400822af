"""LIME (Guo, Li and Ling, TIP 2017), with its fast solver and without its optional denoising."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lle.base.pixels import Pixels
from lle.methods.classical.illumination import cover, gaussian, solved_brightness
from lle.runtime.method import Guide, Method
from lle.runtime.tiling import Region

ALPHA, SIGMA, GAMMA, EPSILON = 0.15, 2, 0.8, 1e-3


class Lime(Method[Pixels]):
    def summarise(self, rgb: Pixels) -> Pixels:
        return solved_brightness(rgb)

    def expose(self, guide: Guide[Pixels], summary: Pixels, strength: float) -> Guide[Pixels]:
        first = summary.astype(np.float64)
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
        return {"illumination": (illumination.clip(EPSILON, 1) ** GAMMA).astype(np.float32)}

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Region) -> Pixels:
        return tile / cover(guide["illumination"], tile, region)
