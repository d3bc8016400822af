"""The Python API: load a method once, then enhance arrays or files."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from lle.errors import LleError
from lle.files import protect_inputs
from lle.media.colour import ColourSpace
from lle.media.formats import is_video
from lle.media.picture import Picture
from lle.media.read import read_picture
from lle.media.video import transcode
from lle.media.write import without_metadata, write_picture
from lle.methods import load_method
from lle.pipeline.steady import Steadier
from lle.pixels import Pixels, checked, to_rgb, white

MEAN_OF_CHANNELS = np.full((1, 3), 1 / 3)


class Enhancer:
    """`method` is a name from `lle methods`; our own `weights` need none. `strength` is from 0 to 2."""

    def __init__(
        self, method: str | None = None, weights: Path | str | None = None, strength: float = 1.0, device: str = "auto"
    ) -> None:
        if not 0 <= strength <= 2:
            raise LleError(f"the strength must be from 0 to 2, not {strength:g}")
        info, self._method = load_method(method, Path(weights) if weights else None, device)
        self.name = info.name if method or not weights else str(weights)
        self.device = self._method.device_name
        self.strength = strength

    def __call__(self, pixels: Pixels) -> Pixels:
        """A new array of the same shape and type: grey or RGB, alpha or not; uint8, uint16, or float in 0..1."""
        pixels = np.asarray(pixels)
        picture = Picture.of(checked(pixels))
        result = self.enhance_picture(picture)
        if result is picture:
            return pixels.copy()
        return result.stacked().reshape(pixels.shape).astype(pixels.dtype, copy=False)

    def enhance_picture(self, picture: Picture) -> Picture:
        """With its alpha and metadata. A picture that needs nothing is returned itself."""
        colour = self._enhance(picture.colour, ColourSpace.of(picture.metadata))
        return picture if colour is picture.colour else replace(picture, colour=colour, jpeg=None)

    def enhance_video(
        self, source: Path, target: Path, strip_metadata: bool = False
    ) -> Iterator[tuple[int, int | None]]:
        """Yield the number of frames done, and their total if the file states it."""
        change = partial(self._enhance, steadier=Steadier()) if self.strength else None
        return transcode(source, target, change, strip_metadata)

    def enhance_file(
        self, source: Path | str, target: Path | str, *, overwrite: bool = False, strip_metadata: bool = False
    ) -> None:
        """A picture or a video. The target's suffix chooses the format."""
        source, target = Path(source), Path(target)
        protect_inputs([target], [source])
        if target.exists() and not overwrite:
            raise LleError(f"{target} exists; pass overwrite=True to replace it")
        if is_video(source):
            for _ in self.enhance_video(source, target, strip_metadata):
                pass
        else:
            picture = read_picture(source)
            save_result(target, self.enhance_picture(picture), picture, strip_metadata)

    def _enhance(self, colour: Pixels, space: ColourSpace | None, steadier: Steadier | None = None) -> Pixels:
        """Grey or RGB; `colour` itself if nothing changes."""
        if self.strength == 0:
            return colour
        if space and not space.has_srgb_tone:
            # The methods know sRGB's tone curve, from which others differ most in the shadows.
            levels = space.to_srgb_tone(colour)
            output = self._enhance(levels, None, steadier)
            return colour if output is levels else space.from_srgb_tone(output, colour.dtype)
        rgb = to_rgb(colour)
        guide, summary = self._method.analyse(rgb)
        output = self._method.render(rgb, steadier.steady(guide, rgb) if steadier else guide, summary, self.strength)
        if output is rgb:
            return colour
        if colour.shape[2] == 1:
            output = np.atleast_3d(cv2.transform(output, MEAN_OF_CHANNELS))
        if self.strength == 1 or self._method.takes_strength:
            return output
        blend: Pixels = cv2.addWeighted(output, self.strength, colour, 1 - self.strength, 0)
        return blend.clip(0, white(colour.dtype), out=blend).reshape(colour.shape)


def save_result(target: Path, result: Picture, original: Picture, strip_metadata: bool) -> None:
    """A picture that came through unchanged is not degraded by saving it."""
    write_picture(target, without_metadata(result) if strip_metadata else result, exact=result is original)
