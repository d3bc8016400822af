"""The files beside a photo in which programs keep its rating, its keywords and its edits."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lle.media.folders import comparable, stem_key
from lle.media.formats import MEDIA_SUFFIXES, RAW_SUFFIXES, is_video
from lle.media.metadata import xmp

SUFFIXES = (".xmp", ".aae")
MOST_BYTES = 64 << 20
# Apple's, darktable's, ON1's and Adobe's, less what Adobe writes for every file.
EDITS = re.compile(
    rb"adjustmentData|darktable:operation|\bon1:\w|\bcrs:(?!RawFileName|Version|ProcessVersion|HasSettings|AlreadyApplied)\w"
)
APPLIED = re.compile(rb"crs:AlreadyApplied\W+True")


def sidecars_of(photos: Sequence[Path]) -> dict[Path, list[Path]]:
    """`a.jpg.xmp` is a.jpg's. `a.xmp` is the RAW file's if there is one, and a still's rather than its live clip's."""
    by_folder, found = defaultdict(set), defaultdict(list)
    for photo in photos:
        by_folder[photo.parent].add(photo)
    for folder, own in by_folder.items():
        with suppress(OSError):  # one may be allowed to read a file, but not to list its folder
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            names = [entry.name for entry in entries if _is_sidecar(entry)]
            media = (folder / entry.name for entry in entries if names and _is_media(entry.name))
            owners = _owners([*media, *sorted(own)]) if names else {}
            for name in names:
                if (owner := owners.get(comparable(name.rpartition(".")[0]))) and owner in own:
                    found[owner].append(folder / name)
    return found


def claimants_of(sidecar: Path) -> list[str]:
    """The names of the photos and clips beside it that it could belong to."""
    names = (path.name for path in sidecar.parent.iterdir() if _is_media(path.name))
    return [name for name in names if comparable(sidecar.stem) in (comparable(name), stem_key(name))]


def name_beside(sidecar: Path, photo: Path, result: Path) -> Path:
    is_by_full_name = comparable(sidecar.stem) == comparable(photo.name)
    return result.with_name((result.name if is_by_full_name else result.stem) + sidecar.suffix)


def fitted(content: bytes, orientation: int) -> bytes | None:
    """As it fits a result that has been turned upright from `orientation`. None if it holds edits."""
    text = content.replace(b"\0", b"")  # UTF-16
    stated = xmp.orientation_in(text) or orientation
    if (EDITS.search(text) and not APPLIED.search(text)) or stated != orientation:
        return None
    if orientation == 1:
        return content
    return xmp.upright(content, orientation) if text == content else None


def _is_sidecar(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(SUFFIXES) and entry.is_file() and entry.stat().st_size <= MOST_BYTES


def _is_media(name: str) -> bool:
    return name[name.rfind(".") :].lower() in MEDIA_SUFFIXES


def _owners(photos: list[Path]) -> dict[str, Path]:
    by_claim = sorted(photos, key=lambda photo: (photo.suffix.lower() in RAW_SUFFIXES, not is_video(photo)))
    return {comparable(photo.stem): photo for photo in by_claim} | {comparable(photo.name): photo for photo in photos}
