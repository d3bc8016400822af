"""PNG's text chunks, in which programs also keep XMP and, as hexadecimal, EXIF and IPTC."""

import zlib

from lle.base.errors import LleError

KINDS = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = "XML:com.adobe.xmp"
RAW_PROFILE = "Raw profile type "
MOST_BYTES = 64 << 20  # of one inflated chunk

Chunk = tuple[bytes, bytes]


def read(kind: bytes, content: bytes) -> tuple[str, bytes]:
    """The keyword, and the text in UTF-8."""
    keyword, _, rest = content.partition(b"\0")
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return keyword.decode("latin-1"), inflated(text) if rest.startswith(b"\1") else text
    return keyword.decode("latin-1"), as_text(inflated(rest[1:]) if kind == b"zTXt" else rest).encode()


def chunk_of(keyword: str, text: bytes) -> Chunk:
    return b"iTXt", keyword.encode("latin-1") + bytes(5) + text


def profile_in(text: bytes) -> bytes:
    """ImageMagick's form: a line with a name, one with the length, and hexadecimal ones."""
    return bytes.fromhex(b"".join(text.lstrip().partition(b"\n")[2].split()[1:]).decode())


def profile_chunk(name: str, content: bytes) -> Chunk:
    text = f"\n{name}\n{len(content):8}\n{content.hex(chr(10), -36)}\n"
    return b"zTXt", f"{RAW_PROFILE}{name}\0\0".encode() + zlib.compress(text.encode())


def inflated(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(data, MOST_BYTES)
    if inflater.unconsumed_tail:
        raise LleError(f"a block of its metadata is over the limit of {MOST_BYTES >> 20} MB")
    return content


def as_text(data: bytes) -> str:
    """The standards say Latin-1 or nothing, and most programs write UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")
