"""Moving pixels between their own colour space and sRGB."""

import struct
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import imagecodecs
import numpy as np
from numpy.typing import DTypeLike

from lle.base.pixels import Pixels, linear_to_srgb, looked_up, srgb_to_linear, to_depth, to_float, to_rgb, white
from lle.media import profiles
from lle.media.metadata.carry import COLOUR_CHUNKS
from lle.media.picture import Picture
from lle.media.profiles import LEVELS

STRIP_ROWS = 256


@dataclass(frozen=True)
class ColourSpace:
    light: Pixels  # the linear light of each of 65,536 levels
    to_srgb: Pixels  # 3x3, on linear light

    @classmethod
    def of(cls, picture: Picture) -> "ColourSpace | None":
        """None for sRGB, and for profiles that are not a curve and a matrix."""
        icc = profile_of(picture)
        return cls.of_profile(icc) if icc else None

    @staticmethod
    @lru_cache(maxsize=8)
    def of_profile(icc: bytes) -> "ColourSpace | None":
        try:
            light, primaries = profiles.curve_and_primaries(icc)
        except (KeyError, IndexError, ValueError, struct.error):
            return None
        matrix = np.linalg.solve(profiles.primaries_of(profiles.SRGB), primaries)
        space = ColourSpace(np.maximum.accumulate(light), matrix)
        return None if space.has_srgb_tone and space.has_srgb_primaries else space

    @classmethod
    def hlg(cls) -> "ColourSpace":
        """HLG puts white at 75% of its range. This moves it near sRGB's, and keeps the highlights above it."""
        return cls(srgb_to_linear(np.interp(LEVELS, (0, 0.7, 1), (0, 0.88, 1))), np.eye(3))

    @cached_property
    def has_srgb_tone(self) -> bool:
        return bool(np.abs(linear_to_srgb(self.light[::257]) - LEVELS[::257]).max() < 0.6 / 255)

    @cached_property
    def has_srgb_primaries(self) -> bool:
        return np.allclose(self.to_srgb, np.eye(3), atol=0.005)

    def to_srgb_tone(self, pixels: Pixels) -> Pixels:
        """16-bit levels on sRGB's tone curve. The primaries stay, so that no colour is clipped."""
        return _look_up(self._tone_tables[0], pixels)

    def from_srgb_tone(self, pixels: Pixels, dtype: np.dtype) -> Pixels:
        return _look_up(to_depth(self._tone_tables[1], dtype), pixels)

    @cached_property
    def _tone_tables(self) -> tuple[Pixels, Pixels]:
        return to_depth(linear_to_srgb(self.light), np.uint16), np.interp(srgb_to_linear(LEVELS), self.light, LEVELS)


def profile_of(picture: Picture) -> bytes | None:
    """Its own profile, or one that says what a PNG's chunks say."""
    chunks = dict(picture.metadata.png_chunks)
    if picture.metadata.icc or b"sRGB" in chunks or b"cICP" in chunks:
        return picture.metadata.icc
    stored = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
    is_srgb = stored < 0.01 or abs(stored - 1 / 2.2) < 0.01  # programs write 2.2 for sRGB
    points = np.frombuffer(chunks[b"cHRM"], ">u4") / 1e5 if len(chunks.get(b"cHRM", b"")) == 32 else np.zeros(8)
    curve = profiles.SRGB_CURVE if is_srgb else profiles.gamma_curve(1 / stored)
    is_sound = points[1] > 0 and abs(np.linalg.det([points[2::2], points[3::2], np.ones(3)])) > 1e-3
    return profiles.profile_unless_srgb(curve, points.tolist() if is_sound else profiles.SRGB, picture.is_grey)


def through_tables(picture: Picture, dtype: DTypeLike) -> Pixels | None:
    """Its colours in sRGB, if its profile is made of look-up tables that LittleCMS can apply."""
    if not ((icc := picture.metadata.icc) and profiles.has_tables(icc)):
        return None
    if profiles.model_of(icc) == b"GRAY":
        return _transformed(picture.colour, icc, "gray", "gray", dtype) if picture.is_grey else None
    rgb = _transformed(to_rgb(picture.colour), icc, "rgb", "rgb", dtype) if profiles.model_of(icc) == b"RGB" else None
    return np.ascontiguousarray(rgb[..., 1:2]) if rgb is not None and picture.is_grey else rgb


def cmyk_to_rgb(inks: Pixels, icc: bytes | None) -> Pixels:
    if icc and profiles.model_of(icc) == b"CMYK":
        rgb = _transformed(inks, icc, "cmyk", "rgb", inks.dtype)
        if rgb is not None:
            return rgb
    paper = 1 - to_float(inks)
    return to_depth(paper[..., :3] * paper[..., 3:], inks.dtype)


def in_srgb(picture: Picture) -> Picture:
    """The same colours with no profile."""
    colour = through_tables(picture, picture.colour.dtype)
    if colour is None and (space := ColourSpace.of(picture)):
        colour, table = np.empty_like(picture.colour), space.light.astype(np.float32)
        for top in range(0, len(colour), STRIP_ROWS):
            light = _look_up(table, picture.colour[top : top + STRIP_ROWS])
            light = light if picture.is_grey else light @ space.to_srgb.T.astype(np.float32)
            colour[top : top + STRIP_ROWS] = to_depth(linear_to_srgb(light), colour.dtype)
    return without_profile(picture if colour is None else replace(picture, colour=colour, jpeg=None))


def without_profile(picture: Picture) -> Picture:
    chunks = tuple(chunk for chunk in picture.metadata.png_chunks if chunk[0] not in COLOUR_CHUNKS)
    return replace(picture, metadata=replace(picture.metadata, icc=None, png_chunks=chunks))


def _transformed(pixels: Pixels, icc: bytes, model: str, target: str, dtype: DTypeLike) -> Pixels | None:
    """None for a broken profile, which viewers pass over too."""
    with suppress(imagecodecs.CmsError):
        converted = imagecodecs.cms_transform(
            to_depth(pixels[..., 0] if model == "gray" else pixels, np.uint16),
            icc,
            profiles.srgb_profile(grey=target == "gray"),
            colorspace=model,
            outcolorspace=target,
            flags=0 if model == "cmyk" else imagecodecs.CMS.FLAGS.NOOPTIMIZE,  # its shortcut is coarse in the shadows
        )
        return to_depth(np.atleast_3d(converted), dtype)
    return None


def in_srgb_tone(pixels: Pixels, space: ColourSpace | None) -> Pixels:
    return space.to_srgb_tone(pixels) if space and not space.has_srgb_tone else pixels


def as_seen(rgb: Pixels, space: ColourSpace | None) -> Pixels:
    """Levels on sRGB's curve, near what they would be in its primaries too. A wide gamut's own would seem dimmer.

    Mixing levels in place of light is exact around grey, and close enough elsewhere to judge exposure by.
    """
    if space is None or space.has_srgb_primaries:
        return rgb
    return to_depth(cv2.transform(rgb, space.to_srgb / space.to_srgb.sum(1, keepdims=True)), rgb.dtype)


def _look_up(table: Pixels, pixels: Pixels) -> Pixels:
    if pixels.dtype == np.float32:
        pixels = to_depth(pixels, np.uint16)
    return looked_up(table[:: 65535 // white(pixels.dtype)], pixels)
