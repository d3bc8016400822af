"""AVIF, at 8 to 12 bits."""

import struct
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from lle.base.errors import LleError
from lle.base.pixels import swap_red_and_blue, to_rgb
from lle.media.picture import Picture
from lle.media.profiles import profile_of_code_points
from lle.media.stills import plain
from lle.media.stills.decoded import GAIN_MAP, filled_to_type, orientation_of, picture_of

QUALITY, LOSSLESS = 90, 100


def decode(data: bytes) -> Picture:
    image, header = plain.opened(AvifImageFile, data), data.partition(b"mdat")[0]
    flags = header.partition(b"av1C")[2][2]
    pixels = filled_to_type(imagecodecs.avif_decode(data), 12 if flags & 0x20 else 10 if flags & 0x40 else 8)
    metadata = plain.metadata_of(image.info)  # Pillow has put the container's rotation into this EXIF
    if tags := header.partition(b"colrnclx")[2]:
        primaries, transfer = struct.unpack_from(">HH", tags)
        grey = np.atleast_3d(pixels).shape[2] < 3
        metadata = replace(metadata, icc=profile_of_code_points(primaries, transfer, metadata.icc, grey))
    return picture_of(pixels, metadata, orientation_of(metadata), lossy=True, lost=[GAIN_MAP] * (b"tmap" in header))


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes:
    """Through OpenCV, since Pillow writes neither 10 bits nor lossless AVIF."""
    pixels = picture.colour if picture.alpha is None else np.dstack([to_rgb(picture.colour), picture.alpha])
    bits = 10 if pixels.dtype == np.uint16 else 8
    metadata = picture.metadata
    blocks = {
        cv2.IMAGE_METADATA_EXIF: metadata.exif,
        cv2.IMAGE_METADATA_XMP: metadata.xmp,
        cv2.IMAGE_METADATA_ICCP: metadata.icc,
    }
    present = {kind: np.frombuffer(block, np.uint8) for kind, block in blocks.items() if block}
    options = [cv2.IMWRITE_AVIF_QUALITY, quality or (LOSSLESS if exact else QUALITY), cv2.IMWRITE_AVIF_DEPTH, bits]
    stored = swap_red_and_blue(pixels >> (8 * pixels.itemsize - bits))
    done, encoded = cv2.imencodeWithMetadata(".avif", stored, list(present), list(present.values()), options)
    if not done:
        raise LleError("the AVIF encoder refused the picture; use --format png")
    return encoded.tobytes()
