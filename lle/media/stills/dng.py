"""What a DNG asks of its reader and LibRaw leaves undone (DNG 1.7, chapters 4 and 7)."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from lle.base.pixels import Pixels

BASELINE_EXPOSURE, BASELINE_EXPOSURE_OFFSET, OPCODES_ON_SENSOR_DATA = 50730, 51109, 51009
GAIN_MAP = 9
MOST_STOPS, MOST_GAIN = 6, 64


class GainMap(NamedTuple):
    """Gains for every `pitch`-th row and column of an area, on a grid that is placed in shares of the picture."""

    area: tuple[int, int, int, int]  # top, left, bottom, right
    planes: range
    pitch: tuple[int, int]
    spacing: tuple[float, float]
    origin: tuple[float, float]
    gains: Pixels  # rows x columns x planes


def baseline_exposure(first_page: Any) -> float:
    """In stops."""
    fractions = (first_page.tags.valueof(tag, (0, 1)) for tag in (BASELINE_EXPOSURE, BASELINE_EXPOSURE_OFFSET))
    return float(np.clip(sum(above / below for above, below, *_ in fractions if below), -MOST_STOPS, MOST_STOPS))


def gain_maps(sensor_page: Any) -> Iterator[GainMap]:
    """Opcodes are big-endian in every file."""
    opcodes, position = bytes(sensor_page.tags.valueof(OPCODES_ON_SENSOR_DATA, b"")), 4
    for _ in range(int.from_bytes(opcodes[:4])):
        kind, _, _, size = struct.unpack_from(">4I", opcodes, position)
        if kind == GAIN_MAP:
            values = struct.unpack_from(">10I4dI", opcodes, position + 16)
            (plane, planes), shape = values[4:6], (*values[8:10], values[14])
            gains = np.frombuffer(opcodes, ">f4", np.prod(shape), position + 16 + 76).reshape(shape)
            gains = np.nan_to_num(gains.astype(np.float32), nan=1).clip(0, MOST_GAIN)
            yield GainMap(values[:4], range(plane, plane + planes), values[6:8], values[10:12], values[12:14], gains)
        position += 16 + size


def even_out_shading(raw: Any, maps: list[GainMap]) -> int:
    """Changes rawpy's sensor data in place, and returns its new range from black to white.

    The levels are spread over 16 bits on the way, so that rounding them again loses nothing.
    """
    sensor, white = np.atleast_3d(raw.raw_image_visible), raw.white_level
    blacks = np.array(raw.black_level_per_channel, np.float32)
    spread = max(1, int((65535 - blacks.max()) // (white - blacks.min())))
    black = blacks[raw.raw_colors_visible][..., None] if sensor.shape[2] == 1 else blacks
    light = (sensor - black) * spread
    for each in maps:
        top, left, bottom, right = each.area
        part = light[top : bottom : each.pitch[0], left : right : each.pitch[1]]
        for number, plane in enumerate(each.planes[: max(0, light.shape[2] - each.planes.start)] if part.size else ()):
            gains = each.gains[..., min(number, each.gains.shape[2] - 1)]
            part[..., plane] *= _sampled(gains, each, part.shape, light.shape)
    span = int((white - blacks.min()) * spread)
    sensor[:] = (np.minimum(light, span) + black).round().clip(0)
    return span


def _sampled(gains: Pixels, grid: GainMap, part: tuple[int, ...], picture: tuple[int, ...]) -> Pixels:
    """Bilinear, at the middles of the pixels."""
    steps, starts = [], []
    for axis in (0, 1):
        spacing = grid.spacing[axis] or 1
        steps.append(grid.pitch[axis] / picture[axis] / spacing)
        starts.append(((grid.area[axis] + 0.5) / picture[axis] - grid.origin[axis]) / spacing)
    matrix = np.array([[steps[1], 0, starts[1]], [0, steps[0], starts[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(gains, matrix, (part[1], part[0]), flags=flags, borderMode=cv2.BORDER_REPLICATE)
