"""The one reader behind every command."""

import logging
from pathlib import Path
from pkgutil import resolve_name

from lle.base.checks import as_path
from lle.base.errors import LleError, is_out_of_memory, reason
from lle.base.files import check_regular
from lle.base.pixels import MAX_PIXELS
from lle.media.formats import RAW_SUFFIXES
from lle.media.picture import Picture, left_out
from lle.media.stills import avif, heic, jpeg, jpeg_xl, plain, png, raw, tiff, webp
from lle.media.stills.decoded import DAMAGED

MOST_BYTES = 16 * MAX_PIXELS + 10**8  # uncompressed float RGBA, and metadata
DECODERS = {
    (b"\xff\xd8\xff",): jpeg.decode,
    (b"RIFF",): webp.decode,
    (png.SIGNATURE,): png.decode,
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): tiff.decode,
    (jpeg_xl.CODESTREAM, jpeg_xl.CONTAINER): jpeg_xl.decode,
}
PILLOW_CLASSES = {
    b"BM": "PIL.BmpImagePlugin:BmpImageFile",
    b"GIF8": "PIL.GifImagePlugin:GifImageFile",
}
CONTENT_CREDENTIALS = b"jumdc2pa"

for library in ("imagecodecs", "tifffile"):  # without a handler, their remarks on odd files would be printed
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_picture(path: Path | str) -> Picture:
    """Upright, at full depth and with its metadata. The content decides the format, except for RAW."""
    path = as_path("path", path)
    check_regular(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise LleError(f"it is larger than any picture within the limit of {MAX_PIXELS // 10**6} megapixels")
        data = path.read_bytes()
        picture = _decode(data, path.suffix.lower())
    except Exception as error:  # each decoder reports damage in its own way
        is_plain = isinstance(error, LleError) or is_out_of_memory(error) or getattr(error, "errno", None)
        cause = reason(error) if is_plain else f"{DAMAGED} ({reason(error)})"
        raise LleError(f"cannot read {path}: {cause}") from error
    # They are a signature over the file's bytes, so no other file can carry them.
    return picture.noting(*left_out("its Content Credentials")) if CONTENT_CREDENTIALS in data else picture


def _decode(data: bytes, suffix: str) -> Picture:
    if not data:
        raise LleError("the file is empty")
    if suffix in RAW_SUFFIXES:  # by content, most would pass for a TIFF that holds a small preview
        return raw.decode(data)
    for signatures, decode in DECODERS.items():
        if data.startswith(signatures):
            return decode(data)
    for signature, name in PILLOW_CLASSES.items():
        if data.startswith(signature):
            return plain.decode(resolve_name(name), data)
    if data[4:8] == b"ftyp" and any(brand in data[:40] for brand in avif.BRANDS):
        return avif.decode(data)
    if data[4:8] == b"ftyp" and data[8:12] in heic.BRANDS:
        return heic.decode(data)
    raise LleError("it is damaged, or not a picture in a format that lle reads")
