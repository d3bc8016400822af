"""Removing noise over time: each frame is averaged with those before it, wherever their motion can be followed."""

import cv2
import numpy as np

from lle.base.pixels import Pixels, rescaled, to_depth, to_float, white

MEMORY = 0.84  # the most that earlier frames count
FLOW_PIXELS, LEAST_SIDE = 480 * 270, 32
LEVEL = 1 / 255
# Two measures of a mismatch: the least and most that noise can explain.
GRAIN, SHADE = (0.7 * LEVEL, 4 * LEVEL), (0.4 * LEVEL, 2 * LEVEL)
TRUSTED, DOUBTED = 1.7, 3.0  # times the frame's usual mismatch


class TemporalFilter:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._mean: Pixels | None = None
        self._small: Pixels | None = None
        self._difference: Pixels | None = None  # kept only so that its memory is

    def forget(self) -> None:
        self._mean = None

    def filtered(self, rgb: Pixels, amount: float) -> Pixels:
        if min(rgb.shape[:2]) < LEAST_SIDE:
            return rgb
        frame, small = to_float(rgb), _small_grey(rgb)
        earlier, small_earlier, self._mean, self._small = self._mean, self._small, frame, small
        if earlier is None or small_earlier is None or earlier.shape != frame.shape:
            return rgb
        if (flow := self._motion(small, small_earlier)) is not None:
            scale = np.array(frame.shape[1::-1], np.float32) / small.shape[::-1]
            flow = cv2.resize((flow * scale).astype(np.float32), frame.shape[1::-1])
            earlier = _moved(earlier, flow, cv2.INTER_CUBIC)  # a bilinear one would blur more with every frame
        self._difference = cv2.subtract(earlier, frame, dst=self._difference)
        weights = cv2.resize(_trust(self._difference) * np.float32(MEMORY * amount), frame.shape[1::-1])
        self._mean = cv2.blendLinear(earlier, frame, weights, 1 - weights, dst=frame)
        return rescaled(frame, white(rgb.dtype), rgb.dtype)

    def _motion(self, now: Pixels, before: Pixels) -> Pixels | None:
        """Only where it explains more than stillness does, or noise would make still things wander."""
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        still, moved = (
            cv2.blur(cv2.absdiff(now, each).astype(np.float32), (15, 15))
            for each in (before, _moved(before, flow, cv2.INTER_LINEAR))
        )
        moves = still > 1.15 * moved + 0.15
        return flow * moves[..., None] if moves.mean() > 0.005 else None


def _small_grey(rgb: Pixels) -> Pixels:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    while grey.size > 1.5 * FLOW_PIXELS and min(grey.shape) >= 2 * LEAST_SIDE:
        grey = _halved(grey)
    return to_depth(grey, np.uint8)


def _halved(pixels: Pixels) -> Pixels:
    return cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)


def _moved(pixels: Pixels, flow: Pixels, interpolation: int) -> Pixels:
    flags = interpolation | cv2.WARP_RELATIVE_MAP
    return cv2.remap(pixels, flow, None, flags, borderMode=cv2.BORDER_REPLICATE)


def _trust(difference: Pixels) -> Pixels:
    """0 to 1, on a coarse grid: how well noise explains the difference, both in fine detail and in shade."""
    grain = cv2.blur(_halved(_halved(np.abs(cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY)))), (3, 3))
    shade = np.abs(_halved(_halved(_halved(difference))))
    shade = cv2.resize(cv2.blur(cv2.transform(shade, np.full((1, 3), 1 / 3)), (3, 3)), grain.shape[::-1])
    mismatch = np.maximum(
        *(
            measure / np.clip(np.quantile(measure[::4, ::4], 0.4), least, most)
            for measure, (least, most) in ((grain, GRAIN), (shade, SHADE))
        )
    )
    return ((DOUBTED - cv2.dilate(mismatch, np.ones((3, 3)))) / (DOUBTED - TRUSTED)).clip(0, 1).astype(np.float32)
