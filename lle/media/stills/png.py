"""PNG in every colour type and depth."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import imagecodecs
import numpy as np

from lle.base.errors import LleError
from lle.base.pixels import check_size
from lle.media.formats import SIGNATURES
from lle.media.metadata import exif, photoshop, png_text
from lle.media.metadata.carry import COLOUR_CHUNKS
from lle.media.metadata.png_text import Chunk
from lle.media.picture import Metadata, Picture
from lle.media.profiles import profile_of_code_points
from lle.media.stills.decoded import DAMAGED, GAIN_MAP, orientation_of, picture_of
from lle.media.stills.plain import check_still

(SIGNATURE,) = SIGNATURES["png"]
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
GREY, GREY_ALPHA = 0, 4
COLOUR_TYPES = {1: GREY, 2: GREY_ALPHA, 3: 2, 4: 6}  # by the number of channels
FROM_ABOVE, CHUNK_BYTES = 2, 1 << 20
METRE = 39.3701  # inches
FIELD_OF_PROFILE = {"exif": "exif", "app1": "exif", "xmp": "xmp", "icc": "icc", "icm": "icc"}


def decode(data: bytes) -> Picture:
    chunks = list(_chunks(data))
    found = dict(chunks)
    if b"CgBI" in found:
        raise LleError("it is Apple's own variant of PNG for apps; save it as a plain PNG")
    check_size(*struct.unpack_from(">II", found[b"IHDR"]))
    check_still(int.from_bytes(found.get(b"acTL", b"")[:4]))
    pixels = imagecodecs.png_decode(_joined([chunk for chunk in chunks if chunk[0] in PIXEL_CHUNKS]))
    metadata, lost = _read_metadata([chunk for chunk in chunks if chunk[0] not in PIXEL_CHUNKS])
    if code_points := found.get(b"cICP"):  # it outranks a profile
        primaries, transfer, _, is_full_range = code_points
        icc = profile_of_code_points(primaries, transfer, None, grey=found[b"IHDR"][9] in (GREY, GREY_ALPHA))
        if not is_full_range:
            raise LleError("it is a PNG of limited range; save it with the full range")
        metadata = replace(metadata, icc=icc and (metadata.icc if transfer == 13 and metadata.icc else icc))
    return picture_of(pixels, metadata, orientation_of(metadata), lost=lost + [GAIN_MAP] * (b"gdAT" in found))


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes:
    """Each row as its difference from the one above. libdeflate packs that twice as fast as OpenCV, and smaller."""
    pixels = picture.stacked()
    height, width, channels = pixels.shape
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = FROM_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    packed = memoryview(imagecodecs.deflate_encode(filtered, level=1))
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, COLOUR_TYPES[channels])
    parts = [(b"IDAT", packed[start : start + CHUNK_BYTES]) for start in range(0, len(packed), CHUNK_BYTES)]
    return _joined([(b"IHDR", header), *_labels(picture.metadata), *parts, (b"IEND", b"")])


def _read_metadata(chunks: list[Chunk]) -> tuple[Metadata, list[str]]:
    metadata, kept, lost = Metadata(), [], []
    for kind, content in chunks:
        try:
            if fields := _fields_in(kind, content):
                metadata = replace(metadata, **{k: v for k, v in fields.items() if not getattr(metadata, k)})  # type: ignore[arg-type]
            elif kind in COLOUR_CHUNKS or (kind[3:].islower() and kind != b"pHYs"):  # its mark for "safe to copy"
                kept.append((kind, content))
        except (zlib.error, ValueError, struct.error):
            lost.append(f"its damaged {kind.decode('latin-1')} chunk")
    return replace(metadata, png_chunks=tuple(kept)), lost


def _fields_in(kind: bytes, content: bytes) -> dict[str, object]:
    if kind == b"iCCP":
        return {"icc": png_text.inflated(content.partition(b"\0")[2][1:])}
    if kind == b"eXIf":
        return {"exif": content}
    if kind == b"pHYs":
        across, down, is_metric = struct.unpack(">IIB", content)
        return {"dpi": (round(across / METRE, 1), round(down / METRE, 1))} if is_metric else {}
    if kind not in png_text.KINDS:
        return {}
    keyword, text = png_text.read(kind, content)
    if keyword == png_text.XMP_KEYWORD:
        return {"xmp": text}
    name = keyword.removeprefix(png_text.RAW_PROFILE).lower() if keyword.startswith(png_text.RAW_PROFILE) else ""
    if name in ("iptc", "8bim"):
        block = png_text.profile_in(text)
        is_wrapped = block.startswith(photoshop.SIGNATURE)
        return dict(zip(("iptc", "photoshop"), photoshop.split(block))) if is_wrapped else {"iptc": block}
    if name in FIELD_OF_PROFILE:
        block = png_text.profile_in(text)
        is_xmp = name == "app1" and not exif.cleaned(block)
        return {"xmp": block.partition(b"\0")[2]} if is_xmp else {FIELD_OF_PROFILE[name]: block}
    return {}


def _labels(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC Profile\0\0" + zlib.compress(metadata.icc)
    yield from (chunk for chunk in metadata.png_chunks if not (metadata.icc and chunk[0] == b"sRGB"))
    if metadata.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(value * METRE) for value in metadata.dpi), 1)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield png_text.chunk_of(png_text.XMP_KEYWORD, metadata.xmp)
    if metadata.comment:
        yield png_text.chunk_of("Comment", png_text.as_text(metadata.comment).encode())
    if blocks := photoshop.joined(metadata.iptc, metadata.photoshop):
        yield png_text.profile_chunk("iptc", blocks)


def _chunks(data: bytes) -> Iterator[Chunk]:
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        if position + 12 > len(data):
            raise LleError(DAMAGED)
        size, kind = struct.unpack_from(">I4s", data, position)
        content, check = data[position + 8 : position + 8 + size], data[position + 8 + size : position + 12 + size]
        if kind in (*PIXEL_CHUNKS[:-1], *COLOUR_CHUNKS) and check != _check_of(kind, content):
            raise LleError(DAMAGED)
        yield kind, content
        position += size + 12


def _joined(chunks: Sequence[tuple[bytes, bytes | memoryview]]) -> bytes:
    parts = ((len(content).to_bytes(4), kind, content, _check_of(kind, content)) for kind, content in chunks)
    return b"".join([SIGNATURE, *(part for chunk in parts for part in chunk)])


def _check_of(kind: bytes, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(kind)).to_bytes(4)
