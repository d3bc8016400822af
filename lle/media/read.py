"""The one reader behind every command."""

import logging
from pathlib import Path

from lle.base.checks import as_path
from lle.base.errors import LleError, is_out_of_memory, reason
from lle.base.files import check_regular
from lle.base.pixels import MAX_PIXELS
from lle.media.formats import BRANDS, RAW_SUFFIXES, SIGNATURES, codec
from lle.media.picture import Picture, left_out
from lle.media.stills.decoded import DAMAGED

MOST_BYTES = 16 * MAX_PIXELS + 10**8  # uncompressed float RGBA, and metadata
CONTENT_CREDENTIALS = b"jumdc2pa"

for library in ("imagecodecs", "tifffile"):  # without a handler, their remarks on odd files would be printed
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_picture(path: Path | str) -> Picture:
    """Upright, at full depth and with its metadata. The content decides the format, except for RAW."""
    return read_file(as_path("path", path))[1]


def read_file(path: Path) -> tuple[bytes, Picture]:
    check_regular(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise LleError(f"it is larger than any picture within the limit of {MAX_PIXELS // 10**6} megapixels")
        data = path.read_bytes()
        picture = _decode(data, path.suffix)
    except Exception as error:  # each decoder reports damage in its own way
        is_plain = isinstance(error, LleError) or is_out_of_memory(error) or getattr(error, "errno", None)
        cause = reason(error) if is_plain else f"{DAMAGED} ({reason(error)})"
        raise LleError(f"cannot read {path}: {cause}") from error
    # They are a signature over the file's bytes, so no other file can carry them.
    return data, picture.noting(*left_out("its Content Credentials")) if CONTENT_CREDENTIALS in data else picture


def format_of(data: bytes, suffix: str) -> str | None:
    """From a file's first 40 bytes."""
    if suffix.lower() in RAW_SUFFIXES:  # by content, most would pass for a TIFF that holds a small preview
        return "raw"
    if name := next((name for name, signatures in SIGNATURES.items() if data.startswith(signatures)), None):
        return name
    if data[4:8] != b"ftyp":
        return None
    if any(brand in data[:40] for brand in BRANDS["avif"]):
        return "avif"
    return "heic" if data[8:12] in BRANDS["heic"] else None


def _decode(data: bytes, suffix: str) -> Picture:
    if not data:
        raise LleError("the file is empty")
    if (name := format_of(data, suffix)) is None:
        raise LleError("it is damaged, or not a picture in a format that lle reads")
    return codec(name, "decode")(data)
