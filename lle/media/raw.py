"""Camera RAW, developed at 16 bits without brightening."""

import io

from lle.extras import require
from lle.media import tiff
from lle.media.picture import Picture
from lle.media.pillow import picture_of
from lle.pixels import check_size


def decode(data: bytes) -> Picture:
    rawpy = require("rawpy", "raw", "camera RAW")
    with rawpy.imread(io.BytesIO(data)) as raw:
        check_size(raw.sizes.width, raw.sizes.height)
        pixels = raw.postprocess(output_bps=16, no_auto_bright=True, use_camera_wb=True)
    info = tiff.metadata_of(tiff.read_tags(data)) if data.startswith(tiff.SIGNATURES) else {}
    return picture_of(pixels, info, orientation=None)  # LibRaw has turned it
