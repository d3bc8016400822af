"""The rows that a comparison is asked for."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lle.base.errors import LleError
from lle.media.folders import comparable
from lle.methods.choice import FACTORY, Choice, choose, existing, is_there, named, names_a_method
from lle.methods.table import METHODS

INPUT, LABEL = "Input", "Label"
RETRAINED_MARK = "*"

Given = str | Path | Callable[..., Any]  # a method's name, FILE.py:FACTORY, a file, or a function


@dataclass(frozen=True)
class Request:
    label: str
    folder: str  # a name that is safe on any file system
    choice: Choice | None = None
    results: Path | None = None  # pictures that something else has made
    asked_for: bool = False
    is_ours: bool = False

    @property
    def is_baseline(self) -> bool:
        return self.label in (INPUT, LABEL)

    @property
    def is_retrained(self) -> bool:
        """A rival's network with our weights."""
        return self.choice is not None and self.choice.origin == "retrained"

    @property
    def marked_label(self) -> str:
        return self.label + RETRAINED_MARK * self.is_retrained

    @property
    def file(self) -> Path | None:
        return self.choice.file_in_use if self.choice else None

    @property
    def note(self) -> str:
        if not (choice := self.choice) or not choice.info:
            return ""
        if choice.origin:
            return "retrained" if self.is_retrained else "the authors' weights"
        return f"weights from {choice.file.name}" if choice.file else ""

    def __hash__(self) -> int:
        return hash(self.label)  # a user's function need not have one


BASELINES = Request(INPUT, "input"), Request(LABEL, "label")


def requests_from_options(
    methods: Sequence[str], weights: Sequence[str], results: Sequence[str], ours: Sequence[str] = ()
) -> list[Request]:
    items = [item for text in methods for item in _split_list(text)]
    names = [item.strip() for item in items if names_a_method(item) or not ("=" in item or FACTORY.fullmatch(item))]
    own: list[tuple[str, Given]] = []
    for item in (item for item in items if item.strip() not in names):
        name, target = named(item)
        code = FACTORY.fullmatch(target)
        own.append((name or (code[2] if code else item), target if code else existing(target)))
    own += [assignment(text, "FILE") for text in weights]
    outside = [assignment(text, "DIR") for text in results]
    return choose_requests([name for name in names if name] if items else None, own, outside, ours)


def choose_requests(
    names: Sequence[str] | None,
    own: Iterable[tuple[str, Given]] = (),
    results: Iterable[tuple[str, Path]] = (),
    ours: Sequence[str] = (),
) -> list[Request]:
    """lle's methods in the paper's order, all if `names` is None; then the user's own rows; and last, `ours`."""
    asked, extra = [choose(name, None, prefers_authors=True) for name in names or ()], []
    for name, given in own:
        if isinstance(given, Path) and names_a_method(name):
            asked = [each for each in asked if each != choose(name, None, True) or f"{name}:retrained" in (names or ())]
            asked.append(choose(name, given))
        else:
            choice = choose(None, given) if isinstance(given, Path) else choose(given, None, prefers_authors=True)
            extra.append(Request(name, safe_name(name), choice, asked_for=True))
    requests = []
    for info in METHODS.values():
        choices = list(dict.fromkeys(choice for choice in asked if choice.info == info))
        for choice in choices or [choose(info.name, None, prefers_authors=True)] * (names is None):
            beside = choice.origin if len(choices) > 1 and (choice.origin == "retrained" or _has_own(choices)) else None
            label, folder = (f"{info.label} ({beside})", f"{info.name}-{beside}") if beside else (info.label, info.name)
            requests.append(Request(label, folder, choice, asked_for=bool(choices), is_ours=info.kind == "ours"))
    requests += extra + [Request(name, safe_name(name), results=path, asked_for=True) for name, path in results]
    requests = _with_ours(requests, ours) if ours else requests
    for name_of in (lambda request: comparable(request.label), lambda request: request.folder):
        name, count = Counter(map(name_of, [*BASELINES, *requests])).most_common(1)[0]
        if count > 1:
            raise LleError(f"two rows would be called {name!r}; give one a name of its own, as in mine=FILE")
    return requests


def find_request(requests: Sequence[Request], name: str) -> Request:
    """By its name in the tables, or as it was given."""
    for request in requests:
        if comparable(name.strip()) in (comparable(request.label), request.folder) or safe_name(name) == request.folder:
            return request
    raise LleError(f"no row is called {name!r}; choose from {', '.join(request.label for request in requests)}")


def safe_name(label: str) -> str:
    safe = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:40]
    return safe if safe == label else f"{safe}-{zlib.crc32(label.encode(errors='replace')):08x}".lstrip("-")


def assignment(text: str, kind: str) -> tuple[str, Path]:
    name, path = named(text)
    if name is None:
        raise LleError(f"expected NAME={kind}, not {text!r}")
    return name, existing(path)


def _has_own(choices: list[Choice]) -> bool:
    return any(choice.origin is None for choice in choices)


def _with_ours(requests: list[Request], names: Sequence[str]) -> list[Request]:
    """lle's own rows are then rivals like any other."""
    chosen = dict.fromkeys(find_request(requests, name) for name in names)
    others = [
        replace(each, label=each.label.replace("Ours (", "lle (") if each.is_ours else each.label, is_ours=False)
        for each in requests
        if each not in chosen
    ]
    return others + [
        each if each.is_ours else replace(each, label=f"{each.label} (ours)", is_ours=True) for each in chosen
    ]


def _split_list(text: str) -> list[str]:
    """At commas, but for those within a NAME=FILE whose file exists."""
    parts, items = text.split(","), list[str]()
    while parts:
        counts = () if names_a_method(parts[0]) else range(1, len(parts) + 1)
        count = next((n for n in counts if _is_one_item(",".join(parts[:n]))), 1)
        items, parts = [*items, ",".join(parts[:count])], parts[count:]
    return items


def _is_one_item(text: str) -> bool:
    """A name that holds both a comma and a "=" is two items, of which the first has no file."""
    name, target = named(text)
    return is_there(target) and not (name and "=" in name and "," in name)
