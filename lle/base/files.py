"""Looking at files without being misled by links, pipes or folders that are not there."""

import hashlib
import os
import stat
from pathlib import Path

from lle.base.errors import LleError, explained

Identity = tuple[int, int]


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, it leaves a loop of links for the next use to report."""
    return Path(os.path.realpath(path))


def status_of(path: Path, follow_links: bool = True) -> os.stat_result | None:
    """None if nothing is there."""
    with explained(f"cannot use {path}"):
        try:
            return path.stat(follow_symlinks=follow_links)
        except (FileNotFoundError, NotADirectoryError):
            return None


def identity(path: Path) -> Identity | None:
    """Equal for all names of one file or folder. None for a name that leads nowhere."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def is_folder(path: Path) -> bool:
    status = status_of(resolved(path))
    return status is not None and stat.S_ISDIR(status.st_mode)


def lies_in(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies below it, by any name."""
    real, wanted = resolved(path), identity(resolved(folder))
    return wanted is not None and any(identity(place) == wanted for place in (real, *real.parents))


def check_regular(path: Path) -> None:
    """Reading a pipe or a device might never end."""
    with explained(f"cannot read {path}"):
        if not stat.S_ISREG(path.stat().st_mode):
            raise LleError(f"cannot read {path}: it is not a regular file")


def first_bytes(path: Path, count: int) -> bytes:
    check_regular(path)
    with explained(f"cannot read {path}"), path.open("rb") as file:
        return file.read(count)


def fingerprint(file: Path | bytes) -> str:
    """Short enough for a mark, and long enough to tell the files of any archive apart."""
    return (hashlib.sha256(file).hexdigest() if isinstance(file, bytes) else checksum(file))[:16]


def checksum(path: Path) -> str:
    check_regular(path)
    with explained(f"cannot read {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
