"""Writing a file whole or not at all, and never over an input."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lle.errors import LleError, reason


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write; it becomes `path` only if the block finishes."""
    partial = path.with_name(f".lle-{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LleError(f"cannot write {path}: {reason(error)}") from error


def write_file(path: Path, content: bytes | str) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_occupied(folder: Path) -> bool:
    """Whether it is a file, or holds anything that is not hidden."""
    return folder.exists() and (not folder.is_dir() or any(not p.name.startswith(".") for p in folder.iterdir()))


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that are inputs, by any name or link."""
    taken = {_identity(path): path for path in outputs if path.exists()}
    for path in inputs if taken else ():
        if path.exists() and (output := taken.get(_identity(path))):
            raise LleError(f"{output} is an input, and inputs are never overwritten; choose another output")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
