"""Making a noisy dark picture and its clean twin from one well-lit photo. They differ in nothing that is local."""

import cv2
import numpy as np
from numpy.random import Generator

from lle.base.pixels import Pixels, rolled_off, to_depth, to_float
from lle.training.data.darken import KINDS, Scene, low_light, sky_mask
from lle.training.data.sensor import (
    LEVEL,
    add_faults,
    add_grain,
    bands,
    compressed,
    fault_scale,
    log_uniform,
    smooth_noise,
)


def noisy_and_clean(rng: Generator, photo: Pixels) -> tuple[Pixels, Pixels]:
    """The label is the dark scene on one plain curve."""
    clean = _with_wall(rng, to_float(photo)) if rng.random() < 0.3 else to_float(photo)
    if (draw := rng.random()) < 0.1:  # well lit, at a high ISO or a low one
        scene = Scene(clean, clean, rng.uniform(-3, 1))
    else:
        kind = low_light if draw < 0.55 else list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
        scene = kind(rng, clean)
    small, goal, gain = scene.dark[::8, ::8], float(scene.label[::8, ::8].mean()), 1.0
    for _ in range(4):
        gain = min(40, max(1, gain * goal / float(rolled_off(small, gain).mean() + 1e-4)))
    label = to_depth(rolled_off(scene.dark, gain), np.uint8)
    dark = add_grain(rng, scene.dark, scene.stops)
    if gain > 3 and rng.random() < 0.4:  # the largest blotches, which `add_faults` seldom makes
        dark = dark + _blotches(rng, dark) * (rng.uniform(0.6, 2) * fault_scale(small) * LEVEL)
    dark = to_depth(dark, np.uint8) if draw < 0.05 else add_faults(rng, dark)
    if rng.random() < 0.04:  # a letterbox
        bar = int(len(dark) * rng.uniform(0.05, 0.6)) + 1
        dark[:bar] = label[:bar] = 0
    return dark, label


def blotchy_or_blocky(rng: Generator, photo: Pixels) -> tuple[Pixels, Pixels]:
    """The faults that show most after a lift, with little grain to hide them."""
    is_blotchy, gain = rng.random() < 0.5, log_uniform(rng, 4, 14)
    clean = _with_wall(rng, to_float(photo)) if is_blotchy and rng.random() < 0.7 else to_float(photo)
    dark = clean / gain + rng.uniform(0.3, 2 if is_blotchy else 1.2) * LEVEL * rng.standard_normal(
        clean.shape, np.float32
    )
    if is_blotchy:
        dark = dark + _blotches(rng, dark, smallest=8) * (rng.uniform(0.7, 2) * LEVEL)
        dark = dark + bands(rng, dark) * (max(0.0, rng.uniform(-1.5, 1.5)) * LEVEL)
    levels = to_depth(dark, np.uint8)
    return levels if is_blotchy else compressed(levels, int(rng.uniform(35, 85))), to_depth(clean, np.uint8)


def _with_wall(rng: Generator, clean: Pixels) -> Pixels:
    """A plain one, on which every blotch shows."""
    paint = rng.uniform(0.2, 0.8) * np.exp(0.15 * rng.random() * rng.standard_normal(3, np.float32))
    wall = (paint * np.exp(0.08 * rng.random() * smooth_noise(rng, clean, len(clean)))).clip(0, 1)
    return clean + (wall - clean) * sky_mask(rng, clean, rng.uniform(0.4, 1.2), horizon=rng.random() < 0.7)


def _blotches(rng: Generator, like: Pixels, smallest: float = 28) -> Pixels:
    return cv2.transform(smooth_noise(rng, like, log_uniform(rng, smallest, 80), 3), np.eye(3) - 1 / 3)
