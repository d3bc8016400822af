"""Making and scoring each row's pictures, one at a time."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from lle.checks import check_device_name
from lle.comparison.entries import INPUT, LABEL, Entry
from lle.comparison.store import Record, ReportFolder, versions
from lle.errors import LleError, reason, some_of
from lle.files import checksum, resolved
from lle.matching import match
from lle.media.colour import profile_of
from lle.media.folders import stem_key
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.methods.table import METHODS
from lle.metrics import METRICS, choose_metrics, measure
from lle.pipeline.enhancer import Enhancer
from lle.pixels import check_size
from lle.scoring import Subject, check_same_size, find_subjects

Size = tuple[int, int]

ABSOLUTE_FOLDER = re.compile(
    r"""(?<![^\s'"(=])(?:[A-Za-z]:|~|\.\.)?[/\\](?:[^\s'"/\\]+[/\\])+"""
)  # in a library's message


def parse_size(text: str) -> Size:
    found = re.fullmatch(r"([1-9][0-9]{0,8})[xX]([1-9][0-9]{0,8})", text.strip())
    if not found:
        raise LleError(f"--resize takes WIDTHxHEIGHT, such as 540x360, not {text!r}")
    check_size(int(found[1]), int(found[2]))
    return int(found[1]), int(found[2])


class Comparison:
    def __init__(
        self,
        dark: Path,
        label: Path | None,
        output: Path,
        entries: Sequence[Entry],
        metrics: Sequence[str] = (),
        resize: Size | None = None,
        device: str = "auto",
    ) -> None:
        check_device_name(device)
        others = [entry.results for entry in entries if entry.results]
        self.dark, self.leave_out = dark, [output, *others, *([label] if label else [])]
        self.subjects, self.unread = find_subjects(dark, label=label, leave_out=self.leave_out)
        _check_stems(self.subjects)
        self._given = [dark, label, output]
        self.has_labels = label is not None
        self.entries = [Entry(INPUT), *([Entry(LABEL)] if label else []), *entries]
        self.metrics = choose_metrics(metrics, has_ref=True, has_label=self.has_labels)
        self.resize, self.device = resize, device
        self._sources = {s.name: [checksum(path) for path in s.paths] for s in self.subjects}
        self.folder = ReportFolder.claim(output, [*others, *(path for s in self.subjects for path in s.paths)])
        self.results: dict[str, list[Record]] = {}  # by label, in the order of the subjects
        self.devices: dict[str, str] = {}
        self.reused = 0

    def run(self) -> Iterator[tuple[Entry, int]]:
        """Yield each entry with how many more pictures it is through. Only a bad input or label stops the run."""
        for entry in self.entries:
            results: list[Record] = []
            try:
                for result in self._results_of(entry):
                    results.append(result)
                    yield entry, 1
                self.results[entry.label] = results
                self.folder.forget_others(entry.folder, [subject.name for subject in self.subjects])
            except Exception as error:  # whatever breaks one method, the others go on
                if entry.is_baseline:
                    raise
                lacks_weights = entry.method and not entry.weights and not METHODS[entry.method].is_ready
                entry.cause, entry.failed = reason(error), entry.asked_for or not lacks_weights
                entry.problem = _without_folders(entry.cause, [*self._given, entry.weights, entry.results])
                yield entry, len(self.subjects) - len(results)

    def _results_of(self, entry: Entry) -> Iterator[Record]:
        enhancer = Enhancer(entry.method, entry.weights, device=self.device) if entry.runs else None
        settings = {
            "method": entry.method,
            "weights": entry.weights and checksum(entry.weights),
            "device": enhancer and enhancer.device,
            "resize": self.resize and list(self.resize),
            "metrics": [metric.name for metric in self.metrics],
            "versions": versions(),
        }
        subjects = self.subjects
        if entry.results:  # each subject's `ref` is then the picture made elsewhere
            outside, _ = find_subjects(self.dark, entry.results, leave_out=self.leave_out)
            subjects = [replace(own, ref=found.ref) for own, found in zip(subjects, outside, strict=True)]
        if enhancer:
            self.devices[entry.label] = enhancer.device
            # The first call pays for set-up, which is not the method's speed.
            enhancer(np.random.default_rng(0).integers(0, 40, (64, 64, 3), np.uint8))
        for subject in subjects:
            made = subject.ref
            key = settings | {"sources": self._sources[subject.name], "made": made and checksum(made)}
            result = self.folder.recall(entry.folder, subject.name, key)
            self.reused += result is not None
            if result is None:
                result = self._make(entry, subject, enhancer, made)
                self.folder.remember(entry.folder, subject.name, key, result)
            yield result

    def _make(self, entry: Entry, subject: Subject, enhancer: Enhancer | None, made: Path | None) -> Record:
        paths = {"dark": subject.path, "label": subject.label, "made": made}
        pictures = {role: self._read(path) for role, path in paths.items() if path}
        dark = pictures["dark"]
        for role, picture in pictures.items():
            check_same_size(subject.path, dark.colour, paths[role], picture.colour)
        started = time.perf_counter()
        own = pictures["made" if made else "label" if entry.label == LABEL else "dark"]
        output = enhancer.enhance_picture(dark) if enhancer else own
        seconds = time.perf_counter() - started if enhancer else None
        rgb, label = output.rgb8(), pictures["label"].rgb8() if self.has_labels else None
        kept = Metadata(icc=None if output.is_grey else profile_of(output))  # a report is shared: no GPS
        save_picture(self.folder.picture(entry.folder, subject.name), Picture(rgb, metadata=kept))
        itself = {INPUT: "ref", LABEL: "label"}.get(entry.label, "")
        metrics = [metric for metric in dict.fromkeys([*self.metrics, METRICS["noise"]]) if metric.partner != itself]
        scores = measure(metrics, rgb, dark.rgb8(), label)
        result: Record = {"scores": scores.values, "undefined": scores.reasons, "seconds": seconds}
        if label is not None:
            matched = match(rgb, label)
            result |= {"scores": scores.values | matched.row(), "downscaled": matched.first.scale < 1}
        return result

    def _read(self, path: Path) -> Picture:
        picture = read_picture(path)
        if self.resize is None:
            return picture
        # OpenCV's bilinear filter reproduces the point counts of the paper's Table 3.
        return replace(picture, colour=np.atleast_3d(cv2.resize(picture.colour, self.resize)), alpha=None)


def _without_folders(message: str, paths: Sequence[Path | None]) -> str:
    """A report is shared, and a path names its maker's folders. Of each, only the last part stays."""
    names = {str(form): path.name for path in paths if path for form in (path, path.absolute(), resolved(path))}
    for folder in sorted((folder for folder in names if os.sep in folder), key=len, reverse=True):
        message = message.replace(folder, names[folder])
    return ABSOLUTE_FOLDER.sub("", message)


def _check_stems(subjects: list[Subject]) -> None:
    by_stem = defaultdict(list)
    for subject in subjects:
        by_stem[stem_key(subject.name)].append(subject.path)
    if clashes := [path for paths in by_stem.values() if len(paths) > 1 for path in paths]:
        raise LleError(f"these pictures share a name, so their results could not be told apart: {some_of(clashes)}")
