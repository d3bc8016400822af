"""JPEG, and the first picture of an MPO."""

import re
import struct
from dataclasses import replace

import imagecodecs
import numpy as np
import simplejpeg

from lle.base.errors import LleError
from lle.base.pixels import Pixels, check_size
from lle.media.colour import cmyk_to_rgb
from lle.media.picture import Metadata, Picture
from lle.media.stills.decoded import DAMAGED, orientation_of, picture_of
from lle.media.stills.jpeg_segments import ADOBE_COLOUR, START_OF_SCAN, Segment, joined, labels_of, read_metadata, split

QUALITY = 95
FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
MODELS = {1: "GRAY", 3: "RGB", 4: "CMYK"}
MOST_STRAY_BYTES = 8
ODD_BUT_WHOLE = ("Invalid SOS parameters", "subsampling", "JFIF revision", "Adobe color transform")


def decode(data: bytes) -> Picture:
    segments, end = split(data)
    pixels = _pixels(segments)
    metadata, lost = read_metadata(segments, data[end:])
    orientation, is_cmyk = orientation_of(metadata), pixels.shape[2] == 4
    if is_cmyk:
        pixels, metadata = cmyk_to_rgb(pixels, metadata.icc), replace(metadata, icc=None)
    picture = picture_of(pixels, metadata, orientation, lossy=True, lost=lost)
    return picture if is_cmyk or orientation in range(2, 9) else replace(picture, jpeg=data)


def unchanged_file(picture: Picture) -> bytes | None:
    """The file that it came from, if that still says the same."""
    if picture.jpeg and picture.metadata != Metadata():  # a caller who emptied it wants nothing carried over
        original = decode(picture.jpeg)
        if original.metadata == picture.metadata and np.array_equal(original.colour, picture.colour):
            return picture.jpeg
    return None


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes:
    """Unchanged pixels keep their compressed data, and so lose nothing."""
    if picture.jpeg:
        kept = _labelled(picture.jpeg, picture)
        if np.array_equal(_pixels(split(kept)[0]), picture.colour):
            return kept
    model, chroma = ("GRAY", "Gray") if picture.is_grey else ("RGB", "444")
    colour, quality = np.ascontiguousarray(picture.colour), quality or (100 if exact else QUALITY)
    return _labelled(simplejpeg.encode_jpeg(colour, quality, model, chroma, fastdct=False), picture)


def _labelled(data: bytes, picture: Picture) -> bytes:
    """The first picture in `data`, with no metadata but `picture`'s."""
    segments = [segment for segment in split(data)[0] if not segment.is_metadata]
    is_rgb = any(segment.marker == ADOBE_COLOUR and segment.content[11:] == b"\0" for segment in segments)
    labels = labels_of(picture.metadata, jfif=not is_rgb)  # JFIF would mean YCbCr
    return joined(labels, segments) + (picture.metadata.motion_clip or b"")


def _pixels(segments: list[Segment]) -> Pixels:
    """Grey, RGB or inks. libjpeg fills in what is missing and only warns, so its warnings count as errors here."""
    frame = next((segment.content for segment in segments if segment.marker in FRAME_MARKERS), None)
    if frame is None:
        raise LleError(DAMAGED)
    bits, height, width, channels = struct.unpack_from(">BHHB", frame)
    check_size(width, height)
    if bits != 8 or channels not in MODELS:
        raise LleError(f"it is a JPEG of {channels} channels at {bits} bits; save it as TIFF or PNG")
    data = joined([], [segment for segment in segments if not segment.is_metadata or segment.marker == 0xE0])
    try:
        pixels = simplejpeg.decode_jpeg(data, MODELS[channels], fastdct=False, fastupsample=False, strict=True)
    except ValueError as error:
        if _is_damage(str(error), segments):
            raise LleError(f"{DAMAGED} ({error})") from error
        pixels = np.atleast_3d(imagecodecs.jpeg8_decode(data))  # it takes odd headers and chroma layouts
    return 255 - pixels if channels == 4 else pixels


def _is_damage(warning: str, segments: list[Segment]) -> bool:
    """Cameras pad their compressed data. Other bytes that are left over mean that the decoder lost its place."""
    if stray := re.search(r"(\d+) extraneous bytes", warning):
        count = int(stray[1])
        ends = (bytes(s.whole[-count:]) for s in segments if s.marker == START_OF_SCAN)
        return count > MOST_STRAY_BYTES and not any(len(set(end)) == 1 for end in ends)
    return not any(words in warning for words in ODD_BUT_WHOLE)
