"""Scoring and matching files and folders, on all cores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from lle.errors import LleError, some_of
from lle.files import protect_inputs
from lle.matching import draw, find_features, match_features
from lle.media.folders import find_partners, list_pictures
from lle.media.formats import FOREIGN_SUFFIXES, FORMAT_OF_SUFFIX, STILL_SUFFIXES, is_video
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import write_picture
from lle.metrics import Metric, Scores, measure
from lle.parallel import CORES, map_ahead
from lle.pixels import Pixels

DRAWING_MARK = b'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="lle match"/>'  # only such files are drawn over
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


def match_files(subjects: Sequence[Subject], plot: Path | None = None) -> Iterator[Matched]:
    """Each picture against its label. `plot` is a picture file, or a folder for a drawing of each."""
    drawings = _drawing_paths(subjects, plot) if plot else {}

    def match(subject: Subject) -> Matched:
        first, second = (find_features(read_picture(path).rgb8()) for path in subject.paths)
        result = match_features(first, second)
        if plot:
            write_picture(drawings[subject], Picture(draw(result), metadata=Metadata(xmp=DRAWING_MARK)))
        return Matched(subject, result.row(), min(first.scale, second.scale) < 1)

    return map_ahead(match, subjects, min(CORES, MOST_MATCHING_WORKERS), spare=MOST_WORKERS)


def check_reports(subjects: Sequence[Subject], *reports: Path | None) -> None:
    """A table must not land on a picture, as it would after `--csv` took the wrong argument."""
    named = [path for path in reports if path]
    protect_inputs(named, (path for subject in subjects for path in subject.paths))
    for path in named:
        if path.is_dir() or path.suffix.lower() in STILL_SUFFIXES or is_video(path):
            raise LleError(f"{path} is a folder, a picture or a video; name a file such as scores.csv")
    if len({path.resolve() for path in named}) < len(named):
        raise LleError(f"{named[0]} cannot hold both tables")


def _drawing_paths(subjects: Sequence[Subject], plot: Path) -> dict[Subject, Path]:
    if plot.suffix.lower() in FOREIGN_SUFFIXES:
        raise LleError(f"cannot draw to {plot}; use .png or .jpg")
    if plot.suffix.lower() not in FORMAT_OF_SUFFIX or plot.is_dir():
        if any(path.parent.resolve() == plot.resolve() for subject in subjects for path in subject.paths):
            raise LleError(f"{plot} holds inputs; give the drawings a folder of their own")
        drawings = {subject: plot / f"{subject.name}.matches.png" for subject in subjects}
    elif len(subjects) == 1:
        drawings = {subjects[0]: plot}
    else:
        raise LleError(f"--plot {plot} names one file, but there are {len(subjects)} pairs; give a folder")
    protect_inputs(drawings.values(), (path for subject in subjects for path in subject.paths))
    if others := [path for path in drawings.values() if path.exists() and DRAWING_MARK not in path.read_bytes()]:
        raise LleError(f"{some_of(others)} would be replaced, but is no drawing of matches; choose another name")
    return drawings


def defined_mean(values: Sequence[float]) -> tuple[float, int]:
    """The mean of the values that are not NaN, and how many there are."""
    defined = [value for value in values if not math.isnan(value)]
    return fmean(defined) if defined else math.nan, len(defined)
