"""Damage to a container that FFmpeg would skip without complaint."""

import mmap
import re
import zlib
from pathlib import Path

EBML, SEGMENT, CLUSTER, CHECKSUM = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", b"\xbf"
PACK, PROGRAM_END = b"\0\0\1\xba", b"\0\0\1\xb9"
PROGRAM_PACKET = re.compile(rb"\0{2,32}\x01[\xb9-\xff]")
CHUNK_NAME = re.compile(rb"[ -~]{4}")
NOT_BLANK = re.compile(rb"[^\0]")
LONGEST_PREAMBLE = 1 << 20
LEAST_BLANK = 400  # bytes: over two packets of a transport stream
# What else a segment or a cluster holds (RFC 9559).
PARTS = frozenset(
    map(bytes.fromhex, ["114d9b74", "1549a966", "1654ae6b", "1c53bb6b", "1941a469", "1043a770", "1254c367"])
) | frozenset(map(bytes.fromhex, ["e7", "5854", "a7", "ab", "a3", "a0", "af", "ec", "bf"]))


def is_whole(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] == b"RIFF":
            return _is_whole_avi(data)
        if data[:4] == EBML:
            return _is_whole_matroska(data)
        if data[4:8].isalpha() and data[4:8].islower():
            return _is_whole_mp4(data)
        for stride in (188, 192):
            if start := _transport_packets(stride).search(data, 0, LONGEST_PREAMBLE):
                return _is_whole_transport_stream(data, start.start(), stride)
        start_of_packs = data.find(PACK, 0, LONGEST_PREAMBLE)
        return start_of_packs < 0 or _is_whole_program_stream(data, start_of_packs)


def ends_in_zeros(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return not any(data[-LEAST_BLANK:])


def _is_whole_mp4(data: mmap.mmap) -> bool:
    """One index lists every packet. In a recording of fragments, each with its own, every box must lead to the next."""
    position, has_fragments = 0, False
    while position < len(data):
        size, kind = int.from_bytes(data[position : position + 4]), data[position + 4 : position + 8]
        size = int.from_bytes(data[position + 8 : position + 16]) if size == 1 else size or len(data) - position
        if size < 8 or not CHUNK_NAME.fullmatch(kind):
            return not (has_fragments and NOT_BLANK.search(data, position))
        has_fragments |= kind == b"mvex"
        position += 8 if kind in (b"moov", b"moof", b"traf") else size
    return not has_fragments or position == len(data)


def _is_whole_avi(data: mmap.mmap) -> bool:
    """Every chunk must lead to the next. A recording into a pipe does not know its size."""
    position = end = 0
    while position < end or data[position : position + 4] == b"RIFF":
        kind, size = data[position : position + 4], int.from_bytes(data[position + 4 : position + 8], "little")
        if not CHUNK_NAME.fullmatch(kind):
            return False
        if kind == b"RIFF":
            end = len(data) if size in (0, 0xFFFFFFFF) else position + 8 + size
        position += 12 if kind in (b"RIFF", b"LIST") else 8 + size + size % 2
    return position <= len(data) + 1


def _transport_packets(stride: int) -> re.Pattern[bytes]:
    return re.compile(rb"(?:G.{%d}){4}G" % (stride - 1), re.DOTALL)


def _is_whole_transport_stream(data: mmap.mmap, start: int, stride: int) -> bool:
    """Packets of one size, each marked by a G. Dashcams add data of their own after the last."""
    marks = data[start::stride]
    end = start + stride * (len(marks) - len(marks.lstrip(b"G")))
    return start < stride and end - (stride - 188) <= len(data) and not _transport_packets(stride).search(data, end)


def _is_whole_program_stream(data: mmap.mmap, position: int) -> bool:
    """Every packet must lead to the next."""
    while found := PROGRAM_PACKET.match(data, position):
        header, position = data[found.end() : found.end() + 10].ljust(10, b"\0"), found.end()
        if found[0].endswith(PACK):
            position += 10 + (header[9] & 7) if header[0] >> 6 == 1 else 8  # MPEG-2's, or MPEG-1's
        elif not found[0].endswith(PROGRAM_END):
            position += 2 + int.from_bytes(header[:2])
    return position <= len(data) and data.find(PACK, position) < 0


def _is_whole_matroska(data: mmap.mmap) -> bool:
    """Every element must lead to the next, and a cluster must match its checksum if it has one."""
    position, end = 0, len(data)
    while position < end:
        kind, position = _number(data, position)
        field, position = _number(data, position)
        if not (kind and field) or kind not in (*PARTS, EBML, SEGMENT, CLUSTER):
            return False
        unknown = (1 << 7 * len(field)) - 1  # a live recording does not know its sizes
        size = int.from_bytes(field) & unknown
        if size != unknown and position + size > end:
            return False
        if kind == SEGMENT and size != unknown:
            end = position + size
        elif kind == CLUSTER and size != unknown and data[position : position + 2] == CHECKSUM + b"\x84":
            if (
                zlib.crc32(data[position + 6 : position + size]).to_bytes(4, "little")
                != data[position + 2 : position + 6]
            ):
                return False
            position += size
        elif kind not in (SEGMENT, CLUSTER):
            position += size
    return position == end


def _number(data: mmap.mmap, position: int) -> tuple[bytes, int]:
    """One of EBML's numbers, whose first byte gives its length. Empty if there is none."""
    first = int.from_bytes(data[position : position + 1])
    end = position + 9 - first.bit_length()
    return data[position:end] if first else b"", end
