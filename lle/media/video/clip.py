"""Reading a clip: a first pass over its packets, then its frames. Either names any damage."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

import av

from lle.base.errors import LleError
from lle.base.pixels import check_size
from lle.media.formats import VIDEO_MUXERS
from lle.media.video.structure import ends_in_zeros, is_whole

# With a list of formats, no playlist under a video's name can send FFmpeg elsewhere.
READ_OPTIONS = {"format_whitelist": ",".join({*VIDEO_MUXERS.values(), "mpeg"}), "protocol_whitelist": "file"}
UNINDEXED = ("mpegts", "mpeg")
SKIPS_FRAMES = ("vp8", "mpeg4", "h263")  # a packet of these need not give a frame
CAMCORDER_NOTES = b"MDPM"
MARGIN = 2  # seconds by which sound may lie apart from its frames in the file


class Damaged(LleError):
    def __init__(self, sign: str) -> None:
        super().__init__(f"it is damaged or cut short ({sign})")


def open_file(path: Path, mode: str = "r", muxer: str | None = None, options: dict[str, str] = READ_OPTIONS) -> Any:
    """By name: through a Python file, FFmpeg would call back into Python and swallow Ctrl-C."""
    return av.open(f"file:{path.absolute()}", mode, muxer, container_options=options)


def xmp_of(path: Path, reader: Any) -> bytes:
    if not is_iso(reader):
        return b""
    with open_file(path, options=READ_OPTIONS | {"export_xmp": "1"}) as again:
        return again.metadata.get("xmp", "").encode(errors="surrogateescape")


def unread_tags(path: Path, reader: Any) -> list[str]:
    """The boxes of an MP4's user data for which FFmpeg has no name, such as Windows' ratings."""
    if not is_iso(reader):
        return []
    with open_file(path, options=READ_OPTIONS | {"export_all": "1"}) as again:
        names = (name.replace("[169]", "©") for name in again.metadata if name not in reader.metadata)
        return [name for name in names if len(name) == 4 and name.isprintable() and name not in ("XMP_", "free")]


def is_iso(reader: Any) -> bool:
    """MP4, MOV or 3GP."""
    return reader.format.name.startswith("mov")


def main_track(reader: Any) -> Any:
    """Phones add a track of a few large stills, and cameras a small preview."""
    stills = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
    tracks = [stream for stream in reader.streams.video if not stream.disposition & stills]
    if not tracks:
        raise LleError("it has no video track")

    def rank(stream: Any) -> tuple[bool, bool, int]:
        pixels = stream.codec_context.width * stream.codec_context.height if stream.codec_context else 0
        return pixels > 0, bool(stream.disposition & av.stream.Disposition.default), pixels * (stream.frames or 1)

    return max(tracks, key=rank)


class Part(NamedTuple):
    """Of a clip, in seconds on its own clock."""

    start: Fraction
    end: Fraction | None
    frames: int

    def holds(self, time: Fraction) -> bool:
        return time >= self.start and (self.end is None or time < self.end)


@dataclass
class Survey:
    """The main track's packets, in the order of decoding. A trim hides some without removing them."""

    packets: int = 0
    shown: int = 0
    bytes: int = 0
    seconds: float = 0  # if it is timed
    needed: int = 0  # up to the last one that is shown
    unshowable: int = 0  # a recording may start between key frames
    hidden_times: list[int] = field(default_factory=list)  # of the needed ones
    shown_times: list[int] = field(default_factory=list)
    end: int = 0  # of the last one that is shown
    lateness: int = 0  # some iPhone clips decode a frame after it is due, which muxers refuse
    has_camera_notes: bool = False
    doubts: list[str] = field(default_factory=list)  # signs of a loss that may as well be a pause

    @property
    def notes(self) -> list[str]:
        late = f"it starts between key frames, so its first {self.unshowable} frames cannot be shown"
        return self.doubts + [late] * bool(self.unshowable)

    @property
    def frames(self) -> int:
        return self.shown - self.unshowable

    @property
    def is_timed(self) -> bool:
        return len(set(self.shown_times)) == self.shown


def survey(path: Path) -> Survey:
    """Quick, as nothing is decoded."""
    if not path.stat().st_size:
        raise LleError("the file is empty")
    if not is_whole(path):
        raise Damaged("its container does not add up")
    with open_file(path) as reader:
        video, found = main_track(reader), Survey()
        listed = {stream.index: len(stream.index_entries) for stream in (video, *reader.streams.audio)}
        counts, hidden, decoded_at = Counter[int](), list[int](), list[tuple[int, float]]()
        first_key, starts_whole, broken_at = None, True, None
        for packet in _packets(reader):
            if packet.is_corrupt and packet.stream.index in listed and broken_at is None:
                broken_at = found.shown
            counts[packet.stream.index] += 1
            if packet.stream.index != video.index:
                continue
            found.packets, found.bytes = found.packets + 1, found.bytes + packet.size
            starts_whole = packet.is_keyframe if found.packets == 1 else starts_whole
            if first_key is None and packet.is_keyframe:
                first_key, found.has_camera_notes = packet.pts or 0, CAMCORDER_NOTES in bytes(packet)[:4096]
            if None not in (packet.pts, packet.dts):
                found.lateness = max(found.lateness, packet.dts - packet.pts)
            if packet.is_discard:
                hidden.append(packet.pts or 0)
                continue
            found.shown, found.needed = found.shown + 1, found.packets
            found.unshowable += first_key is None or (packet.pts is not None and packet.pts < first_key)
            found.end = max(found.end, (packet.pts or 0) + (packet.duration or 0))
            found.hidden_times += hidden
            found.shown_times += [packet.pts] * (packet.pts is not None)
            if packet.dts is not None:
                decoded_at.append((found.packets, float(packet.dts * video.time_base)))
            hidden = []
        found.seconds = float((found.end - min(found.shown_times, default=found.end)) * video.time_base)
        if reader.format.name in UNINDEXED:
            _check_times(decoded_at, found)
            found.doubts += ["it ends in zeros, so it may be damaged and lack its end"] * ends_in_zeros(path)
        if broken_at is not None:
            raise Damaged(f"a packet is broken after {broken_at} frames")
        if first_key is None:  # the container does not mark them
            found.unshowable = 0
        elif not starts_whole and reader.format.name not in UNINDEXED:
            raise Damaged("its first key frame is missing")
        if not found.frames or counts[video.index] < listed[video.index] or _lacks_sound(reader, counts, listed):
            raise Damaged(f"packets are missing after {found.shown} frames")
    return found


def _packets(reader: Any) -> Iterator[Any]:
    try:
        yield from (packet for packet in reader.demux() if packet.size)
    except av.error.MemoryError as error:
        raise Damaged("it lists a packet that is too large to read") from error


def _lacks_sound(reader: Any, counts: Counter[int], listed: dict[int, int]) -> bool:
    """Only MP4 and MOV list each packet of sound."""
    return is_iso(reader) and any(counts[index] < count for index, count in listed.items())


def _check_times(times: list[tuple[int, float]], found: Survey) -> None:
    """Without an index, a jump in time is the only trace of what is missing. Not every packet has a time."""
    spans = [(later - number, after - before, before) for (number, before), (later, after) in pairwise(times)]
    if any(seconds < -1 for _, seconds, _ in spans):
        raise LleError("its time runs backwards, as if recordings were joined end to end; enhance each apart")
    usual = median_low(seconds / packets for packets, seconds, _ in spans) if spans else 0
    if jumps := [at - times[0][1] for packets, seconds, at in spans if seconds > (packets + 0.5) * usual > 0]:
        found.doubts.append(f"its time jumps after {jumps[0]:.1f} s, so it may be damaged and lack frames there")


def decoded(
    reader: Any, video: Any, others: list[Any], found: Survey, part: Part | None = None
) -> Iterator[tuple[Any, list[Any]]]:
    """Each packet with the frames that it completes, if it is of the main track. A `part` comes with a margin."""
    decoder = video.codec_context
    if decoder is None:
        raise LleError("its video track is in a format that FFmpeg cannot decode")
    check_size(decoder.width, decoder.height)
    decoder.thread_type = "AUTO"
    if decoder.name != "h264":  # which marks what it conceals, and would also stop at cameras' odd notes
        decoder.options = {"err_detect": "explode"}
    count, has_fields = 0, False
    has_jumped = bool(part) and _seek(reader, video, found, part)
    for packet in _until(part.end if part else None, reader, [video, *others]):
        if packet.stream.index != video.index:
            yield packet, []
            continue
        try:
            frames = packet.decode()
        except av.error.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            if count or not (found.unshowable or has_jumped):
                raise Damaged(f"decoding fails after {count} frames") from error
            frames = []
        for frame in frames:
            if not (count or has_jumped) and frame.pts is not None and reader.format.name in UNINDEXED:
                # Cameras that refresh the picture in stripes mark the first stripe as a key frame.
                found.unshowable = max(found.unshowable, sum(time < frame.pts for time in found.shown_times))
            is_margin = part and frame.pts is not None and not part.holds(frame.pts * video.time_base)
            if frame.is_corrupt and count >= found.unshowable and not is_margin:
                raise Damaged(f"frame {count + 1} is broken")
            count, has_fields = count + 1, has_fields or frame.interlaced_frame
        yield packet, frames
    expected = 1 if decoder.name in SKIPS_FRAMES else found.frames // 2 if has_fields else found.frames
    if count < (1 if part else max(1, expected)):
        raise Damaged(f"only {count} of {found.frames} frames decode")


def _seek(reader: Any, video: Any, found: Survey, part: Part | None) -> bool:
    """To a key frame well before the part. Without an index and times, it is read from its start."""
    if not part or reader.format.name in (*UNINDEXED, "avi") or not found.is_timed:
        return False
    if (time := int((part.start - MARGIN) / video.time_base)) <= min(found.shown_times):
        return False
    reader.seek(time, stream=video)
    return True


def _until(end: Fraction | None, reader: Any, streams: list[Any]) -> Iterator[Any]:
    """As `demux`, which ends each stream with an empty packet."""
    for packet in reader.demux(streams):
        is_main = packet.stream.index == streams[0].index
        if is_main and end is not None and packet.dts is not None and packet.dts * packet.time_base > end + MARGIN:
            break
        yield packet
    else:
        return
    for stream in streams:
        packet = av.Packet()
        packet.stream, packet.time_base = stream, stream.time_base
        yield packet


def first_frame(path: Path, found: Survey) -> Any:
    with open_file(path) as reader:
        return next(frames[0] for _, frames in decoded(reader, main_track(reader), [], found) if frames)
