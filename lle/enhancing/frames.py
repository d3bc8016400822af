"""Enhancing a stream of frames: steadily, several at a time, and with their noise removed over time."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lle.base.parallel import PICTURES_AT_ONCE, map_ahead
from lle.base.pixels import Pixels, sampled, stops_between
from lle.enhancing.pictures import changed_colour
from lle.enhancing.shots import Cuts, Flicker, Look
from lle.enhancing.steady import INTERVAL, steady_guides
from lle.enhancing.temporal import TemporalFilter
from lle.media.colour import ColourSpace, in_srgb_tone
from lle.media.picture import Picture
from lle.runtime.controls import Controls
from lle.runtime.method import Guide
from lle.runtime.runner import Runner

NEWEST = 0.1  # a frame's weight in the moving average of a method without a tone path
MEASURED = 8  # of so many frames, one is measured for the lift

Views = Callable[[], Generator[tuple[float, Pixels], None, None]]


class Job(NamedTuple):
    rgb: Pixels
    guide: Guide[Any]
    is_cut: bool


class FrameEnhancer:
    def __init__(self, runner: Runner, controls: Controls, views: Views, lock: bool) -> None:
        self._runner, self._controls, self._views, self._lock = runner, controls, views, lock
        self._measured, self._lifts, self._most_lift = 0, 0.0, -np.inf
        self.example: tuple[Picture, Picture] | None = None  # the frame that was lifted most

    @property
    def lift(self) -> float:
        return self._lifts / max(1, self._measured)

    def changes_any(self) -> bool:
        runner, controls, due = self._runner, self._controls, -np.inf
        if controls.adjusts or not (controls.needs_method and runner.method.takes_strength):
            return controls.adjusts or controls.needs_method
        with closing(self._views()) as views:
            for time, rgb in views:
                if time >= due and rgb.any():
                    if not runner.is_idle(runner.expose(*runner.analyse(rgb), controls), controls):
                        return True
                    due = time + INTERVAL
        return False

    def enhanced(self, frames: Iterator[Pixels], space: ColourSpace | None) -> Generator[Pixels, None, None]:
        runner, over_time, render = self._runner, TemporalFilter(), partial(self._rendered, space)
        with (
            runner.shared(PICTURES_AT_ONCE),
            closing(self._views()) as views,
            closing(map_ahead(render, self._jobs(frames, space, views), PICTURES_AT_ONCE)) as results,
        ):
            for number, (job, result) in enumerate(results):
                amount = runner.denoising(job.guide, self._controls)
                if job.is_cut or not amount:
                    over_time.forget()
                result = over_time.filtered(result, amount) if amount else result
                if number % MEASURED == 0:
                    self._measure(job.rgb, result)
                yield result

    def _jobs(
        self, frames: Iterator[Pixels], space: ColourSpace | None, views: Iterator[tuple[float, Pixels]]
    ) -> Iterator[Job]:
        runner, controls, cuts, flicker = self._runner, self._controls, Cuts(), Flicker()
        looks_ahead = runner.method.takes_strength and controls.needs_method
        guides = steady_guides(runner, controls, views, self._lock) if looks_ahead else iter(())
        guide: Guide[Any] = {}
        mean: Guide[Any] = {}
        for rgb in frames:
            is_cut = cuts.is_cut(look := Look(rgb))
            if looks_ahead:
                guide = runner.with_gain(next(guides), flicker.gain_against(look, is_cut))
            elif controls.needs_method:  # its guide may hold maps of this very frame, so it cannot be kept for long
                own, summary = runner.analyse(in_srgb_tone(rgb, space))
                mean = own if is_cut or not mean else {k: mean[k] + NEWEST * (v - mean[k]) for k, v in own.items()}
                guide = runner.expose(mean, summary, controls)
            yield Job(rgb, guide, is_cut)

    def _rendered(self, space: ColourSpace | None, job: Job) -> tuple[Job, Pixels]:
        return job, changed_colour(lambda rgb: self._runner.render(rgb, job.guide, self._controls), job.rgb, space)

    def _measure(self, before: Pixels, after: Pixels) -> None:
        lift = stops_between(sampled(before), sampled(after))
        self._measured, self._lifts = self._measured + 1, self._lifts + lift
        if lift > self._most_lift:
            self.example, self._most_lift = (Picture(before), Picture(after)), lift
