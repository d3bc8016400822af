"""From one photo's file to its result and its sidecars."""

from lle.base.errors import LleError
from lle.base.files import fingerprint
from lle.base.pixels import sampled, stops_between
from lle.enhancing.carrying import carry_sidecars
from lle.enhancing.pictures import Cue, PictureEnhancer
from lle.enhancing.tasks import Choices, Done, Task
from lle.media.formats import FORMAT_OF_SUFFIX
from lle.media.metadata.mark import Mark
from lle.media.read import format_of, read_file
from lle.media.write import encoded, fitted_for


def enhance_still(enhancer: PictureEnhancer, task: Task, choices: Choices, cue: Cue | None = None) -> Done:
    data, picture = read_file(task.source)
    try:
        result = enhancer.changed(picture, cue, render=not choices.dry_run)
    except LleError as error:
        raise LleError(f"{task.source}: {error}") from error
    is_changed = result is not picture
    done = Done(task, "brightened" if is_changed else "unchanged", was_spared=enhancer.spares(picture.metadata.mark))
    done.is_written = task.is_written(is_changed, choices)
    if not choices.dry_run:
        done.pictures = picture, result
        done.lift = stops_between(sampled(picture.colour), sampled(result.colour)) if is_changed else 0.0
    if not (done.is_written and task.output):
        return done
    content: bytes | bytearray = data
    is_same_format = format_of(data, task.source.suffix) == FORMAT_OF_SUFFIX.get(task.target.suffix.lower(), "")
    is_copy = is_same_format and not (is_changed or choices.strip_metadata)
    if not is_copy and choices.dry_run:
        done.notes = list(fitted_for(task.target, result, choices.strip_metadata).notes)
    elif not is_copy:
        settings = choices.in_mark(enhancer.settings, is_video=False)
        result = result.marked(Mark.after(picture.metadata.mark, settings, is_changed, fingerprint(data)))
        content, done.notes = encoded(task.target, result, not is_changed, choices.strip_metadata, choices.quality)
    # The sidecars go first: a photo that is there counts as done.
    done.notes += carry_sidecars(task, choices, None if is_copy else picture.orientation)
    if not choices.dry_run:
        task.output.dated_like(task.source).write(content)
    return done
