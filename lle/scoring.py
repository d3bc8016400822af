"""Scoring and matching files and folders, on all cores."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from lle.errors import LleError
from lle.files import first_bytes, is_folder, lies_in, resolved
from lle.guard import Guard
from lle.matching import COLUMNS, draw, find_features, match_features
from lle.media.folders import find_partners, list_files, list_pictures
from lle.media.formats import FOREIGN_SUFFIXES, FORMAT_OF_SUFFIX, STILL_SUFFIXES, is_video
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.metrics import METRICS, Metric, Scores, measure
from lle.outputs import Output, Stream
from lle.parallel import CORES, map_ahead
from lle.pixels import Pixels

DRAWING_MARK = b'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="lle match"/>'  # only such files are drawn over
DRAWING_ENDING = ".matches.png"
MOST_OWN_BYTES = 64 << 20
MOST_WORKERS = 32
MOST_MATCHING_WORKERS = 8  # each may need a gigabyte, and SIFT spreads over further cores itself


@dataclass(frozen=True)
class Subject:
    """A picture, with the files that it is compared to."""

    name: str
    path: Path
    ref: Path | None = None
    label: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.path, self.ref, self.label) if path]


@dataclass(frozen=True)
class Scored:
    subject: Subject
    scores: Scores
    lossy: bool


@dataclass(frozen=True)
class Matched:
    subject: Subject
    counts: dict[str, float]
    downscaled: bool


def find_subjects(
    source: Path, ref: Path | None = None, label: Path | None = None, leave_out: Sequence[Path] = ()
) -> tuple[list[Subject], list[str]]:
    """Also the names of pictures in formats that lle does not read. A folder inside another is no part of it."""
    folders = [path for path in (source, ref, label, *leave_out) if path]
    listing = list_pictures(source, folders)
    refs, labels = (find_partners(listing, side, folders) if side else None for side in (ref, label))
    subjects = [
        Subject(name, listing.root / name, refs[index] if refs else None, labels[index] if labels else None)
        for index, name in enumerate(listing.names)
    ]
    return subjects, listing.unread


def check_same_size(path: Path, pixels: Pixels, other_path: Path | None, other: Pixels | None) -> None:
    if other is not None and other.shape[:2] != pixels.shape[:2]:
        sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (pixels, other)]
        raise LleError(f"{path} is {sizes[0]}, but {other_path} is {sizes[1]}")


def score_files(subjects: Sequence[Subject], metrics: Sequence[Metric]) -> Iterator[Scored]:
    def score(subject: Subject) -> Scored:
        picture = read_picture(subject.path)
        rgb = picture.rgb8()
        ref, label = (read_picture(path).rgb8() if path else None for path in (subject.ref, subject.label))
        check_same_size(subject.path, rgb, subject.ref, ref)
        check_same_size(subject.path, rgb, subject.label, label)
        return Scored(subject, measure(metrics, rgb, ref, label), picture.lossy)

    return map_ahead(score, subjects, min(CORES, MOST_WORKERS), spare=MOST_WORKERS)


def match_files(subjects: Sequence[Subject], drawings: Mapping[Subject, Output]) -> Iterator[Matched]:
    """Each picture against its label."""

    def match(subject: Subject) -> Matched:
        first, second = (find_features(read_picture(path).rgb8()) for path in subject.paths)
        result = match_features(first, second)
        if drawings:
            save_picture(drawings[subject], Picture(draw(result), metadata=Metadata(xmp=DRAWING_MARK)))
        return Matched(subject, result.row(), min(first.scale, second.scale) < 1)

    return map_ahead(match, subjects, min(CORES, MOST_MATCHING_WORKERS), spare=MOST_WORKERS)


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


def defined_mean(values: Sequence[float]) -> tuple[float, int]:
    """The mean of the values that are not NaN, and how many there are."""
    defined = [value for value in values if not math.isnan(value)]
    return fmean(defined) if defined else math.nan, len(defined)
