"""What running a network takes, whichever library does it: the user's controls, and a share of the cores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from lle.base.pixels import Pixels
from lle.runtime.controls import Controls
from lle.runtime.method import Guide, Method
from lle.runtime.runner import Runner


class NetworkRunner(Runner):
    def __init__(self, method: Method[Any]) -> None:
        super().__init__(method)
        self._users = 0
        self._grade: tuple[Controls | None, Guide[Any]] = (None, {})
        # Once it has freed a block this large, glibc keeps smaller ones and stops faulting them in for every layer.
        np.empty(31 << 20, np.uint8)

    def refused(self, controls: Controls) -> list[str]:
        return refused_by(self.method, controls)

    def with_gain(self, exposed: Guide[Any], gain: float) -> Guide[Any]:
        return exposed | {"input_gain": self.from_array(np.array(gain, np.float32))}

    def denoising(self, exposed: Guide[Any], controls: Controls) -> float:
        if not (self.method.takes_denoise and controls.needs_method):
            return 0
        return exposed["denoise"].clip(0, 1).item() if controls.denoise is None else controls.denoise

    @contextmanager
    def shared(self, threads: int) -> Iterator[Callable[[int], None]]:
        """Whole pictures side by side are faster than one on all cores, which wait for each other at every layer."""

        def share(threads: int) -> None:
            self._users = max(1, threads)

        share(threads)
        try:
            yield share
        finally:
            self._users = 0

    def _controlled(self, exposed: Guide[Any], controls: Controls) -> Guide[Any]:
        last, grade = self._grade
        if controls != last:
            arrays = grade_of(controls, self.method.takes_strength)
            self._grade = controls, (grade := {name: self.from_array(array) for name, array in arrays.items()})
        return controlled(exposed, grade, controls)


def refused_by(network: Method[Any], controls: Controls) -> list[str]:
    return ["denoise"] if controls.denoise and not network.takes_denoise else []


def controlled(guide: Guide[Any], grade: Guide[Any], controls: Controls) -> Guide[Any]:
    """An exposed guide with what `graded` needs. What is left out of it costs no time."""
    return {name: value for name, value in (guide | grade).items() if name != "denoise" or controls.denoise != 0}


@lru_cache(maxsize=8)
def grade_of(controls: Controls, takes_strength: bool) -> Guide[Pixels]:
    """In the order in which they apply."""
    values = {
        "blend": None if takes_strength or controls.strength == 1 else controls.strength,
        "denoise": None if controls.denoise is None else [[[[controls.denoise]]]],
        "exposure_gains": controls.exposure_gains(),
        "tone_gains": controls.tone_gains(),
        "mixing": controls.mixing(),
    }
    return {name: np.array(value, np.float32) for name, value in values.items() if value is not None}


def to_planes(pixels: Pixels) -> Pixels:
    """Channels first. OpenCV reorders them faster than NumPy or torch."""
    planes = np.empty((pixels.shape[2], *pixels.shape[:2]), pixels.dtype)
    cv2.split(pixels, list(planes))
    return planes
