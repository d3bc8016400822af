"""Drawing batches. Each is a function of the seed and the step alone, so a resumed run sees the same ones."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator

from lle.base.errors import LleError
from lle.base.pixels import Pixels, linear_to_srgb, resized, srgb_to_linear, to_depth, to_float, white
from lle.runtime.network import Network
from lle.runtime.replay import Tensors
from lle.training.data.darken import as_input, darken
from lle.training.data.dataset import Dataset
from lle.training.data.noisy import blotchy_or_blocky, noisy_and_clean
from lle.training.data.sensor import add_faults
from lle.training.plan import THUMBNAILS_ONLY, Batch, Stage

Item = TypeVar("Item")

THUMBNAIL_FRAME = 128
LONGEST_FRAME = 640  # larger pictures give a window, so that a sample's cost is bounded
JPEG_BLOCK = 16  # a frame this much larger than its crop puts the blocks anywhere in it
UNCROPPED = 0.8  # share of samples whose JPEG blocks start at the corner, as a camera's do
LABELS_DARKENED = 0.25  # share of the simulated samples that start from a real pair's label
RAMP = np.linspace(0, 1, 256, dtype=np.float32)


@dataclass(frozen=True)
class Sampler:
    dataset: Dataset
    stage: Stage
    network: Network
    simulated_share: float
    seed: int
    rank: int = 0
    processes: int = 1

    def __getitem__(self, step: int) -> Tensors:
        """What `Batch.of` takes."""
        size = self.stage.batch_size
        first = (step * self.processes + self.rank) * size
        columns = zip(*(self._sample(position) for position in range(first, first + size)))
        return {field.name: torch.from_numpy(np.stack(column)) for field, column in zip(fields(Batch), columns)}

    def check(self) -> None:
        pairs, darks, photos = self._pools
        if not {"unpaired": darks and photos, "dark": darks}.get(self.stage.data.partition("-")[0], pairs or photos):
            raise LleError(f"the stage {self.stage.name} has nothing to learn from; mark fewer folders --tone-only")

    def _sample(self, position: int) -> tuple[Pixels, ...]:
        rng = np.random.default_rng([self.seed, position])
        dark, bright = self._frames(rng, position)
        window = self._window(rng, dark)
        bright_window = self._window(rng, bright) if self.stage.data == "unpaired" else window
        region = np.array([window[0].start, window[1].start, *dark.shape[:2]], np.float32)
        crops = [dark[window], bright[bright_window]]
        crops = [to_float(crop) for crop in crops] if self.dataset.is_deep else crops
        return *crops, region, *map(self.network.summarise, (dark, bright))

    def _frames(self, rng: Generator, position: int) -> tuple[Pixels, Pixels]:
        store, (pairs, darks, photos), for_noise = self.dataset.store, self._pools, self.stage.data == "noise"
        if self.stage.data in ("unpaired", "dark"):
            (dark,) = self._view(rng, [store[self._pick(darks, position, 0)]])
            dark = _re_exposed(dark, rng.uniform(-0.7, 2.5)) if self.stage.vary and rng.random() < 0.3 else dark
            if self.stage.data == "dark":
                return dark, dark
            return dark, self._view(rng, [store[self._pick(photos, position, 1)]])[0]
        if photos and (not pairs or rng.random() < self.simulated_share):
            from_label = pairs and rng.random() < LABELS_DARKENED
            path = self._pick(pairs, position, 0)[1] if from_label else self._pick(photos, position, 1)
            is_worst = self.stage.worst_share and rng.random() < self.stage.worst_share
            return (blotchy_or_blocky if is_worst else noisy_and_clean if for_noise else darken)(
                rng, self._new_photo(rng, store[path])
            )
        dark, bright = self._view(rng, [store[path] for path in self._pick(pairs, position, 0)])
        if self.stage.vary and not for_noise and rng.random() < 0.07:
            return as_input(rng, bright)
        return (_varied(rng, dark, bright) if self.stage.vary else dark), bright

    @cached_property
    def _pools(self) -> tuple[list[tuple[Path, Path]], list[Path], list[Path]]:
        """The pairs, the lone dark pictures and the photos that this stage learns from."""
        data = self.dataset
        unfit = set() if self.stage.crop == THUMBNAILS_ONLY else data.tone_only
        pairs = [pair for pair in data.pairs if pair[0] not in unfit]
        darks, photos = ([path for path in side if path not in unfit] for side in (data.dark, data.bright))
        return pairs, darks, photos

    def _new_photo(self, rng: Generator, photo: Pixels) -> Pixels:
        """A view that a camera could have taken. A few hundred photos give many, so none is learned by heart."""
        (view,) = self._view(rng, [photo], small=True)
        level = white(photo.dtype) // 255
        ratio = (photo[::8, ::8].mean() + level) / (view[::4, ::4].mean() + level)
        view = _re_exposed(view, float(np.clip(1.5 * np.log2(ratio), -0.5, 1)))  # a camera meters what it sees
        return np.ascontiguousarray(view[..., rng.permutation(3)]) if rng.random() < 0.15 else view

    def _pick(self, items: list[Item], position: int, pool: int) -> Item:
        epoch, index = divmod(position, len(items))
        return items[_shuffled(len(items), self.seed, pool, epoch)[index]]

    def _view(self, rng: Generator, pictures: list[Pixels], small: bool = False) -> list[Pixels]:
        """The same random window of each picture. `small` frames are cheap to darken."""
        stage = self.stage
        if stage.resize:
            return [resized(picture, *stage.resize) for picture in pictures]
        crop = stage.crop or 0
        height, width = pictures[0].shape[:2]
        window = np.array([height, width]) * rng.uniform(0.8 if small else 0.88, 1.04, 2).clip(max=1)
        if crop == THUMBNAILS_ONLY:
            frame = np.full(2, THUMBNAIL_FRAME)
            window = window * rng.uniform(0.4, 1) if small and rng.random() < 0.5 else window
        elif small:  # enlarged photos stand in for the smoothness of many megapixels
            frame = np.full(2, max(THUMBNAIL_FRAME, crop + JPEG_BLOCK))
            window = frame * 2 ** rng.uniform(-1.2, 1.2) if rng.random() < 0.6 else frame
            window = window * min(1, height / window[0], width / window[1])
        elif window.max() > LONGEST_FRAME:  # the whole scene made smaller, or a part at its own scale
            frame = window * LONGEST_FRAME / window.max()
            window = frame if rng.random() < 0.7 else window
        else:
            frame = window
        (rows, columns), (frame_rows, frame_columns) = window.astype(int).clip(1), frame.astype(int).clip(crop or 1)
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        views = [resized(p[top : top + rows, left : left + columns], frame_columns, frame_rows) for p in pictures]
        for axis, chance in ((1, 0.5), (0, 0.06)):
            views = [cv2.flip(view, axis) for view in views] if rng.random() < chance else views
        return views

    def _window(self, rng: Generator, frame: Pixels) -> tuple[slice, slice]:
        crop = self.stage.crop
        sides = [(side, side if crop is None else min(max(crop, 1), side)) for side in frame.shape[:2]]
        top, left = (int(rng.integers(side - kept + 1)) for side, kept in sides)
        if self.stage.data == "noise" and rng.random() < UNCROPPED:
            top, left = top // 8 * 8, left // 8 * 8
        return slice(top, top + sides[0][1]), slice(left, left + sides[1][1])


@lru_cache(maxsize=8)
def _shuffled(count: int, seed: int, pool: int, epoch: int) -> Pixels:
    return np.random.default_rng([seed, pool, epoch, 1]).permutation(count)


def _re_exposed(dark: Pixels, stops: float) -> Pixels:
    if dark.dtype != np.uint8:
        return to_depth(linear_to_srgb(srgb_to_linear(to_float(dark)) * 2.0**stops), dark.dtype)
    return cv2.LUT(dark, to_depth(linear_to_srgb(srgb_to_linear(RAMP) * 2.0**stops), np.uint8))


def _varied(rng: Generator, dark: Pixels, bright: Pixels) -> Pixels:
    """Most real inputs keep their level, since it says something about the label's."""
    draw = rng.random()
    if draw < 0.07:
        share = rng.uniform(0.05, 0.55)
        return cv2.addWeighted(dark, 1 - share, to_depth(bright, dark.dtype), share, 0)
    if draw < 0.2:
        return _re_exposed(dark, rng.uniform(-0.7, 1))
    return add_faults(rng, to_float(dark), dark.dtype) if draw < 0.5 else dark
