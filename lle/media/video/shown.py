"""The frames that a result shows: timed, cut to the part that was asked for, whole, and as upright RGB."""

from bisect import bisect_left
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from lle.base.errors import LleError
from lle.base.pixels import Pixels
from lle.media import profiles
from lle.media.colour import ColourSpace, as_seen, in_srgb_tone
from lle.media.video import clip
from lle.media.video.choices import ClipChoices
from lle.media.video.clip import Part, Survey

QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
FULL_RANGE = 2
RGB, BT_709, UNSPECIFIED = 0, 1, 2
MATRICES = (RGB, BT_709, UNSPECIFIED, 4, 5, 6, 7, 9)  # those that swscale converts
ROUNDED = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT  # else it darkens by a level
EXACT = Interpolation.BILINEAR | ROUNDED
VIEW_PIXELS = 320 * 180
CONTEXT, SLACK = 3, Fraction(1, 2000)  # seconds around a part; those by which containers round times


def part_of(video: Any, first: Any, found: Survey, choices: ClipChoices) -> Part | None:
    """From one frame's time to another's."""
    if not choices.cuts:
        return None
    origin = _time_of(first, video) or 0
    if found.is_timed and video.container.format.name != "avi":
        times = [time * video.time_base for time in sorted(found.shown_times) if time >= origin]
    else:
        times = [
            origin * video.time_base + number / (video.guessed_rate or Fraction(25)) for number in range(found.frames)
        ]
    start = times[0] + choices.start - SLACK
    if (begin := bisect_left(times, start)) == len(times):
        raise LleError(f"its last frame is at {float(times[-1] - times[0]):.2f} s, before the start")
    stop = max(begin + 1, bisect_left(times, start + choices.duration)) if choices.duration else len(times)
    return Part(times[begin], times[stop] if stop < len(times) else None, stop - begin)


def shown(frames: Iterable[Any], video: Any, part: Part | None) -> Iterator[Any]:
    """Each with a time that is later than the last one's."""
    last: int | None = None
    for frame in frames:
        time = _time_of(frame, video)
        if time is None or (last is not None and time <= last):
            time = 0 if last is None else last + (frame.duration or 1)
        frame.pts = last = time
        frame.time_base = video.time_base
        if part is None or part.holds(time * video.time_base + SLACK):
            yield frame


def deinterlaced(frames: Iterator[Any], notes: list[str]) -> Iterator[Any]:
    """One whole frame for each pair of fields, by FFmpeg's bwdif."""
    for first in frames:
        if first.interlaced_frame:
            break
        yield first
    else:
        return
    notes.append("it was interlaced, and each pair of fields became one whole frame")
    graph, stamps = av.filter.Graph(), deque[tuple[int, int]]()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    graph.link_nodes(
        source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    ).configure()
    for frame in chain([first], frames, [None]):
        if frame is not None:
            if (frame.width, frame.height, frame.format.name) != (first.width, first.height, first.format.name):
                raise LleError("it is interlaced, and changes its size midway; enhance each part with --start")
            stamps.append((frame.pts, frame.duration))
        graph.push(frame)
        with suppress(av.error.BlockingIOError, av.error.EOFError):
            while True:
                whole = graph.pull()
                (whole.pts, whole.duration), whole.time_base = stamps.popleft(), first.time_base
                yield whole


class RgbReader:
    """Upright, at 8 or 16 bits."""

    def __init__(self, first: Any) -> None:
        if first.colorspace not in MATRICES:
            raise LleError(f"its colours are coded with matrix {first.colorspace}; export it with BT.709 or BT.2020")
        self._first, self._reformatter = first, VideoReformatter()
        self.is_deep = max(component.bits for component in first.format.components) > 8
        self.space = _space_of(first.color_trc)

    def whole(self, frame: Any) -> Pixels:
        return self._converted(frame, self.is_deep, interpolation=EXACT)

    def view(self, frame: Any) -> Pixels:
        """Small, and on sRGB's tone curve."""
        scale = min(1, (VIEW_PIXELS / (frame.width * frame.height)) ** 0.5)
        size = {"width": max(1, round(frame.width * scale)), "height": max(1, round(frame.height * scale))}
        rgb = self._converted(frame, self.is_deep, interpolation=Interpolation.AREA | ROUNDED, **size)
        return as_seen(in_srgb_tone(rgb, self.space), self.space)

    def _converted(self, frame: Any, is_deep: bool, **how: Any) -> Pixels:
        """Through planes: swscale turns packed 16-bit RGB blue, and takes twice as long over packed 8-bit."""
        frame.colorspace = matrix_of(frame.colorspace, self._first)
        ranges = {"src_color_range": frame.color_range, "dst_color_range": FULL_RANGE}
        planar = self._reformatter.reformat(frame, format="gbrp16le" if is_deep else "gbrp", **ranges, **how)
        planes: list[Pixels] = [
            np.frombuffer(plane, np.uint16 if is_deep else np.uint8).reshape(plane.height, -1)[:, : plane.width]
            for plane in planar.planes
        ]
        green, blue, red = planes
        return turned(cv2.merge([red, green, blue]), turns_of(frame))


def views(path: Path, found: Survey, choices: ClipChoices) -> Generator[tuple[float, Pixels], None, None]:
    """The time and a small picture of every frame, from a reading of their own.

    Of a part, the frames around it come too; those before it have negative times.
    """
    first = clip.first_frame(path, found)
    with clip.open_file(path) as reader:
        video, rgb = clip.main_track(reader), RgbReader(first)
        part = part_of(video, first, found, choices)
        wider = part and part._replace(start=part.start - CONTEXT, end=part.end and part.end + CONTEXT)
        frames = (frame for _, frames in clip.decoded(reader, video, [], found, wider) for frame in frames)
        origin = part.start - SLACK if part else None
        for frame in shown(frames, video, wider):
            time = frame.pts * video.time_base
            origin = time if origin is None else origin
            yield float(time - origin), rgb.view(frame)


def matrix_of(tag: int, size: Any) -> int:
    """Players take HD without a tag for BT.709, and swscale would take it for BT.601."""
    return BT_709 if tag == UNSPECIFIED and (size.width >= 1280 or size.height > 576) else tag


def turns_of(frame: Any) -> int:
    return round(frame.rotation / 90) % 4


def turned(rgb: Pixels, quarter_turns: int) -> Pixels:
    return cv2.rotate(rgb, QUARTER_TURNS[quarter_turns]) if quarter_turns else rgb


def _time_of(frame: Any, video: Any) -> int | None:
    return frame.dts if video.container.format.name == "avi" or frame.pts is None else frame.pts


def _space_of(transfer: int) -> ColourSpace | None:
    if profiles.HDR_TRANSFERS.get(transfer) == "HLG":
        return ColourSpace.hlg()
    if transfer in profiles.GAMMAS:
        return ColourSpace(profiles.LEVELS ** profiles.GAMMAS[transfer], np.eye(3))
    return None
