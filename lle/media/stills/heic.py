"""HEIC, at 8 to 12 bits."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.pixels import check_size
from lle.media.picture import Picture
from lle.media.profiles import profile_of_code_points
from lle.media.stills import plain
from lle.media.stills.decoded import GAIN_MAP, picture_of, unpremultiplied

QUALITY = 80  # on x265's scale this is visually lossless
CLIP_MARKS = (b"mpvd\0\0\0", b"MotionPhoto_Data")  # Google's box, and Samsung's


def decode(data: bytes) -> Picture:
    file = _library().open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*file.size)
    if len(file) > 1:
        raise LleError(f"it holds {len(file)} pictures; save each as its own file")
    pixels, metadata = np.atleast_3d(np.array(file)), plain.metadata_of(file.info)
    if tags := file.info.get("nclx_profile"):
        primaries, transfer = tags["color_primaries"], tags["transfer_characteristics"]
        metadata = replace(metadata, icc=profile_of_code_points(primaries, transfer, metadata.icc, pixels.shape[2] < 3))
    if pixels.dtype == np.uint16:
        pixels |= pixels >> file.info["bit_depth"]  # so that white is 65535
    pixels = unpremultiplied(pixels) if file.premultiplied_alpha else pixels
    # libheif has turned it.
    return picture_of(pixels, metadata, orientation=None, lossy=True, lost=_companions(file.info, data))


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes:
    pixels = picture.stacked()
    height, width, channels = pixels.shape
    mode = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels] + (";16" if pixels.dtype == np.uint16 else "")
    options = plain.save_options(picture.metadata) | {
        "quality": quality or QUALITY,
        "enc_params": {"preset": "ultrafast"},
    }
    if exact and not quality:
        options |= {"quality": -1} | ({} if picture.is_grey else {"chroma": 444, "matrix_coefficients": 0})
    buffer = io.BytesIO()
    _library().encode(mode, (width, height), pixels.tobytes(), buffer, **options)
    return buffer.getvalue()


def _companions(info: dict[str, Any], data: bytes) -> list[str]:
    kinds = [name.rpartition(":")[2] for name in info.get("aux", ())]
    found = [GAIN_MAP if "gainmap" in kind else f"its {kind} picture" for kind in kinds]
    found += [GAIN_MAP] * (b"tmap" in data[:64]) + ["its depth map"] * bool(info.get("depth_images"))
    found += [f"its {block['type'].strip()} metadata" for block in info.get("metadata", ())]
    return found + ["its motion clip"] * any(mark in data for mark in CLIP_MARKS)


def _library() -> Any:
    return require("pillow_heif", "heic", "HEIC")
