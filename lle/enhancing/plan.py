"""Deciding, before any work, which file goes where."""

import itertools
import os
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from lle.base.checks import as_path
from lle.base.errors import LleError, some_of
from lle.base.files import fingerprint, identity, is_folder, lies_in, resolved, status_of
from lle.base.guard import Guard, Ledger, Occupied
from lle.base.outputs import Output
from lle.base.parallel import ranks
from lle.enhancing.carrying import is_copy_of
from lle.enhancing.tasks import ADVICE, Choices, Sidecar, Task
from lle.media.folders import comparable, list_files
from lle.media.formats import (
    FOREIGN_SUFFIXES,
    FORMAT_OF_SUFFIX,
    MEDIA_SUFFIXES,
    VIDEO_MUXERS,
    is_video,
    output_suffix,
    suffix_of_format,
)
from lle.media.metadata.mark import Mark
from lle.media.sidecars import name_beside, sidecars_of

SuffixOf = Callable[[Path], str]


@dataclass
class Plan:
    output: Path
    is_one_file: bool
    skips_existing: bool
    guard: Guard = field(default_factory=Guard)
    tasks: list[Task] = field(default_factory=list)
    strays: Counter[str] = field(default_factory=Counter)
    renamed: list[str] = field(default_factory=list)
    files: int = 0  # of all ranks together
    ledger: Ledger | None = None


def plan_batch(
    sources: Sequence[Path],
    output: Path | str,
    choices: Choices,
    file_format: str | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
    weights: Path | None = None,
) -> Plan:
    """Under `torchrun`, the plan holds this rank's share of the files."""
    rank, processes = ranks()
    if overwrite and skip_existing:
        raise LleError("choose either --overwrite or --skip-existing")
    if choices.sequence and processes > 1:
        raise LleError("--sequence cannot be shared among the ranks of torchrun")
    suffix = suffix_of_format(file_format) if file_format else None
    name = as_path("the output", output)
    has_suffix = name.suffix.lower() in MEDIA_SUFFIXES | FOREIGN_SUFFIXES and not str(output).endswith(("/", os.sep))
    plan = Plan(name, is_one_file=has_suffix and not is_folder(name), skips_existing=skip_existing)
    if plan.is_one_file:
        pairs = [_single_pair(sources, name, suffix)]
    else:
        pairs = _mirrored_pairs(sources, plan, partial(_suffix_of, suffix, choices))
    photos = [source for source, _ in pairs]
    beside = sidecars_of(photos)
    every_sidecar = [path for paths in beside.values() for path in paths]
    plan.guard, plan.files = Guard([weights, *photos, *every_sidecar]), len(pairs)
    if not choices.strip_metadata:
        plan.strays -= Counter(path.suffix.lower() for path in every_sidecar)
    for source, target in pairs[rank::processes]:
        try:
            own = plan.guard.file(target, overwrite, sources=(source,), ledger=plan.ledger)
        except Occupied:
            plan.tasks.append(Task(source, target, None))
            continue
        if overwrite and not plan.is_one_file and _may_be_an_original(own, source):
            raise LleError(f"{target} lies beside its input and may be an original; choose another output folder")
        sidecars = _sidecars(
            plan.guard, source, target, beside.get(source, []), overwrite or skip_existing or choices.strip_metadata
        )
        plan.tasks.append(Task(source, target, own, sidecars))
    outputs = [task.output for task in plan.tasks if task.output]
    places = Counter(os.fspath(each.place) for each in outputs)
    if shared := [each.name for each in outputs if places[os.fspath(each.place)] > 1]:
        raise LleError(f"through a link, these outputs are one file: {some_of(shared)}; choose another output folder")
    return plan


def _sidecars(guard: Guard, photo: Path, target: Path, paths: list[Path], may_stay: bool) -> tuple[Sidecar, ...]:
    """Only a copy of itself is ever replaced."""
    sidecars = []
    for path in paths:
        name = name_beside(path, photo, target)
        if identity(name) == identity(path):  # as for a.jpg to a.png in its own folder
            continue
        try:
            sidecars.append(Sidecar(path, name, guard.file(name, partial(is_copy_of, path), ADVICE, (path,))))
        except Occupied:
            if not may_stay:
                raise
            sidecars.append(Sidecar(path, name, None))
    return tuple(sidecars)


def _may_be_an_original(output: Output, source: Path) -> bool:
    """As a camera's JPEG is, beside its RAW."""
    return output.place.is_file() and output.place.parent == resolved(source.parent) and not Mark.of_file(output.place)


def _earlier_result(source: Path, folder: Path, name: str) -> Path:
    """A photo that is given alone, to be corrected, goes where the run over its whole folder has put it."""
    parents, ending = source.absolute().parent.parts[1:], PurePosixPath(name).suffix
    places = [folder.joinpath(*parents[start:]) for start in range(len(parents), -1, -1)]
    there = [path for place in places for path in (place / name, place / (source.name + ending)) if identity(path)]
    if there and there != [folder / name]:
        own = fingerprint(source)
        for path in (path for path in there if path.is_file() and identity(path) != identity(source)):
            if own == (mark.source if (mark := Mark.of_file(path)) else None) or own == fingerprint(path):
                return path
    return folder / name


def _suffix_of(wanted: str | None, choices: Choices, source: Path) -> str:
    suffix = output_suffix(source, wanted)
    return choices.clip.suffix_for(suffix) if is_video(source) else suffix


def _single_pair(sources: Sequence[Path], target: Path, suffix: str | None) -> tuple[Path, Path]:
    if len(sources) > 1 or is_folder(sources[0]):
        raise LleError(f"{target} names one file, but there are several inputs; give a folder")
    (source,), own = list_files(sources[0]).paths(), target.suffix.lower()
    if own not in (VIDEO_MUXERS if is_video(source) else FORMAT_OF_SUFFIX):
        raise LleError(f"cannot write a {'video' if is_video(source) else 'picture'} as {own}")
    if suffix and not is_video(source) and FORMAT_OF_SUFFIX[suffix] != FORMAT_OF_SUFFIX[own]:
        raise LleError(f"--format {suffix[1:]} contradicts the name {target}")
    return source, target


def _mirrored_pairs(sources: Sequence[Path], plan: Plan, suffix_of: SuffixOf) -> list[tuple[Path, Path]]:
    if status_of(resolved(plan.output)) and not is_folder(plan.output):
        raise LleError(f"{plan.output} is a file, not a folder")
    sources = list({resolved(source): source for source in sources}.values())
    found: list[tuple[Path, str]] = []
    for source in sources:
        listing = list_files(source, MEDIA_SUFFIXES, leave_out=[plan.output])
        # Of several folders, each keeps its own name.
        prefix = f"{resolved(source).name}/".lstrip("/") if len(sources) > 1 and source.is_dir() else ""
        found += [(listing.root / name, prefix + name) for name in listing.names]
        plan.strays += listing.strays
        if listing.left_out or (lies_in(plan.output, source) and not lies_in(source, plan.output)):
            plan.ledger = _ledger_of_nested(plan.output, source)
    if not found:
        raise LleError(f"no pictures in {some_of(sources)}")
    plan.ledger = plan.ledger or Ledger.found_in(plan.output)
    alone, names = set(sources), _distinct_names(found, suffix_of, plan)
    return [
        (path, _earlier_result(path, plan.output, name) if path in alone else plan.output / name)
        for (path, _), name in zip(found, names)
    ]


def _ledger_of_nested(output: Path, source: Path) -> Ledger:
    """An output folder among the inputs is not read, so it may hold nothing but earlier results."""
    ledger, place = Ledger(output), resolved(output)
    pictures = list_files(place, MEDIA_SUFFIXES).paths() if is_folder(place) else []
    if originals := [output / path.relative_to(place) for path in ledger.strangers(pictures) if not Mark.of_file(path)]:
        raise LleError(
            f"{output} lies in {source} and holds pictures that may be originals: {some_of(originals, 3)}; "
            "choose another output folder"
        )
    return ledger


def _distinct_names(found: list[tuple[Path, str]], suffix_of: SuffixOf, plan: Plan) -> list[str]:
    """`a.jpg` and `a.png` as PNG give `a.jpg.png` and `a.png.png`; names that still clash get a code.

    Neither keeps the plain name, under which an earlier run may have left the other's result.
    """
    wanted = [_with_suffix(name, suffix_of(path)) for path, name in found]
    names = list(wanted)
    for attempt in itertools.count():
        users = Counter(map(comparable, names))
        if len(users) == len(names):
            break
        for index, (path, name) in enumerate(found):
            if users[comparable(names[index])] > 1:
                ending = PurePosixPath(wanted[index]).suffix
                code = f"-{zlib.crc32(os.fsencode(path.absolute()), index * (attempt > 1)):08x}"
                names[index] = _with_suffix(name, code + ending) if attempt else name + ending
    plan.renamed = [name for name, plain in zip(names, wanted) if name != plain]
    return names


def _with_suffix(name: str, suffix: str) -> str:
    return os.path.splitext(name)[0] + suffix  # noqa: PTH122 (ten times faster, which shows on 100,000 files)
