"""BMP and GIF, and what other formats need of Pillow."""

import io
from pkgutil import resolve_name
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from lle.base.errors import LleError
from lle.base.pixels import Pixels, check_size
from lle.media.metadata import exif
from lle.media.picture import Metadata, Picture
from lle.media.stills.decoded import picture_of


def opened(kind: type[ImageFile.ImageFile], data: bytes) -> ImageFile.ImageFile:
    """Through the format's own class, since `Image.open` applies a global limit that is under a phone's 200 MP."""
    image = kind(io.BytesIO(data))
    check_size(*image.size)
    check_still(getattr(image, "n_frames", 1))
    return image


def check_still(frames: int) -> None:
    if frames > 1:
        raise LleError(f"it is an animation of {frames} frames; save it as a video or as single pictures")


def decode(class_name: str, data: bytes) -> Picture:
    image = opened(resolve_name(class_name), data)
    return picture_of(_pixels_of(image), metadata_of(image.info), orientation=None)


def decode_bmp(data: bytes) -> Picture:
    return decode("PIL.BmpImagePlugin:BmpImageFile", data)


def decode_gif(data: bytes) -> Picture:
    return decode("PIL.GifImagePlugin:GifImageFile", data)


def encode_bmp(picture: Picture, exact: bool, quality: int | None) -> bytes:
    return encoded(picture, "BMP")


def _pixels_of(image: Image.Image) -> Pixels:
    """8-bit grey or RGB, with alpha if there is any."""
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def metadata_of(info: dict[Any, Any]) -> Metadata:
    return Metadata(
        icc=info.get("icc_profile"),
        exif=info.get("exif"),
        xmp=info.get("xmp"),
        comment=info.get("comment"),
        dpi=info.get("dpi"),
    )


def save_options(metadata: Metadata) -> dict[str, Any]:
    options = {
        "icc_profile": metadata.icc,
        "exif": metadata.exif and exif.PREFIX + metadata.exif,
        "xmp": metadata.xmp,
        "dpi": metadata.dpi,
    }
    return {name: value for name, value in options.items() if value}


def encoded(picture: Picture, format_name: str, **options: Any) -> bytes:
    buffer, pixels = io.BytesIO(), picture.stacked()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(buffer, format_name, **options, **save_options(picture.metadata))
    return buffer.getvalue()
