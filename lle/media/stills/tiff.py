"""TIFF, through tifffile: any compression and layout, of 1 to 16 bits or float."""

import io
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from lle.base.errors import LleError
from lle.base.pixels import Pixels, check_size, to_depth, white
from lle.media.colour import cmyk_to_rgb
from lle.media.metadata import exif, ifd, photoshop, xmp
from lle.media.metadata.exif import Tag, content_of
from lle.media.metadata.ifd import Directory, Structure
from lle.media.picture import Metadata, Picture
from lle.media.stills.decoded import DAMAGED, filled_to_type, picture_of, unpremultiplied

COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
MOST_CHANNELS = 8
MOST_BYTES = 4_200_000_000


def decode(data: bytes) -> Picture:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = _only_page(file)
        _check_layout(page, len(data))
        try:
            samples = page.asarray(squeeze=False)[:, 0]
        except (NotImplementedError, KeyError, ImportError) as error:
            raise LleError(f"lle cannot decode its TIFF compression, {compression_name(page)}") from error
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        structure = Structure(data)
        tags = structure.read(page.offset)
        tags = structure.read() | tags if page.is_subifd else tags
        metadata = metadata_of(structure, tags)
        pixels, spare = _interpreted(page, samples, metadata.icc)
    if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB):
        metadata = replace(metadata, icc=None)
    lost = ["its spare channel"] * spare + ["its Photoshop layers"] * (exif.PHOTOSHOP_LAYERS in tags)
    orientation = structure.number(tags.get(Tag.Orientation)) or xmp.orientation_in(metadata.xmp)
    return picture_of(pixels, metadata, orientation, page.compression in JPEG_COMPRESSIONS, lost)


def metadata_of(structure: Structure, tags: Directory) -> Metadata:
    described = exif.descriptive(tags)
    if content_of(tags, Tag.ImageDescription).startswith(b'{"shape": ['):  # tifffile's note of the layout
        del described[Tag.ImageDescription]
    iptc, resources = photoshop.split(content_of(tags, Tag.ImageResources))
    return Metadata(
        icc=content_of(tags, Tag.InterColorProfile) or None,
        exif=exif.block_of(described, structure.order),
        xmp=content_of(tags, Tag.XMLPacket).rstrip(b"\0") or None,
        iptc=content_of(tags, Tag.IPTCNAA) or iptc,
        photoshop=resources,
        dpi=exif.resolution_in(structure),
    )


def compression_name(page: Any) -> str:
    name = getattr(page.compression, "name", page.compression)
    return "JPEG XL" if "JPEGXL" in str(name) else str(name)


def encode(picture: Picture, exact: bool, quality: int | None) -> bytes | bytearray:
    """Uncompressed, and in the byte order of its EXIF, whose values are copied as they are."""
    pixels, metadata, buffer = picture.stacked(), picture.metadata, io.BytesIO()
    if pixels.nbytes > MOST_BYTES:
        raise LleError("the picture is over TIFF's limit of 4 GB; use --format png")
    described = exif.structure_of(metadata.exif)
    blocks = {
        Tag.InterColorProfile: (ifd.UNDEFINED, metadata.icc),
        Tag.XMLPacket: (ifd.BYTE, metadata.xmp),
        Tag.IPTCNAA: (ifd.UNDEFINED, metadata.iptc),
        Tag.ImageResources: (ifd.BYTE, metadata.photoshop),
    }
    tifffile.imwrite(
        buffer,
        pixels[..., 0] if pixels.shape[2] == 1 else pixels,
        byteorder="<" if described.order == "<" else ">",
        bigtiff=False,
        photometric="minisblack" if picture.is_grey else "rgb",
        planarconfig="contig" if pixels.shape[2] > 1 else None,
        extrasamples=None if picture.alpha is None else ["unassalpha"],
        resolution=metadata.dpi,
        software=False,
        metadata=None,
        extratags=[(int(tag), kind, len(block), block, True) for tag, (kind, block) in blocks.items() if block],
    )
    structure = Structure(bytearray(buffer.getbuffer()))
    if tags := exif.descriptive(described.read()):
        structure.amend(tags)  # tifffile writes no EXIF or GPS directory
    return structure.data


def _only_page(file: tifffile.TiffFile) -> Any:
    """Previews and masks are not pages."""
    chained = [page.aspage() for page in file.pages]
    nested = [inner.aspage() for page in chained for inner in page.pages or ()]  # behind a thumbnail
    whole = ([page for page in each if not page.subfiletype & 0b101] for each in (chained, nested))
    pages = next(filter(None, whole), chained[:1])
    if not pages:
        raise LleError(DAMAGED)
    planes = (file.imagej_metadata or {}).get("images", 1)  # ImageJ lists only the first of a large stack
    if (count := max(len(pages) * pages[0].imagedepth, planes)) > 1:
        raise LleError(f"it is a TIFF of {count} pages; save each page as its own file")
    return pages[0]


def _check_layout(page: Any, file_size: int) -> None:
    """Refuse what would be misread without complaint."""
    check_size(page.imagewidth, page.imagelength)
    spans = list(zip(page.dataoffsets, page.databytecounts))
    if len(spans) < np.prod(page.chunked) or any(not size or start + size > file_size for start, size in spans):
        raise LleError(DAMAGED)
    is_whole = page.sampleformat == SAMPLEFORMAT.UINT and np.max(page.bitspersample) <= 16
    if not (is_whole or page.sampleformat == SAMPLEFORMAT.IEEEFP):
        raise LleError("a TIFF must hold unsigned samples of up to 16 bits, or floats")
    if Tag.PhotometricInterpretation not in page.tags and page.bitspersample != 1:
        raise LleError("this TIFF does not say what its samples mean (it has no photometric tag)")
    if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) or Tag.DNGVersion in page.tags:
        raise LleError("it is camera RAW; give it its own suffix, such as .dng")
    if page.is_subsampled and page.compression not in JPEG_COMPRESSIONS:
        raise LleError("it is a TIFF of subsampled YCbCr; save it as RGB")
    colours = COLOUR_CHANNELS.get(page.photometric, MOST_CHANNELS + 1)
    if not colours <= page.samplesperpixel <= (2 if colours == 1 else MOST_CHANNELS):
        raise LleError("a TIFF must be grey, RGB, CMYK or Lab; lle cannot tell what this one's channels mean")


def _interpreted(page: Any, samples: Pixels, icc: bytes | None) -> tuple[Pixels, bool]:
    """Grey or RGB with straight alpha, and whether other channels were dropped."""
    count = COLOUR_CHANNELS[page.photometric]
    extras = page.extrasamples or [EXTRASAMPLE.UNASSALPHA]  # some programs leave the tag out
    alphas = [count + at for at, kind in enumerate(extras) if kind and count + at < samples.shape[2]][:1]
    has_spare = count + len(alphas) < samples.shape[2]
    samples = samples[..., [*range(count), *alphas]] if has_spare else samples
    pixels = _scaled(page, samples)
    if alphas and EXTRASAMPLE.ASSOCALPHA in extras:
        pixels = unpremultiplied(pixels)
    colour = _as_rgb(page, samples[..., :1] if page.photometric == PHOTOMETRIC.PALETTE else pixels[..., :count], icc)
    return (np.dstack([colour, to_depth(pixels[..., count:], colour.dtype)]) if alphas else colour), has_spare


def _scaled(page: Any, samples: Pixels) -> Pixels:
    if samples.dtype.kind != "f":
        return filled_to_type(samples, page.bitspersample if isinstance(page.bitspersample, int) else 8)
    if not (samples.min() >= 0 and samples.max() <= 1):
        raise LleError(f"its float values span {samples.min():.4g} to {samples.max():.4g}; scale them to 0..1")
    return samples.astype(np.float32, copy=False)


def _as_rgb(page: Any, colour: Pixels, icc: bytes | None) -> Pixels:
    match page.photometric:
        case PHOTOMETRIC.MINISWHITE:
            return white(colour.dtype) - colour
        case PHOTOMETRIC.PALETTE:
            palette = page.colormap.T
            return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)[colour[..., 0].astype(np.uint16)]
        case PHOTOMETRIC.SEPARATED:
            return cmyk_to_rgb(np.ascontiguousarray(colour), icc)
        case PHOTOMETRIC.YCBCR if page.compression not in JPEG_COMPRESSIONS:  # libjpeg converts those itself
            return _ycbcr_to_rgb(page, colour)
        case PHOTOMETRIC.CIELAB:
            return _lab_to_rgb(colour)
    return colour


def _ycbcr_to_rgb(page: Any, stored: Pixels) -> Pixels:
    """TIFF 6.0, sections 20 and 21. Both tags hold fractions."""
    top, middle = white(stored.dtype), (white(stored.dtype) + 1) // 2
    codes = page.tags.valueof(Tag.ReferenceBlackWhite, (0, 1, top, 1, middle, 1, top, 1, middle, 1, top, 1))
    shares = page.tags.valueof(Tag.YCbCrCoefficients, (299, 1000, 587, 1000, 114, 1000))
    (black, full), (red, green, blue) = (
        np.divide(codes[::2], codes[1::2]).reshape(3, 2).T,
        np.divide(shares[::2], shares[1::2]),
    )
    to_rgb = np.array(
        [[1, 0, 2 - 2 * red], [1, blue * (2 * blue - 2) / green, red * (2 * red - 2) / green], [1, 2 - 2 * blue, 0]]
    )
    matrix = to_rgb * np.array([top, middle - 1, middle - 1]) / (full - black)
    return cv2.transform(np.ascontiguousarray(stored), np.column_stack([matrix, -matrix @ black]))


def _lab_to_rgb(lab: Pixels) -> Pixels:
    from PIL import Image

    if lab.dtype != np.uint8:
        raise LleError("a Lab TIFF must have 8 bits; save it as RGB")
    return np.asarray(Image.frombytes("LAB", lab.shape[1::-1], lab.tobytes()).convert("RGB"))
