"""Reading JPEG XL."""

from collections.abc import Iterator

import imagecodecs
import numpy as np

from lle.base.errors import LleError
from lle.base.pixels import check_size
from lle.media.formats import SIGNATURES
from lle.media.picture import Metadata, Picture
from lle.media.profiles import profile_unless_srgb
from lle.media.stills import jpeg
from lle.media.stills.decoded import GAIN_MAP, filled_to_type, picture_of, unpremultiplied
from lle.media.stills.jpeg_xl_header import read_header

CODESTREAM, CONTAINER = SIGNATURES["jpeg_xl"]
FLOAT_OVERSHOOT = 1.1  # lossy coding leaves floats a little outside 0..1


def decode(data: bytes) -> Picture:
    boxes = list(_boxes(data)) if data.startswith(CONTAINER) else [(b"jxlc", data)]
    found = dict(boxes)
    header = read_header(found.get(b"jxlc") or b"".join(content[4:] for kind, content in boxes if kind == b"jxlp"))
    check_size(header.width, header.height)
    if b"jbrd" in found:  # a repacked JPEG, which comes back byte for byte
        return jpeg.decode(bytes(imagecodecs.jpegxl_decode_jpeg(data)))
    if header.is_animation:
        raise LleError("it is an animation; save it as a video or as single pictures")
    if header.has_profile or header.other_channels:
        cause = "an embedded ICC profile" if header.has_profile else "further channels"
        raise LleError(f"lle cannot read JPEG XL with {cause}; convert it to PNG first, as with djxl")
    pixels = np.atleast_3d(imagecodecs.jpegxl_decode(data))
    if pixels.dtype.kind != "f":
        pixels = filled_to_type(pixels, header.bits)
    elif pixels.max() <= FLOAT_OVERSHOOT:
        pixels = pixels.astype(np.float32).clip(0, 1)
    else:
        raise LleError(f"it is an HDR picture, with values up to {pixels.max():.4g}; export it as SDR first")
    block = found.get(b"Exif", b"")
    metadata = Metadata(
        icc=profile_unless_srgb(header.curve, header.chromaticities, grey=pixels.shape[2] < 3),
        exif=block[4 + int.from_bytes(block[:4]) :],
        xmp=found.get(b"xml "),
    )
    pixels = unpremultiplied(pixels) if header.is_premultiplied else pixels
    return picture_of(pixels, metadata, None, header.is_lossy, lost=[GAIN_MAP] * (b"jhgm" in found))


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        size, kind, start = int.from_bytes(data[position : position + 4]), data[position + 4 : position + 8], 8
        if size == 1:
            size, start = int.from_bytes(data[position + 8 : position + 16]), 16
        end = position + size if size >= start else len(data)
        content = data[position + start : end]
        yield (content[:4], bytes(imagecodecs.brotli_decode(content[4:]))) if kind == b"brob" else (kind, content)
        position = end
