"""Colour profiles: what they say about tone and primaries, and moving pixels to and from sRGB."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lle.errors import LleError
from lle.media.picture import Metadata, Picture
from lle.pixels import Pixels, linear_to_srgb, srgb_to_linear, to_depth, white

LEVELS = np.linspace(0, 1, 65536)
D50 = (0.9642, 1.0, 0.8249)
# Red, green and blue in XYZ under D50, by their H.273 code point: sRGB, Rec. 2020 and Display P3.
PRIMARIES = {
    1: ((0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)),
    9: ((0.6735, 0.2790, -0.0019), (0.1657, 0.6753, 0.0300), (0.1250, 0.0456, 0.7969)),
    12: ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)),
}
SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
STRIP_ROWS = 256


def profile_of_code_points(primaries: int, transfer: int, icc: bytes | None) -> bytes | None:
    """For files that name their colours by number: their own profile, or one that says the same."""
    if transfer in HDR_TRANSFERS:
        raise LleError(f"it is an HDR picture ({HDR_TRANSFERS[transfer]}); export it as SDR first")
    if icc or primaries not in (9, 12):
        return icc
    return _profile(SRGB_CURVE, PRIMARIES[primaries])


def with_profile_of_gamma(picture: Picture) -> Picture:
    """For formats other than PNG, which have no gAMA chunk: a profile that says the same."""
    gamma = None if picture.metadata.icc else _png_gamma(picture.metadata)
    if gamma is None:
        return picture
    icc = _profile((gamma, 1, 0, 0, 0), None if picture.is_grey else PRIMARIES[1])
    return replace(picture, metadata=replace(picture.metadata, icc=icc))


def _png_gamma(metadata: Metadata) -> float | None:
    """Programs write 2.2 for sRGB, so that counts as none."""
    chunks = dict(metadata.png_chunks)
    stored = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
    return None if b"sRGB" in chunks or stored < 0.01 or abs(stored - 1 / 2.2) < 0.01 else 1 / stored


def _profile(curve: Sequence[float], primaries: Sequence[Sequence[float]] | None) -> bytes:
    """A minimal ICC profile; grey without `primaries`."""
    points = dict(zip((b"wtpt", b"rXYZ", b"gXYZ", b"bXYZ"), (D50, *(primaries or ()))))
    tags = {name: b"XYZ " + bytes(4) + _fixed(*point) for name, point in points.items()}
    parametric = b"para" + bytes(4) + struct.pack(">Hxx", 3) + _fixed(*curve)
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC") if primaries else (b"kTRC",), parametric)
    table, start = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start, len(content))
        start += len(content)
    kind = b"mntrRGB XYZ " if primaries else b"mntrGRAYXYZ "
    header = struct.pack(">I4xI12s12x4s28x", start, 0x04000000, kind, b"acsp") + _fixed(*D50)
    return header.ljust(128, b"\0") + table + b"".join(tags.values())


@dataclass(frozen=True)
class ColourSpace:
    light: Pixels  # the linear light of each of 65,536 levels
    to_srgb: Pixels  # 3x3, on linear light

    @classmethod
    def of(cls, metadata: Metadata) -> "ColourSpace | None":
        """None for sRGB, and for profiles that are not a curve and a matrix."""
        if metadata.icc:
            try:
                light, matrix = _parse(metadata.icc)
            except (KeyError, IndexError, ValueError, struct.error):
                return None
        elif gamma := _png_gamma(metadata):
            light, matrix = LEVELS**gamma, np.eye(3)
        else:
            return None
        space = cls(np.maximum.accumulate(light), matrix)
        return None if space.has_srgb_tone and np.allclose(matrix, np.eye(3), atol=0.005) else space

    @classmethod
    def hlg(cls) -> "ColourSpace":
        """HLG puts white at 75% of its range. This moves it near sRGB's, and keeps the highlights above it."""
        return cls(srgb_to_linear(np.interp(LEVELS, (0, 0.7, 1), (0, 0.88, 1))), np.eye(3))

    @cached_property
    def has_srgb_tone(self) -> bool:
        return bool(np.abs(linear_to_srgb(self.light[::257]) - LEVELS[::257]).max() < 0.6 / 255)

    def to_srgb_tone(self, pixels: Pixels) -> Pixels:
        """16-bit levels on sRGB's tone curve. The primaries stay, so that no colour is clipped."""
        return _look_up(to_depth(linear_to_srgb(self.light), np.uint16), pixels)

    def from_srgb_tone(self, pixels: Pixels, dtype: np.dtype) -> Pixels:
        return _look_up(to_depth(np.interp(srgb_to_linear(LEVELS), self.light, LEVELS), dtype), pixels)


def in_srgb(picture: Picture) -> Picture:
    """The same colours with no profile. A profile that cannot be applied stays."""
    space, metadata = ColourSpace.of(picture.metadata), picture.metadata
    chunks = tuple(chunk for chunk in metadata.png_chunks if chunk[0] not in (b"gAMA", b"cHRM", b"sRGB"))
    is_table = bool(metadata.icc) and not {b"gTRC", b"kTRC"} & _tag_offsets(metadata.icc or b"").keys()
    plain = replace(metadata, icc=metadata.icc if is_table else None, png_chunks=chunks)
    if space is None:
        return replace(picture, metadata=plain)
    colour, table = np.empty_like(picture.colour), space.light.astype(np.float32)
    for top in range(0, len(colour), STRIP_ROWS):
        light = _look_up(table, picture.colour[top : top + STRIP_ROWS])
        light = light if picture.is_grey else light @ space.to_srgb.T.astype(np.float32)
        colour[top : top + STRIP_ROWS] = to_depth(linear_to_srgb(light), colour.dtype)
    return replace(picture, colour=colour, metadata=plain, jpeg=None)


def _look_up(table: Pixels, pixels: Pixels) -> Pixels:
    if pixels.dtype == np.float32:
        pixels = to_depth(pixels, np.uint16)
    return table[:: 65535 // white(pixels.dtype)][pixels]


def _tag_offsets(icc: bytes) -> dict[bytes, int]:
    count = min(int.from_bytes(icc[128:132]), (len(icc) - 132) // 12)
    return dict(struct.unpack_from(">4sI", icc, 132 + 12 * index) for index in range(count))


def _parse(icc: bytes) -> tuple[Pixels, Pixels]:
    offsets = _tag_offsets(icc)
    if b"kTRC" in offsets:
        return _tone_curve(icc[offsets[b"kTRC"] :]), np.eye(3)
    primaries = [np.frombuffer(icc, ">i4", 3, offsets[name] + 8) / 65536 for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
    return _tone_curve(icc[offsets[b"gTRC"] :]), np.linalg.solve(np.transpose(PRIMARIES[1]), np.transpose(primaries))


def _tone_curve(tag: bytes) -> Pixels:
    """ICC's `curv` and `para` types."""
    if tag.startswith(b"curv"):
        points = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(points) < 2:
            return LEVELS ** (points[0] / 256 if len(points) else 1)
        return np.interp(LEVELS, np.linspace(0, 1, len(points)), points / 65535)
    kind = int.from_bytes(tag[8:10])
    given = np.frombuffer(tag, ">i4", (1, 3, 4, 5, 7)[kind], 12).tolist()
    gamma, a, b, c, d, e, f = [value / 65536 for value in given] + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    power = (a * LEVELS + b).clip(0) ** gamma
    return power + c if kind < 3 else np.where(d <= LEVELS, power + e, c * LEVELS + f)


def _fixed(*values: float) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))
