"""Clips made from scratch, each with its clean twin or with the measurement that a viewer would care about."""

import cv2
import numpy as np
from scenes import noisy
from skimage import data

STREET = cv2.resize(data.coffee(), (240, 160), interpolation=cv2.INTER_AREA).astype(np.float32)


def darkened(clean, divisor=7, sigma=1.5):
    return [noisy(frame / divisor, sigma, seed) for seed, frame in enumerate(clean)]


def figure_crossing(before=25, crossing=50, after=25):
    """A black figure, a third of the frame wide, passes under a sky that never changes: its top 30 rows."""
    scene = STREET / 6
    scene[:50] = np.array([30, 36, 46])
    frames = [scene.copy() for _ in range(before + crossing + after)]
    for step, left in enumerate(np.linspace(-100, 240, crossing).astype(int)):
        frames[before + step][32:, max(0, left) : max(0, left + 100)] = 2
    return darkened(frames, 1, 1)


def light_changing(gains):
    return [noisy(STREET * gain, min(1, 20 * gain), seed) for seed, gain in enumerate(gains)]


def moving_patch(count=24, step=7, contrast=1.0):
    """Clean frames, and for each the area that the patch has just left."""
    patch = cv2.resize(data.chelsea(), (48, 48), interpolation=cv2.INTER_AREA)
    frames, trails = [], []
    for number in range(count):
        frame, left = STREET.copy(), 20 + step * number
        area = frame[60:108, left : left + 48]
        area += contrast * (patch[:, : area.shape[1]] - area)
        frames.append(frame)
        trails.append(np.s_[60:108, max(0, left - 2 * step) : left])
    return frames, trails


def panning(count=24, step=2.4):
    photo = data.astronaut().astype(np.float32)
    moves = (np.float32([[1, 0, -step * number], [0, 1, -40 - step * number / 3]]) for number in range(count))
    return [cv2.warpAffine(photo, move, (240, 160), flags=cv2.INTER_LANCZOS4).clip(0, 255) for move in moves]


def in_tone_of(result, clean):
    """The clean frames through the curve that best gives the result, which leaves noise, ghosts and smear."""
    clean = np.array(clean, float)
    curves = (np.polyfit(clean[..., c].ravel()[::7], result[..., c].ravel()[::7], 4) for c in range(3))
    return np.stack([np.polyval(curve, clean[..., c]) for c, curve in enumerate(curves)], axis=-1)


def detail_kept(result, truth):
    """The share of the finest detail's contrast that is left."""
    fine, wanted = (
        np.array([f - cv2.GaussianBlur(f, (0, 0), 1.2) for f in each.mean(axis=3)]).ravel() for each in (result, truth)
    )
    return fine @ wanted / (wanted @ wanted)
