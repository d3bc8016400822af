"""The one reader behind every command."""

import io
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from lle.errors import LleError, reason
from lle.media import avif, heic, jpeg, png, raw, tiff
from lle.media.formats import RAW_SUFFIXES
from lle.media.picture import Picture
from lle.media.pillow import DAMAGED, orientation_of, picture_of, pixels_of
from lle.pixels import MAX_PIXELS, check_size

PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF")
MOST_BYTES = 16 * MAX_PIXELS + 10**8  # uncompressed float RGBA, and metadata

Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit would refuse a 200-megapixel phone photo


def read_picture(path: Path | str) -> Picture:
    """Upright, at full depth and with its metadata. The content decides the format, except for RAW."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise LleError("it is not a regular file")
        if path.stat().st_size > MOST_BYTES:
            raise LleError(f"it is larger than any picture within the limit of {MAX_PIXELS // 10**6} megapixels")
        return _decode(path.read_bytes(), path.suffix.lower())
    except UnidentifiedImageError as error:
        raise LleError(f"cannot read {path}: it is damaged, or not a picture in a format that lle reads") from error
    except Image.DecompressionBombError as error:
        raise LleError(f"cannot read {path}: it is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (LleError, OSError, MemoryError) as error:
        raise LleError(f"cannot read {path}: {reason(error)}") from error
    except Exception as error:  # each decoder reports damage in its own way
        raise LleError(f"cannot read {path}: {DAMAGED} ({reason(error)})") from error


def _decode(data: bytes, suffix: str) -> Picture:
    if not data:
        raise LleError("the file is empty")
    if suffix in RAW_SUFFIXES:  # by content, most would pass for a TIFF that holds a small preview
        return raw.decode(data)
    if data.startswith(tiff.SIGNATURES):
        return tiff.decode(data)
    if data[4:8] == b"ftyp" and data[8:12] in heic.BRANDS and not any(brand in data[:40] for brand in avif.BRANDS):
        return heic.decode(data)
    image = Image.open(io.BytesIO(data), formats=PILLOW_FORMATS)
    check_size(*image.size)
    if image.format in ("JPEG", "MPO"):
        return jpeg.decode(image, data)
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise LleError(f"it is an animation of {frames} frames; save it as a video or as single pictures")
    if image.format == "PNG":
        return png.decode(image, data)
    if image.format == "AVIF":
        return avif.decode(image, data)
    lossy = image.format == "WEBP" and b"VP8L" not in data[: data.find(b"VP8 ")]
    return picture_of(pixels_of(image), image.info, orientation_of(image), lossy)
