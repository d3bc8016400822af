"""Batches for the `slim` shape without pairs. No dark picture meets a bright one of its own scene."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lle.base.pixels import Pixels, resized, srgb_to_linear, to_depth, to_float
from lle.training.data.sampling import JPEG_BLOCK, Sampler
from lle.training.data.sensor import add_faults, add_grain
from lle.training.data.tone_sampling import KEPT_PIXELS, SIDE, ToneSampler
from lle.training.data.unfinish import flat, short

DIMMED_SHARE = 0.75  # of the second contest's dark pictures
SHRINKING = (2.0, 3.5)
OWN_NOISE_SHARE = 0.7
CHROMA = np.eye(3) - 1 / 3
EDGE = 12  # times the median deviation of a channel; the filter adds up all three


@dataclass(frozen=True)
class UnpairedToneSampler(ToneSampler):
    """A dark thumbnail and an unrelated bright one. The samples alternate between two contests.

    The first is between the first dark folder and the first bright one. The second stands for other cameras: it has
    the other folders, and half of its bright pictures serve only as dark ones, dimmed.
    """

    def _sample(self, position: int) -> tuple[Pixels, ...]:
        rng, turn = np.random.default_rng([self.seed, position]), position // 2
        is_second = position % self.stage.batch_size % 2
        darks, photos = (side[is_second] for side in self._sides)
        to_dim, photos = (photos[1::2], photos[::2]) if is_second else ([], photos)

        def thumbnail(paths: list[Path], pool: int) -> Pixels:
            (window,) = self._windows(rng, KEPT_PIXELS, self._pick(paths, turn, pool))
            small = resized(window, SIDE, SIDE).clip(0, 1)
            return cv2.flip(small, 1) if rng.random() < 0.5 else small

        if to_dim and rng.random() < DIMMED_SHARE:
            dark = (flat if rng.random() < 0.7 else short)(rng, thumbnail(to_dim, 2)).dark.astype(np.float32)
        else:
            dark = thumbnail(darks, 0)
            dark = _from_another_camera(rng, dark) if is_second and rng.random() < 0.45 else dark
        bright = thumbnail(photos, 1)
        return dark, bright, np.array([0, 0, SIDE, SIDE], np.float32), dark, bright

    @cached_property
    def _sides(self) -> list[tuple[list[Path], list[Path]]]:
        """Of the dark pictures and of the bright ones: the first folder's, and the others' if there are any."""
        folder_of, sides = self.dataset.set_of.__getitem__, []
        for paths in (self.dataset.dark, self.dataset.bright):
            first = min(map(folder_of, paths))
            sides.append(
                ([p for p in paths if folder_of(p) == first], [p for p in paths if folder_of(p) > first] or paths)
            )
        return sides


@dataclass(frozen=True)
class UnpairedNoiseSampler(Sampler):
    """Shrinking a dark picture averages its noise away. With the noise of another part on top, it teaches denoising."""

    def _sample(self, position: int) -> tuple[Pixels, ...]:
        rng, store, (_, darks, photos) = np.random.default_rng([self.seed, position]), self.dataset.store, self._pools
        picture, side = store[self._pick(darks, position, 0)], (self.stage.crop or SIDE) + JPEG_BLOCK
        quiet = _smoothed(_square(rng, picture, side, rng.uniform(*SHRINKING)), 5, times=3).clip(0, 1)
        if rng.random() < OWN_NOISE_SHARE:
            dark = to_depth(quiet + _noise_of(rng, _square(rng, picture, side, 1)), picture.dtype)
        else:  # as other cameras would add it
            stops = np.log2(0.18 / (srgb_to_linear(quiet.mean()) + 1e-3))
            dark = add_faults(rng, add_grain(rng, quiet, float(stops)), picture.dtype)
        (bright,) = self._view(rng, [store[self._pick(photos, position, 1)]])
        window, summaries = self._window(rng, dark), map(self.network.summarise, (dark, bright))
        region = np.array([window[0].start, window[1].start, side, side], np.float32)
        return to_float(dark[window]), to_float(bright[self._window(rng, bright)]), region, *summaries, quiet[window]


def _square(rng: Generator, picture: Pixels, side: int, shrinking: float) -> Pixels:
    span = int(min(side * shrinking, *picture.shape[:2]))
    top, left = (rng.integers(length - span + 1) for length in picture.shape[:2])
    part = resized(to_float(picture[top : top + span, left : left + span]), side, side).clip(0, 1)
    return np.ascontiguousarray(np.rot90(part, int(rng.integers(4))))


def _smoothed(picture: Pixels, width: int, times: int = 1) -> Pixels:
    """Its brightness once, and its colours so many `times`. Edges that stand out of its noise are kept."""
    noise = float(np.median(np.abs(picture - cv2.blur(picture, (5, 5)))[::2, ::2])) + 1e-4
    once = colours = cv2.bilateralFilter(picture, width, EDGE * noise, width / 3)
    for _ in range(times - 1):
        colours = cv2.bilateralFilter(colours, 2 * width - 1, EDGE * noise, width)
    return once + cv2.transform(colours - once, CHROMA)


def _noise_of(rng: Generator, picture: Pixels) -> Pixels:
    """What smoothing removes. Smoothing leaves blotches, so its colour is also added enlarged."""
    noise = picture - _smoothed(picture, 13)
    part = int(len(noise) / rng.uniform(2, 5))
    blotches = cv2.transform(resized(noise[-part:, -part:], len(noise), len(noise)), CHROMA)
    return noise * np.float32(rng.uniform(0.8, 1.5)) + blotches * np.float32(rng.uniform(0.2, 0.8))


def _from_another_camera(rng: Generator, dark: Pixels) -> Pixels:
    """Less dark, and flatter."""
    flatter = dark ** np.float32(rng.uniform(0.5, 1))
    return (flatter * np.float32(rng.uniform(0.12, 0.33) / (flatter.mean() + 0.005))).clip(0, 1)
