"""Camera RAW, developed to sRGB at 16 bits without brightening."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import simplejpeg
import tifffile

from lle.base.errors import LleError
from lle.base.extras import require
from lle.base.pixels import (
    Pixels,
    check_size,
    exposed_light,
    linear_to_srgb,
    looked_up,
    sampled,
    stops_between,
    to_depth,
)
from lle.media import profiles
from lle.media.metadata import exif
from lle.media.metadata.ifd import Structure
from lle.media.picture import Metadata, Picture
from lle.media.stills import dng, tiff
from lle.media.stills.decoded import DAMAGED, picture_of

SRGB_GAMMA = (2.4, 12.92)
MOST_CAMERA_EXPOSURE = 2.0  # stops; a DNG's preview may show anyone's edits
ORIENTATION_OF_FLIP = {1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # LibRaw's codes, and EXIF's
TIFF_BASED = (b"II*\0", b"MM\0*", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
RAW_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)


def decode(data: bytes) -> Picture:
    rawpy = require("rawpy", "raw", "camera RAW")
    compression, baseline, shading = _read_structure(data)
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            check_size(raw.sizes.width, raw.sizes.height)
            white = dng.even_out_shading(raw, shading) if shading else None
            # Without a threshold of 0, LibRaw takes a frame's own peak for white.
            pixels = raw.postprocess(
                output_bps=16,
                gamma=(1, 1) if baseline else SRGB_GAMMA,
                no_auto_bright=True,
                adjust_maximum_thr=0,
                use_camera_wb=True,
                user_sat=white,
            )
            preview, orientation = _preview(rawpy, raw), ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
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
    if baseline:
        pixels = looked_up(to_depth(linear_to_srgb(exposed_light(profiles.LEVELS, baseline)), np.uint16), pixels)
    picture = picture_of(pixels, metadata, orientation=None, lost=lost)  # LibRaw has turned it
    stops = 0 if preview is None else stops_between(sampled(pixels), preview)
    return replace(picture, camera_exposure=min(max(stops, 0.0), MOST_CAMERA_EXPOSURE), orientation=orientation)


def _preview(rawpy: Any, raw: Any) -> Pixels | None:
    """The camera's own rendering, small and without the bars that some put around it."""
    with suppress(rawpy.LibRawError, ValueError):
        found = raw.extract_thumb()
        is_jpeg = found.format == rawpy.ThumbFormat.JPEG
        pixels = sampled(simplejpeg.decode_jpeg(found.data, min_width=160, min_height=120) if is_jpeg else found.data)
        rows = pixels[pixels.max(axis=(1, 2)) > 2]
        return rows if rows.size else None
    return None


def _read_structure(data: bytes) -> tuple[str | None, float, list[dng.GainMap]]:
    """Of a TIFF: its sensor data's compression, its baseline exposure and its maps of the lens's shading.

    It also checks the length, since LibRaw pads a file that was cut short.
    """
    with suppress(tifffile.TiffFileError, IndexError, ValueError), tifffile.TiffFile(io.BytesIO(data)) as file:
        first = file.pages.first
        for page in (page.aspage() for page in (first, *(first.pages or ()))):
            if page.photometric in RAW_DATA:
                if any(start + size > len(data) for start, size in zip(page.dataoffsets, page.databytecounts)):
                    raise LleError(DAMAGED)
                return tiff.compression_name(page), dng.baseline_exposure(first), list(dng.gain_maps(page))
    return None, 0, []
