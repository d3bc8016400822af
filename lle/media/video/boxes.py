"""Two changes to a finished MP4 or MOV that FFmpeg's muxer cannot make."""

import mmap
from pathlib import Path

XMP_BOX = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def append_xmp(path: Path, xmp: bytes) -> None:
    with path.open("ab") as file:
        file.write((4 + len(XMP_BOX) + len(xmp)).to_bytes(4) + XMP_BOX + xmp)


def end_edit(path: Path, ticks: int) -> None:
    """Show only so much of the first track, in the movie's time scale. Frames after that serve as references."""
    with path.open("rb+") as file, mmap.mmap(file.fileno(), 0) as data:
        position = 0
        for kind in (b"moov", b"trak", b"edts", b"elst"):
            while data[position + 4 : position + 8] != kind:
                size = int.from_bytes(data[position : position + 4])
                position += int.from_bytes(data[position + 8 : position + 16]) if size == 1 else size
                if not size:
                    return
            position += 8
        width, count = 8 if data[position] else 4, int.from_bytes(data[position + 4 : position + 8])
        last = position + 8 + (count - 1) * (2 * width + 4)
        data[last : last + width] = ticks.to_bytes(width)
