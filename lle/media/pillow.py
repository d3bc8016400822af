"""Between Pillow's images and ours."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from lle.errors import LleError
from lle.media.exif import PREFIX, Tag, refreshed_exif, refreshed_xmp, upright
from lle.media.picture import Metadata, Picture
from lle.pixels import Pixels

IPTC_RESOURCE = 0x0404
DAMAGED = "the file is damaged or cut short"


def pixels_of(image: Image.Image) -> Pixels:
    """8-bit grey or RGB, with alpha if there is any. CMYK goes through its profile."""
    if image.mode in ("CMYK", "LAB"):
        icc = image.info.pop("icc_profile", None)
        if image.mode == "CMYK" and icc and icc[16:20] == b"CMYK":
            image = ImageCms.profileToProfile(image, io.BytesIO(icc), ImageCms.createProfile("sRGB"), outputMode="RGB")  # type: ignore[assignment]
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def decode_with_opencv(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> Pixels:
    """Grey, RGB or RGBA at the file's depth."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise LleError(DAMAGED)
    return swap_red_and_blue(pixels) if flags == cv2.IMREAD_UNCHANGED else pixels


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    conversion = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}.get(np.atleast_3d(pixels).shape[2])
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def picture_of(pixels: Pixels, info: dict[Any, Any], orientation: object, lossy: bool = False, **more: Any) -> Picture:
    """Turn `pixels` upright, and take the metadata from a Pillow-style `info`."""
    pixels = upright(pixels, orientation)
    dpi = tuple(float(value) for value in info.get("dpi", ()))[:: -1 if orientation in range(5, 9) else 1]
    metadata = Metadata(
        icc=info.get("icc_profile") or None,
        exif=refreshed_exif(info.get("exif"), pixels.shape[1], pixels.shape[0]),
        xmp=refreshed_xmp(info.get("xmp")),
        iptc=info.get("photoshop", {}).get(IPTC_RESOURCE),
        comment=comment if isinstance(comment := info.get("comment"), bytes) else None,
        dpi=(dpi[0], dpi[1]) if dpi and all(1 < value < 65536 for value in dpi) else None,
        **more,
    )
    return Picture.of(pixels, metadata, lossy)


def orientation_of(image: Image.Image) -> object:
    try:
        return image.getexif().get(Tag.Orientation)
    except (SyntaxError, ValueError):  # unreadable EXIF must not cost the picture
        return None


def save_options(metadata: Metadata) -> dict[str, Any]:
    options = {
        "icc_profile": metadata.icc,
        "exif": metadata.exif and PREFIX + metadata.exif,
        "xmp": metadata.xmp,
        "dpi": metadata.dpi,
    }
    return {name: value for name, value in options.items() if value}


def encode_with_pillow(pixels: Pixels, format_name: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(buffer, format_name, **options)
    return buffer.getvalue()
