"""ICC profiles: reading their curve and primaries, and making one from what a file says in other ways."""

import struct
from collections.abc import Sequence
from functools import cache

import numpy as np

from lle.base.errors import LleError
from lle.base.pixels import Pixels

LEVELS = np.linspace(0, 1, 65536)
D50 = (0.9642, 1.0, 0.8249)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
D65 = (0.3127, 0.3290)
# The x and y of white, red, green and blue, by their H.273 code point.
CHROMATICITIES = {
    1: (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
SRGB = CHROMATICITIES[1]
ADOBE_RGB = (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
# By H.273 code point. Browsers and players show BT.709's curve, and its equals, as sRGB's.
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
LOG_TRANSFERS = (9, 10)

Curve = tuple[float, ...]


def gamma_curve(gamma: float) -> Curve:
    return gamma, 1, 0, 0, 0


def curve_of_code_point(transfer: int) -> Curve:
    if transfer in HDR_TRANSFERS or transfer in LOG_TRANSFERS:
        raise LleError(f"it is an HDR picture ({HDR_TRANSFERS.get(transfer, 'log')}); export it as SDR first")
    return gamma_curve(GAMMAS[transfer]) if transfer in GAMMAS else SRGB_CURVE


def profile_of_code_points(primaries: int, transfer: int, icc: bytes | None, grey: bool = False) -> bytes | None:
    """For files that name their colours by number: their own profile, or one that says the same."""
    curve = curve_of_code_point(transfer)
    return icc or profile_unless_srgb(curve, CHROMATICITIES.get(primaries, SRGB), grey)


def profile_unless_srgb(curve: Curve, chromaticities: Sequence[float], grey: bool) -> bytes | None:
    if curve == SRGB_CURVE and (grey or np.allclose(chromaticities, SRGB, atol=0.002)):
        return None
    return make_profile("Custom", curve, None if grey else tuple(chromaticities))


def srgb_profile(grey: bool = False) -> bytes:
    return make_profile("sRGB", SRGB_CURVE, None if grey else SRGB)


def adobe_rgb_profile() -> bytes:
    return make_profile("Compatible with Adobe RGB (1998)", gamma_curve(563 / 256), ADOBE_RGB)


@cache
def make_profile(name: str, curve: Curve, chromaticities: tuple[float, ...] | None) -> bytes:
    """Grey without `chromaticities`."""
    points = (D50, *(primaries_of(chromaticities).T if chromaticities else ()))
    tags = {
        tag: b"XYZ " + bytes(4) + _fixed(*point) for tag, point in zip((b"wtpt", b"rXYZ", b"gXYZ", b"bXYZ"), points)
    }
    parametric = b"para" + bytes(4) + struct.pack(">Hxx", 3) + _fixed(*curve)
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC") if chromaticities else (b"kTRC",), parametric)
    tags |= {b"desc": _text(name), b"cprt": _text("No copyright")}
    table, start = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for tag, content in tags.items():
        table += struct.pack(">4sII", tag, start, len(content))
        start += len(content)
    kind = b"mntrRGB XYZ " if chromaticities else b"mntrGRAYXYZ "
    header = struct.pack(">I4xI12s12x4s28x", start, 0x04000000, kind, b"acsp") + _fixed(*D50)
    return header.ljust(128, b"\0") + table + b"".join(tags.values())


def primaries_of(chromaticities: Sequence[float]) -> Pixels:
    """Columns of red, green and blue in XYZ, adapted to D50 as ICC wants them."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    colours = np.stack([x, y, 1 - x - y])
    white, primaries = colours[:, 0] / y[0], colours[:, 1:]
    adaptation = np.linalg.solve(BRADFORD, (BRADFORD @ D50 / (BRADFORD @ white))[:, None] * BRADFORD)
    return adaptation @ (primaries * np.linalg.solve(primaries, white))


def model_of(icc: bytes | None) -> bytes:
    """RGB, GRAY, CMYK or Lab."""
    return (icc or b"")[16:20].strip()


def has_tables(icc: bytes) -> bool:
    """Whether one curve and a matrix do not describe it. Viewers prefer a table even where there is a matrix too."""
    tags = _tags(icc)
    return b"A2B0" in tags or len({tags.get(name) for name in (b"rTRC", b"gTRC", b"bTRC")}) > 1


def curve_and_primaries(icc: bytes) -> tuple[Pixels, Pixels]:
    """The light of each of 65,536 levels, and the primaries as `primaries_of` gives them."""
    tags = _tags(icc)
    if b"kTRC" in tags:
        return _tone_curve(tags[b"kTRC"]), primaries_of(SRGB)
    primaries = [np.frombuffer(tags[name], ">i4", 3, 8) / 65536 for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
    return _tone_curve(tags[b"gTRC"]), np.transpose(primaries)


def _tags(icc: bytes) -> dict[bytes, bytes]:
    count = min(int.from_bytes(icc[128:132]), (len(icc) - 132) // 12, 100)
    table = (struct.unpack_from(">4sII", icc, 132 + 12 * index) for index in range(count))
    return {name: icc[start : start + size] for name, start, size in table}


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


def _text(text: str) -> bytes:
    encoded = text.encode("utf-16-be")
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(encoded), 28) + encoded + bytes(len(encoded) % 4)


def _fixed(*values: float) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))
