"""Finding and checking the training pictures, and holding out whole scenes."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lle.base.errors import LleError, some_of
from lle.base.files import resolved
from lle.base.parallel import map_ahead
from lle.base.pixels import Pixels, to_depth, white
from lle.media.folders import list_pictures, stem_key
from lle.media.levels import normalised, working_levels
from lle.media.pair_lists import listed_pairs
from lle.media.pairing import only, pair
from lle.media.read import read_picture
from lle.training.data.scenes import group_scenes, signature

CACHE_BYTES = 2 << 30
SMALLEST_SIDE = 32
MOST_PICTURES = 500_000
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 32
SAME_BRIGHTNESS = 1.04
SAME_NAMED_VIEW = 0.5  # correlation above which a dark and a bright picture of one name count as a pair


class Example(NamedTuple):
    """A pair, a dark picture alone, or a well-lit one alone."""

    dark: Path | None
    bright: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in self if path]


Set = tuple[list[Path], list[Example]]  # a folder, or a pair of them, and what it holds


class Store:
    """Pictures as enhancing sees them, in 8 or 16 bits. The first 2 GiB stay in memory; the rest are read again."""

    def __init__(self, budget: int = CACHE_BYTES) -> None:
        self._kept: dict[Path, Pixels] = {}
        self._room = budget
        self._lock = threading.Lock()

    def __getitem__(self, path: Path) -> Pixels:
        if (rgb := self._kept.get(path)) is None:
            rgb = working_levels(normalised(read_picture(path)))
            rgb = to_depth(rgb, np.uint16) if rgb.dtype == np.float32 else rgb
            with self._lock:
                if rgb.nbytes <= self._room and path not in self._kept:
                    self._kept[path], self._room = rgb, self._room - rgb.nbytes
        return rgb


@dataclass
class Dataset:
    store: Store
    fingerprint: str
    paths: list[Path]  # all that were read
    is_deep: bool  # whether any has more than 8 bits
    rules: list[str] = field(default_factory=list)  # how each pair of folders was paired
    pairs: list[tuple[Path, Path]] = field(default_factory=list)
    dark: list[Path] = field(default_factory=list)
    bright: list[Path] = field(default_factory=list)  # without a partner
    held_out: list[Example] = field(default_factory=list)
    set_of: dict[Path, int] = field(default_factory=dict)  # the place of a picture's folder among those given
    tone_only: set[Path] = field(default_factory=set)  # too small or too rough to teach the U-Net
    noise_only: set[Path] = field(default_factory=set)  # dark pictures whose label is no brighter

    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("pairs", "dark", "bright", "held_out")}


class _Survey(NamedTuple):
    size: tuple[int, ...]
    mean: float
    signature: Pixels
    is_deep: bool


def prepare_data(
    kind: str,
    dark: Sequence[Path],
    bright: Sequence[Path],
    run: Path,
    store: Store,
    tone_only: Sequence[Path] = (),
    lists: Sequence[Path] = (),
) -> Dataset:
    """Read every picture once, so that nothing can fail later. `kind` is the recipe's kind of data."""
    sets, rules = _find_examples(kind, dark, bright, run, lists)
    examples = [example for _, found in sets for example in found]
    paths = list(dict.fromkeys(path for example in examples for path in example.paths))
    if len(paths) > MOST_PICTURES:
        raise LleError(f"{len(paths):,} pictures are over the limit of {MOST_PICTURES:,} for one run")
    surveys = _survey(paths, store)
    _check(examples, surveys)
    if kind != "paired":
        examples = _recognise_pairs(examples, surveys)
    index = {path: number for number, path in enumerate(paths)}
    signatures = np.stack([surveys[path].signature for path in paths])
    numbers = group_scenes(signatures, [(index[e.paths[0]], index[e.paths[-1]]) for e in examples])
    scenes: dict[int, list[Example]] = {}
    for example in examples:
        scenes.setdefault(numbers[index[example.paths[0]]], []).append(example)
    digest = hashlib.sha256(repr([(path.name, surveys[path].size, surveys[path].mean) for path in paths]).encode())
    is_deep = any(survey.is_deep for survey in surveys.values())
    dataset = Dataset(store, digest.hexdigest()[:16], paths, is_deep, rules)
    _assign_roles(dataset, sets, tone_only, surveys)
    return _split(kind, list(scenes.values()), dataset)


def _assign_roles(dataset: Dataset, sets: list[Set], tone_only: Sequence[Path], surveys: dict[Path, _Survey]) -> None:
    marked = {resolved(folder) for folder in tone_only}
    if unknown := marked - {resolved(folder) for folders, _ in sets for folder in folders}:
        raise LleError(f"--tone-only {some_of(unknown)} is none of the --dark and --bright folders")
    for number, (folders, examples) in enumerate(sets):
        paths = [path for example in examples for path in example.paths]
        dataset.set_of |= dict.fromkeys(paths, number)
        dataset.tone_only.update(paths if marked & set(map(resolved, folders)) else ())
        for dark, bright in examples:
            if dark and bright and surveys[bright].mean < SAME_BRIGHTNESS * surveys[dark].mean:
                dataset.noise_only.add(dark)


def _find_examples(
    kind: str, dark: Sequence[Path], bright: Sequence[Path], run: Path, lists: Sequence[Path]
) -> tuple[list[Set], list[str]]:
    if kind == "paired" and (not bright or len(dark) > len(bright)):
        raise LleError("supervised training needs a --bright folder for each --dark one, or --bright photos alone")
    if kind != "paired" and not dark:
        raise LleError("this training needs --dark pictures")
    if kind == "unpaired" and not bright:
        raise LleError("unsupervised training needs --bright pictures too, though not of the same scenes")
    if len(lists) > len(dark) * (kind == "paired"):
        raise LleError("each --pairs list is for one --dark folder of supervised training, in their order")
    sets: list[Set] = []
    rules = []
    for number, folder in enumerate(dark):
        listing, labels = only("dark", list_pictures(folder, [run, *bright])), list[Path]()
        if number < len(lists):
            listing, partners = listed_pairs(lists[number], listing, {"label": bright[number]}, [run, folder])
            labels = partners["label"]
            rules.append(f"Paired {folder} with {bright[number]} by the list {lists[number].name}")
        elif kind == "paired":
            labels, rule = pair(listing, bright[number], "bright", [run, folder])
            rules.append(f"Paired {folder} with {bright[number]} by {rule}")
        examples = [Example(path, labels[i] if labels else None) for i, path in enumerate(listing.paths())]
        sets.append(([folder, bright[number]] if labels else [folder], examples))
    for folder in bright[len(dark) :] if kind == "paired" else bright:
        sets.append(
            ([folder], [Example(None, path) for path in only("bright", list_pictures(folder, [run, *dark])).paths()])
        )
    return sets, rules


def _survey(paths: list[Path], store: Store) -> dict[Path, _Survey]:
    def look_at(path: Path) -> _Survey | str:
        try:
            rgb = store[path]
        except LleError as error:
            return str(error)
        if min(rgb.shape[:2]) < SMALLEST_SIDE:
            return f"{path} is under {SMALLEST_SIDE} pixels on a side"
        mean = float(rgb[::4, ::4].mean()) / (white(rgb.dtype) // 255)
        return _Survey(rgb.shape[1::-1], mean, signature(rgb), rgb.dtype != np.uint8)

    results = dict(zip(paths, map_ahead(look_at, paths)))
    if problems := [result for result in results.values() if isinstance(result, str)]:
        raise LleError(some_of(problems))
    return {path: result for path, result in results.items() if isinstance(result, _Survey)}


def _check(examples: list[Example], surveys: dict[Path, _Survey]) -> None:
    pairs = [example.paths for example in examples if len(example.paths) == 2]
    if unequal := [f"{a} and {b}" for a, b in pairs if surveys[a].size != surveys[b].size]:
        raise LleError(f"these pairs differ in size: {some_of(unequal)}")
    dark, bright = ([surveys[path].mean for path in side if path] for side in zip(*examples))
    if dark and bright and np.mean(dark) >= SAME_BRIGHTNESS * np.mean(bright):
        raise LleError("the --dark pictures are brighter than the --bright ones; are the folders swapped?")


def _recognise_pairs(examples: list[Example], surveys: dict[Path, _Survey]) -> list[Example]:
    """Join pictures of one name and one view, so that unpaired training can be kept from seeing both."""
    named: dict[str, list[Path]] = {}
    for example in examples:
        if example.bright:
            named.setdefault(stem_key(example.bright.name), []).append(example.bright)
    joined = []
    for dark in (example.dark for example in examples if example.dark):
        own = surveys[dark]
        alike = (
            path
            for path in named.get(stem_key(dark.name), [])
            if surveys[path].size == own.size and surveys[path].signature @ own.signature > SAME_NAMED_VIEW
        )
        joined.append(Example(dark, next(alike, None)))
    taken = {example.bright for example in joined}
    return joined + [example for example in examples if example.bright and example.bright not in taken]


def _split(kind: str, scenes: list[list[Example]], dataset: Dataset) -> Dataset:
    """The split depends on the pictures alone, so runs with other seeds validate on the same scenes."""
    room = min(MOST_HELD_OUT, int(HELD_OUT_SHARE * sum(map(len, scenes)) + 0.6))
    gives_dark = True
    for number in np.random.default_rng(0).permutation(len(scenes)):
        scene = scenes[number]
        dark, bright = ([path for path in side if path] for side in zip(*scene))
        if len(scene) <= room and (dark or kind == "paired"):
            dataset.held_out += scene
            room -= len(scene)
        elif kind == "paired":
            dataset.pairs += [(e.dark, e.bright) for e in scene if e.dark and e.bright]
            dataset.bright += [e.bright for e in scene if e.bright and not e.dark]
        elif kind == "unpaired" and dark and bright:  # a scene gives its dark or its bright pictures, never both
            dataset.dark += dark if gives_dark else []
            dataset.bright += [] if gives_dark else bright
            gives_dark = not gives_dark
        else:
            dataset.dark += dark
            dataset.bright += bright if kind == "unpaired" else []
    if kind == "unpaired" and not (dataset.dark and dataset.bright):
        raise LleError("unsupervised training needs dark and bright pictures of at least two different scenes")
    return dataset
