"""Pixel arrays: height x width x channels, RGB or grey, as uint8, uint16, or float32 in 0..1."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from lle.base.errors import LleError

Pixels = NDArray[Any]

MAX_PIXELS = 300_000_000
LUMA = (0.299, 0.587, 0.114)
KNEE = 0.5
DEPTHS = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "float32": cv2.CV_32F}


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise LleError(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def white(dtype: DTypeLike) -> int:
    """The value of full brightness."""
    return {"uint8": 255, "uint16": 65535}.get(np.dtype(dtype).name, 1)


def to_float(pixels: Pixels) -> Pixels:
    return np.multiply(pixels, 1 / white(pixels.dtype), dtype=np.float32)


def to_depth(pixels: Pixels, dtype: DTypeLike) -> Pixels:
    """Rescale to another type, rounding and clipping."""
    if pixels.dtype == dtype and white(dtype) > 1:
        return pixels
    scaled = np.multiply(pixels, white(dtype) / white(pixels.dtype), dtype=np.float32)
    if white(dtype) > 1:
        np.rint(scaled, out=scaled)
    return scaled.clip(0, white(dtype), out=scaled).astype(dtype, copy=False)


def looked_up(table: Pixels, levels: Pixels) -> Pixels:
    """`table[levels]` for 8 or 16 bits, in a ninth of the time."""
    return cv2.LUT(levels, np.ascontiguousarray(table)).reshape(levels.shape)


def rescaled(pixels: Pixels, gain: float, dtype: DTypeLike) -> Pixels:
    """Times `gain` in one pass, rounded and clipped if `dtype` holds whole numbers."""
    rows = pixels.reshape(len(pixels), -1)
    return cv2.addWeighted(rows, gain, rows, 0, 0, dtype=DEPTHS[np.dtype(dtype).name]).reshape(pixels.shape)


def to_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    conversion = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}.get(pixels.shape[2])
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def checked(array: Pixels) -> Pixels:
    """A caller's array as height x width x channels in one of our three types; alpha may be the last channel."""
    try:
        array = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LleError(f"expected an array of pixels, not this {type(array).__name__}") from error
    if array.ndim not in (2, 3) or not array.size or np.atleast_3d(array).shape[2] > 4:
        raise LleError(f"expected height x width, with up to 4 channels last, not the shape {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        return np.atleast_3d(array.astype(np.float32, copy=False))
    array = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in (np.uint8, np.uint16):
        raise LleError(f"expected uint8, uint16, or floats in 0..1, but this {array.dtype} array is none of them")
    return np.atleast_3d(array)


def as_rgb8(array: Pixels) -> Pixels:
    """What metrics and matching work on. Alpha is left out."""
    pixels = checked(array)
    return to_rgb(to_depth(np.ascontiguousarray(pixels[..., : 1 if pixels.shape[2] < 3 else 3]), np.uint8))


def peak(pixels: Pixels) -> Pixels:
    """The largest channel of each pixel; much faster than `max(axis=2)`."""
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., pixels.shape[2] // 2]), pixels[..., -1])


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    """Averaged when it shrinks, cubic when it grows."""
    shrinks = width * height <= pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def shrunk(pixels: Pixels, most_pixels: float) -> Pixels:
    """The same picture, scaled down if it has more than `most_pixels`."""
    height, width = pixels.shape[:2]
    scale = (most_pixels / (height * width)) ** 0.5
    return pixels if scale >= 1 else resized(pixels, max(1, int(width * scale)), max(1, int(height * scale)))


def sampled(pixels: Pixels, side: int = 200) -> Pixels:
    """Every n-th pixel, so that about `side` squared are left: enough to measure light by."""
    step = max(1, int((pixels.shape[0] * pixels.shape[1]) ** 0.5 / side))
    return np.ascontiguousarray(pixels[::step, ::step])


def stops_between(before: Pixels, after: Pixels) -> float:
    """By how much the light of the mean level has risen."""
    first, second = srgb_to_linear(np.array([each.mean() / white(each.dtype) for each in (before, after)])) + 1e-6
    return float(np.log2(second / first))


def exposed_light(light: Pixels, stops: float) -> Pixels:
    """A plain gain up to `KNEE`. Above it, the gain eases off, so that white stays white."""
    if (gain := 2**stops) <= 1:
        return light * gain
    over = ((light * gain - KNEE) / (gain - KNEE)).clip(0)
    return np.minimum(light * gain, KNEE) + (1 - KNEE) * rolled_off(over, (gain - KNEE) / (1 - KNEE))


def rolled_off(levels: Any, gain: Any) -> Any:
    """A gain at black that eases off, so that white stays white. For arrays and tensors alike."""
    return gain * levels / (1 + (gain - 1) * levels)


def srgb_to_linear(values: Pixels) -> Pixels:
    return np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)


def linear_to_srgb(light: Pixels) -> Pixels:
    light = light.clip(0, 1)
    return np.where(light > 0.0031308, 1.055 * np.maximum(light, 0.003) ** (1 / 2.4) - 0.055, light * 12.92)
