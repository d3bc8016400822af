"""Which file name means which format."""

from collections.abc import Callable
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

from lle.base.errors import LleError

# Formats that lle writes; the first suffix is the one it gives to new names.
STILL_FORMATS = {
    "jpeg": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "png": (".png",),
    "tiff": (".tif", ".tiff"),
    "webp": (".webp",),
    "avif": (".avif",),
    "heic": (".heic", ".heif", ".hif"),
    "bmp": (".bmp",),
}
SIGNATURES = {
    "jpeg": (b"\xff\xd8\xff",),
    "webp": (b"RIFF",),
    "png": (b"\x89PNG\r\n\x1a\n",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "jpeg_xl": (b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"),
    "bmp": (b"BM",),
    "gif": (b"GIF8",),
}
BRANDS = {
    "avif": (b"avif", b"avis"),
    "heic": (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"),
}
_RAW_NAMES = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw"
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_NAMES.split())
VIDEO_MUXERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".3gp": "3gp",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
    ".ts": "mpegts",
}
VIDEO_SUFFIXES = frozenset({*VIDEO_MUXERS, ".mpg", ".mpeg"})
FORMAT_OF_SUFFIX = {suffix: name for name, suffixes in STILL_FORMATS.items() for suffix in suffixes}
STILL_SUFFIXES = frozenset({*FORMAT_OF_SUFFIX, *RAW_SUFFIXES, ".mpo", ".jxl"})
MEDIA_SUFFIXES = STILL_SUFFIXES | VIDEO_SUFFIXES
# As the name of an output, these mean a file that lle cannot write, not a folder.
FOREIGN_SUFFIXES = frozenset({".gif", ".jxl", ".jp2", ".ppm", ".pgm", ".psd", ".exr", ".hdr", ".pdf", ".svg", ".eps"})


def codec(name: str, step: str) -> Callable[..., Any]:
    """A format's "decode" or "encode". It is imported on first use: all together take longer than a small photo."""
    place = f"plain:{step}_{name}" if name in ("bmp", "gif") else f"{name}:{step}"
    return resolve_name(f"lle.media.stills.{place}")


def is_video(path: PurePath) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def suffix_of_format(name: str) -> str:
    """The suffix for a format as users name it: `jpg`, `JPEG`, `.png`."""
    suffix = "." + name.lower().lstrip(".")
    if suffix not in FORMAT_OF_SUFFIX:
        raise LleError(f"unknown format {name!r}; choose from {', '.join(STILL_FORMATS)}")
    return ".jpg" if suffix == ".jpeg" else suffix


def output_suffix(source: PurePath, wanted: str | None) -> str:
    """The source's own suffix, unless it is to change its format or is in one that lle only reads."""
    own = source.suffix.lower()
    if is_video(source):
        return source.suffix if own in VIDEO_MUXERS else ".mp4"
    if own in FORMAT_OF_SUFFIX and wanted is None:
        return source.suffix
    return wanted or (".tif" if own in RAW_SUFFIXES else ".jpg" if own == ".mpo" else ".png")
