"""Working through a plan, with reading, computing and writing overlapped."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from lle.base.errors import LleError
from lle.base.parallel import CORES, map_ahead
from lle.enhancing.enhancer import Enhancer
from lle.enhancing.plan import Task
from lle.media.picture import Picture
from lle.media.read import read_picture
from lle.media.write import save_picture

WORKERS = min(max(1, CORES // 2), 4)  # each for reading and for writing; every one holds a whole picture


@dataclass(frozen=True)
class Finished:
    task: Task
    error: str | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Frames:
    task: Task
    done: int
    total: int


def run_batch(
    enhancer: Enhancer, tasks: Sequence[Task], strip_metadata: bool = False
) -> Generator[Finished | Frames, None, None]:
    """Pictures first, then videos. A file that fails is reported, and the rest go on."""

    def read(task: Task) -> tuple[Task, Picture] | Finished:
        try:
            return task, read_picture(task.source)
        except LleError as error:
            return Finished(task, str(error))

    def enhance(item: tuple[Task, Picture] | Finished) -> tuple[Task, Picture, Picture] | Finished:
        if isinstance(item, Finished):
            return item
        task, picture = item
        try:
            return task, enhancer.enhance_picture(picture), picture
        except LleError as error:
            return Finished(task, f"{task.source}: {error}")

    def write(item: tuple[Task, Picture, Picture] | Finished) -> Finished:
        if isinstance(item, Finished):
            return item
        task, result, original = item
        try:
            return Finished(task, notes=save_picture(task.output, result, result is original, strip_metadata))
        except LleError as error:
            return Finished(task, str(error))

    with closing(map_ahead(read, (task for task in tasks if not task.is_video), WORKERS)) as pictures:
        yield from map_ahead(write, map(enhance, pictures), WORKERS)
    for task in (task for task in tasks if task.is_video):
        try:
            notes: list[str] = []
            with closing(enhancer.stream_video(task.source, task.output, strip_metadata, notes)) as progress:
                yield from (Frames(task, done, total) for done, total in progress)
            yield Finished(task, notes=notes)
        except LleError as error:
            yield Finished(task, str(error))
