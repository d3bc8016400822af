"""Photoshop's resource blocks, which also wrap IPTC in JPEG and PNG."""

import struct

SIGNATURE = b"8BIM"
IPTC = 0x0404
# Thumbnails of the dark picture, and copies of the profile, EXIF and XMP, which would go out of date.
STALE = (0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424)


def split(blocks: bytes) -> tuple[bytes | None, bytes | None]:
    """The IPTC record, and the other blocks that still hold."""
    iptc, others, position = None, [], 0
    while blocks.startswith(SIGNATURE, position) and position + 12 <= len(blocks):
        kind, name_length = struct.unpack_from(">HB", blocks, position + 4)
        start = position + 6 + (name_length + 2) // 2 * 2 + 4
        size = int.from_bytes(blocks[start - 4 : start])
        if kind == IPTC:
            iptc = blocks[start : start + size]
        elif kind not in STALE:
            others.append(blocks[position : start + size] + bytes(size % 2))
        position = start + size + size % 2
    return iptc or None, b"".join(others) or None


def joined(iptc: bytes | None, others: bytes | None) -> bytes:
    record = struct.pack(">4sHHI", SIGNATURE, IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2) if iptc else b""
    return record + (others or b"")
