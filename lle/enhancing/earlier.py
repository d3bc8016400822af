"""Telling the results of an earlier run from anything else that is in the way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from lle.base.errors import LleError, some_of
from lle.base.files import fingerprint
from lle.base.parallel import map_ahead
from lle.enhancing.clips import enhance_clip
from lle.enhancing.pictures import PictureEnhancer
from lle.enhancing.stills import enhance_still
from lle.enhancing.tasks import ADVICE, Choices, Done, Task
from lle.media.metadata.mark import Mark


class Found(Enum):
    RESULT = auto()
    COPY = auto()
    OTHER_SETTINGS = auto()
    STRANGER = auto()


def check_earlier(enhancer: PictureEnhancer, tasks: Sequence[Task], choices: Choices) -> list[Path]:
    """Stop unless all that is in the way is this command's own. Returns the results that were corrected since.

    A few results with other settings are corrections. If most are such, it is the command that has changed.
    """
    present = [task for task in tasks if task.output is None]
    found: Mapping[Found, list[Path]] = {kind: [] for kind in Found}
    for task, kind in zip(present, map_ahead(partial(_what_is_there, enhancer, choices), present)):
        found[kind].append(task.target)
    if strangers := found[Found.STRANGER]:
        raise LleError(f"{some_of(strangers, 3)} already there, and not known as a result of this input; {ADVICE}")
    if len(others := found[Found.OTHER_SETTINGS]) > len(found[Found.RESULT]):
        raise LleError(f"{some_of(others, 3)} already there, not made with these settings; {ADVICE}")
    return others


def _what_is_there(enhancer: PictureEnhancer, choices: Choices, task: Task) -> Found:
    if choices.strip_metadata:  # this command would leave neither a mark nor a copy
        return Found.STRANGER
    with suppress(LleError):
        source, mark = fingerprint(task.source), Mark.of_file(task.target)
        if mark and mark.source == source:
            is_same = mark.settings == choices.in_mark(enhancer.settings, task.is_video)
            return Found.RESULT if is_same else Found.OTHER_SETTINGS
        if fingerprint(task.target) == source:  # a copy of a dark photo is one made at strength 0, or a backup
            return (
                Found.COPY if _needs_nothing(enhancer, task, replace(choices, dry_run=True)) else Found.OTHER_SETTINGS
            )
    return Found.STRANGER


def _needs_nothing(enhancer: PictureEnhancer, task: Task, choices: Choices) -> bool:
    (done,) = enhance_clip(enhancer, task, choices) if task.is_video else [enhance_still(enhancer, task, choices)]
    return isinstance(done, Done) and done.outcome == "unchanged"
