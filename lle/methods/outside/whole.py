"""Running a function that lle knows nothing about: on the whole picture, one at a time, and checked."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from lle.base.errors import LleError, is_out_of_memory
from lle.base.pixels import MAX_PIXELS, Pixels, to_float
from lle.runtime.method import Guide, Method

MOST_OVERSHOOT = 16  # more than this means levels of 0..255


class WholePicture(Method[Pixels]):
    """`function` takes and gives height x width x 3, RGB in 0..1."""

    is_local = False
    cpu_tile_pixels = MAX_PIXELS**2

    def __init__(self, name: str, function: Callable[[Pixels], Any]) -> None:
        self._name, self._function, self._lock = name, function, threading.Lock()

    def render(self, tile: Pixels, guide: Guide[Pixels], region: Any) -> Pixels:
        try:
            with self._lock:
                result = self._function(tile)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            raise LleError(
                f"{self._name} fails on {tile.shape[1]}x{tile.shape[0]} pixels: {described(error)}"
            ) from error
        if not isinstance(result, np.ndarray) or result.shape != tile.shape:
            found = f"the shape {result.shape}" if isinstance(result, np.ndarray) else f"a {type(result).__name__}"
            raise LleError(f"{self._name} must give one picture of its input's shape, {tile.shape}, not {found}")
        result = to_float(result)
        if not np.abs(result).max() <= MOST_OVERSHOOT:
            raise LleError(f"{self._name} must give values from 0 to 1, but they reach {np.abs(result).max():.4g}")
        return result


def described(error: BaseException) -> str:
    line = next(iter(str(error).strip().splitlines()), "")
    return line if isinstance(error, LleError) else f"{type(error).__name__}: {line}"
