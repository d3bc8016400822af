"""Working through a plan, several photos at a time."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial

from lle.base.errors import LleError
from lle.base.parallel import PICTURES_AT_ONCE, map_ahead
from lle.enhancing.clips import enhance_clip
from lle.enhancing.pictures import Cue, PictureEnhancer
from lle.enhancing.sequences import cued
from lle.enhancing.stills import enhance_still
from lle.enhancing.tasks import Choices, Done, Frames, Task

Watch = Callable[[Done], None]


def run_batch(
    enhancer: PictureEnhancer, tasks: Sequence[Task], choices: Choices, watch: Watch | None = None
) -> Generator[Done | Frames, None, None]:
    """Pictures first, then videos. A file that fails is reported, and the rest go on. `watch` sees the pictures."""
    stills = [task for task in tasks if not task.is_video]
    work = cued(enhancer, stills, choices) if choices.sequence else ((task, None) for task in stills)
    left, do = sum(task.output is not None for task in stills), partial(_still, enhancer, choices, watch)
    results = (
        map_ahead(do, work, PICTURES_AT_ONCE, spare=4 * PICTURES_AT_ONCE)
        if len(stills) > 1
        else (do(each) for each in work)
    )
    with enhancer.runner.shared(min(PICTURES_AT_ONCE, left)) as share, closing(results):
        for done in results:
            left -= done.task.output is not None
            share(min(PICTURES_AT_ONCE, left))
            yield done
    for task in (task for task in tasks if task.is_video):
        yield from _clip(enhancer, choices, watch, task)


def _still(enhancer: PictureEnhancer, choices: Choices, watch: Watch | None, work: tuple[Task, Cue | None]) -> Done:
    (task, cue), started = work, time.perf_counter()
    try:
        done = enhance_still(enhancer, task, choices, cue) if task.output else Done(task, "skipped")
    except LleError as error:
        done = Done(task, "failed", [str(error)])
    return _closed(done, started, watch)


def _clip(enhancer: PictureEnhancer, choices: Choices, watch: Watch | None, task: Task) -> Iterator[Done | Frames]:
    done, started = Done(task, "skipped"), time.perf_counter()
    try:
        with closing(enhance_clip(enhancer, task, choices)) as events:
            for event in events if task.output else ():
                if isinstance(event, Done):
                    done = event
                else:
                    yield event
    except LleError as error:
        done = Done(task, "failed", [str(error)])
    yield _closed(done, started, watch)


def _closed(done: Done, started: float, watch: Watch | None) -> Done:
    done.seconds = time.perf_counter() - started
    if watch:
        watch(done)
    done.pictures = None
    return done
