"""The contact sheet of a run: a page, and a hidden folder of small pictures beside it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from lle import pages
from lle.base.errors import LleError, explained
from lle.base.files import fingerprint, first_bytes, resolved
from lle.base.guard import Guard
from lle.base.pixels import sampled, shrunk, stops_between, to_float
from lle.enhancing.tasks import Done, counts_of
from lle.media.colour import in_srgb, profile_of
from lle.media.picture import Metadata, Picture
from lle.media.read import format_of, read_picture
from lle.media.write import encoded

THUMBNAIL_PIXELS, THUMBNAIL_QUALITY = 420 * 280, 80
SHOWN_BY_BROWSERS = ("jpeg", "png", "webp", "bmp")
MARK = ".lle-preview"


class Card(NamedTuple):
    change: float  # mean, as a share of white
    lift: float
    thumbnail: Path
    before: Path
    after: Path


class Preview:
    """At 100% it shows the files themselves, and copies only of those that a browser cannot show."""

    def __init__(self, guard: Guard, name: Path) -> None:
        if name.suffix.lower() not in (".html", ".htm"):
            raise LleError(f"--preview takes the name of a web page, such as page.html, not {name}")
        advice = "it is no preview of lle's, so choose another name"
        self._folder = guard.folder(name.with_name(f".{name.name}.files"), MARK, "holds other files", written=[""])
        page = guard.file(name, lambda path: pages.SIGNATURE in first_bytes(path, 300), advice)
        self.page, self._cards = replace(page, sources=self._folder.sources), dict[Path, Card]()

    def begin(self) -> None:
        self._folder.file(MARK).write("")

    def add(self, done: Done) -> None:
        """Several threads may call it."""
        try:
            if pictures := done.pictures or self._read(done):
                self._cards[done.task.source] = card = self._card(done, *pictures)
                done.lift = card.lift if done.lift is None else done.lift
        except LleError as error:
            done.notes.append(f"it has no preview: {error}")

    def write(self, files: Sequence[Done]) -> None:
        def rank(done: Done) -> tuple[bool, float]:
            card = self._cards.get(done.task.source)
            return done.outcome != "failed", -card.change if card else 0

        root = _common_folder([done.task.source for done in files])
        cards = "\n".join(self._item(done, os.path.relpath(done.task.source, root)) for done in sorted(files, key=rank))
        self.page.write(pages.filled("lle.enhancing", "preview.html", counts=counts_of(files), cards=cards))
        used = {path for card in self._cards.values() for path in (card.thumbnail, card.before, card.after)}
        with explained(f"cannot tidy {self._folder.name}"):
            for stale in set(self._folder.place.glob("[0-9a-f]" * 16 + ".jpg")) - used:
                stale.unlink()

    @staticmethod
    def _read(done: Done) -> tuple[Picture, Picture] | None:
        if done.outcome != "skipped" or done.task.is_video:
            return None
        return read_picture(done.task.source), read_picture(done.task.target)

    def _card(self, done: Done, before: Picture, after: Picture) -> Card:
        if before.colour.shape[:2] != after.colour.shape[:2]:
            raise LleError(f"{done.task.target} has another size")
        first, second = (to_float(sampled(picture.colour)) for picture in (before, after))
        thumbnail = self._copy(in_srgb(_bare(after, THUMBNAIL_PIXELS)), THUMBNAIL_QUALITY)
        source = self._for_browsers(done.task.source, before)
        is_there = after is not before or done.outcome == "skipped"
        result = self._for_browsers(done.task.target, after) if is_there else source
        return Card(float(np.abs(second - first).mean()), stops_between(first, second), thumbnail, source, result)

    def _for_browsers(self, path: Path, picture: Picture) -> Path:
        """They turn a JPEG upright by its EXIF, and no other format for sure."""
        name = format_of(first_bytes(path, 40), path.suffix)
        is_upright = picture.orientation == 1 or (name == "jpeg" and picture.metadata.exif)
        return resolved(path) if name in SHOWN_BY_BROWSERS and is_upright else self._copy(_bare(picture))

    def _copy(self, picture: Picture, quality: int | None = None) -> Path:
        """Named for its content, so that an earlier page stays right until the new one is written."""
        content = bytes(encoded(Path("copy.jpg"), picture, quality=quality)[0])
        output = self._folder.file(f"{fingerprint(content)}.jpg")
        if not output.place.exists():
            output.write(content)
        return output.place

    def _item(self, done: Done, name: str) -> str:
        facts, picture = [done.outcome, *done.notes], ""
        if card := self._cards.get(done.task.source):
            facts[0] += f", by {255 * card.change:.0f} levels, {card.lift:+.1f} stops" if card.change else ""
            before, after, thumbnail = map(self._link, (card.before, card.after, card.thumbnail))
            picture = (
                f'<button data-name="{escape(name)}" data-before="{before}" data-after="{after}">'
                f'<img loading="lazy" src="{thumbnail}" alt="{escape(name)}"></button>'
            )
        return f'<li>{picture}{escape(name)}<span class="small">{escape("; ".join(facts))}</span></li>'

    def _link(self, path: Path) -> str:
        with suppress(ValueError):  # on Windows, another drive has no relative path
            return quote(os.fsencode(Path(os.path.relpath(path, self.page.place.parent)).as_posix()))
        return path.as_uri()


def _bare(picture: Picture, most_pixels: float = np.inf) -> Picture:
    """Its colours and their profile, and no GPS."""
    return Picture(shrunk(picture.colour, most_pixels), metadata=Metadata(icc=profile_of(picture)))


def _common_folder(paths: list[Path]) -> str:
    with suppress(ValueError):
        return os.path.commonpath([path.absolute().parent for path in paths])
    return os.curdir
