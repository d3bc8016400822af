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

from lle.base.checks import check_device_name
from lle.base.errors import LleError, reason, some_of
from lle.base.files import checksum, resolved
from lle.base.pixels import check_size
from lle.comparison.outcomes import Failure, Outcome, Result
from lle.comparison.requests import INPUT, LABEL, Request
from lle.comparison.store import ReportFolder, versions
from lle.enhancing.enhancer import Enhancer
from lle.evaluation.metrics import METRICS, choose_metrics
from lle.evaluation.scoring import Matches, Subject, find_subjects, match_pictures, read_alike, score_picture
from lle.media.colour import profile_of
from lle.media.folders import stem_key
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.methods.table import METHODS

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
        requests: Sequence[Request],
        metrics: Sequence[str] = (),
        resize: Size | None = None,
        device: str = "auto",
    ) -> None:
        check_device_name(device)
        others = [request.results for request in requests if request.results]
        self.dark, self.leave_out = dark, [output, *others, *([label] if label else [])]
        self.subjects, self.unread = find_subjects(dark, label=label, leave_out=self.leave_out)
        _check_stems(self.subjects)
        self._given = [dark, label, output]
        self.has_labels = label is not None
        self.requests = [Request(INPUT), *([Request(LABEL)] if label else []), *requests]
        self.metrics = choose_metrics(metrics, has_ref=True, has_label=self.has_labels)
        self.resize, self.device = resize, device
        self._sources = {s.name: [checksum(path) for path in s.paths] for s in self.subjects}
        self.folder = ReportFolder.claim(output, [*others, *(path for s in self.subjects for path in s.paths)])
        self.outcomes: dict[Request, Outcome] = {}
        self.reused = 0

    @property
    def finished(self) -> list[Request]:
        return [request for request, outcome in self.outcomes.items() if not outcome.failure]

    def run(self) -> Iterator[tuple[Request, int]]:
        """Yield each request with how many more pictures it is through. Only a bad input or label stops the run."""
        for request in self.requests:
            results: list[Result] = []
            try:
                enhancer = (
                    Enhancer(request.method, request.weights, device=self.device, again=True) if request.runs else None
                )
                for result in self._results_of(request, enhancer):
                    results.append(result)
                    yield request, 1
                self.outcomes[request] = Outcome(tuple(results), enhancer.device if enhancer else None)
                self.folder.forget_others(request.folder, [subject.name for subject in self.subjects])
            except Exception as error:  # whatever breaks one method, the others go on
                if request.is_baseline:
                    raise
                is_ready = not request.method or METHODS[request.method].is_ready
                shareable = _without_folders(reason(error), [*self._given, request.weights_in_use, request.results])
                self.outcomes[request] = Outcome(
                    failure=Failure(reason(error), shareable, request.asked_for or is_ready)
                )
                yield request, len(self.subjects) - len(results)

    def _results_of(self, request: Request, enhancer: Enhancer | None) -> Iterator[Result]:
        settings = {
            "method": request.method,
            "weights": request.weights_in_use and checksum(request.weights_in_use),
            "device": enhancer and enhancer.device,
            "resize": self.resize and list(self.resize),
            "metrics": [metric.name for metric in self.metrics],
            "versions": versions(),
        }
        made_elsewhere: list[Path | None] = [None] * len(self.subjects)
        if request.results:
            made_elsewhere = [
                each.ref for each in find_subjects(self.dark, request.results, leave_out=self.leave_out)[0]
            ]
        if enhancer:  # the first call pays for set-up, which is not the method's speed
            enhancer(np.random.default_rng(0).integers(0, 40, (64, 64, 3), np.uint8))
        for subject, made in zip(self.subjects, made_elsewhere, strict=True):
            key = settings | {"sources": self._sources[subject.name], "made": made and checksum(made)}
            result = self.folder.recall(request.folder, subject.name, key)
            self.reused += result is not None
            if result is None:
                result = self._make(request, subject, enhancer, made)
                self.folder.remember(request.folder, subject.name, key, result)
            yield result

    def _make(self, request: Request, subject: Subject, enhancer: Enhancer | None, made: Path | None) -> Result:
        dark, (label, given) = read_alike(subject.path, subject.label, made, read=self._read)
        started = time.perf_counter()
        output = enhancer.enhance_picture(dark) if enhancer else given or (request.label == LABEL and label) or dark
        seconds = time.perf_counter() - started if enhancer else None
        kept = Metadata(icc=None if output.is_grey else profile_of(output))  # a report is shared: no GPS
        output = Picture(output.rgb8(), metadata=kept)
        save_picture(self.folder.picture(request.folder, subject.name), output)
        itself = {INPUT: "ref", LABEL: "label"}.get(request.label, "")
        metrics = [metric for metric in dict.fromkeys([*self.metrics, METRICS["noise"]]) if metric.partner != itself]
        scores = score_picture(metrics, output, dark, label)
        matches = match_pictures(output, label) if label else Matches({}, downscaled=False)
        return Result(scores.values | matches.counts, scores.reasons, seconds, matches.downscaled)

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
