"""A user's own list of pairs, as a program or a spreadsheet saves it."""

import codecs
import csv
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lle.base.errors import LleError, some_of
from lle.base.files import first_bytes, resolved
from lle.media.folders import Listing, comparable, list_pictures, stem_key
from lle.media.formats import STILL_SUFFIXES

MOST_BYTES = 256 << 20
OWN_HEADINGS = ("image", "picture", "result", "enhanced", "output")
HEADINGS = {
    "ref": ("ref", "input", "dark", "low", "noisy"),
    "label": ("label", "truth", "gt", "bright", "high", "normal", "target"),
}


def listed_pairs(
    table: Path, pictures: Listing, sides: Mapping[str, Path], leave_out: Sequence[Path] = ()
) -> tuple[Listing, dict[str, list[Path]]]:
    """The listed pictures, and their partners for those of `sides` ("ref", "label") that the list has a column for."""
    rows = _rows_of(table)
    own = _Finder(pictures, table)
    if rows and not rows[0][0]:  # pandas' index
        rows = [row[1:] for row in rows]
    has_header = bool(rows) and not own.matches(rows[0][0]) and not any("." in cell for cell in rows[0])
    header = [cell.lower() for cell in rows.pop(0)] if has_header else []
    if not rows or min(map(len, rows)) < 2 or not sides:
        raise LleError(f"{table} must list a picture and its partner on each line, for --ref or --label")
    first, columns = _columns(header, len(rows[0]), [side for side in HEADINGS if side in sides])
    if any(len(row) <= max([first, *columns.values()]) for row in rows):
        raise LleError(f"a line of {table} lacks a column")
    by_name = {own.find(row[first]): row for row in rows}
    if len(by_name) < len(rows):
        raise LleError(f"{table} lists a picture twice")
    names, partners = sorted(by_name), {}
    for side, column in columns.items():
        others = _Finder(list_pictures(sides[side], leave_out), table)
        partners[side] = [others.listing.root / others.find(by_name[name][column]) for name in names]
    return replace(pictures, names=names), partners


def _columns(header: list[str], count: int, sides: list[str]) -> tuple[int, dict[str, int]]:
    """The pictures' own column, and that of each side: by its heading, or else in order."""
    headed = {side: at for side, words in HEADINGS.items() for at, cell in enumerate(header) if cell in words}
    free = [at for at in range(count) if at not in headed.values()]
    own = [at for at, cell in enumerate(header) if cell in OWN_HEADINGS]
    is_input = "ref" in headed and (not free or "ref" not in sides)  # the pictures are the dark ones
    first = own[0] if own else headed["ref"] if is_input else free[0] if free else 0
    free = [at for at in free if at != first]
    unheaded = [side for side in sides if side not in headed][-len(free) :]
    return first, {side: headed[side] for side in sides if side in headed} | dict(zip(unheaded, free))


class _Finder:
    """A name may be relative to its folder or to the list, or absolute, and may have another suffix or none."""

    def __init__(self, listing: Listing, table: Path) -> None:
        self.listing, self._table, self._root = listing, table, resolved(listing.root)
        self._by_name, self._by_stem = defaultdict(list), defaultdict(list)
        for name in listing.names:
            self._by_name[comparable(name)].append(name)
            self._by_stem[stem_key(name)].append(name)

    def matches(self, cell: str) -> list[str]:
        text = cell.replace("\\", "/").removeprefix("./")
        places = (resolved((base / text).parent) / Path(text).name for base in (self._table.parent, Path()))
        for name in (
            text,
            *(each.relative_to(self._root).as_posix() for each in places if each.is_relative_to(self._root)),
        ):
            found = self._by_name.get(comparable(name), [])
            stem = stem_key(name) if _has_suffix(name) else comparable(name)
            if found := [name] if name in found else found or self._by_stem.get(stem, []):
                return found
        return self.matches(cell[1:]) if cell.startswith("'") else []

    def find(self, cell: str) -> str:
        if len(found := self.matches(cell)) != 1:
            problem = f"which could be {some_of(found)}" if found else f"which is not in {self.listing.root}"
            raise LleError(f"{self._table} names {cell!r}, {problem}")
        return found[0]


def _has_suffix(cell: str) -> bool:
    return Path(cell).suffix.lower() in STILL_SUFFIXES


def _rows_of(table: Path) -> list[list[str]]:
    data = first_bytes(table, MOST_BYTES)
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")  # what Excel calls plain CSV
    lines = re.sub(r"\Asep=.\s", "", text).splitlines()
    try:
        if "\0" in text:
            raise csv.Error
        readings = [
            [_trimmed(row) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True)] for mark in "\t;,"
        ]
    except csv.Error as error:
        raise LleError(f"{table} is no CSV file; save it as one") from error
    tables = ([row for row in rows if row] for rows in readings)
    return max(tables, key=lambda rows: min(map(len, rows), default=0) > 1)


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
