"""Which picture goes with which, by the ways in which data sets and programs name them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Literal, NamedTuple

from lle.base.errors import LleError, some_of
from lle.base.files import is_folder, resolved
from lle.media.folders import Listing, comparable, list_pictures, stem_key

Role = Literal["dark", "bright"]
Key = Callable[[str], str | None]  # of a stem with its folders, in lower case; None if the rule does not apply

SAME_NAME, SICE = "name", "SICE's folder for each scene"
LOL_V2 = re.compile(r"(?<![^/])(low|normal)(?=\d+$)")
SIDD = re.compile(r"(?<![^/_])(noisy|gt)(?=_srgb|_raw)")
SID = re.compile(r"(?<=\d{5})_\d\d_[\d.]+s$")
ROLE_OF_WORD = {"low": "dark", "noisy": "dark", "normal": "bright", "gt": "bright"}


class Pairing(NamedTuple):
    partners: list[Path]
    rule: str


def _without(pattern: re.Pattern[str]) -> Key:
    return lambda stem: pattern.sub("", stem) if pattern.search(stem) else None


# Each rule's key for a picture, and for a partner.
RULES: dict[str, tuple[Key, Key]] = {
    SAME_NAME: (str, str),
    "LOL-v2's numbers": (_without(LOL_V2), _without(LOL_V2)),
    "SID's scenes": (_without(SID), _without(SID)),
    "SIDD's NOISY and GT": (_without(SIDD), _without(SIDD)),
    SICE: (lambda stem: stem.rpartition("/")[0] or stem, str),
}


def pair(pictures: Listing, source: Path, role: Role, leave_out: Sequence[Path] = ()) -> Pairing:
    """For each picture, its partner in `source`. Equal names settle it; otherwise all rules that fit must agree."""
    others = only(role, list_pictures(source, leave_out))
    if not is_folder(source):
        if len(pictures.names) > 1:
            raise LleError(f"{source} is one file, but {pictures.root} holds several pictures; give a folder")
        return Pairing([source], "being two single files")
    fits: dict[tuple[str, ...], str] = {}
    nearest: list[list[str]] = []
    for rule, found in chain(_one_scene(pictures, others), _attempts(pictures.names, others.names)):
        if all(len(partners) == 1 for partners in found):
            fits.setdefault(tuple(partner for (partner,) in found), rule)
        nearest = max(nearest or found, found, key=lambda each: sum(map(bool, each)))
        if rule == SAME_NAME and all(found):
            break
    if len(fits) > 1:
        first, second, *_ = fits.values()
        raise LleError(
            f"{pictures.root} and {source} pair in two ways, by {first} and by {second}; settle it with --pairs"
        )
    if fits:
        ((names, rule),) = fits.items()
        return Pairing([source / name for name in names], rule)
    if missing := [path for path, partners in zip(pictures.paths(), nearest) if not partners]:
        raise LleError(f"no partner in {source} for {some_of(missing)}")
    path, partners = next((path, partners) for path, partners in zip(pictures.paths(), nearest) if len(partners) > 1)
    raise LleError(f"{path} has more than one partner: {some_of(source / name for name in partners)}")


def only(role: Role, listing: Listing) -> Listing:
    """Of a folder that holds both kinds, as SIDD's holds NOISY and GT, the pictures that can have this role."""
    words = (LOL_V2.search(stem) or SIDD.search(stem) for stem in map(stem_key, listing.names))
    roles = [word and ROLE_OF_WORD[word[1]] for word in words]
    if not {"dark", "bright"} <= set(roles):
        return listing
    return replace(listing, names=[name for name, own in zip(listing.names, roles) if own in (role, None)])


def _one_scene(pictures: Listing, others: Listing) -> Iterator[tuple[str, list[list[str]]]]:
    """A scene of SICE that is given alone holds 1.JPG and 2.JPG, which are also the names of other scenes' labels."""
    folder, stems = resolved(pictures.root), {stem_key(name) for name in others.names}
    if (labels := [name for name in others.names if stem_key(name) == comparable(folder.name)]) and len(stems) > len(
        pictures.names
    ):
        scenes = [comparable(path.name) for path in folder.parent.glob("[0-9]*") if path.is_dir()]
        if len(scenes) > 1 and stems.issuperset(scenes):
            yield SICE, [labels] * len(pictures.names)


def _attempts(names: list[str], others: list[str]) -> Iterator[tuple[str, list[list[str]]]]:
    stems, other_stems = ([stem_key(name) for name in each] for each in (names, others))
    for (ending, other_ending), (rule, (own_key, other_key)) in product(
        product(_common_endings(stems), _common_endings(other_stems)), RULES.items()
    ):
        if ending and ending == other_ending:
            continue
        by_key = defaultdict(list)
        for name, stem in zip(others, other_stems):
            by_key[other_key(stem.removesuffix(other_ending))].append(name)
        by_key.pop(None, None)
        endings = " and ".join(each for each in (ending, other_ending) if each)
        found = [by_key.get(own_key(stem.removesuffix(ending)), []) for stem in stems]
        yield rule + f", less the ending {endings}" * bool(endings), found


def _common_endings(stems: list[str]) -> list[str]:
    """None, and each that all share and that begins with a separator and a letter, as `_fake_b` and `_b` do."""
    shared = os.path.commonprefix([stem.rpartition("/")[2][::-1] for stem in stems])[::-1]  # noqa: RUF071
    return ["", *(shared[found.start() :] for found in re.finditer(r"[-_. ]+[^\W\d_]", shared))]
