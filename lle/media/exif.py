"""Bringing EXIF and XMP in line with upright, changed pixels."""

import re
import struct
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from lle.pixels import Pixels

Tag = ExifTags.Base
PREFIX = b"Exif\0\0"
# Of a TIFF or RAW file's first directory, the tags that describe the photo and not how its pixels are stored.
DESCRIPTIVE = (
    *(Tag.DocumentName, Tag.ImageDescription, Tag.Make, Tag.Model, Tag.Software, Tag.DateTime, Tag.Artist),
    *(Tag.HostComputer, Tag.Copyright, Tag.Rating, Tag.RatingPercent, Tag.XPTitle, Tag.XPComment, Tag.XPAuthor),
    *(Tag.XPKeywords, Tag.XPSubject),
)
# Previews, gain maps and embedded clips, none of which is carried over.
STALE_XMP = (
    rb"(?:xmp:Thumbnails|xap:Thumbnails|xmpNote:HasExtendedXMP|G?Container:Directory|hdrgm:\w+|HDRGainMap:\w+"
    rb"|G?Camera:(?:MotionPhoto|MicroVideo)\w*)"
)


def upright(pixels: Pixels, orientation: object) -> Pixels:
    """Apply an EXIF orientation. Values outside 2..8 change nothing."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def refreshed_exif(exif: bytes | None, width: int, height: int) -> bytes | None:
    """Orientation 1, the upright size and no thumbnail. Patched in place, so that maker notes keep their offsets."""
    if not exif or not exif.removeprefix(PREFIX).startswith((b"II*\0", b"MM\0*")):
        return None
    block = _Block(exif.removeprefix(PREFIX))
    with suppress(struct.error):  # damaged EXIF is kept as far as it could be mended
        first, end = block.directory(block.long(4))
        block.set(first, Tag.Orientation, 1)
        previews = block.long(end)
        block.data[end : end + 4] = bytes(4)
        if previews:
            block.erase_thumbnail(block.directory(previews)[0])
        if Tag.ExifOffset in first:
            details, _ = block.directory(block.long(first[Tag.ExifOffset] + 8))
            block.set(details, Tag.ExifImageWidth, width)
            block.set(details, Tag.ExifImageHeight, height)
    return bytes(block.data)


def descriptive_exif(tags: Image.Exif) -> Image.Exif:
    """The part of `tags` that can move between a TIFF directory and an EXIF block."""
    kept = Image.Exif()
    kept.update({tag: _as_stored(tags[tag]) for tag in DESCRIPTIVE if tag in tags})
    for directory in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        entries = {tag: _as_stored(value) for tag, value in tags.get_ifd(directory).items()}
        entries.pop(Tag.ExifInteroperabilityOffset, None)
        if entries:
            kept[directory] = entries
    return kept


def _as_stored(value: object) -> object:
    """Pillow reads text as Latin-1 but writes ASCII, which would turn a name or a copyright sign into "?"."""
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def refreshed_xmp(xmp: bytes | str | None) -> bytes | None:
    if not xmp:
        return None
    text = xmp.encode() if isinstance(xmp, str) else bytes(xmp)
    text = re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>1", text)
    text = re.sub(rb"<(" + STALE_XMP + rb")\b(?:[^>]*/>|.*?</\1>)", b"", text, flags=re.DOTALL)
    return re.sub(rb"\s" + STALE_XMP + rb"=(?:\"[^\"]*\"|'[^']*')", b"", text)


class _Block:
    """The bytes of a TIFF structure."""

    def __init__(self, data: bytes) -> None:
        self.data = bytearray(data)
        self.order = "<" if data.startswith(b"II") else ">"

    def short(self, offset: int) -> int:
        return struct.unpack_from(self.order + "H", self.data, offset)[0]

    def long(self, offset: int) -> int:
        return struct.unpack_from(self.order + "I", self.data, offset)[0]

    def directory(self, start: int) -> tuple[dict[int, int], int]:
        """Where each tag's entry is, and where the link to the next directory is."""
        end = start + 2 + 12 * self.short(start)
        return {self.short(entry): entry for entry in range(start + 2, end, 12)}, end

    def set(self, entries: dict[int, int], tag: int, value: int) -> None:
        if tag in entries:
            kind, layout = (3, "HIHxx") if value < 65536 and self.short(entries[tag] + 2) == 3 else (4, "HII")
            struct.pack_into(self.order + layout, self.data, entries[tag] + 2, kind, 1, value)

    def erase_thumbnail(self, entries: dict[int, int]) -> None:
        if Tag.JpegIFOffset in entries and Tag.JpegIFByteCount in entries:
            start, size = (self.long(entries[tag] + 8) for tag in (Tag.JpegIFOffset, Tag.JpegIFByteCount))
            is_last = start + size >= len(self.data) - 1
            self.data[start : start + size] = b"" if is_last else bytes(size)
