"""Finding pictures in folders."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lle.base.errors import LleError, reason
from lle.base.files import first_bytes, identity, is_folder, resolved, status_of
from lle.media.formats import FOREIGN_SUFFIXES, STILL_SUFFIXES

SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
SOURCE_CODE_SUFFIXES = (".ts", ".mts")  # TypeScript shares them with video


@dataclass
class Listing:
    root: Path
    names: list[str] = field(default_factory=list)  # relative to `root`, with forward slashes, sorted
    strays: Counter[str] = field(default_factory=Counter)  # other visible files, by suffix
    unread: list[str] = field(default_factory=list)  # the strays that are pictures in other formats
    left_out: list[Path] = field(default_factory=list)  # the folders of `leave_out` that lie in it

    def paths(self) -> list[Path]:
        return [self.root / name for name in self.names]


def list_files(source: Path, suffixes: Collection[str] = STILL_SUFFIXES, leave_out: Sequence[Path] = ()) -> Listing:
    """A file itself, or what a folder holds at any depth, less hidden files and the folders in `leave_out`."""
    if not status_of(source):
        raise LleError(f"{source} does not exist")
    if not is_folder(source):
        return Listing(source.parent, [source.name])
    listing = Listing(source)
    excluded = {identity(resolved(folder)) for folder in leave_out} - {identity(source)}
    seen = {identity(source)}  # stops loops of links
    for folder, folders, files in os.walk(source, onerror=_refuse, followlinks=True):
        here = Path(folder)
        visible = sorted(name for name in folders if not name.startswith(".") and name not in SYSTEM_FOLDERS)
        real = {name: identity(here / name) for name in visible}
        listing.left_out += [here / name for name in visible if real[name] in excluded]
        revisited = {name for name in visible if real[name] in seen and (here / name).is_symlink()}
        folders[:] = [name for name in visible if real[name] not in excluded and name not in revisited]
        seen.update(real.values())
        prefix = "" if here == source else here.relative_to(source).as_posix() + "/"
        for name in files:
            suffix = name[name.rfind(".") :].lower() if "." in name else ""
            if name.startswith("."):
                continue
            if suffix in suffixes and not (suffix in SOURCE_CODE_SUFFIXES and _is_text(here / name)):
                listing.names.append(prefix + name)
            else:
                listing.strays[suffix or name] += 1
                if suffix in FOREIGN_SUFFIXES:
                    listing.unread.append(prefix + name)
    listing.names.sort()
    listing.unread.sort()
    return listing


def list_pictures(source: Path, leave_out: Sequence[Path] = ()) -> Listing:
    listing = list_files(source, leave_out=leave_out)
    if not listing.names:
        raise LleError(f"no pictures in {source}")
    return listing


def comparable(name: str) -> str:
    """A name as the most forgiving file systems compare it."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def stem_key(name: str) -> str:
    return comparable(name.rpartition(".")[0] or name)


def _is_text(path: Path) -> bool:
    with suppress(LleError):
        return bool(start := first_bytes(path, 1024)) and b"\0" not in start
    return False


def _refuse(error: OSError) -> None:
    raise LleError(f"cannot list {error.filename}: {reason(error)}") from error
