"""HEIC, at 8 to 12 bits."""

import io
from typing import Any

import numpy as np

from lle.errors import LleError
from lle.extras import require
from lle.media.colour import profile_of_code_points
from lle.media.picture import Picture
from lle.media.pillow import picture_of, save_options
from lle.pixels import check_size

BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
QUALITY = 80  # on x265's scale this is visually lossless


def decode(data: bytes) -> Picture:
    file = _library().open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*file.size)
    if len(file) > 1:
        raise LleError(f"it holds {len(file)} pictures; save each as its own file")
    info = dict(file.info)
    if tags := info.get("nclx_profile"):
        code_points = tags["color_primaries"], tags["transfer_characteristics"]
        info["icc_profile"] = profile_of_code_points(*code_points, info.get("icc_profile"))
    pixels = np.array(file)
    if pixels.dtype == np.uint16:
        pixels |= pixels >> info["bit_depth"]  # so that white is 65535
    return picture_of(pixels, info, orientation=None, lossy=True)  # libheif has turned it


def encode(picture: Picture, exact: bool) -> bytes:
    pixels = picture.stacked()
    height, width, channels = pixels.shape
    mode = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels] + (";16" if pixels.dtype == np.uint16 else "")
    options = save_options(picture.metadata) | {"quality": QUALITY, "enc_params": {"preset": "veryfast"}}
    if exact:
        options |= {"quality": -1} | ({} if picture.is_grey else {"chroma": 444, "matrix_coefficients": 0})
    buffer = io.BytesIO()
    _library().encode(mode, (width, height), pixels.tobytes(), buffer, **options)
    return buffer.getvalue()


def _library() -> Any:
    return require("pillow_heif", "heic", "HEIC")
