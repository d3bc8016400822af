"""The directories of tags that TIFF, EXIF and most RAW files share. Values stay the bytes that they were."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

BYTE, TEXT, SHORT, LONG, RATIONAL, UNDEFINED = 1, 2, 3, 4, 5, 7
SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 129: 1}
EXIF, GPS, INTEROPERABILITY = 34665, 34853, 40965
# The tags that point to a directory of their own, by the directory that they occur in.
CHILDREN = {None: (EXIF, GPS), EXIF: (INTEROPERABILITY,)}
BIG = (b"II+\0", b"MM\0+")


class Entry(NamedTuple):
    kind: int
    data: bytes


Directory = dict[int, "Entry | Directory"]


class Structure:
    """Over `bytes` it only reads; over a `bytearray` it can also be amended. Damaged entries are passed over."""

    def __init__(self, data: bytes | bytearray) -> None:
        self.data = data
        self.order = "<" if data.startswith(b"II") else ">"
        self._count, self._offset = ("Q", "Q") if data.startswith(BIG) else ("H", "I")
        self._offset_size = struct.calcsize("<" + self._offset)

    @classmethod
    def empty(cls, order: str) -> "Structure":
        return cls(bytearray(b"II*\0\0\0\0\0" if order == "<" else b"MM\0*\0\0\0\0"))

    @property
    def first(self) -> int:
        return self._unpack(self._offset, self._offset_size)

    def read(self, start: int | None = None, parent: int | None = None) -> Directory:
        """The first directory by default, with its EXIF and GPS directories."""
        found: Directory = {}
        for tag, place in self._places(self.first if start is None else start):
            if tag in CHILDREN.get(parent, ()):
                found[tag] = self.read(self._pointer(place), tag)
            elif (value := self._value_span(place)) is not None:
                found[tag] = Entry(self._unpack("H", place + 2), bytes(self.data[value]))
        return found

    def number(self, entry: "Entry | Directory | None") -> float | None:
        """The first value of a numeric entry."""
        layout = {BYTE: "B", SHORT: "H", LONG: "I", RATIONAL: "II"}.get(entry.kind) if isinstance(entry, Entry) else ""
        if not (isinstance(entry, Entry) and layout and entry.data):
            return None
        value, *divisor = struct.unpack_from(self.order + layout, entry.data)
        return value / (divisor[0] or 1) if divisor else value

    def entry(self, kind: int, *numbers: int) -> Entry:
        return Entry(kind, struct.pack(f"{self.order}{len(numbers)}{'H' if kind == SHORT else 'I'}", *numbers))

    def overwrite(self, tag: int, value: int, parent: int | None = None) -> None:
        """Set a number in place, if the tag is there."""
        assert isinstance(self.data, bytearray)
        places = dict(self._places(self.first))
        if parent:
            places = dict(self._places(self._pointer(places[parent]))) if parent in places else {}
        if place := places.get(tag):
            is_short = value < 65536 and self._unpack("H", place + 2) == SHORT
            kind, layout = (SHORT, "HIHxx") if is_short else (LONG, "HII")
            struct.pack_into(self.order + layout, self.data, place + 2, kind, 1, value)

    def unlink_second(self) -> Directory:
        """Cut off the directories after the first, and return the second."""
        assert isinstance(self.data, bytearray)
        link = self.first + 2 + 12 * self._unpack("H", self.first)
        second = self._unpack("I", link)
        if second:
            self.data[link : link + 4] = bytes(4)
        return self.read(second)

    def amend(self, entries: Mapping[int, "Entry | Directory"]) -> None:
        """Add or replace tags. Nothing moves, so a maker note's offsets hold: a new first directory is appended."""
        assert isinstance(self.data, bytearray)
        struct.pack_into(self.order + "I", self.data, 4, self._append_directory(self.first, entries))

    def _append_directory(self, old: int, entries: Mapping[int, "Entry | Directory"]) -> int:
        places = dict(self._places(old))
        fields = {tag: bytes(self.data[place : place + 12]) for tag, place in places.items()}
        for tag, entry in entries.items():
            if not isinstance(entry, Entry):
                entry = self.entry(
                    LONG, self._append_directory(self._pointer(places[tag]) if tag in places else 0, entry)
                )
            value = entry.data if len(entry.data) <= 4 else self.entry(LONG, self._append(entry.data)).data
            fields[tag] = struct.pack(
                self.order + "HHI4s", tag, entry.kind, len(entry.data) // SIZES[entry.kind], value
            )
        count = self.entry(SHORT, len(fields)).data
        return self._append(b"".join([count, *(fields[tag] for tag in sorted(fields)), bytes(4)]))

    def _append(self, content: bytes) -> int:
        self.data += bytes(len(self.data) % 2) + content  # values start on a word
        return len(self.data) - len(content)

    def _places(self, start: int) -> Iterator[tuple[int, int]]:
        """Each tag of a directory, and where its entry is."""
        size, first = 4 + 2 * self._offset_size, start + struct.calcsize("<" + self._count)
        count = min(self._unpack(self._count, start), (len(self.data) - first) // size) if start else 0
        return ((self._unpack("H", place), place) for place in range(first, first + count * size, size))

    def _pointer(self, place: int) -> int:
        layout = "Q" if self._unpack("H", place + 2) in (16, 18) else "I"
        return self._unpack(layout, place + 4 + self._offset_size)

    def _value_span(self, place: int) -> slice | None:
        size = SIZES.get(self._unpack("H", place + 2), 0) * self._unpack(self._offset, place + 4)
        start = place + 4 + self._offset_size
        start = start if size <= self._offset_size else self._unpack(self._offset, start)
        return slice(start, start + size) if size and start + size <= len(self.data) else None

    def _unpack(self, layout: str, offset: int) -> int:
        """0 past the end."""
        fits = offset + struct.calcsize("<" + layout) <= len(self.data)
        return struct.unpack_from(self.order + layout, self.data, offset)[0] if fits else 0
