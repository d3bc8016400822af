"""Scoring and matching files and folders, on all cores."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from lle.base.errors import LleError
from lle.base.outputs import Output
from lle.base.parallel import CORES, map_ahead
from lle.evaluation.matching import Match, draw, match
from lle.evaluation.metrics import Metric, Scores, measure
from lle.media.folders import list_pictures
from lle.media.pair_lists import listed_pairs
from lle.media.pairing import only, pair
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import save_picture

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
class Matches:
    counts: dict[str, float]
    downscaled: bool

    @classmethod
    def of(cls, found: Match) -> "Matches":
        return cls(found.row(), downscaled=min(found.first.scale, found.second.scale) < 1)


class Found(NamedTuple):
    subjects: list[Subject]
    unread: list[str]  # pictures in formats that lle does not read
    unlisted: list[str]  # pictures that the list of pairs leaves out
    rules: list[str]  # a sentence for each folder of partners


def find_subjects(
    source: Path,
    ref: Path | None = None,
    label: Path | None = None,
    leave_out: Sequence[Path] = (),
    pairs: Path | None = None,
) -> Found:
    """A folder inside another is no part of it."""
    folders = [path for path in (source, ref, label, *leave_out) if path]
    sides = {side: path for side, path in (("ref", ref), ("label", label)) if path}
    everything = list_pictures(source, folders)
    listing, partners = listed_pairs(pairs, everything, sides, folders) if pairs else (everything, {})
    unlisted = sorted(set(everything.names) - set(listing.names))
    listing = only("dark", listing) if label and not pairs else listing
    rules = dict.fromkeys(partners, f"the list {pairs and pairs.name}")
    for side in (side for side in sides if side not in partners):
        partners[side], rules[side] = pair(listing, sides[side], "dark" if side == "ref" else "bright", folders)
    subjects = [
        Subject(name, listing.root / name, **{side: paths[index] for side, paths in partners.items()})
        for index, name in enumerate(listing.names)
    ]
    sentences = [f"Paired with {'the inputs' if side == 'ref' else 'the labels'} by {rules[side]}" for side in sides]
    return Found(subjects, listing.unread, unlisted, sentences)


def read_alike(
    first: Path, *others: Path | None, read: Callable[[Path], Picture] = read_picture
) -> tuple[Picture, list[Picture | None]]:
    """A picture and those that it is compared to, which must have its size."""
    picture, partners = read(first), [read(path) if path else None for path in others]
    for path, partner in zip(others, partners):
        if partner and partner.colour.shape[:2] != picture.colour.shape[:2]:
            sizes = [f"{each.colour.shape[1]}x{each.colour.shape[0]}" for each in (picture, partner)]
            raise LleError(f"{first} is {sizes[0]}, but {path} is {sizes[1]}")
    return picture, partners


def score_picture(metrics: Sequence[Metric], picture: Picture, ref: Picture | None, label: Picture | None) -> Scores:
    return measure(metrics, picture.rgb8(), ref.rgb8() if ref else None, label.rgb8() if label else None)


def match_pictures(picture: Picture, label: Picture, drawing: Output | None = None) -> Matches:
    result = match(picture.rgb8(), label.rgb8())
    if drawing:
        save_picture(drawing, Picture(draw(result), metadata=Metadata(xmp=DRAWING_MARK)))
    return Matches.of(result)


def score_files(subjects: Sequence[Subject], metrics: Sequence[Metric]) -> Iterator[Scored]:
    def score(subject: Subject) -> Scored:
        picture, (ref, label) = read_alike(subject.path, subject.ref, subject.label)
        return Scored(subject, score_picture(metrics, picture, ref, label), picture.lossy)

    return map_ahead(score, subjects, min(CORES, MOST_WORKERS), spare=MOST_WORKERS)


def match_files(subjects: Sequence[Subject], drawings: Mapping[Subject, Output]) -> Iterator[Matches]:
    """Each picture against its label."""

    def matches(subject: Subject) -> Matches:
        picture, label = map(read_picture, subject.paths)
        return match_pictures(picture, label, drawings.get(subject))

    return map_ahead(matches, subjects, min(CORES, MOST_MATCHING_WORKERS), spare=MOST_WORKERS)


def defined_mean(values: Sequence[float]) -> tuple[float, int]:
    """The mean of the values that are not NaN, and how many there are."""
    defined = [value for value in values if not math.isnan(value)]
    return fmean(defined) if defined else math.nan, len(defined)
