"""AVIF, at 8 to 12 bits."""

import struct

import cv2
import numpy as np
from PIL import Image

from lle.errors import LleError
from lle.media.colour import profile_of_code_points
from lle.media.picture import Picture
from lle.media.pillow import decode_with_opencv, orientation_of, picture_of, pixels_of, swap_red_and_blue
from lle.pixels import to_rgb

BRANDS = (b"avif", b"avis")
QUALITY, LOSSLESS = 90, 100


def decode(image: Image.Image, data: bytes) -> Picture:
    header, info = data.partition(b"mdat")[0], image.info
    if tags := header.partition(b"colrnclx")[2]:
        primaries, transfer = struct.unpack_from(">HH", tags)
        info["icc_profile"] = profile_of_code_points(primaries, transfer, info.get("icc_profile"))
    flags = header.partition(b"av1C")[2][2]
    if flags & 0x40:  # Pillow would cut these to 8 bits
        bits = 12 if flags & 0x20 else 10
        pixels = decode_with_opencv(data) << (16 - bits)
        pixels |= pixels >> bits
    else:
        pixels = pixels_of(image)
    return picture_of(pixels, info, orientation_of(image), lossy=True)


def encode(picture: Picture, exact: bool) -> bytes:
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
    options = [cv2.IMWRITE_AVIF_QUALITY, LOSSLESS if exact else QUALITY, cv2.IMWRITE_AVIF_DEPTH, bits]
    stored = swap_red_and_blue(pixels >> (8 * pixels.itemsize - bits))
    done, encoded = cv2.imencodeWithMetadata(".avif", stored, list(present), list(present.values()), options)
    if not done:
        raise LleError("the AVIF encoder refused the picture; use --format png")
    return encoded.tobytes()
