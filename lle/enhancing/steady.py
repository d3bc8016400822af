"""Exposure that belongs to the shot: a frame's guide is a mean over like moments, before it and after."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, repeat, zip_longest
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from lle.base.pixels import Pixels, resized, to_float
from lle.enhancing.shots import BLACK, Cuts, Look, differences
from lle.runtime.controls import Controls
from lle.runtime.method import Guide
from lle.runtime.runner import Runner

INTERVAL = 0.25  # seconds between the frames that are analysed, while the light holds
LIGHT_STEP = 0.06  # a change of the log brightness that has a frame analysed at once
REACH, NEARBY = 30.0, 1.5  # seconds over which the same view counts, and any view of the shot
SAME_LIGHT, SAME_VIEW = 0.2, 0.08
FLASH, FLASH_RISE = 0.25, 1.15  # seconds that one lasts at most; how much brighter it is at least
ENOUGH, SMALL = 0.38, (32, 24)  # a mean level that needs no more; the size at which it is measured
FADED = 0.12  # of its first level; a ramp that ends the clip below this is a fade too


class Timed(Protocol):
    @property
    def time(self) -> float: ...


Item = TypeVar("Item", bound=Timed)


class Frame(NamedTuple):
    number: int
    time: float
    look: Look
    rgb: Pixels


@dataclass
class Moment:
    number: int
    time: float
    shot: int
    look: Look
    seconds: float  # that it stands for
    small: Pixels
    guide: Pixels  # as one vector
    result: float  # the mean level that it gives


class Vectors:
    """Exposed guides as vectors, which can be averaged."""

    def __init__(self, runner: Runner, controls: Controls) -> None:
        self._runner, self._controls = runner, controls
        self._shapes: dict[str, tuple[int, ...]] = {}

    def of(self, rgb: Pixels) -> Pixels:
        guide = self._runner.expose(*self._runner.analyse(rgb), self._controls)
        self._shapes = {name: tuple(value.shape) for name, value in guide.items()}
        return np.concatenate([self._runner.to_array(value).ravel() for value in guide.values()])

    def guide(self, vector: Pixels) -> Guide[Any]:
        parts = np.split(vector, np.cumsum([np.prod(shape) for shape in self._shapes.values()])[:-1])
        return {
            name: self._runner.from_array(part.reshape(shape))
            for (name, shape), part in zip(self._shapes.items(), parts)
        }

    def result(self, vector: Pixels, small: Pixels) -> float:
        return float(self._runner.render(small, self.guide(vector), Controls(denoise=0)).mean())


def steady_guides(
    runner: Runner, controls: Controls, views: Iterable[tuple[float, Pixels]], lock: bool, has_cuts: bool = True
) -> Iterator[Guide[Any]]:
    """An exposed guide for each view from time 0 on. It reads `REACH` ahead, or with `lock` a whole shot."""
    vectors, early = Vectors(runner, controls), 0

    def frames() -> Iterator[Frame]:
        nonlocal early
        for number, (time, rgb) in enumerate(views):
            early += time < 0
            yield Frame(number, time, Look(rgb), rgb)

    lasting = (frame for frame, around in with_neighbours(frames(), FLASH) if not _is_flash(frame, around))
    moments = with_neighbours(_moments(lasting, vectors, has_cuts), REACH)
    smooth = ((each, _smoothed(each, around, vectors)) for each, around in moments)
    guides = enumerate(_locked(smooth) if lock else _between(smooth))
    return (vectors.guide(vector) for number, vector in guides if number >= early)


def with_neighbours(items: Iterable[Item], reach: float) -> Iterator[tuple[Item, list[Item]]]:
    """Each, with all that lie within `reach` of its time."""
    window, waiting = deque[Item](), deque[Item]()

    def next_done() -> tuple[Item, list[Item]]:
        item = waiting.popleft()
        while window[0].time < item.time - reach:
            window.popleft()
        return item, list(window)

    for item in items:
        while waiting and waiting[0].time < item.time - reach:
            yield next_done()
        window.append(item)
        waiting.append(item)
    while waiting:
        yield next_done()


def _is_flash(frame: Frame, around: list[Frame]) -> bool:
    """It stays a flash only if it has no say in the exposure."""
    before, after = around[0].look, around[-1].look
    if frame.look.mean <= FLASH_RISE * max(before.mean, after.mean) or min(before.mean, after.mean) < BLACK:
        return False
    return bool(np.abs(differences(after.cells, before.cells)).max() < SAME_LIGHT)


def _moments(frames: Iterable[Frame], vectors: Vectors, has_cuts: bool) -> Iterator[Moment]:
    """The first and last frame of each shot, both sides of a change of light, and some between."""
    cuts, shot = Cuts(), 0
    last: Moment | None = None
    passed: Frame | None = None

    def moment(frame: Frame) -> Moment:
        seconds = max(1e-3, min(INTERVAL, frame.time - last.time)) if last else INTERVAL / 4
        small, guide = resized(to_float(frame.rgb), *SMALL), vectors.of(frame.rgb)
        return Moment(frame.number, frame.time, shot, frame.look, seconds, small, guide, vectors.result(guide, small))

    for frame in frames:
        is_cut = has_cuts and cuts.is_cut(frame.look)
        is_new = is_cut or last is None or abs(differences(frame.look.cells, last.look.cells)[0]) > LIGHT_STEP
        if last and not is_new and frame.time - last.time < INTERVAL:
            passed = frame
            continue
        if is_new and passed:
            yield (last := moment(passed))
        shot, passed = shot + is_cut, None
        yield (last := moment(frame))
    if passed:
        yield moment(passed)


def _smoothed(own: Moment, around: list[Moment], vectors: Vectors) -> Pixels:
    anchors = _anchors([each.look for each in around])
    own = around[anchors[own.number == np.array([each.number for each in around])][0]]
    gaps, guides = np.array([each.time for each in around]) - own.time, np.stack([each.guide for each in around])
    seconds = [each.seconds for each in around] * (anchors == np.arange(len(around)))
    light, unlike = differences(cells := np.stack([each.look.cells for each in around]), own.look.cells)
    same_view = _bell(unlike / SAME_VIEW) * (1 - (gaps / REACH) ** 4).clip(0)
    nearby = _bell(gaps / NEARBY) * [each.shot == own.shot for each in around]
    weights = seconds * np.maximum(same_view, nearby) * _bell(light / (SAME_LIGHT + unlike))
    # A line through them, at this very light: a plain mean would lag behind a change, and then spring back.
    weights /= weights.sum()
    spread = light - (middle := weights @ light)
    weights *= 1 - middle * spread / (weights @ spread**2 + 0.001 + weights @ unlike**2)
    guide = weights.astype(np.float32) @ guides

    # More light must not give a darker picture, as it would where the model judges a dim frame to be fine.
    misfit = np.abs(cells - own.look.cells - light[:, None]).mean(axis=1)
    dimmer = seconds * _bell(misfit / (SAME_VIEW + 0.2 * np.abs(light))) * (-light / SAME_LIGHT - 1).clip(0, 1)
    if (total := dimmer.sum()) < 1e-3:
        return guide
    least = min(ENOUGH, dimmer @ [each.result for each in around] / total)
    raised = _raised(
        guide, (dimmer / total).astype(np.float32) @ guides, least, partial(vectors.result, small=own.small)
    )
    return guide + min(1, total / INTERVAL) * (raised - guide)


def _raised(guide: Pixels, stronger: Pixels, least: float, result: Callable[[Pixels], float]) -> Pixels:
    """Moved towards `stronger`, just far enough for its result to reach `least`."""
    if (first := result(guide)) >= least:
        return guide
    shares = np.linspace(0, 1, 7, dtype=np.float32) ** 2
    results = [first, *(result(guide + share * (stronger - guide)) for share in shares[1:])]
    return guide + np.float32(np.interp(least, np.maximum.accumulate(results), shares)) * (stronger - guide)


def _bell(distances: Pixels) -> Pixels:
    return np.exp(-(distances**2) / 2)


def _anchors(looks: list[Look]) -> Pixels:
    """For each moment, the one whose guide it takes: its own, or in a fade, the one at its bright end."""
    anchors, levels = np.arange(len(looks)), [look.level for look in looks]
    for order in (anchors.tolist(), anchors.tolist()[::-1]):  # fades in, and then fades out
        ramp: list[int] = []
        for at, following in zip_longest(order, order[1:]):
            is_black = levels[at] < BLACK
            ramp += [at] * bool(ramp or is_black or at == order[0])
            if ramp and (following is None or not (is_black or levels[following] > 1.01 * levels[at])):
                darkest, is_gradual = looks[ramp[0]], sum(levels[each] >= BLACK for each in ramp) > 3
                share = 0.5 if darkest.mean < BLACK else is_gradual * (0.5 if darkest.level < BLACK else FADED)
                if darkest.level < share * levels[at]:
                    anchors[ramp] = at
                ramp = []
    return anchors


def _between(smooth: Iterable[tuple[Moment, Pixels]]) -> Iterator[Pixels]:
    """A straight line from each to the next."""
    done, before = 0, np.zeros(1)
    for moment, guide in smooth:
        steps = moment.number + 1 - done
        yield from (guide + (before - guide) * (left / steps) for left in range(steps - 1, 0, -1))
        yield guide
        done, before = moment.number + 1, guide


def _locked(smooth: Iterable[tuple[Moment, Pixels]]) -> Iterator[Pixels]:
    done = 0
    for _, shot in groupby(smooth, lambda each: each[0].shot):
        total, seconds, end = np.zeros(1), 0.0, done
        for moment, guide in shot:
            total, seconds, end = total + guide * moment.seconds, seconds + moment.seconds, moment.number + 1
        yield from repeat(total / seconds, end - done)
        done = end
