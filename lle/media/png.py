"""PNG in every colour type and depth."""

import struct
import zlib
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from lle.media.colour import profile_of_code_points
from lle.media.picture import Picture
from lle.media.pillow import (
    decode_with_opencv,
    encode_with_pillow,
    orientation_of,
    picture_of,
    pixels_of,
    save_options,
    swap_red_and_blue,
)
from lle.pixels import white

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, GREY_ALPHA = 0, 2, 4
PIXEL_CHUNKS = (b"IHDR", b"IDAT", b"IEND")
COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = b"XML:com.adobe.xmp\0"
RAW_PROFILE = "Raw profile type"

Chunk = tuple[bytes, bytes]


def decode(image: Image.Image, data: bytes) -> Picture:
    image.load()  # finds damage, and the metadata that follows the pixels
    chunks = [chunk for chunk in _chunks(data) if chunk[0] != b"IDAT"]
    found = dict(chunks)
    depth, colour_type = found[b"IHDR"][8:10]
    info, orientation = image.info, orientation_of(image)
    if colour_type in (GREY, RGB):
        info.pop("transparency", None)  # handled below, at any depth
    if depth == 16:
        pixels = decode_with_opencv(_joined([chunk for chunk in _chunks(data) if chunk[0] in PIXEL_CHUNKS]))
        pixels = pixels[..., [0, 3]] if colour_type == GREY_ALPHA else pixels
    else:
        pixels = pixels_of(image)
    if colour_type in (GREY, RGB) and b"tRNS" in found:
        full = white(pixels.dtype)
        clear = np.frombuffer(found[b"tRNS"], ">u2") * (full // (2**depth - 1))
        pixels = np.dstack([pixels, ((np.atleast_3d(pixels) != clear).any(axis=2) * full).astype(pixels.dtype)])
    if code_points := found.get(b"cICP"):
        info["icc_profile"] = profile_of_code_points(code_points[0], code_points[1], info.get("icc_profile"))
    for name in ("exif", "xmp"):  # ImageMagick stores them as hexadecimal text
        if text := info.get(f"{RAW_PROFILE} {name}"):
            info.setdefault(name, bytes.fromhex("".join(text.split("\n")[3:])))
    parsed = (XMP_KEYWORD, *(f"{RAW_PROFILE} {name}".encode() for name in ("exif", "xmp", "APP1", "8bim")))
    kept = tuple(
        (kind, content)
        for kind, content in chunks
        if kind in COLOUR_CHUNKS + TEXT_CHUNKS and not content.startswith(parsed)
    )
    return picture_of(pixels, info, orientation, png_chunks=kept)


def encode(picture: Picture, exact: bool) -> bytes:
    pixels = picture.stacked()
    height, width, channels = pixels.shape
    depth = 8 * pixels.itemsize
    if channels == 2:  # OpenCV writes no grey with alpha; any type with the same bytes per pixel filters alike
        raw = pixels.astype(pixels.dtype.newbyteorder(">")).view(np.uint8)
        pixels = raw if depth == 16 else raw.view(">u2").astype(np.uint16)
    _, encoded = cv2.imencode(".png", swap_red_and_blue(pixels))
    header = struct.pack(">IIBBxxx", width, height, depth, {1: GREY, 2: GREY_ALPHA, 3: RGB, 4: 6}[channels])
    metadata = picture.metadata
    donor = encode_with_pillow(np.zeros((1, 1, 1), np.uint8), "PNG", **save_options(metadata))
    labels = [chunk for chunk in _chunks(donor) if chunk[0] not in PIXEL_CHUNKS] + list(metadata.png_chunks)
    if metadata.xmp and not any(content.startswith(XMP_KEYWORD) for _, content in labels):
        labels.append((b"iTXt", XMP_KEYWORD + bytes(4) + metadata.xmp))
    after_header = len(SIGNATURE) + 12 + len(header)
    return _joined([(b"IHDR", header), *labels]) + encoded[after_header:].tobytes()


def _chunks(data: bytes) -> Iterator[Chunk]:
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND" and position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        yield kind, data[position + 8 : position + 8 + size]
        position += size + 12


def _joined(chunks: list[Chunk]) -> bytes:
    return SIGNATURE + b"".join(
        len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4) for kind, content in chunks
    )
