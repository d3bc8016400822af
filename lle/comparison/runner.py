"""Making and scoring each row's pictures, one at a time."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from lle.base.errors import LleError, explained, reason, some_of
from lle.base.files import checksum, resolved
from lle.comparison.outcomes import Cost, Failure, Outcome, Result
from lle.comparison.requests import BASELINES, INPUT, LABEL, Request
from lle.comparison.settings import DataSet, Settings
from lle.comparison.store import ReportFolder, hardware_of, versions
from lle.enhancing.pictures import PictureEnhancer
from lle.evaluation.matching import Features, find_features, match_features
from lle.evaluation.metrics import METRICS, choose_metrics
from lle.evaluation.scoring import Matches, Subject, find_subjects, read_alike, score_picture
from lle.media.colour import profile_of
from lle.media.folders import Listing, stem_key
from lle.media.pairing import pair
from lle.media.picture import Metadata, Picture
from lle.media.read import read_picture
from lle.media.write import save_picture
from lle.runtime.controls import Controls

KEPT_FEATURES = 256 << 20  # bytes
COUNTED_SIDE = 256  # the size at which papers in this field count multiply-adds
# In a library's message.
ABSOLUTE_FOLDER = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:|~|\.\.)?[/\\](?:[^\s'"/\\]+[/\\])+""")


class Comparison:
    """Of all rows on one set of pictures. Nothing is written before `run`."""

    def __init__(
        self, data: DataSet, output: Path, requests: Sequence[Request], settings: Settings, within: Path | None = None
    ) -> None:
        others = [request.results for request in requests if request.results]
        self.data, self.settings, self._leave_out = (
            data,
            settings,
            [within or output, *others, *filter(None, [data.label])],
        )
        self.found = find_subjects(data.dark, None, data.label, self._leave_out, data.pairs)
        self.subjects, self.has_labels = self.found.subjects, data.label is not None
        _check_stems(self.subjects)
        self._given = [data.dark, data.label, data.pairs, output]
        self.requests = [*BASELINES[: 1 + self.has_labels], *requests]
        self.metrics = choose_metrics(settings.metrics, has_ref=True, has_label=self.has_labels)
        self.tables = settings.tables_for([metric.name for metric in self.metrics], self.has_labels)
        self._sources = {s.name: [checksum(path) for path in s.paths] for s in self.subjects}
        self.inputs = [*others, *(request.file for request in requests), *(p for s in self.subjects for p in s.paths)]
        self.folder = ReportFolder.claim(output, self.inputs)
        self.outcomes: dict[Request, Outcome] = {}
        self.reused = 0
        self._label_features: dict[str, Features] = {}
        self._room = KEPT_FEATURES

    @property
    def finished(self) -> list[Request]:
        return [request for request, outcome in self.outcomes.items() if not outcome.failure]

    def run(self) -> Iterator[tuple[Request, int]]:
        """Yield each request with how many more pictures it is through. Only a bad input or label stops the run."""
        for request in self.requests:
            results: list[Result] = []
            try:
                choice, device = request.choice, self.settings.device
                enhancer = PictureEnhancer(choice, Controls(), device, again=True, in_torch=True) if choice else None
                for result in self._results_of(request, enhancer):
                    results.append(result)
                    yield request, 1
                self.outcomes[request] = Outcome(tuple(results), _cost_of(enhancer) if enhancer else None)
                self.folder.forget_others(request.folder, [subject.name for subject in self.subjects])
            except Exception as error:  # whatever breaks one method, the others go on
                if request.is_baseline:
                    raise
                is_error = request.asked_for or bool(request.choice and request.choice.is_ready)
                shareable = _without_folders(reason(error), [*self._given, request.file, request.results])
                self.outcomes[request] = Outcome(failure=Failure(reason(error), shareable, is_error))
                yield request, len(self.subjects) - len(results)

    def _results_of(self, request: Request, enhancer: PictureEnhancer | None) -> Iterator[Result]:
        choice, resize = request.choice, self.settings.resize
        settings = {
            "method": choice and choice.info and choice.info.name,
            "weights": request.file and checksum(request.file),
            "hardware": enhancer and hardware_of(enhancer.device),
            "resize": resize and list(resize),
            "metrics": [metric.name for metric in self.metrics] + self.tables,
            "versions": versions(),
        }
        # Code may read any file, and so may a model with its weights beside it.
        is_known = not (choice and (choice.is_code or choice.is_onnx))
        is_warm = False
        for subject, made in zip(self.subjects, self._made_elsewhere(request), strict=True):
            key = settings | {"sources": self._sources[subject.name], "made": made and checksum(made)}
            result = self.folder.recall(request.folder, subject.name, key) if is_known else None
            self.reused += result is not None
            if result is None:
                result, is_warm = self._make(request, subject, enhancer, made, is_warm), True
                self.folder.remember(request.folder, subject.name, key, result)
            yield result

    def _made_elsewhere(self, request: Request) -> Sequence[Path | None]:
        if not request.results:
            return [None] * len(self.subjects)
        listing = Listing(self.data.dark, [subject.name for subject in self.subjects])
        partners = pair(listing, request.results, "dark", [self.data.dark, *self._leave_out]).partners
        if len(set(partners)) < len(partners):
            raise LleError(f"{request.results} does not hold one result for each picture")
        return partners

    def _make(
        self, request: Request, subject: Subject, enhancer: PictureEnhancer | None, made: Path | None, is_warm: bool
    ) -> Result:
        dark, (label, given) = read_alike(subject.path, subject.label, made, read=self._read)
        if enhancer and not is_warm:  # the first call pays for set-up, which is not the method's speed
            enhancer.changed(dark if dark.colour.size < 3 * 1024**2 else Picture(dark.colour[:512, :512]))
        started = time.perf_counter()
        output = enhancer.changed(dark) if enhancer else given or (request.label == LABEL and label) or dark
        seconds = time.perf_counter() - started if enhancer else None
        kept = Metadata(icc=None if output.is_grey else profile_of(output))  # a report is shared: no GPS
        output = Picture(output.rgb8(), metadata=kept)
        self.folder.withdraw_page()
        itself = {INPUT: "ref", LABEL: "label"}.get(request.label, "")
        wanted = dict.fromkeys([*self.metrics, *[METRICS["noise"]] * ("noise" in self.tables)])
        with ThreadPoolExecutor() as pool:  # only the method is timed, and it has had the cores to itself
            saving = pool.submit(save_picture, self.folder.picture(request.folder, subject.name), output)
            matching = pool.submit(self._matches, subject, output, label)
            scores = score_picture([metric for metric in wanted if metric.partner != itself], output, dark, label)
        saving.result()
        matches = matching.result()
        return Result(scores.values | matches.counts, scores.reasons, seconds, matches.downscaled)

    def _matches(self, subject: Subject, output: Picture, label: Picture | None) -> Matches:
        """A label's points serve every row."""
        if not (label and "matching" in self.tables):
            return Matches({}, False)
        with explained("cannot match the pictures"):
            features = self._label_features.get(subject.name) or find_features(label.rgb8())
            if subject.name not in self._label_features and (room := self._room - features.nbytes) >= 0:
                self._label_features[subject.name], self._room = features, room
            return Matches.of(match_features(find_features(output.rgb8()), features))

    def _read(self, path: Path) -> Picture:
        picture = read_picture(path)
        if (size := self.settings.resize) is None:
            return picture
        # OpenCV's bilinear filter reproduces the point counts of the paper's Table 3.
        return replace(picture, colour=np.atleast_3d(cv2.resize(picture.colour, size)), alpha=None)


def _cost_of(enhancer: PictureEnhancer) -> Cost:
    ramp = np.linspace(0, 30, COUNTED_SIDE)[:, None, None]  # dark, or a method might leave it alone
    dark = (ramp + np.random.default_rng(0).integers(0, 12, (COUNTED_SIDE, COUNTED_SIDE, 3))).astype(np.uint8)
    try:
        multiply_adds = enhancer.runner.multiply_adds(dark)
    except LleError:  # a network of the user's may not take this size
        multiply_adds = None
    return Cost(enhancer.device, enhancer.runner.parameters, multiply_adds)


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
