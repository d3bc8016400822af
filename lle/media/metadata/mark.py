"""The line by which lle knows its own results."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lle.base.errors import explained
from lle.base.files import check_regular
from lle.base.version import __version__
from lle.media.metadata import xmp

DESCRIPTION = b'<rdf:Description rdf:about="" xmlns:lle="urn:lle:mark:1" lle:Mark="%s"/>'
# As lle writes it, or as another program has written it anew.
IN_XMP = re.compile(
    re.escape(DESCRIPTION).replace(b"%s", rb'[^"]*') + rb"|<lle:Mark>[^<]*</lle:Mark>|\slle:Mark=[\"'][^\"']*[\"']"
)
OPENING = "made by lle "
PATTERN = re.compile(OPENING.encode() + rb"([\w.+!-]+); (changed|unchanged); source=([0-9a-f]*); ([\w.,=+ -]*);")
REACH = 2 << 20  # bytes from either end of a file


@dataclass(frozen=True)
class Mark:
    settings: str
    changed: bool = True
    source: str = ""  # the start of the SHA-256 of the file that it was made from
    version: str = __version__

    def __str__(self) -> str:
        state = "changed" if self.changed else "unchanged"
        return f"{OPENING}{self.version}; {state}; source={self.source}; {self.settings};"

    @classmethod
    def after(cls, earlier: "Mark | None", settings: str, changed: bool, source: str) -> "Mark":
        """What was changed once stays so in another format."""
        return cls(settings, changed or bool(earlier and earlier.changed), source)

    @classmethod
    def within(cls, data: bytes | None) -> "Mark | None":
        """Every format that lle writes holds the line as plain bytes."""
        if not (found := PATTERN.search(data or b"")):
            return None
        made_by, state, source, settings = (part.decode() for part in found.groups())
        return cls(settings, state == "changed", source, made_by)

    @classmethod
    def of_file(cls, path: Path) -> "Mark | None":
        check_regular(path)
        with explained(f"cannot read {path}"), path.open("rb") as file:
            if found := cls.within(file.read(REACH)):
                return found
            file.seek(max(0, file.seek(0, os.SEEK_END) - REACH))
            return cls.within(file.read())

    def in_xmp(self, packet: bytes | None) -> bytes:
        return (packet or xmp.EMPTY).replace(xmp.END, DESCRIPTION % str(self).encode() + xmp.END, 1)


def without_mark(packet: bytes | None) -> bytes | None:
    if not packet or b"lle:Mark" not in packet:
        return packet
    rest = IN_XMP.sub(b"", packet)
    return None if rest == xmp.EMPTY else rest
