"""WebP, lossy and lossless."""

import struct
from collections.abc import Iterator

import imagecodecs

from lle.media.picture import Metadata, Picture
from lle.media.stills import plain
from lle.media.stills.decoded import orientation_of, picture_of

QUALITY = 95


def decode(data: bytes) -> Picture:
    """Its sides have 14 bits, so no picture is over the limit."""
    chunks = list(_chunks(data))
    found = dict(chunks)
    frames = sum(kind == b"ANMF" for kind, _ in chunks)
    plain.check_still(frames)
    metadata = Metadata(icc=found.get(b"ICCP"), exif=found.get(b"EXIF"), xmp=found.get(b"XMP "))
    pixels = imagecodecs.webp_decode(data, index=0)
    return picture_of(pixels, metadata, orientation_of(metadata), lossy=b"VP8L" not in found)


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes:
    is_lossless = not quality and (exact or not picture.lossy)
    options = {"lossless": True, "quality": 20} if is_lossless else {"quality": quality or QUALITY}
    return plain.encoded(picture, "WEBP", exact=True, **options)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 12
    while position + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, position)
        yield kind, data[position + 8 : position + 8 + size]
        position += 8 + size + size % 2
