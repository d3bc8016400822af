"""EXIF: what it says of the pixels, bringing it in line with new ones, and moving it in and out of TIFF."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from PIL import ExifTags

from lle.media.metadata import ifd
from lle.media.metadata.ifd import Directory, Entry, Structure

Tag = ExifTags.Base
PREFIX = b"Exif\0\0"
INTEROPERABILITY_INDEX = 1
# Of a RAW file's first directory, the tags that still hold for the developed picture.
DESCRIPTIVE = (
    *(Tag.DocumentName, Tag.ImageDescription, Tag.Make, Tag.Model, Tag.Software, Tag.DateTime, Tag.Artist),
    *(Tag.HostComputer, Tag.Copyright, Tag.Rating, Tag.RatingPercent, Tag.XPTitle, Tag.XPComment, Tag.XPAuthor),
    *(Tag.XPKeywords, Tag.XPSubject, ifd.EXIF, ifd.GPS),
)
PHOTOSHOP_LAYERS = 37724
# Tags that say how a TIFF stores its pixels, or that hold a block which has a place of its own.
NOT_DESCRIPTIVE = frozenset(
    {*range(254, 269), 273, 274, *range(277, 285), *range(288, 294), 296, 297, 301, *range(317, 348), 400}
    | {*range(512, 533), 32995, 32996, 32997, 32998, 50838, 50839, PHOTOSHOP_LAYERS}
    | {Tag.XMLPacket, Tag.IPTCNAA, Tag.ImageResources, Tag.InterColorProfile}
)


def structure_of(exif: bytes | None) -> Structure:
    """A copy that can be amended."""
    return Structure(bytearray(exif)) if exif else Structure.empty("<")


def cleaned(exif: bytes | None) -> bytes | None:
    """Without its prefix; None if it is no TIFF structure."""
    block = (exif or b"").removeprefix(PREFIX).removeprefix(PREFIX)
    return block if len(block) > 8 and block.startswith((b"II*\0", b"MM\0*")) else None


def orientation_in(exif: bytes | None) -> float | None:
    structure = structure_of(cleaned(exif))
    return structure.number(structure.read().get(Tag.Orientation))


def moves_of(orientation: float | None) -> tuple[bool, bool, bool]:
    """Whether the axes swap, and then whether left and right do, and top and bottom."""
    return orientation in (5, 6, 7, 8), orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)


def resolution_in(structure: Structure) -> tuple[float, float] | None:
    tags = structure.read()
    across, down, unit = (structure.number(tags.get(t)) for t in (Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit))
    inches = {None: 1, 2: 1, 3: 2.54}.get(unit)  # type: ignore[arg-type]
    return (across * inches, down * inches) if across and down and inches else None


def says_adobe_rgb(exif: bytes | None) -> bool:
    """Cameras embed no profile for it; they only set DCF's mark."""
    details = _child(structure_of(exif).read(), ifd.EXIF)
    return content_of(_child(details, ifd.INTEROPERABILITY), INTEROPERABILITY_INDEX).startswith(b"R03")


def content_of(directory: Directory, tag: int) -> bytes:
    entry = directory.get(tag)
    return entry.data if isinstance(entry, Entry) else b""


def refreshed(exif: bytes | None, width: int, height: int) -> bytes | None:
    """Orientation 1, the upright size and no thumbnail. Patched in place, so that maker notes keep their offsets."""
    if not (block := cleaned(exif)):
        return None
    data = bytearray(block)
    structure = Structure(data)
    structure.overwrite(Tag.Orientation, 1)
    structure.overwrite(Tag.ExifImageWidth, width, ifd.EXIF)
    structure.overwrite(Tag.ExifImageHeight, height, ifd.EXIF)
    thumbnail = structure.unlink_second()
    start, size = (int(structure.number(thumbnail.get(tag)) or 0) for tag in (Tag.JpegIFOffset, Tag.JpegIFByteCount))
    if data[start : start + 2] == b"\xff\xd8":
        data[start : start + size] = b"" if start + size >= len(data) - 1 else bytes(size)
    return bytes(data)


def descriptive(tags: Directory) -> Directory:
    """The part that can move between a TIFF's directory and an EXIF block."""
    return {tag: entry for tag, entry in tags.items() if tag not in NOT_DESCRIPTIVE and entry}


def block_of(tags: Directory, order: str) -> bytes | None:
    structure = Structure.empty(order)
    structure.amend(tags)
    return bytes(structure.data) if tags else None


def with_text(exif: bytes | None, tag: int, text: str) -> bytes | None:
    """None if the tag already says something else."""
    structure = structure_of(exif)
    tags = structure.read()
    if tag == Tag.UserComment:
        wide = b"UNICODE\0" + text.encode("utf-16-le" if structure.order == "<" else "utf-16-be")
        entry = Entry(ifd.UNDEFINED, b"ASCII\0\0\0" + text.encode() if text.isascii() else wide)
        present, change = content_of(_child(tags, ifd.EXIF), tag), {ifd.EXIF: {tag: entry}}
        is_blank = not present[8:].strip(b"\0 ")
    else:
        entry = Entry(ifd.TEXT, text.encode() + b"\0")
        present, change = content_of(tags, tag), {tag: entry}  # type: ignore[dict-item]
        is_blank = not present.strip(b"\0 ")
    if not is_blank:
        return exif if present == entry.data else None
    structure.amend(change)  # type: ignore[arg-type]
    return bytes(structure.data)


def with_resolution(exif: bytes | None, dpi: tuple[float, float]) -> bytes | None:
    structure = structure_of(exif)
    if resolution_in(structure) != dpi:
        across, down = (
            structure.entry(ifd.RATIONAL, *Fraction(v).limit_denominator(9999).as_integer_ratio()) for v in dpi
        )
        structure.amend(
            {Tag.XResolution: across, Tag.YResolution: down, Tag.ResolutionUnit: structure.entry(ifd.SHORT, 2)}
        )
    return bytes(structure.data)


def shrunk(exif: bytes, most_bytes: int) -> tuple[bytes | None, list[str]]:
    """Packed, and then without its largest tags, until it fits. Also the names of those tags."""
    structure, lost = Structure(exif), []
    tags, block = structure.read(), exif
    while len(block) > most_bytes and len(block := block_of(tags, structure.order) or b"") > most_bytes:
        directory, tag = max(_entries(tags), key=lambda place: len(content_of(*place)))
        del directory[tag]
        lost.append(f"its EXIF tag {ExifTags.TAGS.get(tag, tag)}")
    return block or None, lost


def _entries(directory: Directory) -> Iterator[tuple[Directory, int]]:
    for tag, entry in directory.items():
        yield from [(directory, tag)] if isinstance(entry, Entry) else _entries(entry)


def _child(directory: Mapping[int, Entry | Directory], tag: int) -> Directory:
    child = directory.get(tag)
    return child if isinstance(child, dict) else {}
