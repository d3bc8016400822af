"""A still picture in memory."""

from dataclasses import dataclass, field, replace

import numpy as np

from lle.base.checks import check_type
from lle.base.errors import LleError
from lle.base.pixels import Pixels, as_rgb8, checked
from lle.media.metadata.mark import Mark


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    exif: bytes | None = None  # a TIFF structure, without the "Exif" prefix
    xmp: bytes | None = None
    iptc: bytes | None = None
    comment: bytes | None = None
    dpi: tuple[float, float] | None = None
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()  # text, colour and programs' own chunks, as type and content
    photoshop: bytes | None = None  # resource blocks, such as paths and guides; IPTC is apart
    extended_xmp: bytes | None = None  # the part that a JPEG keeps outside its first 64 KB
    jpeg_segments: tuple[tuple[int, bytes], ...] = ()  # makers' own, as marker and content
    motion_clip: bytes | None = None  # the video that follows a phone's JPEG
    mark: Mark | None = None  # lle's own, which a file holds in its XMP


@dataclass(frozen=True)
class Picture:
    """Upright pixels at their full depth."""

    colour: Pixels  # height x width x 3 (RGB) or x 1 (grey)
    alpha: Pixels | None = None  # height x width, of the same type, never premultiplied
    metadata: Metadata = field(default_factory=Metadata)
    lossy: bool = False  # whether these pixels came from a lossy codec
    jpeg: bytes | None = None  # a JPEG file that decodes to exactly these pixels
    notes: tuple[str, ...] = ()  # what its file held that it does not, and what was assumed
    orientation: int = 1  # EXIF's, of the file that it was turned upright from
    camera_exposure: float | None = None  # only of RAW: the stops by which the camera's own JPEG is brighter

    def __post_init__(self) -> None:
        check_type("metadata", self.metadata, Metadata, "the metadata of a Picture")
        object.__setattr__(self, "colour", checked(self.colour))
        if self.colour.shape[2] not in (1, 3):
            raise LleError(f"expected 1 or 3 channels of colour, not {self.colour.shape[2]}; give alpha apart")
        if self.alpha is not None:
            alpha = checked(self.alpha)
            if (alpha.shape, alpha.dtype) != ((*self.colour.shape[:2], 1), self.colour.dtype):
                raise LleError("expected alpha of the same height, width and type as the colour")
            object.__setattr__(self, "alpha", alpha[..., 0])

    @classmethod
    def of(cls, pixels: Pixels, metadata: Metadata | None = None, lossy: bool = False) -> "Picture":
        """From grey, grey and alpha, RGB or RGBA."""
        pixels = checked(pixels)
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

    def marked(self, mark: Mark) -> "Picture":
        return replace(self, metadata=replace(self.metadata, mark=mark))

    def noting(self, *notes: str) -> "Picture":
        return replace(self, notes=(*self.notes, *notes)) if notes else self


def left_out(*names: str) -> tuple[str, ...]:
    """A note for each thing that a result lacks."""
    return tuple(f"left out {name}" for name in dict.fromkeys(names))
