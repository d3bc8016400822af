"""A picture as the methods expect it, for enhancing and for training alike."""

from dataclasses import replace

import cv2
import numpy as np

from lle.base.pixels import Pixels, resized, to_rgb
from lle.media.colour import ColourSpace, in_srgb_tone, profile_of, through_tables, without_profile
from lle.media.picture import Picture

SENSOR_BITS = (10, 12)
LEAST_STRUCTURE = 0.25  # share of a picture's spread that outlasts averaging; noise alone has far less


def normalised(picture: Picture) -> Picture:
    """With white at the top of its type, and no profile but a curve and a matrix. Itself if it is so already."""
    if (colour := through_tables(picture, np.uint16)) is not None:
        note = "its profile is made of look-up tables, so its colours were converted to sRGB"
        return without_profile(Picture(colour, metadata=picture.metadata, notes=picture.notes)).noting(note)
    if bits := _unscaled_bits(picture):
        colour = picture.colour << (16 - bits) | picture.colour >> (2 * bits - 16)
        return replace(picture, colour=colour).noting(
            f"its values fit in {bits} bits, so {2**bits - 1} was taken as white"
        )
    return picture


def working_levels(picture: Picture) -> Pixels:
    """Of a `normalised` picture: RGB on sRGB's tone curve, at the depth that keeps every level."""
    return to_rgb(in_srgb_tone(picture.colour, ColourSpace.of(picture)))


def _unscaled_bits(picture: Picture) -> int | None:
    """Industrial and scientific cameras store 10 or 12 bits in 16 as they are, and do not say so."""
    colour = picture.colour
    if colour.dtype != np.uint16 or picture.lossy or profile_of(picture):
        return None
    top = int(colour.max())
    if top >= 2 ** SENSOR_BITS[-1] or not (colour % 257).any() or not (colour % 16).any():  # or fewer bits, scaled up
        return None
    values = colour.astype(np.float32)
    if cv2.meanStdDev(resized(values, 8, 8))[1].max() <= LEAST_STRUCTURE * cv2.meanStdDev(values)[1].max():
        return None  # a black frame stays black
    return next(bits for bits in SENSOR_BITS if top < 2**bits)
