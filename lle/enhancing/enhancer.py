"""Enhancing, as the Python API offers it."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from lle.base.checks import as_path, check_type
from lle.base.guard import Guard
from lle.base.pixels import Pixels
from lle.enhancing.clips import enhance_clip
from lle.enhancing.pictures import PictureEnhancer
from lle.enhancing.stills import enhance_still
from lle.enhancing.tasks import Choices, Done, Task
from lle.media.picture import Picture
from lle.media.video.choices import ClipChoices
from lle.methods.choice import choose
from lle.runtime.controls import Controls


class Enhancer(PictureEnhancer):
    """`method` is a name from `lle methods`, or a function; our own `weights` need none. See `lle enhance`."""

    def __init__(
        self,
        method: str | Callable[..., Any] | None = None,
        weights: Path | str | None = None,
        strength: float = 1.0,
        device: str = "auto",
        *,
        exposure: float = 0.0,
        shadows: float = 0.0,
        highlights: float = 0.0,
        blacks: float = 0.0,
        saturation: float = 0.0,
        warmth: float = 0.0,
        denoise: float | None = None,
        again: bool = False,
    ) -> None:
        controls = Controls(strength, exposure, shadows, highlights, blacks, saturation, warmth, denoise)
        if not callable(method):
            check_type("method", method, str | None, "a name or a function")
        choice = choose(method, None if weights is None else as_path("weights", weights))
        super().__init__(choice, controls, device, again)

    def __call__(self, pixels: Pixels) -> Pixels:
        """A new array of the same shape and type: grey or RGB, alpha or not; uint8, uint16, or float in 0..1."""
        picture = Picture.of(pixels)
        pixels, result = np.asarray(pixels), self.changed(picture)
        if result is picture:
            return pixels.copy()
        return result.stacked().reshape(pixels.shape).astype(pixels.dtype, copy=False)

    def enhance_file(
        self,
        source: Path | str,
        target: Path | str,
        *,
        overwrite: bool = False,
        strip_metadata: bool = False,
        quality: int | None = None,
        codec: str | None = None,
        start: float = 0.0,
        duration: float | None = None,
        lock_exposure: bool = False,
    ) -> list[str]:
        """A picture or a video. The target's suffix chooses the format. Returns a note for each thing it lacks."""
        source, target = as_path("source", source), as_path("target", target)
        check_type("overwrite", overwrite, bool | np.bool_, "True or False")
        choices = Choices(strip_metadata, quality, ClipChoices(codec, start, duration), lock_exposure)
        self.check_steadiness(lock_exposure, sequence=False)
        advice = "pass overwrite=True to replace it"
        task = Task(source, target, Guard([source, self.weights]).file(target, bool(overwrite), advice, [source]))
        if not task.is_video:
            return enhance_still(self, task, choices).notes
        with closing(enhance_clip(self, task, choices)) as events:
            (last,) = deque(events, maxlen=1)
        assert isinstance(last, Done)
        return last.notes
