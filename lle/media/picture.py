"""A still picture in memory."""

from dataclasses import dataclass, field

import numpy as np

from lle.pixels import Pixels, as_rgb8


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    exif: bytes | None = None  # a TIFF structure, without the "Exif" prefix
    xmp: bytes | None = None
    iptc: bytes | None = None
    comment: bytes | None = None  # JPEG's
    dpi: tuple[float, float] | None = None
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()  # text and colour chunks, as type and content


@dataclass(frozen=True)
class Picture:
    """Upright pixels at their full depth."""

    colour: Pixels  # height x width x 3 (RGB) or x 1 (grey)
    alpha: Pixels | None = None  # height x width, of the same type, never premultiplied
    metadata: Metadata = field(default_factory=Metadata)
    lossy: bool = False  # whether these pixels came from a lossy codec
    jpeg: bytes | None = None  # a JPEG file that decodes to exactly these pixels

    @classmethod
    def of(cls, pixels: Pixels, metadata: Metadata | None = None, lossy: bool = False) -> "Picture":
        """From grey, grey and alpha, RGB or RGBA."""
        pixels = np.atleast_3d(pixels)
        has_alpha = pixels.shape[2] in (2, 4)
        colour = np.ascontiguousarray(pixels[..., :-1] if has_alpha else pixels)
        return cls(colour, pixels[..., -1].copy() if has_alpha else None, metadata or Metadata(), lossy)

    @property
    def is_grey(self) -> bool:
        return self.colour.shape[2] == 1

    def stacked(self) -> Pixels:
        """Colour and alpha in one array."""
        return self.colour if self.alpha is None else np.dstack([self.colour, self.alpha])

    def rgb8(self) -> Pixels:
        return as_rgb8(self.colour)
