"""The Python API: load a method once, then enhance arrays or files."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from lle.base.checks import as_path, check_device_name, check_number, check_type
from lle.base.errors import explained
from lle.base.extras import require
from lle.base.guard import Guard
from lle.base.outputs import Output
from lle.base.pixels import Pixels, to_depth, to_rgb, white
from lle.enhancing.invisible import on_visible_part
from lle.enhancing.steady import Steadier
from lle.media.colour import ColourSpace
from lle.media.formats import is_video
from lle.media.levels import normalised
from lle.media.picture import Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.methods.loading import load_method

MEAN_OF_CHANNELS = np.full((1, 3), 1 / 3)


class Enhancer:
    """`method` is a name from `lle methods`; our own `weights` need none. `strength` is from 0 to 2."""

    def __init__(
        self, method: str | None = None, weights: Path | str | None = None, strength: float = 1.0, device: str = "auto"
    ) -> None:
        check_number("the strength", strength, 0, 2)
        check_type("method", method, str | None, "a name")
        check_device_name(device)
        self._weights = None if weights is None else as_path("weights", weights)
        with explained("cannot load the method"):
            info, self._runner = load_method(method, self._weights, device)
        self.name = info.name if method or not weights else str(weights)
        self.device = self._runner.device_name
        self.strength = float(strength)

    def __call__(self, pixels: Pixels) -> Pixels:
        """A new array of the same shape and type: grey or RGB, alpha or not; uint8, uint16, or float in 0..1."""
        picture = Picture.of(pixels)
        pixels, result = np.asarray(pixels), self.enhance_picture(picture)
        if result is picture:
            return pixels.copy()
        return result.stacked().reshape(pixels.shape).astype(pixels.dtype, copy=False)

    def enhance_picture(self, picture: Picture) -> Picture:
        """With its alpha and metadata. A picture that needs nothing is returned itself."""
        check_type("picture", picture, Picture, "a Picture")
        with explained("cannot enhance the picture"):
            if self.strength == 0:
                return picture
            return on_visible_part(self._enhance_opaque, picture)

    def enhance_file(
        self, source: Path | str, target: Path | str, *, overwrite: bool = False, strip_metadata: bool = False
    ) -> list[str]:
        """A picture or a video. The target's suffix chooses the format. Returns a note for each thing it lacks."""
        source, target = as_path("source", source), as_path("target", target)
        check_type("overwrite", overwrite, bool | np.bool_, "True or False")
        guard = Guard([source, self._weights])
        output = guard.file(target, bool(overwrite), "pass overwrite=True to replace it", sources=[source])
        if not is_video(source):
            picture = read_picture(source)
            result = self.enhance_picture(picture)
            return save_picture(output, result, result is picture, strip_metadata)
        notes: list[str] = []
        with closing(self.stream_video(source, output, strip_metadata, notes)) as progress:
            deque(progress, maxlen=0)
        return notes

    def stream_video(
        self, source: Path, output: Output, strip_metadata: bool, notes: list[str]
    ) -> Generator[tuple[int, int], None, None]:
        """Yield the number of frames done and their total, and add to `notes`."""
        require("av", "video", f"the video {source}")
        from lle.media.video.transcode import transcode

        change = partial(self._enhance, steadier=Steadier()) if self.strength else None
        return transcode(source, output, change, strip_metadata, notes)

    def _enhance_opaque(self, picture: Picture) -> Picture:
        plain = normalised(picture)
        colour = self._enhance(plain.colour, ColourSpace.of(plain))
        if colour is plain.colour and (plain is picture or plain.metadata is not picture.metadata):
            return picture  # a change of profile alone is no gain
        return replace(plain, colour=to_depth(colour, picture.colour.dtype), alpha=picture.alpha, jpeg=None)

    def _enhance(self, colour: Pixels, space: ColourSpace | None, steadier: Steadier | None = None) -> Pixels:
        """Grey or RGB; `colour` itself if nothing changes."""
        if space and not space.has_srgb_tone:
            # The methods know sRGB's tone curve, from which others differ most in the shadows.
            levels = space.to_srgb_tone(colour)
            output = self._enhance(levels, None, steadier)
            return colour if output is levels else space.from_srgb_tone(output, colour.dtype)
        rgb = to_rgb(colour)
        guide, summary = self._runner.analyse(rgb)
        output = self._runner.render(rgb, steadier.steady(guide, rgb) if steadier else guide, summary, self.strength)
        if output is rgb:
            return colour
        if colour.shape[2] == 1:
            output = np.atleast_3d(cv2.transform(output, MEAN_OF_CHANNELS))
        if self.strength == 1 or self._runner.method.takes_strength:
            return output
        blend: Pixels = cv2.addWeighted(output, self.strength, colour, 1 - self.strength, 0)
        return blend.clip(0, white(colour.dtype), out=blend).reshape(colour.shape)
