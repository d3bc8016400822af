"""Deciding, before any work, which file goes where."""

import itertools
import os
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lle.base.checks import as_path
from lle.base.errors import LleError, some_of
from lle.base.files import is_folder, lies_in, resolved, status_of
from lle.base.guard import Guard, Ledger, Occupied
from lle.base.outputs import Output
from lle.base.parallel import ranks
from lle.media.folders import comparable, list_files
from lle.media.formats import (
    FOREIGN_SUFFIXES,
    FORMAT_OF_SUFFIX,
    STILL_SUFFIXES,
    VIDEO_MUXERS,
    VIDEO_SUFFIXES,
    is_video,
    output_suffix,
    suffix_of_format,
)

MEDIA_SUFFIXES = STILL_SUFFIXES | VIDEO_SUFFIXES


class Task(NamedTuple):
    source: Path
    output: Output

    @property
    def is_video(self) -> bool:
        return is_video(self.source)


@dataclass
class Plan:
    output: Path
    is_one_file: bool
    tasks: list[Task] = field(default_factory=list)
    skipped: int = 0
    strays: Counter[str] = field(default_factory=Counter)
    renamed: list[str] = field(default_factory=list)
    files: int = 0  # of all ranks together
    ledger: Ledger | None = None


def plan_batch(
    sources: Sequence[Path],
    output: Path | str,
    file_format: str | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
    weights: Path | None = None,
) -> Plan:
    """Under `torchrun`, the plan holds this rank's share of the files."""
    if overwrite and skip_existing:
        raise LleError("choose either --overwrite or --skip-existing")
    suffix = suffix_of_format(file_format) if file_format else None
    name = as_path("the output", output)
    has_suffix = name.suffix.lower() in MEDIA_SUFFIXES | FOREIGN_SUFFIXES and not str(output).endswith(("/", os.sep))
    plan = Plan(name, is_one_file=has_suffix and not is_folder(name))
    pairs = [_single_pair(sources, name, suffix)] if plan.is_one_file else _mirrored_pairs(sources, plan, suffix)
    guard, existing = Guard([weights, *(source for source, _ in pairs)]), []
    rank, processes = ranks()
    for source, target in pairs[rank::processes]:
        try:
            plan.tasks.append(Task(source, guard.file(target, overwrite, sources=(source,), ledger=plan.ledger)))
        except Occupied:
            existing.append(target)
    places = Counter(os.fspath(task.output.place) for task in plan.tasks)
    if shared := [task.output.name for task in plan.tasks if places[os.fspath(task.output.place)] > 1]:
        raise LleError(f"through a link, these outputs are one file: {some_of(shared)}; choose another output folder")
    if existing and not skip_existing:
        raise LleError(f"{some_of(existing, 3)} already there; pass --overwrite or --skip-existing")
    plan.files, plan.skipped = len(pairs), len(existing)
    return plan


def _single_pair(sources: Sequence[Path], target: Path, suffix: str | None) -> tuple[Path, Path]:
    if len(sources) > 1 or is_folder(sources[0]):
        raise LleError(f"{target} names one file, but there are several inputs; give a folder")
    (source,), own = list_files(sources[0]).paths(), target.suffix.lower()
    if own not in (VIDEO_MUXERS if is_video(source) else FORMAT_OF_SUFFIX):
        raise LleError(f"cannot write a {'video' if is_video(source) else 'picture'} as {own}")
    if suffix and not is_video(source) and FORMAT_OF_SUFFIX[suffix] != FORMAT_OF_SUFFIX[own]:
        raise LleError(f"--format {suffix[1:]} contradicts the name {target}")
    return source, target


def _mirrored_pairs(sources: Sequence[Path], plan: Plan, suffix: str | None) -> list[tuple[Path, Path]]:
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
    return [(path, plan.output / name) for (path, _), name in zip(found, _distinct_names(found, suffix, plan))]


def _ledger_of_nested(output: Path, source: Path) -> Ledger:
    """An output folder among the inputs is not read, so it may hold nothing but earlier results."""
    ledger, place = Ledger(output), resolved(output)
    pictures = list_files(place, MEDIA_SUFFIXES).paths() if is_folder(place) else []
    if originals := [output / path.relative_to(place) for path in ledger.strangers(pictures)]:
        raise LleError(
            f"{output} lies in {source} and holds pictures that may be originals: {some_of(originals, 3)}; "
            "choose another output folder"
        )
    return ledger


def _distinct_names(found: list[tuple[Path, str]], suffix: str | None, plan: Plan) -> list[str]:
    """`a.jpg` and `a.png` as PNG give `a.jpg.png` and `a.png.png`; names that still clash get a code.

    Neither keeps the plain name, under which an earlier run may have left the other's result.
    """
    wanted = [_with_suffix(name, output_suffix(path, suffix)) for path, name in found]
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
