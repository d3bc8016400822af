"""A folder of stills as one shot: its flicker is evened out, and its exposure steadied as a clip's is."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from lle.base.errors import LleError
from lle.base.parallel import map_ahead
from lle.base.pixels import Pixels, resized, shrunk, srgb_to_linear, to_depth, to_float
from lle.enhancing.pictures import Cue, PictureEnhancer
from lle.enhancing.shots import GRID
from lle.enhancing.steady import steady_guides, with_neighbours
from lle.enhancing.tasks import Choices, Task
from lle.media.colour import ColourSpace, as_seen
from lle.media.folders import comparable
from lle.media.levels import normalised, working_levels
from lle.media.read import read_picture

RATE = 25  # stills a second, as a time-lapse is played
FLICKER = 0.3  # seconds; a change of light that is quicker is evened out
LEAST_STOPS, MOST_STOPS = 0.01, 3
VIEW_PIXELS = 256 * 192


@dataclass
class Still:
    time: float
    task: Task
    view: Pixels
    stops: Pixels  # the light of each cell


def cued(enhancer: PictureEnhancer, tasks: Sequence[Task], choices: Choices) -> Iterator[tuple[Task, Cue | None]]:
    ordered = sorted(tasks, key=lambda task: (task.source.parent, natural_key(task.source.name)))
    for _, group in groupby(ordered, lambda task: task.source.parent):
        shot = list(group)
        if any(task.output for task in shot):
            yield from _cued_shot(enhancer, shot, choices.lock_exposure)
        else:
            yield from ((task, None) for task in shot)


def natural_key(name: str) -> list[tuple[str, int]]:
    """2.jpg comes before 10.jpg."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", comparable(name))]


def _cued_shot(enhancer: PictureEnhancer, tasks: list[Task], lock: bool) -> Iterator[tuple[Task, Cue | None]]:
    unreadable, waiting = list[Task](), deque[tuple[Task, float]]()

    def stills() -> Iterator[Still]:
        for number, (task, view) in enumerate(zip(tasks, map_ahead(_view_of, tasks))):
            if view is None:
                unreadable.append(task)
            else:
                light = srgb_to_linear(resized(to_float(view), *GRID)).mean(axis=2).ravel()
                yield Still(number / RATE, task, view, np.log2(light + 1e-4))

    def views() -> Iterator[tuple[float, Pixels]]:
        for still, around in with_neighbours(stills(), 3 * FLICKER):
            waiting.append((still.task, stops := _flicker(still, around)))
            yield still.time, enhancer.exposed(still.view, stops)

    for guide in steady_guides(enhancer.runner, enhancer.controls, views(), lock, has_cuts=False):
        task, stops = waiting.popleft()
        yield task, Cue(stops, guide)
    yield from ((task, None) for task in unreadable)  # enhancing them names the cause


def _view_of(task: Task) -> Pixels | None:
    try:
        picture = normalised(read_picture(task.source))
        return as_seen(shrunk(to_depth(working_levels(picture), np.uint16), VIEW_PIXELS), ColourSpace.of(picture))
    except LleError:
        return None


def _flicker(still: Still, around: list[Still]) -> float:
    """The stops that put it on a line through its neighbours, so that dusk still falls. A short burst has no trend."""
    times = (np.array([each.time for each in around]) - still.time) / FLICKER
    light = np.median([each.stops - still.stops for each in around], axis=1)
    weights = np.exp(-(times**2) / 2)
    middle, mean = np.average(times, weights=weights), np.average(light, weights=weights)
    slope = (weights * (times - middle)) @ (light - mean) / (weights @ (times - middle) ** 2 + 1)
    stops = float(np.clip(mean - slope * middle, -MOST_STOPS, MOST_STOPS))
    return stops if abs(stops) > LEAST_STOPS else 0
