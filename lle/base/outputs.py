"""Writing a file whole or not at all. `lle.base.guard` hands these outputs out."""

import errno
import os
import secrets
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lle.base.errors import LleError, explained

PARTIAL_NAME = ".lle-{}.partial"
ANYONE, OWNER = 0o666, 0o600

_swept: set[Path] = set()
_sweeping = threading.Lock()


@dataclass(frozen=True, slots=True)
class Output:
    name: Path  # as the user gave it, for messages
    place: Path  # resolved
    replaces: bool
    sources: Sequence[Path] = ()  # it is no more readable than these
    on_finish: Callable[[Path], None] | None = None  # sees the finished file before it gets its name
    modified: int | None = None  # in nanoseconds

    def dated_like(self, source: Path) -> "Output":
        with explained(f"cannot read {source}"):
            return replace(self, modified=source.stat().st_mtime_ns)

    def write(self, content: bytes | bytearray | str) -> None:
        with self.writing() as partial:
            partial.write_bytes(_as_bytes(content))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a hidden path to write; it gets the output's name only if the block finishes."""
        with explained(f"cannot write {self.name}"):
            self.place.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(self.place.parent)
            with _partial_file(self.place.parent, _permissions([*self.sources, self.place], self.place)) as partial:
                yield partial
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
                if self.modified is not None:
                    with suppress(OSError):  # some network drives do not let a time be set
                        os.utime(partial, ns=(time.time_ns(), self.modified))
                if self.on_finish:
                    self.on_finish(partial)
                self._publish(partial)

    def _publish(self, partial: Path) -> None:
        if self.replaces:
            partial.replace(self.place)
            return
        try:
            _publish_new(partial, self.place)
        except FileExistsError as error:
            raise LleError(f"{self.name} appeared while lle was working, and is left as it is") from error


@dataclass(frozen=True)
class Stream:
    """A pipe, a terminal or one of this process's own outputs, which is written through."""

    name: Path
    descriptor: int | None = None  # opening a redirected /dev/stdout anew would empty its file

    def write(self, content: bytes | bytearray | str) -> None:
        with (
            explained(f"cannot write {self.name}"),
            open(self.descriptor or self.name, "wb", closefd=self.descriptor is None) as file,
        ):
            file.write(_as_bytes(content))


@dataclass(frozen=True)
class OutputFolder:
    """A folder that lle owns, such as a report or a training run."""

    name: Path
    place: Path
    sources: Sequence[Path] = ()

    def file(self, relative: str) -> Output:
        return Output(self.name / relative, self.place / relative, True, self.sources)


def _permissions(sources: Sequence[Path], place: Path) -> int:
    """Nobody may read the new file who cannot read a source, or get through a folder on the way to one."""
    mode, folder = ANYONE, place.parent.stat()
    inherits = folder.st_mode & stat.S_ISGID or sys.platform != "linux"
    group, passed = folder.st_gid if inherits else os.getegid(), set(place.parents)
    for source in sources:
        with suppress(OSError, RuntimeError):
            folders = set(source.resolve(strict=True).parents) - passed
            for status in map(Path.stat, (source, *folders)):
                allowed = (status.st_mode & 0o011) * 0b110 if stat.S_ISDIR(status.st_mode) else status.st_mode
                others = allowed & 0o006
                mode &= allowed if status.st_gid == group else others | others << 3
    return mode | OWNER


def _as_bytes(content: bytes | bytearray | str) -> bytes | bytearray:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _publish_new(partial: Path, place: Path) -> None:
    """A rename would replace whatever has got the name meanwhile. A link cannot."""
    try:
        place.hardlink_to(partial)
    except OSError as error:
        if error.errno == errno.EEXIST:
            raise
        place.touch(exist_ok=False)  # memory cards have no links
        partial.replace(place)


@contextmanager
def _partial_file(folder: Path, mode: int) -> Iterator[Path]:
    """It stays locked while its writer lives, which tells it from one that a killed run has left."""
    while True:
        partial = folder / PARTIAL_NAME.format(secrets.token_hex(6))
        try:
            partial.touch(mode, exist_ok=False)
            with _locked(partial, wait=True):
                if partial.exists():  # another run may have swept it away just before the lock
                    yield partial
                    return
        finally:
            with suppress(OSError):
                partial.unlink()


def _remove_abandoned(folder: Path) -> None:
    with _sweeping:
        if folder not in _swept:
            _swept.add(folder)
            for partial in folder.glob(PARTIAL_NAME.format("[0-9a-f]" * 12)):
                with _locked(partial, wait=False) as abandoned, suppress(OSError):
                    if abandoned:
                        partial.unlink()


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[bool]:
    """Yield whether the lock is held."""
    if sys.platform == "win32":  # there, a file that is being written cannot be removed anyway
        yield True
        return
    import fcntl

    descriptor, held = None, False
    try:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        yield held
    finally:
        if descriptor is not None:
            os.close(descriptor)
