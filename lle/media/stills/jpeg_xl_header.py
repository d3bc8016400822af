"""The header of a JPEG XL codestream (ISO/IEC 18181-1, annexes D and E), which imagecodecs does not pass on."""

from dataclasses import dataclass

from lle.media import profiles

RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
ALPHA, SPOT_COLOUR, MOSAIC = 0, 2, 5
GREY, XYB, CUSTOM = 1, 2, 2

Choice = tuple[int, int]  # bits to read, and what to add


@dataclass
class Header:
    width: int
    height: int
    is_animation: bool = False
    bits: int = 8
    other_channels: int = 0  # than colour and one alpha
    is_premultiplied: bool = False
    is_lossy: bool = True
    has_profile: bool = False
    curve: profiles.Curve = profiles.SRGB_CURVE
    chromaticities: tuple[float, ...] = profiles.SRGB


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value = int.from_bytes(data, "little")

    def take(self, count: int = 1) -> int:
        taken, self._value = self._value & ((1 << count) - 1), self._value >> count
        return taken

    def choose(self, *choices: Choice) -> int:
        count, offset = choices[self.take(2)]
        return self.take(count) + offset

    def enum(self) -> int:
        return self.choose((0, 0), (0, 1), (4, 2), (6, 18))

    def point(self) -> tuple[float, float]:
        x, y = (self.choose((19, 0), (19, 1 << 19), (20, 1 << 20), (21, 1 << 21)) for _ in range(2))
        return tuple((-(value + 1) // 2 if value % 2 else value // 2) / 1e6 for value in (x, y))  # type: ignore[return-value]


def read_header(codestream: bytes) -> Header:
    bits = _Bits(codestream[2:4096])
    header = Header(*_size(bits))
    if bits.take():  # all else is the default
        return header
    if bits.take():
        bits.take(3)  # the orientation, which the decoder applies
        if bits.take():
            _size(bits)
        if bits.take():
            _skip_preview_size(bits)
        if bits.take():
            return Header(header.width, header.height, is_animation=True)
    header.bits = _depth(bits)
    bits.take()
    channels = [_channel(bits) for _ in range(bits.choose((0, 0), (0, 1), (4, 2), (12, 1)))]
    header.other_channels = len(channels) - any(kind == ALPHA for kind, _ in channels)
    header.is_premultiplied = any(premultiplied for _, premultiplied in channels)
    header.is_lossy = bool(bits.take())
    if not bits.take():
        _read_colours(bits, header)
    return header


def _size(bits: _Bits) -> tuple[int, int]:
    is_small = bits.take()

    def side() -> int:
        return 8 * (bits.take(5) + 1) if is_small else bits.choose((9, 1), (13, 1), (18, 1), (30, 1))

    height, ratio = side(), bits.take(3)
    return height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1] if ratio else side(), height


def _skip_preview_size(bits: _Bits) -> None:
    choices = ((0, 16), (0, 32), (5, 1), (9, 33)) if bits.take() else ((6, 1), (8, 65), (10, 321), (12, 1345))
    bits.choose(*choices)
    if not bits.take(3):
        bits.choose(*choices)


def _depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.choose((0, 8), (0, 10), (0, 12), (6, 1))
    depth = bits.choose((0, 32), (0, 16), (0, 24), (6, 1))
    bits.take(4)
    return depth


def _channel(bits: _Bits) -> tuple[int, bool]:
    """Its kind, and whether the colour is premultiplied by it."""
    if bits.take():
        return ALPHA, False
    kind = bits.enum()
    _depth(bits)
    bits.choose((0, 0), (0, 3), (0, 4), (3, 1))
    bits.take(8 * bits.choose((0, 0), (4, 0), (5, 16), (10, 48)))
    if kind == MOSAIC:
        bits.choose((0, 1), (2, 0), (4, 3), (8, 19))
    return kind, bool(bits.take({ALPHA: 1, SPOT_COLOUR: 64}.get(kind, 0))) and kind == ALPHA


def _read_colours(bits: _Bits, header: Header) -> None:
    header.has_profile, model = bool(bits.take()), bits.enum()
    if header.has_profile or model == XYB:
        header.has_profile = True
        return
    white = bits.enum()
    point = bits.point() if white == CUSTOM else {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}.get(white, profiles.D65)
    primaries = 1 if model == GREY else bits.enum()
    if primaries == CUSTOM:
        header.chromaticities = (*point, *bits.point(), *bits.point(), *bits.point())
    else:
        header.chromaticities = (*point, *profiles.CHROMATICITIES[primaries][2:])
    has_gamma = bits.take()
    header.curve = profiles.gamma_curve(1e7 / bits.take(24)) if has_gamma else profiles.curve_of_code_point(bits.enum())
