"""Where tables of scores and drawings of matches may go: over earlier ones, and over nothing else."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from lle.base.errors import LleError
from lle.base.files import first_bytes, is_folder, lies_in, resolved
from lle.base.guard import Guard
from lle.base.outputs import Output, Stream
from lle.evaluation.matching import COLUMNS
from lle.evaluation.metrics import METRICS
from lle.evaluation.scoring import DRAWING_MARK, Subject
from lle.media.folders import list_files
from lle.media.formats import FOREIGN_SUFFIXES, FORMAT_OF_SUFFIX, STILL_SUFFIXES, is_video

DRAWING_ENDING = ".matches.png"
MOST_OWN_BYTES = 64 << 20


def table_outputs(
    subjects: Sequence[Subject], columns: Collection[str], *names: Path | None
) -> list[Output | Stream | None]:
    """A table replaces only an earlier one. `columns` are those of pyiqa's that this one has."""
    guard, named = _guard_of(subjects), [name for name in names if name]
    is_ours = partial(_is_our_table, {*METRICS, *COLUMNS, *columns})
    outputs = [guard.table(name, is_ours) if name else None for name in names]
    for name in named:  # as after `--csv` took the wrong argument
        if name.suffix.lower() in STILL_SUFFIXES or is_video(name):
            raise LleError(f"{name} is named as a picture or a video; name a file such as scores.csv")
    if len(places := [output.place for output in outputs if isinstance(output, Output)]) > len(set(places)):
        raise LleError(f"{named[0]} cannot hold both tables")
    return outputs


def drawing_outputs(subjects: Sequence[Subject], plot: Path, inputs: Sequence[Path]) -> dict[Subject, Output]:
    """`plot` is a picture file, or a folder for a drawing of each pair."""
    if plot.suffix.lower() in FOREIGN_SUFFIXES:
        raise LleError(f"cannot draw to {plot}; use .png or .jpg")
    if plot.suffix.lower() not in FORMAT_OF_SUFFIX or is_folder(plot):
        is_passed_over = is_folder(plot) and any(lies_in(plot, folder) for folder in inputs)
        pictures = list_files(resolved(plot)).names if is_passed_over else []
        if any(not name.endswith(DRAWING_ENDING) for name in pictures):
            raise LleError(f"{plot} holds inputs; give the drawings a folder of their own")
        names = {subject: plot / (subject.name + DRAWING_ENDING) for subject in subjects}
    elif len(subjects) == 1:
        names = {subjects[0]: plot}
    else:
        raise LleError(f"--plot {plot} names one file, but there are {len(subjects)} pairs; give a folder")
    guard, advice = _guard_of(subjects), "it is no drawing of matches, so choose another name"
    return {subject: guard.file(name, _is_drawing, advice, subject.paths) for subject, name in names.items()}


def _guard_of(subjects: Sequence[Subject]) -> Guard:
    return Guard(path for subject in subjects for path in subject.paths)


def _is_drawing(path: Path) -> bool:
    return DRAWING_MARK in first_bytes(path, MOST_OWN_BYTES)


def _is_our_table(columns: set[str], path: Path) -> bool:
    """One to which the user has added a column is no longer ours."""
    start = first_bytes(path, 4096).decode("latin-1")
    if start.startswith('{\n "images": ['):
        with suppress(ValueError):
            return json.loads(path.read_bytes()).keys() == {"images", "mean", "count", "definitions"}
    first, *others = start.partition("\r\n")[0].split(",")
    return first == "image" and bool(others) and set(others) <= columns
