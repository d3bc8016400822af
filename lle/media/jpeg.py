"""JPEG, and the first picture of an MPO."""

import struct
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from lle.media.picture import Metadata, Picture
from lle.media.pillow import (
    IPTC_RESOURCE,
    decode_with_opencv,
    encode_with_pillow,
    orientation_of,
    picture_of,
    pixels_of,
    save_options,
)
from lle.pixels import Pixels

QUALITY = 95
START, END = b"\xff\xd8", b"\xff\xd9"
START_OF_SCAN, ADOBE_COLOUR, COMMENT = 0xDA, 0xEE, 0xFE


def decode(image: Image.Image, data: bytes) -> Picture:
    orientation = orientation_of(image)
    if image.mode == "CMYK":
        return picture_of(pixels_of(image), image.info, orientation, lossy=True)
    picture = picture_of(_pixels(data, grey=image.mode == "L"), image.info, orientation, lossy=True)
    return picture if orientation in range(2, 9) else replace(picture, jpeg=data)


def encode(picture: Picture, exact: bool) -> bytes:
    """An unchanged picture keeps its compressed data, and so loses nothing."""
    if picture.jpeg:
        kept = _with_metadata(picture.jpeg, picture.metadata)
        if np.array_equal(np.atleast_3d(_pixels(kept, picture.is_grey)), picture.colour):
            return kept
    quality = 100 if exact else QUALITY
    return encode_with_pillow(picture.colour, "JPEG", quality=quality, subsampling=0, **_options(picture.metadata))


def _pixels(data: bytes, grey: bool) -> Pixels:
    # OpenCV decodes twice as fast as Pillow.
    flags = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB
    return decode_with_opencv(data, flags | cv2.IMREAD_IGNORE_ORIENTATION)


def _options(metadata: Metadata) -> dict[str, object]:
    options = save_options(metadata) | {"comment": metadata.comment}
    if not metadata.iptc:
        return options
    resource = struct.pack(">4sHHI", b"8BIM", IPTC_RESOURCE, 0, len(metadata.iptc)) + metadata.iptc
    content = b"Photoshop 3.0\0" + resource + bytes(len(resource) % 2)
    return options | {"extra": struct.pack(">HH", 0xFFED, len(content) + 2) + content}


def _with_metadata(data: bytes, metadata: Metadata) -> bytes:
    """The first picture in `data`, with no metadata but the given."""
    donor = encode_with_pillow(np.zeros((1, 1, 3), np.uint8), "JPEG", **_options(metadata))
    labels = [segment for segment in _header(donor)[0] if _is_metadata(segment)]
    header, scan = _header(data)
    tables = [segment for segment in header if not _is_metadata(segment)]
    return b"".join([START, *labels, *tables, scan.partition(END)[0], END])


def _header(data: bytes) -> tuple[list[bytes], bytes]:
    """The segments before the first scan, and all that follows."""
    segments, position = [], len(START)
    while (marker := data[position + 1]) != START_OF_SCAN:
        if data[position] != 0xFF or marker in (0x00, 0xFF):  # padding between segments
            position += 1
            continue
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4])
        segments.append(data[position:end])
        position = end
    return segments, data[position:]


def _is_metadata(segment: bytes) -> bool:
    return segment[1] == COMMENT or (0xE0 <= segment[1] <= 0xEF and segment[1] != ADOBE_COLOUR)
