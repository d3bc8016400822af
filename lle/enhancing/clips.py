"""From one clip's file to its result."""

import shutil
from collections.abc import Generator
from contextlib import closing
from functools import partial

from lle.base.extras import require
from lle.base.files import fingerprint
from lle.enhancing.carrying import carry_sidecars
from lle.enhancing.pictures import PictureEnhancer
from lle.enhancing.tasks import Choices, Done, Frames, Task
from lle.media.metadata.mark import Mark


def enhance_clip(enhancer: PictureEnhancer, task: Task, choices: Choices) -> Generator[Frames | Done, None, None]:
    """Its progress, and last what came of it."""
    require("av", "video", f"the video {task.source}")
    from lle.enhancing.frames import FrameEnhancer
    from lle.media.video.shown import views
    from lle.media.video.transcode import Order, explained_for, surveyed, transcode

    found, earlier = surveyed(task.source, task.target, choices.clip), Mark.of_file(task.source)
    look_ahead = partial(views, task.source, found, choices.clip)
    frames = FrameEnhancer(enhancer.runner, enhancer.controls_for(earlier), look_ahead, choices.lock_exposure)
    with explained_for(task.source):
        is_changed = frames.changes_any()
    done = Done(task, "brightened" if is_changed else "unchanged", was_spared=enhancer.spares(earlier))
    done.is_written = task.is_written(is_changed, choices)
    if task.output and done.is_written and not choices.dry_run:
        output, is_same_kind = task.output.dated_like(task.source), task.source.suffix == task.target.suffix
        is_plain = is_same_kind and not (choices.strip_metadata or choices.clip.cuts or choices.clip.codec)
        if is_plain and not is_changed and enhancer.controls.strength:
            done.notes += carry_sidecars(task, choices, None)
            with output.writing() as copy:
                shutil.copyfile(task.source, copy)
        else:
            settings = choices.in_mark(enhancer.settings, is_video=True)
            mark = Mark.after(earlier, settings, is_changed, fingerprint(task.source))
            order = Order(
                frames.enhanced if is_changed else None, choices.strip_metadata, choices.clip, choices.quality, mark
            )
            done.notes += carry_sidecars(task, choices, 1)
            with closing(transcode(task.source, found, output, order, done.notes)) as progress:
                yield from (Frames(task, *counts) for counts in progress)
        done.lift, done.pictures = frames.lift, frames.example
    yield done
