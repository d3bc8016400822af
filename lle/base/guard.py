"""The one guard that decides what may be written. It judges where a name leads, never the name."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lle.base.errors import LleError, explained
from lle.base.files import Identity, checksum, identity, lies_in, resolved, status_of
from lle.base.outputs import Output, OutputFolder, Stream

STDOUT, STDERR = 1, 2


class Occupied(LleError):
    """Something that the user may choose to replace is in the way."""


class Ledger:
    """Which files in a folder lle wrote. Only that tells results from originals in a folder among the inputs."""

    NAME = ".lle-results"

    def __init__(self, folder: Path) -> None:
        self._path = resolved(folder) / self.NAME

    @classmethod
    def found_in(cls, folder: Path) -> "Ledger | None":
        return cls(folder) if status_of(resolved(folder) / cls.NAME) else None

    def record(self, path: Path) -> None:
        with self._path.open("a") as file:
            file.write(f"{self._stamp(path)} {checksum(path)}\n")

    def strangers(self, paths: Iterable[Path]) -> list[Path]:
        """The stamp spares reading a result again; the checksum knows it after a copy to another disk."""
        with explained(f"cannot read {self._path}"):
            known = set(self._path.read_text("latin-1").split()) if self._path.is_file() else set()
            return [p for p in paths if not (known and (self._stamp(p) in known or checksum(p) in known))]

    @staticmethod
    def _stamp(path: Path) -> str:
        status = path.stat()
        return f"{status.st_size}@{status.st_mtime_ns}"


class Guard:
    """An input is never replaced, nor anything but a regular file, and another file only with leave."""

    def __init__(self, inputs: Iterable[Path | None] = ()) -> None:
        self._inputs = [path for path in inputs if path]
        self._folders: dict[Path, Path] = {}

    def file(
        self,
        name: Path,
        replace: bool | Callable[[Path], bool],
        advice: str = "choose another name",
        sources: Sequence[Path] = (),
        ledger: Ledger | None = None,
    ) -> Output:
        """`replace` may be a test of what is there. A link is replaced itself, and not the file that it leads to."""
        if (parent := name.parent) not in self._folders:
            self._folders[parent] = resolved(parent)
        place = self._folders[parent] / name.name
        if (found := status_of(place, follow_links=False)) is None:
            return Output(name, place, replace is True, sources, ledger.record if ledger else None)
        if identity(place) in self._identities:
            raise LleError(f"{name} is an input, and inputs are never overwritten; choose another output")
        if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) or place.is_dir():
            raise LleError(f"{name} is {'a folder' if place.is_dir() else 'not a regular file'}; choose another name")
        if not (replace(place) if callable(replace) else replace):
            raise Occupied(f"{name} is already there; {advice}")
        return Output(name, place, True, sources, ledger.record if ledger else None)

    def table(self, name: Path, is_ours: Callable[[Path], bool]) -> Output | Stream:
        """Pipes, terminals and links are written through. A file is replaced only if it is empty or ours."""
        if (found := status_of(name)) and identity(name) not in self._identities:
            for descriptor in (STDOUT, STDERR):
                with suppress(OSError):
                    if os.path.samestat(found, os.fstat(descriptor)):
                        return Stream(name, descriptor)
            if stat.S_ISFIFO(found.st_mode) or stat.S_ISCHR(found.st_mode):
                return Stream(name)
        link = status_of(resolved(name.parent) / name.name, follow_links=False)
        target = resolved(name) if link and stat.S_ISLNK(link.st_mode) else name
        advice = "it is no table of lle's, so choose another name"
        return self.file(target, lambda path: not path.stat().st_size or is_ours(path), advice)

    def folder(self, name: Path, mark: str | None, advice: str, written: Sequence[str] = ()) -> OutputFolder:
        """A folder to own: new, empty, or holding `mark`. No input may lie in its `written` subfolders."""
        place = resolved(name)
        with explained(f"cannot use {name}"):
            if status_of(place) and not (mark and (place / mark).exists()):
                if not place.is_dir():
                    raise LleError(f"{name} is a file, not a folder")
                if any(not path.name.startswith(".") for path in place.iterdir()):
                    raise Occupied(f"{name} {advice}")
        for part in (place / part for part in written if (place / part).exists()):
            if inside := next((path for path in self._inputs if lies_in(path, part)), None):
                raise LleError(f"{inside} is an input, but lies in {name}, where it would be replaced")
        one_of_each_kind = {(path.parent, *_access_of(path)): path for path in self._inputs}
        return OutputFolder(name, place, tuple(one_of_each_kind.values()))

    @cached_property
    def _identities(self) -> set[Identity]:
        return {found for path in self._inputs if (found := identity(path))}


def _access_of(path: Path) -> tuple[int, ...]:
    return (status.st_mode, status.st_gid) if (status := status_of(path)) else ()
