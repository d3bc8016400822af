"""Camera RAW, developed to sRGB at 16 bits without brightening."""

import io
from contextlib import suppress
from dataclasses import replace

import tifffile

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.pixels import check_size
from lle.media import profiles
from lle.media.metadata import exif
from lle.media.metadata.ifd import Structure
from lle.media.picture import Metadata, Picture
from lle.media.stills import tiff
from lle.media.stills.decoded import DAMAGED, picture_of

SRGB_GAMMA = (2.4, 12.92)
TIFF_BASED = (b"II*\0", b"MM\0*", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
RAW_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)


def decode(data: bytes) -> Picture:
    rawpy = require("rawpy", "raw", "camera RAW")
    compression = _check_sensor_data(data)
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            check_size(raw.sizes.width, raw.sizes.height)
            # Without a threshold of 0, LibRaw takes a frame's own peak for white.
            pixels = raw.postprocess(
                output_bps=16, gamma=SRGB_GAMMA, no_auto_bright=True, adjust_maximum_thr=0, use_camera_wb=True
            )
    except rawpy.LibRawFileUnsupportedError as error:
        if compression == "JPEG XL":
            raise LleError("LibRaw cannot read its compression, JPEG XL; save it as a DNG of version 1.6") from error
        raise LleError("it is damaged, or not a RAW file that LibRaw knows") from error
    metadata = Metadata()
    if data.startswith(TIFF_BASED):
        structure = Structure(data)
        kept = (*exif.DESCRIPTIVE, exif.Tag.XMLPacket, exif.Tag.IPTCNAA)
        metadata = tiff.metadata_of(structure, {tag: entry for tag, entry in structure.read().items() if tag in kept})
    metadata = replace(metadata, icc=profiles.srgb_profile(grey=pixels.shape[2] == 1))
    lost = ["its EXIF, which lle does not read from this kind of RAW"] * (not data.startswith(TIFF_BASED))
    return picture_of(pixels, metadata, orientation=None, lost=lost)  # LibRaw has turned it


def _check_sensor_data(data: bytes) -> str | None:
    """LibRaw pads a file that was cut short. Returns the sensor data's compression, if the file is a TIFF."""
    with suppress(tifffile.TiffFileError, IndexError, ValueError), tifffile.TiffFile(io.BytesIO(data)) as file:
        first = file.pages.first
        for page in (page.aspage() for page in (first, *(first.pages or ()))):
            if page.photometric in RAW_DATA:
                if any(start + size > len(data) for start, size in zip(page.dataoffsets, page.databytecounts)):
                    raise LleError(DAMAGED)
                return tiff.compression_name(page)
    return None
