"""TIFF: 1 to 16 bits, float, planar and premultiplied."""

import io
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from lle.errors import LleError
from lle.extras import require
from lle.media.exif import Tag, descriptive_exif
from lle.media.picture import Picture
from lle.media.pillow import IPTC_RESOURCE, decode_with_opencv, picture_of, pixels_of
from lle.pixels import Pixels, check_size, to_depth, to_float, white

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, GREY, RGB = 0, 1, 2
UNSIGNED, FLOAT = 1, 3
PREMULTIPLIED, STRAIGHT = 1, 2
PLANAR, JPEG_COMPRESSION = 2, 7
FFMPEG_COMPRESSIONS = (1, 5, 8, 32773, 32946)


def read_tags(data: bytes) -> Image.Exif:
    """The first directory. `Image.open` would refuse the layouts that only OpenCV decodes."""
    tags, directory = Image.Exif(), _header(data)
    tags.bigtiff, tags.endian = data[:4] in SIGNATURES[2:], "<" if data.startswith(b"II") else ">"
    tags.load_from_fp(io.BytesIO(data), directory.next)
    return tags


def metadata_of(tags: Image.Exif) -> dict[str, object]:
    """The tags of a TIFF or RAW file, as a Pillow-style `info`."""
    exif = descriptive_exif(tags)
    return {"exif": exif.tobytes() if exif else None, "xmp": _one(tags.get(Tag.XMLPacket))}


def decode(data: bytes) -> Picture:
    if data.startswith(SIGNATURES[3]):
        raise LleError("it is a big-endian BigTIFF; save it as a plain TIFF")
    tags = read_tags(data)
    check_size(tags[Tag.ImageWidth], tags[Tag.ImageLength])
    pages = _pages(data)
    if len(pages) > 1:
        raise LleError(f"it is a TIFF of {len(pages)} pages; save each page as its own file")
    _check_layout(tags)
    info = metadata_of(tags) | {"icc_profile": _one(tags.get(Tag.InterColorProfile))}
    info["photoshop"] = {IPTC_RESOURCE: pages[0].tagdata.get(Tag.IPTCNAA) if pages else None}
    if Tag.XResolution in tags and Tag.YResolution in tags and (unit := tags.get(Tag.ResolutionUnit, 2)) in (2, 3):
        info["dpi"] = [float(tags[tag]) * (2.54 if unit == 3 else 1) for tag in (Tag.XResolution, Tag.YResolution)]
    orientation = None  # Pillow and OpenCV both turn a TIFF upright
    if _one(tags.get(Tag.BitsPerSample, 1)) <= 8:
        try:
            image = Image.open(io.BytesIO(data))
        except UnidentifiedImageError as error:
            raise LleError("it is a TIFF whose channels lle cannot interpret; save it as grey, RGB or CMYK") from error
        pixels = pixels_of(image)
        info["icc_profile"] = image.info.get("icc_profile")
    else:
        pixels, orientation = _deep_pixels(data, tags)
    return picture_of(pixels, info, orientation, lossy=tags.get(Tag.Compression) == JPEG_COMPRESSION)


def encode(picture: Picture, exact: bool) -> bytes:
    """Uncompressed: a directory of tags, then the pixels as one strip."""
    pixels, metadata = picture.stacked(), picture.metadata
    if pixels.nbytes > 4_200_000_000:
        raise LleError("the picture is over TIFF's limit of 4 GB; use --format png")
    height, width, channels = pixels.shape
    stored = Image.Exif()
    stored.load(metadata.exif or b"")
    tags = descriptive_exif(stored)
    tags.endian = "<"
    optional = {
        Tag.ExtraSamples: None if picture.alpha is None else STRAIGHT,
        Tag.InterColorProfile: metadata.icc,
        Tag.XMLPacket: metadata.xmp,
        Tag.IPTCNAA: metadata.iptc,
        **dict(zip((Tag.XResolution, Tag.YResolution), metadata.dpi or ())),
    }
    tags.update({tag: value for tag, value in optional.items() if value})
    tags.update(
        {
            Tag.ImageWidth: width,
            Tag.ImageLength: height,
            Tag.BitsPerSample: (8 * pixels.itemsize,) * channels,
            Tag.Compression: 1,
            Tag.PhotometricInterpretation: GREY if picture.is_grey else RGB,
            Tag.StripOffsets: 0,  # Pillow adds the directory's length
            Tag.SamplesPerPixel: channels,
            Tag.RowsPerStrip: height,
            Tag.StripByteCounts: pixels.nbytes,
            Tag.PlanarConfiguration: 1,
            Tag.SampleFormat: (FLOAT if pixels.dtype == np.float32 else UNSIGNED,) * channels,
        }
    )
    return b"".join([tags.tobytes()[6:], np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data])


def _check_layout(tags: Image.Exif) -> None:
    """Refuse what a decoder would misread without complaint."""
    bits, kind = _one(tags.get(Tag.BitsPerSample, 1)), _one(tags.get(Tag.SampleFormat, UNSIGNED))
    channels, colours = tags.get(Tag.SamplesPerPixel, 1), tags.get(Tag.PhotometricInterpretation)
    if not (bits <= 16 if kind == UNSIGNED else (kind, bits) == (FLOAT, 32)):
        raise LleError("a TIFF must hold unsigned samples of up to 16 bits, or 32-bit floats")
    if bits <= 8:
        return
    if colours is None:
        raise LleError("this TIFF does not say what its samples mean (it has no photometric tag)")
    if channels not in {WHITE_IS_ZERO: (1,), GREY: (1, 2), RGB: (3, 4)}.get(colours, ()):
        raise LleError("above 8 bits, a TIFF must be grey or RGB, with at most an alpha channel more")
    is_plain = bits == 16 and Tag.TileWidth not in tags and tags.get(Tag.Compression, 1) in FFMPEG_COMPRESSIONS
    if _needs_ffmpeg(tags) and not is_plain:
        raise LleError("a deep planar or grey-and-alpha TIFF must be 16-bit, in strips, and plain, LZW or ZIP")


def _needs_ffmpeg(tags: Image.Exif) -> bool:
    """OpenCV misreads these."""
    channels = tags.get(Tag.SamplesPerPixel, 1)
    return channels == 2 or (channels > 1 and tags.get(Tag.PlanarConfiguration) == PLANAR)


def _deep_pixels(data: bytes, tags: Image.Exif) -> tuple[Pixels, object]:
    """The pixels, and the orientation that is still to be applied."""
    bits, kind = _one(tags[Tag.BitsPerSample]), _one(tags.get(Tag.SampleFormat, UNSIGNED))
    channels, colours = tags.get(Tag.SamplesPerPixel, 1), tags.get(Tag.PhotometricInterpretation)
    orientation = None
    if _needs_ffmpeg(tags):
        pixels, orientation = _decode_with_ffmpeg(data, channels), tags.get(Tag.Orientation)
    else:
        pixels = np.atleast_3d(decode_with_opencv(data))
    if kind == FLOAT:
        if not (pixels.min() >= 0 and pixels.max() <= 1):
            raise LleError(f"its float values span {pixels.min():.4g} to {pixels.max():.4g}; scale them to 0..1")
        pixels = pixels.astype(np.float32, copy=False)
    elif bits < 16:
        pixels |= pixels >> bits  # OpenCV only shifts them up, which leaves white short of 65535
    if colours == WHITE_IS_ZERO:
        pixels[..., 0] = white(pixels.dtype) - pixels[..., 0]
    if _one(tags.get(Tag.ExtraSamples)) == PREMULTIPLIED:
        pixels[..., :-1] = to_depth(to_float(pixels[..., :-1]) / to_float(pixels[..., -1:]).clip(1e-6), pixels.dtype)
    return pixels, orientation


def _decode_with_ffmpeg(data: bytes, channels: int) -> Pixels:
    av = require("av", "video", "a planar or grey-and-alpha 16-bit TIFF")
    with av.open(io.BytesIO(data), format="tiff_pipe") as container:
        frame = next(container.decode(video=0))
    planes = [
        np.frombuffer(plane, ">u2" if frame.format.is_big_endian else "<u2").reshape(frame.height, -1)
        for plane in frame.planes
    ]
    if channels == 2:
        return planes[0][:, : 2 * frame.width].reshape(frame.height, -1, 2).astype(np.uint16)
    green, blue, red, *alpha = (plane[:, : frame.width] for plane in planes)
    return np.dstack([red, green, blue, *alpha]).astype(np.uint16)


def _pages(data: bytes) -> list[TiffImagePlugin.ImageFileDirectory_v1]:
    """In the form that keeps each tag's own bytes. Previews and masks are not pages."""
    file, directory = io.BytesIO(data), _header(data)
    pages, seen = [], {0}
    while directory.next not in seen:
        seen.add(directory.next)
        file.seek(directory.next)
        directory.load(file)
        if Tag.ImageWidth in directory and not directory.get(Tag.NewSubfileType, 0) & 0b101:
            pages.append(TiffImagePlugin.ImageFileDirectory_v1.from_v2(directory))
    return pages


def _header(data: bytes) -> TiffImagePlugin.ImageFileDirectory_v2:
    return TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if data[:4] in SIGNATURES[2:] else 8])


def _one(value: object) -> Any:
    """A tag's value, which Pillow gives as a tuple if it is repeated for each channel."""
    return value[0] if isinstance(value, tuple) else value
