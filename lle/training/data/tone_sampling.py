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
from lle.training.data.unfinish import retouched, to_be_finished, veiled

SIDE = FinishingGuide.side
KEPT_PIXELS, MOST_KEPT = 160 * 120, 200e6  # small copies spare each step the shrinking of large pictures
VERY_DARK = (0.07, 0.13)  # means between which retouching fades in: the darkest have too little left for it
GREY_SHARE = 0.06


@dataclass(frozen=True)
class ToneSampler(Sampler):
    """Each pair of folders is drawn from equally often, as each shows one kind of camera or light."""

    def _sample(self, position: int) -> tuple[Pixels, ...]:
        """The crops hold one pixel of each cell: a bent curve gives less light to texture than to its mean."""
        rng, sets, photos = np.random.default_rng([self.seed, position]), self._sets, self.dataset.bright
        if photos and (not sets or rng.random() < self.simulated_share):
            (photo,) = self._windows(rng, KEPT_PIXELS, self._pick(photos, position, 1))
            pictures = [*to_be_finished(rng, _recoloured(rng, resized(photo, SIDE, SIDE).clip(0, 1)))] * 2
        else:
            number = int(rng.integers(len(sets)))
            pair = self._windows(rng, 4 * KEPT_PIXELS, *self._pick(sets[number], position, 2 + number))
            stacked = _varied(rng, *(np.vstack([_points(each), resized(each, SIDE, SIDE).clip(0, 1)]) for each in pair))
            pictures = [each[rows] for rows in (np.s_[:SIDE], np.s_[SIDE:]) for each in stacked]
        if rng.random() < 0.5:
            pictures = [cv2.flip(each, 1) for each in pictures]
        if rng.random() < GREY_SHARE:
            pictures = [to_rgb(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY)[..., None]) for each in pictures]
        return *pictures[:2], np.array([0, 0, SIDE, SIDE], np.float32), *pictures[2:]

    @cached_property
    def _sets(self) -> list[list[tuple[Path, Path]]]:
        data = self.dataset
        pairs = [pair for pair in data.pairs if pair[0] not in data.noise_only] or data.pairs
        numbers = sorted({data.set_of[dark] for dark, _ in pairs})
        return [[pair for pair in pairs if data.set_of[pair[0]] == number] for number in numbers]

    @cached_property
    def _kept(self) -> dict[tuple[Path, int], Pixels]:
        return {}

    def _small(self, path: Path, pixels: int) -> Pixels:
        if (small := self._kept.get((path, pixels))) is None:
            small = shrunk(to_float(self.dataset.store[path]), pixels)
            if len(self._kept) * pixels < MOST_KEPT:
                self._kept[path, pixels] = small
        return small

    def _windows(self, rng: Generator, pixels: int, *paths: Path) -> list[Pixels]:
        """The same one of each picture."""
        pictures = [self._small(path, pixels) for path in paths]
        height, width = pictures[0].shape[:2]
        rows, columns = (np.array([height, width]) * rng.uniform(0.6, 1.1, 2).clip(max=1)).astype(int).clip(1)
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        return [each[top : top + rows, left : left + columns] for each in pictures]


def _points(picture: Pixels) -> Pixels:
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT).clip(0, 1)


def _varied(rng: Generator, dark: Pixels, label: Pixels) -> tuple[Pixels, Pixels]:
    """A real pair, perhaps at another exposure or from another camera."""
    if (draw := rng.random()) < 0.04:
        return label, label
    if draw < 0.35:
        dark = linear_to_srgb(srgb_to_linear(dark) * 2.0 ** rng.uniform(-1, 0.7))
    elif draw < 0.47 and dark.mean() < VERY_DARK[1]:
        dark = veiled(rng, dark)
    if rng.random() < 0.3 and (level := dark.mean() + 1e-4) < VERY_DARK[1]:
        balance = np.exp(0.04 * rng.standard_normal(3, np.float32))
        dark = ((dark / level) ** np.exp(rng.uniform(-0.15, 0.15), dtype=np.float32) * (level * balance)).clip(0, 1)
    if label.mean() > 1.1 * dark.mean():
        label = retouched(label, float(np.interp(dark.mean(), VERY_DARK, (0, 1))))
    return dark, label


def _recoloured(rng: Generator, photo: Pixels) -> Pixels:
    """So that a few thousand photos are not learned by heart."""
    photo = cv2.transpose(photo) if rng.random() < 0.1 else photo
    photo = photo[..., rng.permutation(3)] if rng.random() < 0.2 else photo
    return np.ascontiguousarray(
        photo ** np.exp(0.06 * rng.standard_normal() + 0.04 * rng.standard_normal(3)).astype(np.float32)
    )
