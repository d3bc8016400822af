"""The one interface of a method, classical or learned. Tiling, video, training and export are written on it."""

from typing import Any, Generic, TypeVar

import numpy as np

from lle.base.pixels import Pixels
from lle.runtime.tiling import Geometry

Array = TypeVar("Array")
Guide = dict[str, Array]


class Method(Generic[Array]):
    """Whole-picture work happens once, in `summarise`, `analyse` and `expose`; `render` is local.

    Pictures are floats in 0..1: NumPy arrays with channels last, or a `Network`'s tensors.
    """

    geometry = Geometry()
    cpu_tile_pixels = 1 << 17
    is_local = True  # whether tiles give what one pass would
    takes_strength = False  # whether `expose` applies the strength; otherwise the runner blends with the input
    takes_denoise = False  # whether `render` scales its denoising by the guide's "denoise", and does none without it

    def summarise(self, rgb: Pixels) -> Pixels:
        """All that the whole-picture work needs."""
        return np.zeros((1, 1, 1), np.float32)

    def analyse(self, summary: Array) -> Guide[Array]:
        """What holds for the whole picture, and for a while: video averages it over time."""
        return {}

    def expose(self, guide: Guide[Array], summary: Array, strength: Any) -> Guide[Array]:
        """Fit the guide to this very picture."""
        return guide

    def changes_nothing(self, guide: Guide[Array]) -> bool:
        """Whether the exposed guide leaves the picture as it is, so that nothing need be rendered."""
        return False

    def render(self, tile: Array, guide: Guide[Array], region: Any) -> Array:
        """`region` has the fields of `Region`."""
        raise NotImplementedError
