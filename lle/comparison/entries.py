"""The rows of a comparison."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lle.errors import LleError
from lle.media.folders import comparable
from lle.methods.table import ALIASES, METHODS, method_info

INPUT, LABEL = "Input", "Label"
RETRAINED = "retrained"


@dataclass
class Entry:
    label: str
    method: str | None = None  # None with `weights`: the file says which
    weights: Path | None = None
    results: Path | None = None  # pictures that something else has made
    note: str = ""
    asked_for: bool = False
    cause: str | None = None  # why it has no numbers
    problem: str | None = None  # the same for a report, without local paths
    failed: bool = False

    @property
    def is_baseline(self) -> bool:
        return self.label in (INPUT, LABEL)

    @property
    def runs(self) -> bool:
        return bool(self.method or self.weights)

    @property
    def folder(self) -> str:
        """A name that is safe on any file system."""
        if self.method or self.is_baseline:
            return self.method or self.label.lower()
        safe = re.sub(r"[^a-z0-9]+", "-", self.label.lower()).strip("-")[:40]
        return (
            safe if safe == self.label else f"{safe}-{zlib.crc32(self.label.encode(errors='replace')):08x}".lstrip("-")
        )


def choose_entries(methods: Sequence[str], weights: Sequence[str], results: Sequence[str]) -> list[Entry]:
    """All methods unless some are named, in the paper's order; then the user's own rows."""
    methods = [part for text in methods for part in _split_list(text)]
    named = [text.strip() for text in methods if "=" not in text and text.strip()]
    files = [_assignment(text, "FILE") for text in (*(text for text in methods if "=" in text), *weights)]
    own = [Entry(name, weights=path, asked_for=True) for name, path in files if not _is_method(name)]
    given = {method_info(name).name: path for name, path in files if _is_method(name)}
    if len(own) + len(given) < len(files):
        raise LleError("a method takes one weights file; give the other a name of its own, as in mine=FILE")
    asked = {method_info(name).name for name in named} | given.keys()
    entries = []
    for info in METHODS.values():
        if info.name in asked or not methods:
            note = RETRAINED if info.kind == "learned" and info.bundled else ""
            note = f"weights from {given[info.name].name}" if info.name in given else note
            path = given.get(info.name, info.weights)
            entries.append(Entry(info.label, info.name, path, note=note, asked_for=info.name in asked))
    outside = (_assignment(text, "DIR") for text in results)
    entries += own + [Entry(name, results=path, asked_for=True) for name, path in outside]
    for name_of in (lambda entry: comparable(entry.label), lambda entry: entry.folder):
        name, count = Counter(map(name_of, [Entry(INPUT), Entry(LABEL), *entries])).most_common(1)[0]
        if count > 1:
            raise LleError(f"two rows would be called {name!r}; choose another name")
    return entries


def _split_list(text: str) -> list[str]:
    """At commas, but for those within a NAME=FILE."""
    first, comma, rest = text.partition(",")
    return [first, *_split_list(rest)] if comma and ("=" not in text or _is_method(first)) else [text]


def _is_method(name: str) -> bool:
    return name.lower() in METHODS.keys() | ALIASES.keys()


def _assignment(text: str, kind: str) -> tuple[str, Path]:
    """Split at the first "=" after which an existing path follows, since both sides may hold one."""
    places = [at for at in range(1, len(text) - 1) if text[at] == "="]
    splits = [(text[:at], Path(os.path.expanduser(text[at + 1 :]))) for at in places]  # noqa: PTH111 (it never raises)
    if not splits:
        raise LleError(f"expected NAME={kind}, not {text!r}")
    for name, path in splits:
        if os.path.lexists(path):
            return name, path
    raise LleError(f"{splits[0][1]} does not exist")
