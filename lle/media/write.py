"""Writing a picture in the format that its new name asks for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lle.errors import LleError, reason
from lle.files import write_file
from lle.media import avif, heic, jpeg, png, tiff
from lle.media.colour import in_srgb, with_profile_of_gamma
from lle.media.formats import FORMAT_OF_SUFFIX, STILL_FORMATS
from lle.media.picture import Metadata, Picture
from lle.media.pillow import encode_with_pillow, save_options
from lle.pixels import to_depth, white


def _encode_webp(picture: Picture, exact: bool) -> bytes:
    options = {"lossless": True, "quality": 20} if exact or not picture.lossy else {"quality": 95}
    return encode_with_pillow(picture.stacked(), "WEBP", exact=True, **options, **save_options(picture.metadata))


def _encode_bmp(picture: Picture, exact: bool) -> bytes:
    return encode_with_pillow(picture.colour, "BMP", **save_options(picture.metadata))


@dataclass(frozen=True)
class Writer:
    encode: Callable[[Picture, bool], bytes]
    deepest: type
    longest_side: int = 2**31 - 1
    alpha: bool = True
    grey_profile: bool = True
    rgb_profile: bool = True


WRITERS = {
    "jpeg": Writer(jpeg.encode, np.uint8, 65500, alpha=False),
    "png": Writer(png.encode, np.uint16, 10**6),
    "tiff": Writer(tiff.encode, np.float32),
    "webp": Writer(_encode_webp, np.uint8, 16383, grey_profile=False),
    "avif": Writer(avif.encode, np.uint16, 16384, grey_profile=False),
    "heic": Writer(heic.encode, np.uint16, 16384),
    "bmp": Writer(_encode_bmp, np.uint8, alpha=False, grey_profile=False, rgb_profile=False),
}


def write_picture(path: Path | str, picture: Picture, exact: bool = False) -> None:
    """Atomic. With `exact`, lossy formats use their lossless mode, or their highest quality if they have none."""
    path = Path(path)
    name = FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if name is None:
        raise LleError(f"cannot write {path}: lle writes {', '.join(STILL_FORMATS)}")
    try:
        encoded = WRITERS[name].encode(_fitted(picture, name), exact)
    except Exception as error:  # each encoder refuses in its own way
        raise LleError(f"cannot write {path}: {reason(error)}") from error
    write_file(path, encoded)


def without_metadata(picture: Picture) -> Picture:
    """The colours are converted to sRGB first, so that they survive the loss of their profile."""
    picture = in_srgb(picture)
    return replace(picture, metadata=Metadata(icc=picture.metadata.icc))


def _fitted(picture: Picture, name: str) -> Picture:
    """The picture as this format can hold it."""
    writer = WRITERS[name]
    if max(picture.colour.shape[:2]) > writer.longest_side:
        raise LleError(f"{name} holds at most {writer.longest_side} pixels a side; use --format tiff")
    if picture.alpha is not None and not writer.alpha:
        if picture.alpha.min() < white(picture.alpha.dtype):
            raise LleError(f"{name} cannot hold this picture's transparency; use --format png")
        picture = replace(picture, alpha=None)
    holds_profile = writer.grey_profile if picture.is_grey else writer.rgb_profile
    if name != "png":
        picture = with_profile_of_gamma(picture)
    if picture.metadata.icc and not holds_profile:
        picture = in_srgb(picture)
    if picture.colour.itemsize > np.dtype(writer.deepest).itemsize:
        alpha = None if picture.alpha is None else to_depth(picture.alpha, writer.deepest)
        picture = replace(picture, colour=to_depth(picture.colour, writer.deepest), alpha=alpha)
    return picture
