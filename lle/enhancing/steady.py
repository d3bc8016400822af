"""Keeping a video's exposure from flickering."""

from typing import Any

import cv2
import numpy as np

from lle.base.pixels import Pixels, to_float

WEIGHT = 0.1  # of the newest frame
CUT_LIGHT = 0.25  # change in the mean log brightness
CUT_LAYOUT = 0.6  # change in its layout, relative to the layout's own contrast


class Steadier:
    """A moving average of the guide, which starts afresh at each cut."""

    def __init__(self) -> None:
        self._guide: dict[str, Any] = {}
        self._view: Pixels | None = None

    def steady(self, guide: dict[str, Any], rgb: Pixels) -> dict[str, Any]:
        view = _coarse_view(rgb)
        if self._view is not None and not _is_cut(self._view, view):
            guide = {name: self._guide[name] + WEIGHT * (value - self._guide[name]) for name, value in guide.items()}
        self._guide, self._view = guide, view
        return guide


def _coarse_view(rgb: Pixels) -> Pixels:
    """Log brightness, so that cuts in the dark count as much as any; coarse, so that noise and pans do not."""
    sampled = to_float(cv2.resize(rgb, (192, 128), interpolation=cv2.INTER_LINEAR))
    return np.log(cv2.resize(sampled, (12, 8), interpolation=cv2.INTER_AREA) + 2 / 255)


def _is_cut(before: Pixels, now: Pixels) -> bool:
    change = now - before
    contrast = max(np.abs(view - view.mean()).mean() for view in (before, now))
    return bool(abs(change.mean()) > CUT_LIGHT or np.abs(change - change.mean()).mean() > CUT_LAYOUT * contrast + 0.02)
