"""The rows that a comparison is asked for."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lle.base.errors import LleError
from lle.media.folders import comparable
from lle.methods.table import METHODS, is_method, method_info

INPUT, LABEL = "Input", "Label"


@dataclass(frozen=True)
class Request:
    label: str
    method: str | None = None  # None with `weights`: the file says which
    weights: Path | None = None  # the user's own
    results: Path | None = None  # pictures that something else has made
    asked_for: bool = False

    @property
    def is_baseline(self) -> bool:
        return self.label in (INPUT, LABEL)

    @property
    def is_ours(self) -> bool:
        return self.method is not None and METHODS[self.method].kind == "ours"

    @property
    def is_retrained(self) -> bool:
        """A rival's network with our weights."""
        return self.weights_in_use is not None and not self.weights and not self.is_ours

    @property
    def weights_in_use(self) -> Path | None:
        return self.weights or (METHODS[self.method].weights if self.method else None)

    @property
    def note(self) -> str:
        if self.method and self.weights:
            return f"weights from {self.weights.name}"
        return "retrained" if self.is_retrained else ""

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


def choose_requests(methods: Sequence[str], weights: Sequence[str], results: Sequence[str]) -> list[Request]:
    """All methods unless some are named, in the paper's order; then the user's own rows."""
    methods = [part for text in methods for part in _split_list(text)]
    named = [text.strip() for text in methods if "=" not in text and text.strip()]
    files = [_assignment(text, "FILE") for text in (*(text for text in methods if "=" in text), *weights)]
    own = [Request(name, weights=path, asked_for=True) for name, path in files if not is_method(name)]
    given = {method_info(name).name: path for name, path in files if is_method(name)}
    if len(own) + len(given) < len(files):
        raise LleError("a method takes one weights file; give the other a name of its own, as in mine=FILE")
    asked = {method_info(name).name for name in named} | given.keys()
    requests = []
    for info in METHODS.values():
        if info.name in asked or not methods:
            requests.append(Request(info.label, info.name, given.get(info.name), asked_for=info.name in asked))
    outside = (_assignment(text, "DIR") for text in results)
    requests += own + [Request(name, results=path, asked_for=True) for name, path in outside]
    for name_of in (lambda request: comparable(request.label), lambda request: request.folder):
        name, count = Counter(map(name_of, [Request(INPUT), Request(LABEL), *requests])).most_common(1)[0]
        if count > 1:
            raise LleError(f"two rows would be called {name!r}; choose another name")
    return requests


def _split_list(text: str) -> list[str]:
    """At commas, but for those within a NAME=FILE."""
    first, comma, rest = text.partition(",")
    return [first, *_split_list(rest)] if comma and ("=" not in text or is_method(first)) else [text]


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
