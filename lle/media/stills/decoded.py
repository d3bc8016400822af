"""From what a decoder found to an upright `Picture`."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from lle.base.pixels import Pixels, to_depth, to_float
from lle.media import profiles
from lle.media.metadata import exif, xmp
from lle.media.metadata.mark import Mark, without_mark
from lle.media.picture import Metadata, Picture, left_out

DAMAGED = "the file is damaged or cut short"
GAIN_MAP = "its gain map"


def picture_of(
    pixels: Pixels, metadata: Metadata, orientation: float | None, lossy: bool = False, lost: Sequence[str] = ()
) -> Picture:
    """`lost` names what the file holds beside these."""
    pixels = np.atleast_3d(upright(pixels, orientation))
    block = exif.refreshed(metadata.exif, pixels.shape[1], pixels.shape[0])
    dpi = metadata.dpi or exif.resolution_in(exif.structure_of(block))
    dpi = dpi if dpi and all(1 < value < 65536 for value in dpi) else None
    names_colours = metadata.icc or any(kind in (b"sRGB", b"cICP") for kind, _ in metadata.png_chunks)
    is_adobe_rgb = not names_colours and pixels.shape[2] > 2 and exif.says_adobe_rgb(block)
    packet, stored = without_mark(metadata.xmp), orientation or orientation_of(metadata)
    metadata = replace(
        metadata,
        icc=profiles.adobe_rgb_profile() if is_adobe_rgb else metadata.icc or None,
        exif=block,
        xmp=xmp.refreshed(packet and xmp.upright(packet, orientation), has_clip=bool(metadata.motion_clip)),
        extended_xmp=without_mark(metadata.extended_xmp),
        mark=Mark.within(metadata.xmp) or Mark.within(metadata.extended_xmp),
        dpi=(dpi[1], dpi[0]) if dpi and orientation in (5, 6, 7, 8) else dpi,
    )
    picture = Picture.of(pixels, metadata, lossy)
    return replace(picture, notes=left_out(*lost), orientation=int(stored or 1) if stored in range(1, 9) else 1)


def orientation_of(metadata: Metadata) -> float | None:
    return exif.orientation_in(metadata.exif) or xmp.orientation_in(metadata.xmp)


def upright(pixels: Pixels, orientation: float | None) -> Pixels:
    """Apply an EXIF orientation. Values outside 2..8 change nothing."""
    swaps, mirrors, flips = exif.moves_of(orientation)
    turned = cv2.transpose(pixels) if swaps else pixels  # OpenCV takes a fifth of NumPy's time
    if mirrors or flips:
        turned = cv2.flip(turned, -1 if mirrors and flips else int(mirrors))
    return np.ascontiguousarray(turned)


def filled_to_type(pixels: Pixels, bits: int) -> Pixels:
    """Samples of `bits` bits, scaled so that their white is that of uint8 or uint16."""
    dtype = np.uint8 if bits <= 8 else np.uint16
    if bits in (8, 16):
        return pixels
    return np.linspace(0, np.iinfo(dtype).max, 2**bits).round().astype(dtype).take(pixels.view(dtype), mode="clip")


def unpremultiplied(pixels: Pixels) -> Pixels:
    colour = to_depth(to_float(pixels[..., :-1]) / to_float(pixels[..., -1:]).clip(1e-6), pixels.dtype)
    return np.dstack([colour, pixels[..., -1]])
