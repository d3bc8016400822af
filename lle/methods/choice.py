"""What a method's name and a weights file stand for."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from lle.base.errors import LleError
from lle.methods.downloads import downloaded, how_to_get
from lle.methods.table import DEFAULT_METHOD, MethodInfo, is_method, method_info

FACTORY = re.compile(r"(.+\.py):([^\W\d]\w*)", re.IGNORECASE | re.DOTALL)
Origin = Literal["retrained", "authors"]


@dataclass(frozen=True)
class Choice:
    """One of lle's methods, or the user's own: an ONNX file, a factory in a file, or a function."""

    info: MethodInfo | None = None  # None with `file`: the file says which
    file: Path | None = None  # weights, an ONNX model or Python; None for the bundled weights
    factory: str | None = None
    function: Callable[..., Any] | None = None
    origin: Origin | None = None  # of a rival's weights, unless they are the user's

    @property
    def is_code(self) -> bool:
        return bool(self.factory or self.function)

    @property
    def is_onnx(self) -> bool:
        return self.file is not None and self.file.suffix.lower() == ".onnx"

    @property
    def file_in_use(self) -> Path | None:
        return self.file or (self.info.weights if self.info and self.origin != "authors" else None)

    @property
    def is_ready(self) -> bool:
        return bool(self.file_in_use or self.function or (self.info and self.info.kind == "classical"))

    def check_ready(self) -> None:
        if self.info and not self.is_ready:
            raise LleError(f"{self.info.name}: {how_to_get(self.info)}")


def choose(method: str | Callable[..., Any] | None, weights: Path | None, prefers_authors: bool = False) -> Choice:
    """`method` may be `sci:authors` or `sci:retrained`."""
    if callable(method) or (method and FACTORY.fullmatch(method)):
        if weights:
            raise LleError("your own code loads its own weights; leave out --weights")
        if callable(method):
            return Choice(function=method)
        file, _, factory = method.rpartition(":")
        return Choice(file=_expanded(file), factory=factory)
    if weights and (not method or weights.suffix.lower() == ".onnx"):
        if method:
            raise LleError(f"{weights} is a model of its own, and not weights for {method}; give it another name")
        return Choice(file=weights)
    name, _, origin = (method or DEFAULT_METHOD).lower().partition(":")
    choice = Choice(info := method_info(name), weights)
    if origin and (origin not in ("authors", "retrained") or weights or info.kind not in ("learned", "hosted")):
        raise LleError(f"unknown method {method!r}; a learned rival's name may end in :authors or :retrained")
    if weights or info.kind not in ("learned", "hosted"):
        return choice
    looks = origin == "authors" or (not origin and (prefers_authors or not info.weights))
    if (path := downloaded(info) if looks else None) or origin == "authors":
        return replace(choice, file=path, origin="authors")
    return replace(choice, origin="retrained" if info.weights else None)


def choose_named(method: str | None, weights: str | None) -> tuple[str | None, Choice]:
    """Either may be given as NAME=FILE. Also that name."""
    name, file = named(weights) if weights else (None, None)
    if method and "=" in method:
        name, given = named(method)
        method, file = (given, file) if FACTORY.fullmatch(given) else (None, given)
    if name and not method and names_a_method(name):
        method, name = name, None
    return name, choose(method, _expanded(file) if file else None)


def names_a_method(text: str) -> bool:
    return is_method(re.sub(":(authors|retrained)$", "", text.strip(), flags=re.IGNORECASE))


def named(text: str) -> tuple[str | None, str]:
    """NAME=FILE, split at the first "=" after which a file follows, since both sides may hold one."""
    if is_there(text):
        return None, text
    splits = [(text[:at], text[at + 1 :]) for at in range(1, len(text) - 1) if text[at] == "="]
    return next((split for split in splits if is_there(split[1])), splits[0] if splits else (None, text))


def existing(text: str) -> Path:
    if not os.path.lexists(path := _expanded(text)):
        raise LleError(f"{path} does not exist")
    return path


def is_there(text: str) -> bool:
    return os.path.lexists(_expanded(found[1] if (found := FACTORY.fullmatch(text)) else text))


def _expanded(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (it never raises)
