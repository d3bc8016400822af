"""Batches of thumbnails for the tone path of the `slim` shape."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from lle.base.pixels import Pixels, linear_to_srgb, resized, shrunk, srgb_to_linear, to_float, to_rgb
from lle.methods.lsgan.finishing_guide import FinishingGuide
from lle.training.data.sampling import Sampler
from lle.training.data.unfinish import retouched, to_be_finished

SIDE = FinishingGuide.side
KEPT_PIXELS, MOST_KEPT = 160 * 120, 10_000  # small copies spare each step the shrinking of large pictures
VERY_DARK = (0.07, 0.13)  # means between which retouching fades in: the darkest have too little left for it
GREY_SHARE = 0.06


@dataclass(frozen=True)
class ToneSampler(Sampler):
    """Each pair of folders is drawn from equally often, as each shows one kind of camera or light."""

    def _sample(self, position: int) -> tuple[Pixels, ...]:
        rng, sets, photos = np.random.default_rng([self.seed, position]), self._sets, self.dataset.bright
        if photos and (not sets or rng.random() < self.simulated_share):
            dark, label = to_be_finished(rng, _recoloured(rng, *self._thumbnails(rng, self._pick(photos, position, 1))))
        else:
            number = int(rng.integers(len(sets)))
            dark, label = self._thumbnails(rng, *self._pick(sets[number], position, 2 + number))
            if (draw := rng.random()) < 0.04:
                dark = label
            elif draw < 0.15:  # most keep their level, since it says something about the label's
                dark = linear_to_srgb(srgb_to_linear(dark) * 2.0 ** rng.uniform(-1, 0.7))
            if label.mean() > 1.1 * dark.mean():
                label = retouched(label, float(np.interp(dark.mean(), VERY_DARK, (0, 1))))
        if rng.random() < GREY_SHARE:
            dark, label = (to_rgb(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY)[..., None]) for each in (dark, label))
        return dark[:1, :1], label[:1, :1], np.array([0, 0, SIDE, SIDE], np.float32), dark, label

    @cached_property
    def _sets(self) -> list[list[tuple[Path, Path]]]:
        data = self.dataset
        pairs = [pair for pair in data.pairs if pair[0] not in data.noise_only] or data.pairs
        numbers = sorted({data.set_of[dark] for dark, _ in pairs})
        return [[pair for pair in pairs if data.set_of[pair[0]] == number] for number in numbers]

    @cached_property
    def _kept(self) -> dict[Path, Pixels]:
        return {}

    def _small(self, path: Path) -> Pixels:
        if (small := self._kept.get(path)) is None:
            small = shrunk(to_float(self.dataset.store[path]), KEPT_PIXELS)
            if len(self._kept) < MOST_KEPT:
                self._kept[path] = small
        return small

    def _thumbnails(self, rng: Generator, *paths: Path) -> list[Pixels]:
        """The same window of each picture."""
        pictures = [self._small(path) for path in paths]
        height, width = pictures[0].shape[:2]
        rows, columns = (np.array([height, width]) * rng.uniform(0.66, 1.1, 2).clip(max=1)).astype(int).clip(1)
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        views = [resized(each[top : top + rows, left : left + columns], SIDE, SIDE).clip(0, 1) for each in pictures]
        return [cv2.flip(view, 1) for view in views] if rng.random() < 0.5 else views


def _recoloured(rng: Generator, photo: Pixels) -> Pixels:
    """So that a few thousand photos are not learned by heart."""
    photo = cv2.transpose(photo) if rng.random() < 0.1 else photo
    photo = photo[..., rng.permutation(3)] if rng.random() < 0.2 else photo
    return np.ascontiguousarray(
        photo ** np.exp(0.06 * rng.standard_normal() + 0.04 * rng.standard_normal(3)).astype(np.float32)
    )
