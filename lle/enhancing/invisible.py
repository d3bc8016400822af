"""Keeping what transparency hides from setting the exposure."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from lle.base.pixels import Pixels, white
from lle.media.picture import Picture

INVISIBLE = 0.02  # of full opacity; a lossy codec leaves a little


def on_visible_part(enhance: Callable[[Picture], Picture], picture: Picture) -> Picture:
    """Invisible pixels keep their values, and have no say in those of the others."""
    if picture.alpha is None or (visible := picture.alpha > INVISIBLE * white(picture.alpha.dtype)).all():
        return enhance(picture)
    if not visible.any():
        return picture
    left, top, width, height = cv2.boundingRect(visible.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    part = replace(picture, colour=_filled(picture.colour[box], ~visible[box]), alpha=None, jpeg=None)
    if (result := enhance(part)) is part:
        return picture
    colour = picture.colour.copy()
    np.copyto(colour[box], result.colour, where=visible[box][..., None])
    return replace(result, colour=colour, alpha=picture.alpha)


def _filled(colour: Pixels, invisible: Pixels) -> Pixels:
    """The visible part, mirrored over the rest. Unlike a plain fill, this has its levels and its texture."""
    _, regions = cv2.distanceTransformWithLabels(
        invisible.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels = regions.ravel().astype(np.int32, copy=False)
    visible, hidden = np.flatnonzero(~invisible), np.flatnonzero(invisible)
    place_of_label = np.zeros(labels.max() + 1, visible.dtype)
    place_of_label[labels[visible]] = visible
    nearest = place_of_label[labels[hidden]]
    own, edge = (np.array(np.unravel_index(places, invisible.shape)) for places in (hidden, nearest))
    mirrored = np.ravel_multi_index(tuple(2 * edge - own), invisible.shape, mode="clip")
    # Where the mirror shows nothing visible, visible pixels stand in, taken evenly.
    stand_ins = visible[np.arange(len(hidden)) * len(visible) // max(1, len(hidden))]
    pixels = colour.reshape(-1, colour.shape[2]).copy()
    pixels[hidden] = pixels[np.where(invisible.ravel()[mirrored], stand_ins, mirrored)]
    return pixels.reshape(colour.shape)
