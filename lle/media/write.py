"""Writing a picture in the format that its new name asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lle.base.checks import as_path, check_quality, check_type
from lle.base.errors import LleError, reason
from lle.base.guard import Guard
from lle.base.outputs import Output
from lle.base.pixels import to_depth, white
from lle.media.colour import in_srgb, profile_of
from lle.media.formats import FORMAT_OF_SUFFIX, STILL_FORMATS, codec
from lle.media.metadata.carry import carried
from lle.media.picture import Metadata, Picture, left_out
from lle.media.stills import jpeg


@dataclass(frozen=True)
class Writer:
    deepest: type
    longest_side: int = 2**31 - 1
    alpha: bool = True
    grey_profile: bool = True
    rgb_profile: bool = True


WRITERS = {
    "jpeg": Writer(np.uint8, 65500, alpha=False),
    "png": Writer(np.uint16, 10**6),
    "tiff": Writer(np.float32),
    "webp": Writer(np.uint8, 16383, grey_profile=False),
    "avif": Writer(np.uint16, 16384, grey_profile=False),
    "heic": Writer(np.uint16, 16384),
    "bmp": Writer(np.uint8, alpha=False, grey_profile=False, rgb_profile=False),
}


def write_picture(path: Path | str, picture: Picture, exact: bool = False, quality: int | None = None) -> list[str]:
    """Replaces a file that exists. Returns a note for each thing that the file lacks."""
    check_type("picture", picture, Picture, "a Picture")
    check_quality(quality)
    output = Guard().file(as_path("path", path), replace=True)
    content, notes = encoded(output.name, picture, exact, quality=quality)
    output.write(content)
    return notes


def save_picture(output: Output, picture: Picture) -> None:
    output.write(encoded(output.name, picture)[0])


def encoded(
    path: Path, picture: Picture, exact: bool = False, strip_metadata: bool = False, quality: int | None = None
) -> tuple[bytes | bytearray, list[str]]:
    """With `exact` and no `quality`, lossy formats use their lossless mode, or their highest quality."""
    with _writer_for(path) as name:
        if name == "jpeg" and not strip_metadata and (original := jpeg.unchanged_file(picture)):
            return original, []
    fitted = fitted_for(path, picture, strip_metadata)
    with _writer_for(path) as name:
        return codec(name, "encode")(fitted, exact, quality), list(fitted.notes)


def fitted_for(path: Path, picture: Picture, strip_metadata: bool) -> Picture:
    with _writer_for(path) as name:
        return _fitted(_without_metadata(picture) if strip_metadata else picture, name)


@contextmanager
def _writer_for(path: Path) -> Iterator[str]:
    if (name := FORMAT_OF_SUFFIX.get(path.suffix.lower())) is None:
        raise LleError(f"cannot write {path}: lle writes {', '.join(STILL_FORMATS)}")
    try:
        yield name
    except Exception as error:  # each encoder refuses in its own way
        raise LleError(f"cannot write {path}: {reason(error)}") from error


def _without_metadata(picture: Picture) -> Picture:
    """The colours are converted to sRGB first, so that they survive the loss of their profile."""
    lost = left_out("its motion clip") if picture.metadata.motion_clip else ()
    return replace(in_srgb(picture), metadata=Metadata()).noting(*lost)


def _fitted(picture: Picture, name: str) -> Picture:
    """The picture as this format can hold it."""
    writer = WRITERS[name]
    if max(picture.colour.shape[:2]) > writer.longest_side:
        raise LleError(f"{name} holds at most {writer.longest_side} pixels a side; use --format tiff")
    if picture.alpha is not None and not writer.alpha:
        if picture.alpha.min() < white(picture.alpha.dtype):
            raise LleError(f"{name} cannot hold this picture's transparency; use --format png")
        picture = replace(picture, alpha=None)
    if name != "png":
        picture = replace(picture, metadata=replace(picture.metadata, icc=profile_of(picture)))
    if picture.metadata.icc and not (writer.grey_profile if picture.is_grey else writer.rgb_profile):
        picture = in_srgb(picture)
    if picture.colour.itemsize > np.dtype(writer.deepest).itemsize:
        alpha = None if picture.alpha is None else to_depth(picture.alpha, writer.deepest)
        picture = replace(picture, colour=to_depth(picture.colour, writer.deepest), alpha=alpha)
    metadata, notes = carried(picture.metadata, name)
    return replace(picture, metadata=metadata).noting(*notes)
