"""The segments of a JPEG file, and the metadata in them."""

import hashlib
import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lle.base.errors import LleError
from lle.media.metadata import exif, photoshop, xmp
from lle.media.metadata.carry import JPEG_SEGMENT
from lle.media.metadata.ifd import Structure
from lle.media.picture import Metadata
from lle.media.stills.decoded import DAMAGED, GAIN_MAP

START, END = b"\xff\xd8", b"\xff\xd9"
END_OF_PICTURE, START_OF_SCAN, ADOBE_COLOUR, COMMENT = 0xD9, 0xDA, 0xEE, 0xFE
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
# Each kind of metadata, by its marker and the prefix of its content.
KINDS = {
    "jfif": (0xE0, b"JFIF\0"),
    "thumbnail": (0xE0, b"JFXX\0"),
    "exif": (0xE1, exif.PREFIX),
    "xmp": (0xE1, b"http://ns.adobe.com/xap/1.0/\0"),
    "extended_xmp": (0xE1, b"http://ns.adobe.com/xmp/extension/\0"),
    "icc": (0xE2, b"ICC_PROFILE\0"),
    "pictures": (0xE2, b"MPF\0"),
    "preview": (0xE2, b"FPXR\0"),
    "gain_map": (0xE2, b"urn:iso:std:iso:ts:21496"),
    "gain_curve": (0xEA, b"AROT\0"),
    "credentials": (0xEB, b"JP"),
    "photoshop": (0xED, b"Photoshop 3.0\0"),
    "comment": (COMMENT, b""),
}
GAIN_MAP_MARKS = (b"hdrgm:", b"HDRGainMap", b"hdrgainmap", KINDS["gain_map"][1])
PICTURE_LIST, PREVIEW = 0xB002, 1  # MPF's tag, and its class of large thumbnails
NEXT_PICTURE = re.compile(rb"[\0\xff]*?(?=\xff\xd8\xff)")


class Segment(NamedTuple):
    marker: int
    whole: memoryview  # from its marker on; a scan's includes the compressed data

    @property
    def content(self) -> bytes:
        return bytes(self.whole[4:])

    @property
    def is_metadata(self) -> bool:
        return self.marker == COMMENT or (0xE0 <= self.marker <= 0xEF and self.marker != ADOBE_COLOUR)


def split(data: bytes, start: int = 0) -> tuple[list[Segment], int]:
    """The segments of the picture that begins at `start`, and where it ends."""
    segments, view, found = [], memoryview(data), MARKER.search(data, start)
    has_begun = False
    while found and (marker := data[found.start() + 1]) != END_OF_PICTURE:
        begin, end = found.start(), found.end() + max(2, int.from_bytes(data[found.end() : found.end() + 2]))
        found = MARKER.search(data, end)
        has_begun = has_begun or marker == START_OF_SCAN
        if found and has_begun and marker != START_OF_SCAN and len(set(view[end : found.start()])) > 2:
            raise LleError(DAMAGED)  # what is left of a scan whose header is gone
        segments.append(Segment(marker, view[begin : found.start() if found and marker == START_OF_SCAN else end]))
    if not found:
        raise LleError(DAMAGED)
    return segments, found.end()


def joined(labels: list[bytes], segments: list[Segment]) -> bytes:
    return b"".join([START, *labels, *(segment.whole for segment in segments), END])


def read_metadata(segments: list[Segment], rest: bytes) -> tuple[Metadata, list[str]]:
    """Also the names of what is not carried over. `rest` follows the picture."""
    found, unknown = defaultdict(list), []
    for marker, content in ((segment.marker, segment.content) for segment in segments if segment.is_metadata):
        kind = next(
            (kind for kind, (own, prefix) in KINDS.items() if own == marker and content.startswith(prefix)), None
        )
        if kind:
            found[kind].append(content[len(KINDS[kind][1]) :])
        elif content.strip(b"\0"):
            unknown.append((marker, content))
    clip, lost = _appended(rest, b"".join(found["pictures"]))
    iptc, resources = photoshop.split(b"".join(found["photoshop"]))
    unit, across, down = struct.unpack_from(">2xBHH", b"".join(found["jfif"]).ljust(7, b"\0"))
    metadata = Metadata(
        icc=b"".join(part[2:] for part in sorted(found["icc"], key=lambda part: part[:1])) or None,
        exif=b"".join(found["exif"]) or None,
        xmp=found["xmp"][0] if found["xmp"] else None,
        extended_xmp=b"".join(part[40:] for part in sorted(found["extended_xmp"], key=lambda part: part[:40])) or None,
        iptc=iptc,
        photoshop=resources,
        comment=b"\n".join(found["comment"]) or None,
        dpi=(across * 2.54 ** (unit - 1), down * 2.54 ** (unit - 1)) if unit in (1, 2) else None,
        jpeg_segments=tuple(unknown),
        motion_clip=clip,
    )
    return metadata, lost + ["its second XMP packet"] * (len(found["xmp"]) > 1)


def labels_of(metadata: Metadata, jfif: bool) -> list[bytes]:
    """The metadata as segments."""
    density = [1, *map(round, metadata.dpi)] if metadata.dpi else [0, 1, 1]
    packet, extension = metadata.xmp, metadata.extended_xmp or b""
    digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()
    profile = list(_pieces(metadata.icc))
    contents: dict[str, Sequence[bytes | None]] = {
        "jfif": [struct.pack(">BBBHHxx", 1, 1, *density)] * jfif,
        "exif": [metadata.exif],
        "xmp": [xmp.linked(packet, digest) if extension else packet],
        "extended_xmp": [digest + struct.pack(">II", len(extension), at) + part for at, part in _pieces(extension)],
        "icc": [bytes([number, len(profile)]) + part for number, (_, part) in enumerate(profile, 1)],
        "photoshop": [part for _, part in _pieces(photoshop.joined(metadata.iptc, metadata.photoshop))],
        "comment": [part for _, part in _pieces(metadata.comment)],
    }
    known = [(KINDS[kind][0], KINDS[kind][1] + part) for kind, parts in contents.items() for part in parts if part]
    return [struct.pack(">BBH", 0xFF, mark, len(part) + 2) + part for mark, part in (*known, *metadata.jpeg_segments)]


def _pieces(content: bytes | None) -> Iterator[tuple[int, bytes]]:
    size = JPEG_SEGMENT - 100  # room for the longest prefix
    return ((start, (content or b"")[start : start + size]) for start in range(0, len(content or b""), size))


def _appended(rest: bytes, index: bytes) -> tuple[bytes | None, list[str]]:
    """The motion clip among what follows the picture, and the names of all else there."""
    lost, position = [], 0
    listed = Structure(index)
    entries = exif.content_of(listed.read(), PICTURE_LIST)
    classes = iter(entries[18 if listed.order == "<" else 17 :: 16])
    while found := NEXT_PICTURE.match(rest, position):
        try:
            _, end = split(rest, found.end())
        except LleError:
            break
        is_preview = next(classes, None) == PREVIEW
        if any(mark in rest[position:end] for mark in GAIN_MAP_MARKS):
            lost.append(GAIN_MAP)
        elif not is_preview:
            lost.append("its second picture")
        position = end
    rest = rest[position:]
    if b"ftyp" in rest and b"moov" in rest:
        return rest, lost
    return None, lost + ["the data that follows its picture"] * (len(rest.strip(b"\0\xff\r\n")) > 16)
