"""What a comparison runs on, and what it is to show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lle.base.checks import check_device_name
from lle.base.errors import LleError
from lle.base.files import resolved
from lle.base.pixels import check_size
from lle.comparison.requests import assignment
from lle.media.folders import comparable
from lle.methods.choice import existing, named

TABLES = ("quality", "matching", "noise")
Size = tuple[int, int]


class DataSet(NamedTuple):
    name: str
    dark: Path
    label: Path | None = None
    pairs: Path | None = None


class Figured(NamedTuple):
    """A picture that gets figures."""

    name: str
    crop: tuple[int, ...] | None = None  # left, top, width, height


@dataclass(frozen=True)
class Settings:
    metrics: Sequence[str] = ()
    tables: Sequence[str] = ()
    resize: Size | None = None
    device: str = "auto"
    figures: Sequence[Figured] = ()
    order: Sequence[str] = ()  # the rows in figures
    panel_psnr: bool = False

    def __post_init__(self) -> None:
        check_device_name(self.device)
        if unknown := [name for name in self.tables if name not in TABLES]:
            raise LleError(f"unknown table {unknown[0]!r}; choose from {', '.join(TABLES)}")

    def tables_for(self, metrics: list[str], has_labels: bool) -> list[str]:
        """Those that are named. Otherwise all that apply, or with named metrics, those that hold them."""
        if ("matching" in self.tables or self.panel_psnr) and not has_labels:
            raise LleError(f"{'--panel-psnr' if self.panel_psnr else 'the matching table'} needs --label")
        applies = {
            "quality": metrics != ["noise"],
            "matching": has_labels and not self.metrics,
            "noise": "noise" in metrics,
        }
        return [name for name in TABLES if (name in self.tables if self.tables else applies[name])]


def sets_from_options(darks: Sequence[str], labels: Sequence[str], lists: Sequence[str]) -> list[DataSet]:
    """One set needs no name. Several are each NAME=DIR, and so are their labels and their lists of pairs."""
    if len(darks) == 1 and max(len(labels), len(lists)) <= 1:
        (name, dark), *others = (named(texts[0]) if texts else (None, None) for texts in (darks, labels, lists))
        label, pairs = (existing(path) if path else None for _, path in others)
        return [DataSet(name or name_of(existing(str(dark))), existing(str(dark)), label, pairs)]
    given = [[assignment(text, "DIR, for each of several sets") for text in texts] for texts in (darks, labels, lists)]
    if any(len({comparable(name) for name, _ in pairs}) < len(pairs) for pairs in given):
        raise LleError("each set needs a name of its own, and takes one --label and one --pairs")
    dark_of, label_of, list_of = map(dict, given)
    if unknown := (label_of | list_of).keys() - dark_of.keys():
        raise LleError(f"no set is called {min(unknown)!r}; there are {', '.join(dark_of)}")
    return [DataSet(name, dark, label_of.get(name), list_of.get(name)) for name, dark in dark_of.items()]


def name_of(dark: Path) -> str:
    """The folder's own, and never that of one above it: a report is shared."""
    return resolved(dark).name


def parse_size(text: str) -> Size:
    found = re.fullmatch(r"([1-9][0-9]{0,8})[xX]([1-9][0-9]{0,8})", text.strip())
    if not found:
        raise LleError(f"--resize takes WIDTHxHEIGHT, such as 540x360, not {text!r}")
    check_size(int(found[1]), int(found[2]))
    return int(found[1]), int(found[2])


def parse_figure(text: str) -> Figured:
    """PICTURE, or PICTURE@LEFT,TOP,WIDTH,HEIGHT."""
    found = re.fullmatch(r"(.+)@([0-9]{1,9}(?:,[0-9]{1,9}){3})", text, re.DOTALL)
    return Figured(found[1], tuple(map(int, found[2].split(",")))) if found else Figured(text)


def listed(texts: Sequence[str] | None) -> list[str]:
    """Options that may be repeated, or hold commas."""
    return [part.strip() for text in texts or () for part in text.split(",") if part.strip()]
