"""A method with the user's controls, on pictures in memory."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from lle.base.checks import check_device_name, check_type
from lle.base.errors import LleError, explained
from lle.base.files import checksum
from lle.base.pixels import Pixels, peak, sampled, srgb_to_linear, stops_between, to_depth, to_float, to_rgb
from lle.enhancing.invisible import on_visible_part
from lle.media.colour import ColourSpace, as_seen
from lle.media.levels import normalised
from lle.media.metadata.mark import Mark
from lle.media.picture import Picture
from lle.methods.choice import Choice
from lle.methods.loading import check_controls, load_method
from lle.runtime.controls import Controls
from lle.runtime.method import Guide

MEAN_OF_CHANNELS = np.full((1, 3), 1 / 3)
LEFT_TO_THE_CURVE = 1.5  # stops of a RAW's lift

Change = Callable[[Pixels], Pixels]  # of RGB on sRGB's tone curve; it returns its argument if nothing changes


class Cue(NamedTuple):
    """For one picture of a sequence: the stops that even out its flicker, and the exposed guide after them."""

    stops: float
    guide: Guide[Any]


class PictureEnhancer:
    def __init__(
        self,
        choice: Choice,
        controls: Controls,
        device: str,
        again: bool,
        name: str | None = None,
        in_torch: bool = False,
    ) -> None:
        check_type("again", again, bool | np.bool_, "True or False")
        check_device_name(device)
        with explained("cannot load the method"):
            self._method, self.runner = load_method(choice, device, in_torch)
        self.weights = choice.file
        self.name = name or (self._method if choice.info or choice.is_code else str(choice.file))
        check_controls(self.name, self.runner.refused(controls))
        self.device, self.controls, self._again = self.runner.device_name, controls, bool(again)

    @cached_property
    def settings(self) -> str:
        """As a mark holds them."""
        words = [
            re.sub(r"[^\w-]", "", self._method, flags=re.ASCII),
            *([f"weights={checksum(self.weights)[:8]}"] if self.weights else []),
        ]
        return " ".join(words + [f"{name}={value:g}" for name, value in self.controls.given.items()])

    def check_steadiness(self, lock_exposure: bool, sequence: bool) -> None:
        """Only a tone path has a setting to hold."""
        if (lock_exposure or sequence) and not self.runner.method.takes_strength:
            raise LleError(f"{self.name} does not take {'--sequence' if sequence else '--lock-exposure'}; compact does")

    def controls_for(self, mark: Mark | None) -> Controls:
        """What lle has changed once is not lifted again, unless the user asks."""
        return replace(self.controls, strength=0) if self.spares(mark) else self.controls

    def spares(self, mark: Mark | None) -> bool:
        return bool(mark and mark.changed and self.controls.strength and not self._again)

    def enhance_picture(self, picture: Picture) -> Picture:
        """With its alpha and metadata, and lle's mark. A picture that needs nothing is returned itself."""
        check_type("picture", picture, Picture, "a Picture")
        result = self.changed(picture)
        return picture if result is picture else result.marked(Mark(self.settings))

    def changed(self, picture: Picture, cue: Cue | None = None, render: bool = True) -> Picture:
        """Without `render`, it only tells whether the picture would change: the pixels stay as they are."""
        controls = self.controls_for(picture.metadata.mark)
        if not (controls.needs_method or controls.adjusts):
            return picture
        cue = cue if controls.strength else None
        change = partial(self._change, controls, picture.camera_exposure, cue, render)
        with explained("cannot enhance the picture"):
            return on_visible_part(partial(_changed_picture, change), picture)

    def _change(
        self,
        controls: Controls,
        camera_exposure: float | None,
        cue: Cue | None,
        render: bool,
        space: ColourSpace | None,
        rgb: Pixels,
    ) -> Pixels:
        runner, dtype = self.runner, rgb.dtype
        stops = cue.stops if cue else self._first_lift(rgb, camera_exposure) * min(1, controls.strength)
        rgb = self.exposed(rgb, stops) if stops and render else rgb
        seen_in = space if runner.method.takes_strength else None  # other guides hold maps of these very levels
        guide = cue.guide if cue else runner.expose(*runner.analyse(as_seen(rgb, seen_in)), controls)
        if render:
            rendered = runner.render(rgb, guide, controls)
            return to_depth(rendered, dtype) if stops else rendered
        return rgb if runner.is_idle(guide, controls) and not (controls.adjusts or stops) else rgb.view()

    def _first_lift(self, rgb: Pixels, camera_exposure: float | None) -> float:
        """The stops of a RAW's lift that are a plain gain in linear light, as if it had been exposed for longer.

        They reach the camera's own JPEG, and go on as far as the highlights have room.
        """
        if camera_exposure is None or not self.runner.method.takes_strength:
            return 0
        small = sampled(rgb)
        wanted = stops_between(small, self.runner.enhance(small)) - LEFT_TO_THE_CURVE
        room = np.log2(0.5 / (srgb_to_linear(np.quantile(to_float(peak(small)), 0.99)) + 1e-4))
        return max(camera_exposure, min(wanted, float(room)))

    def exposed(self, rgb: Pixels, stops: float) -> Pixels:
        """At 16 bits or more, so that nothing is rounded twice."""
        controls, deep = Controls(0, exposure=stops), to_depth(rgb, np.uint16) if rgb.dtype == np.uint8 else rgb
        return self.runner.render(deep, {}, controls)


def changed_colour(change: Change, colour: Pixels, space: ColourSpace | None) -> Pixels:
    """Grey or RGB; `colour` itself if nothing changes."""
    if space and not space.has_srgb_tone:
        # The methods know sRGB's tone curve, from which others differ most in the shadows.
        levels = space.to_srgb_tone(colour)
        output = changed_colour(change, levels, None)
        return colour if output is levels else space.from_srgb_tone(output, colour.dtype)
    rgb = to_rgb(colour)
    if (output := change(rgb)) is rgb:
        return colour
    return np.atleast_3d(cv2.transform(output, MEAN_OF_CHANNELS)) if colour.shape[2] == 1 else output


def _changed_picture(change: Callable[[ColourSpace | None, Pixels], Pixels], picture: Picture) -> Picture:
    plain = normalised(picture)
    space = ColourSpace.of(plain)
    colour = changed_colour(partial(change, space), plain.colour, space)
    if colour is plain.colour and (plain is picture or plain.metadata is not picture.metadata):
        return picture  # a change of profile alone is no gain
    colour = to_depth(colour, picture.colour.dtype)
    return replace(plain, colour=colour, alpha=picture.alpha, jpeg=None, camera_exposure=None)
