"""What a user may choose of a clip. Nothing here needs PyAV."""

import re
from dataclasses import dataclass

from lle.base.checks import check_number, check_type
from lle.base.errors import LleError
from lle.media.formats import VIDEO_MUXERS

# The suffixes that can hold each codec; the first is for clips whose own cannot.
CODECS = {
    "h264": (".mp4", *(suffix for suffix in VIDEO_MUXERS if suffix != ".webm")),
    "hevc": (".mp4", ".m4v", ".mov", ".mkv", ".mts", ".m2ts", ".ts"),
    "av1": (".mp4", ".m4v", ".mkv", ".webm"),
    "prores": (".mov", ".mkv"),
    "ffv1": (".mkv", ".avi"),
}


@dataclass(frozen=True)
class ClipChoices:
    codec: str | None = None
    start: float = 0.0  # in seconds from the first frame
    duration: float | None = None

    def __post_init__(self) -> None:
        check_type("codec", self.codec, str | None, "a name")
        if self.codec is not None:
            name = self.codec.lower().replace(".", "").replace("h265", "hevc")
            if name not in CODECS:
                raise LleError(f"unknown codec {self.codec!r}; choose from {', '.join(CODECS)}")
            object.__setattr__(self, "codec", name)
        check_number("the start", self.start, 0)
        if self.duration is not None:
            check_number("the duration", self.duration, 0.001)

    @property
    def cuts(self) -> bool:
        return bool(self.start or self.duration)

    def suffix_for(self, own: str) -> str:
        return own if self.codec is None or own.lower() in CODECS[self.codec] else CODECS[self.codec][0]


def seconds_in(text: str) -> float:
    """`90`, `1:30` or `0:01:30.5`."""
    if not re.fullmatch(r"([0-9]+:){0,2}([0-9]+\.?[0-9]*|\.[0-9]+)", text):
        raise LleError(f"{text!r} is no time; give seconds, or minutes and seconds as in 1:30")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
