"""Making a dark picture and its label from one well-lit photo."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from lle.base.pixels import Pixels, linear_to_srgb, peak, srgb_to_linear, to_depth, to_float
from lle.training.data.sensor import LEVEL, add_faults, add_grain, log_uniform, smooth_noise

ALREADY_FINE = 0.28  # share of samples whose input is the label, so that a good picture is left alone
LOWEST_KEY = 0.23  # mean of a photo that is dark by intent: its highlights are where they belong
LAMP_COLOURS = ((1, 0.55, 0.12), (1, 0.8, 0.5), (1, 1, 1), (1, 1, 0.95), (0.75, 0.88, 1), (1, 0.2, 0.12), (0.2, 1, 0.5))


class Scene(NamedTuple):
    dark: Pixels  # free of noise
    label: Pixels
    stops: float  # how short the exposure was, which sets the noise


def darken(rng: Generator, photo: Pixels) -> tuple[Pixels, Pixels]:
    """RGB in, and an 8-bit dark picture and its label out."""
    kind = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
    clean = to_float(photo)
    if rng.random() < 0.1:  # under coloured light, a picture is bright enough at a lower mean
        clean = clean * lamp_colour(rng)
    scene = kind(rng, clean)
    label = to_depth(scene.label, np.uint8)
    if rng.random() < ALREADY_FINE * min(1, label.mean() / 100) ** 2:  # a night shot is seldom bright enough
        dark, label = as_input(rng, label)
    else:
        dark = add_faults(rng, add_grain(rng, scene.dark, scene.stops))
    if rng.random() < 0.03:  # a letterbox
        bar = int(len(dark) * rng.uniform(0.05, 0.25)) + 1
        for picture in (dark, label):
            picture[:bar] = picture[-bar:] = 0
    return dark, label


def as_input(rng: Generator, label: Pixels) -> tuple[Pixels, Pixels]:
    """A label as its own input, perhaps in a lower key. Only backlight is then still to be lifted."""
    photo = to_float(label)
    if rng.random() < 0.4 and (low_key := photo ** rng.uniform(1, 2.2)).mean() > LOWEST_KEY:
        photo = low_key
    light = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    if (light < 30 * LEVEL).mean() < 0.2 or (light > 0.5).mean() < 0.28:
        return to_depth(photo, np.uint8), to_depth(photo, np.uint8)
    shadow = np.exp(-cv2.bilateralFilter(light, 5, 0.1, 3) / 0.17)
    return to_depth(photo, np.uint8), to_depth(photo * (1 + 3 * shadow[..., None]), np.uint8)


def low_light(rng: Generator, photo: Pixels) -> Scene:
    """Everything is dark, perhaps unevenly; windows and lamps may stay bright."""
    stops = rng.uniform(2.5, 7.5)
    loss = stops + smooth_noise(rng, photo, len(photo) / 2) * max(0.0, rng.uniform(-1.2, 1.2))
    if rng.random() < 0.45:
        loss = loss * (1 - rng.uniform(0.3, 1) * _bright_parts(photo, rng.uniform(0.5, 0.92)) ** 2)
    scene = Scene(underexpose(rng, photo, loss.clip(0)), photo, stops)
    return with_lamps(rng, scene) if rng.random() < 0.35 else scene


def underexposed(rng: Generator, photo: Pixels) -> Scene:
    """A daylight photo, one to three stops short."""
    stops = rng.uniform(0.9, 3.2)
    return Scene(underexpose(rng, photo, stops), photo, stops - 1)


def backlit(rng: Generator, photo: Pixels) -> Scene:
    """The sky is exposed well and stays; all else is in shadow."""
    if rng.random() < 0.7:
        mask = sky_mask(rng, photo, rng.uniform(0.25, 0.8))
        photo = _mix(photo * rng.uniform(0.55, 0.85), sky(rng, photo, rng.uniform(0.5, 0.95)), mask)
    else:
        knee = float(np.quantile(peak(photo[::4, ::4]), rng.uniform(0.35, 0.75)))
        mask = (_bright_parts(photo, min(max(knee, 0.45), 0.9)) * 5).clip(0, 1)
    stops = rng.uniform(2.4, 4.5)
    scene = Scene(_mix(underexpose(rng, photo, stops), photo, mask), photo, stops - 2)
    return with_lamps(rng, scene) if rng.random() < 0.2 else scene


def night(rng: Generator, photo: Pixels) -> Scene:
    """Part of the scene, or all of it, holds no light and stays dark."""
    share = 2.0 if rng.random() < 0.12 else rng.uniform(0.3, 0.93)
    mask = sky_mask(rng, photo, share, horizon=rng.random() < 0.6)
    if rng.random() < 0.25:  # light that falls off, not an edge
        mask = np.atleast_3d(cv2.GaussianBlur(mask, (0, 0), len(photo) * rng.uniform(0.01, 0.04)))
    level = log_uniform(rng, 0.6, 9) * LEVEL
    black = sky(rng, photo, level) if rng.random() < 0.4 else np.full_like(photo, level)
    if rng.random() < 0.7:  # stray light, and traces of what stands in the dark
        traces = _mix(np.float32(1), photo * 2.2, np.float32(min(1, rng.uniform(0.1, 1.4))))
        black = black * traces * np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, photo, len(photo) / rng.uniform(2, 6)))
    stops, lit = rng.uniform(1.8, 6), photo * rng.uniform(0.6, 0.9)
    dark = _mix(underexpose(rng, lit, stops), black, mask)
    scene = Scene(dark, _mix(lit, black * min(1.5 + level / LEVEL / 3, 3.5), mask), rng.uniform(stops, 7.5))
    return with_lamps(rng, scene) if rng.random() < 0.6 else scene


def lamp_lit(rng: Generator, photo: Pixels) -> Scene:
    """Exposed for one large lamp, which holds most of the picture's light. The room around it is to be seen."""
    light = rng.uniform(0.35, 0.6) * np.exp(0.6 * smooth_noise(rng, photo, len(photo) / 2))
    paint = np.exp(-rng.uniform(0, 1) * np.abs(rng.standard_normal(3, np.float32)))
    stops, room = rng.uniform(3, 6.5), photo * light.clip(0, 1) * (paint / paint.max())
    return with_lamps(rng, Scene(underexpose(rng, room, stops), room, stops), large=True)


KINDS: dict[Callable[[Generator, Pixels], Scene], float] = {
    low_light: 0.27,
    underexposed: 0.28,
    backlit: 0.14,
    night: 0.23,
    lamp_lit: 0.08,
}


def _mix(first: Any, second: Pixels, share: Any) -> Pixels:
    return first + (second - first) * share


def underexpose(rng: Generator, photo: Pixels, stops: Pixels | float) -> Pixels:
    """Less light, a small error of white balance, and the toe of a camera's tone curve."""
    balance = np.exp(0.04 * rng.standard_normal(3, np.float32))
    dark = linear_to_srgb(srgb_to_linear(photo) * (np.exp2(-stops, dtype=np.float32) * balance))
    toe = rng.uniform(-0.02, 0.05)
    return dark if toe <= 0 else dark * (dark + 0.3 * toe) / (dark + toe) * ((1 + toe) / (1 + 0.3 * toe))


def _bright_parts(photo: Pixels, knee: float) -> Pixels:
    brightest = peak(photo)
    soft = (cv2.blur(brightest, (3, 3)) + cv2.blur(brightest, (9, 9))) / 2
    return ((soft[..., None] - knee) / (1 - knee)).clip(0, 1)


def sky_mask(rng: Generator, like: Pixels, share: float, horizon: bool = True) -> Pixels:
    """1 over `share` of the picture: above a straight or ragged skyline, or around blobs."""
    if share >= 1:
        return np.ones_like(like[..., :1])
    side, ragged = len(like), max(0.0, rng.uniform(-0.08, 0.35)) if horizon else 0.3
    depth: Pixels = np.linspace(0, float(horizon), side, dtype=np.float32)[:, None, None]
    for blobs in (2, 7, 30):
        depth = depth + smooth_noise(rng, like, max(2.0, side / blobs)) * (ragged / blobs**0.7)
    mask: Pixels = (depth <= np.quantile(depth[::3, ::3], share)).astype(np.float32)
    return np.atleast_3d(cv2.GaussianBlur(mask, (3, 3), 0.6))


def sky(rng: Generator, like: Pixels, level: float) -> Pixels:
    """Blue, grey or warm, with a gradient and perhaps clouds."""
    blue = rng.uniform(-0.2, 0.55)
    colour = np.array([1 - max(blue, 0), 1 - abs(blue) * 0.55, 1 + min(blue, 0)], np.float32)
    shade = 1 + np.linspace(-1, 1, len(like), dtype=np.float32)[:, None, None] * rng.uniform(-0.1, 0.25)
    clouds = smooth_noise(rng, like, len(like) / rng.uniform(2, 8)) * max(0.0, rng.uniform(-0.08, 0.12))
    return ((shade + clouds) * (level * colour)).clip(0, 1)


def lamp_colour(rng: Generator) -> Pixels:
    return np.array(LAMP_COLOURS[rng.integers(len(LAMP_COLOURS))], np.float32)


def with_lamps(rng: Generator, scene: Scene, large: bool = False) -> Scene:
    """Lamps and moons: in the label they keep their hue and texture, and get only a little brighter."""
    dark, label = scene.dark.copy(), scene.label.copy()
    height, width = dark.shape[:2]
    count = 1 if large else int(log_uniform(rng, 1, 8))
    for _ in range(count):
        radius = max(1.0, height * log_uniform(rng, 0.12 if large else 0.008, 0.28 / count))
        y, x, reach = int(rng.integers(int(0.8 * height) + 1)), int(rng.integers(width)), int(3 * radius)
        near = np.s_[max(0, y - reach) : min(height, y + reach), max(0, x - reach) : min(width, x + reach)]
        rows, columns = np.ogrid[near]
        distance = np.hypot(rows - y, columns - x).astype(np.float32)[..., None]
        colour = lamp_colour(rng) ** log_uniform(rng, 0.6, 3)
        texture = 1 + rng.uniform(0, 0.12) * smooth_noise(rng, distance, max(2.0, radius / 4))
        lamp = (rng.uniform(0.75 if large else 0.45, 1.2 if large else 1.1) * texture).clip(0, 1)
        glow = colour * (1 - distance / reach).clip(0) ** 3 * max(0.0, rng.uniform(-0.3, 0.5))
        disc = (radius - distance).clip(0, 1)
        dark[near] = _mix(dark[near] + glow * (1 - dark[near]), lamp * colour, disc)
        label[near] = _mix(label[near] + 2 * glow * (1 - label[near]), (lamp + 0.4 * (1 - lamp)) * colour, disc)
    return Scene(dark, label, scene.stops)
