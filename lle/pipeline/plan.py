"""Deciding, before any work, which file goes where."""

import itertools
import os
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lle.errors import LleError, some_of
from lle.files import protect_inputs
from lle.media.folders import comparable, list_files
from lle.media.formats import (
    FOREIGN_SUFFIXES,
    FORMAT_OF_SUFFIX,
    STILL_SUFFIXES,
    VIDEO_CONTAINERS,
    is_video,
    output_suffix,
    suffix_of_format,
)
from lle.parallel import ranks

MEDIA_SUFFIXES = STILL_SUFFIXES | VIDEO_CONTAINERS.keys()


class Task(NamedTuple):
    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        return is_video(self.source)


@dataclass
class Plan:
    output: Path
    tasks: list[Task] = field(default_factory=list)
    skipped: int = 0
    strays: Counter[str] = field(default_factory=Counter)
    renamed: list[str] = field(default_factory=list)


def plan_batch(
    sources: Sequence[Path],
    output: Path | str,
    file_format: str | None = None,
    overwrite: bool = False,
    skip_existing: bool = False,
) -> Plan:
    """Under `torchrun`, the plan holds this rank's share of the files."""
    if overwrite and skip_existing:
        raise LleError("choose either --overwrite or --skip-existing")
    suffix = suffix_of_format(file_format) if file_format else None
    plan = Plan(Path(output))
    names_a_file = plan.output.suffix.lower() in MEDIA_SUFFIXES | FOREIGN_SUFFIXES and not str(output).endswith(
        ("/", os.sep)
    )
    if names_a_file and not plan.output.is_dir():
        tasks = [_single_task(sources, plan.output, suffix)]
    else:
        tasks = _mirrored_tasks(sources, plan, suffix)
    rank, processes = ranks()
    own = tasks[rank::processes]
    existing = [task.target for task in own if os.path.lexists(task.target)] if plan.output.exists() else []
    protect_inputs(existing, (task.source for task in tasks))
    if existing and not (overwrite or skip_existing):
        raise LleError(f"{some_of(existing, 3)} already there; pass --overwrite or --skip-existing")
    skipped = set(existing) if skip_existing else set()
    plan.tasks, plan.skipped = [task for task in own if task.target not in skipped] if skipped else own, len(skipped)
    return plan


def _single_task(sources: Sequence[Path], target: Path, suffix: str | None) -> Task:
    if len(sources) > 1 or sources[0].is_dir():
        raise LleError(f"{target} names one file, but there are several inputs; give a folder")
    (source,), own = list_files(sources[0]).paths(), target.suffix.lower()
    if own not in (VIDEO_CONTAINERS if is_video(source) else FORMAT_OF_SUFFIX):
        raise LleError(f"cannot write a {'video' if is_video(source) else 'picture'} as {own}")
    if suffix and not is_video(source) and FORMAT_OF_SUFFIX[suffix] != FORMAT_OF_SUFFIX[own]:
        raise LleError(f"--format {suffix[1:]} contradicts the name {target}")
    return Task(source, target)


def _mirrored_tasks(sources: Sequence[Path], plan: Plan, suffix: str | None) -> list[Task]:
    if plan.output.exists() and not plan.output.is_dir():
        raise LleError(f"{plan.output} is a file, not a folder")
    sources = list({source.resolve(): source for source in sources}.values())
    found: list[tuple[Path, str]] = []
    for source in sources:
        listing = list_files(source, MEDIA_SUFFIXES, leave_out=[plan.output])
        # Of several folders, each keeps its own name.
        prefix = f"{source.resolve().name}/".lstrip("/") if len(sources) > 1 and source.is_dir() else ""
        found += [(listing.root / name, prefix + name) for name in listing.names]
        plan.strays += listing.strays
    if not found:
        raise LleError(f"no pictures in {some_of(sources)}")
    return [Task(path, plan.output / name) for (path, _), name in zip(found, _distinct_names(found, suffix, plan))]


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
