"""The main track of a result: frames changed as RGB and encoded anew, or packets copied."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lle.base.errors import LleError
from lle.base.pixels import Pixels, resized
from lle.media import profiles
from lle.media.colour import ColourSpace
from lle.media.video import encoders
from lle.media.video.clip import Survey
from lle.media.video.containers import CONTAINERS
from lle.media.video.shown import BT_709, EXACT, FULL_RANGE, RGB, RgbReader, matrix_of, turned, turns_of

# It gives one upright picture for each that it gets, and may read ahead.
FrameFunction = Callable[[Iterator[Pixels], ColourSpace | None], Generator[Pixels, None, None]]

COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
# The units in which cameras put their position and their settings.
NOTE_UNITS = {"h264": "6", "hevc": "39|40", "av1": "5", "vp8": None, "vp9": None}


class CopiedFrames:
    def __init__(self, writer: Any, video: Any, found: Survey, strip_metadata: bool) -> None:
        self.stream = writer.add_stream_from_template(video, opaque=True)
        if video.sample_aspect_ratio:
            self.stream.codec_context.sample_aspect_ratio = video.sample_aspect_ratio
        self._left, self._lateness = found.needed, found.lateness
        units = NOTE_UNITS[video.codec_context.codec.canonical_name] if strip_metadata else None
        self._filter = units and av.BitStreamFilterContext(f"filter_units=remove_types={units}", video, self.stream)
        if units:  # the filter has brought along the tag by which the source's container knows the codec
            self.stream.codec_context.codec_tag = bytes(4)

    def packets(self, packet: Any) -> list[Any]:
        self._left -= 1
        if self._left < 0 or not packet.size:
            return []
        if packet.dts is not None:
            packet.dts -= self._lateness
        time_base, packets = packet.time_base, self._filter.filter(packet) if self._filter else [packet]
        for copy in packets:
            copy.stream, copy.time_base = self.stream, time_base
        return packets


class EncodedFrames:
    def __init__(
        self, writer: Any, video: Any, first: Any, found: Survey, codec: str | None, quality: int | None
    ) -> None:
        _check_encodable(video, first)
        self._rgb, self._from_rgb = RgbReader(first), VideoReformatter()
        self._time_base, self._is_iso = video.time_base, CONTAINERS[writer.format.name].is_iso
        self._durations: dict[int, int] = {}  # by time; encoders forget them, and a last frame may be held for long
        self.notes: list[str] = []
        codec = codec or encoders.codec_for(writer.format.name, video.codec_context.name, self._rgb.is_deep)
        options = encoders.options_for(codec, quality, found, first, float(video.guessed_rate or 25))
        self.stream = self._add_stream(writer, video, first, codec, options)

    def packets(self, frames: Iterator[Any], change: FrameFunction | None) -> Generator[list[Any], None, None]:
        """Those that each frame releases, with the rest among the last frame's."""
        waiting: list[Any] | None = None
        with closing(self._changed(frames, change) if change else self._unchanged(frames)) as results:
            for result in results:
                if waiting is not None:
                    yield waiting
                waiting = self._encoded(result)
        rest = [*(waiting or []), *self._encoded(None)]
        if rest and self._is_iso:  # MP4 reads the end from the last packet to be decoded
            rest[-1].duration = max(rest, key=lambda encoded: encoded.pts).duration
        if waiting is not None:
            yield rest

    def _encoded(self, frame: Any) -> list[Any]:
        packets = self.stream.encode(frame)
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, 0) or packet.duration
        return packets

    def _add_stream(self, writer: Any, video: Any, first: Any, codec: str, options: dict[str, str]) -> Any:
        options = options | ({"bf": "0"} if writer.format.name == "avi" else {})
        stream = writer.add_stream(encoders.ENCODERS.get(codec, codec), video.guessed_rate or 25, options)
        encoder = stream.codec_context
        encoder.width, encoder.height = first.width, first.height
        encoder.pix_fmt = encoders.layout_for(codec, first, self._rgb.is_deep)
        if encoder.pix_fmt not in {layout.name for layout in encoder.codec.video_formats}:
            encoder.pix_fmt = encoder.pix_fmt.removesuffix("10le")
            self.notes.append("it was reduced to 8 bits, which is all that this build of the encoder writes")
        stream.time_base = encoder.time_base = video.time_base
        for tag in COLOUR_TAGS:
            setattr(encoder, tag, getattr(first, tag))
        if first.format.is_rgb or first.format.has_palette or first.colorspace == RGB:
            encoder.colorspace, encoder.color_range = BT_709, FULL_RANGE
        if video.sample_aspect_ratio:
            encoder.sample_aspect_ratio = video.sample_aspect_ratio
        if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
            stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
        encoder.thread_type = "AUTO"
        return stream

    def _changed(self, frames: Iterator[Any], change: FrameFunction) -> Generator[Any, None, None]:
        stamps = deque[tuple[int, int, int]]()

        def pictures() -> Iterator[Pixels]:
            for frame in frames:
                stamps.append((frame.pts, frame.duration, turns_of(frame)))
                yield self._rgb.whole(frame)

        with closing(change(pictures(), self._rgb.space)) as results:
            for rgb in results:
                time, duration, turns = stamps.popleft()
                yield self._stamped(self._from(rgb, turns), time, duration)

    def _unchanged(self, frames: Iterator[Any]) -> Generator[Any, None, None]:
        encoder = self.stream.codec_context
        for frame in frames:
            layouts = {(f.width, f.height, f.format.name, f.colorspace, f.color_range) for f in (frame, encoder)}
            result = _bare_copy(frame) if len(layouts) == 1 else self._from(self._rgb.whole(frame), turns_of(frame))
            yield self._stamped(result, frame.pts, frame.duration)

    def _stamped(self, frame: Any, time: int, duration: int) -> Any:
        for tag in COLOUR_TAGS:
            setattr(frame, tag, getattr(self.stream.codec_context, tag))
        frame.pts, frame.duration, frame.time_base, self._durations[time] = time, duration, self._time_base, duration
        return frame

    def _from(self, upright: Pixels, turns: int) -> Any:
        encoder = self.stream.codec_context
        rgb = np.ascontiguousarray(_fitted(turned(upright, -turns % 4), encoder.width, encoder.height))
        frame = av.VideoFrame.from_ndarray(rgb, "gbrp16le" if self._rgb.is_deep else "rgb24")
        frame.colorspace = matrix_of(encoder.colorspace, encoder)
        ranges = {"src_color_range": FULL_RANGE, "dst_color_range": encoder.color_range}
        return self._from_rgb.reformat(frame, format=encoder.pix_fmt, interpolation=EXACT, **ranges)


def has_alpha(video: Any, first: Any) -> bool:
    """VP8 and VP9 keep theirs beside the frames, where only the track's tag shows it."""
    is_tagged = any(name.lower() == "alpha_mode" and value == "1" for name, value in video.metadata.items())
    return is_tagged or (not first.format.has_palette and any(part.is_alpha for part in first.format.components))


def _check_encodable(video: Any, first: Any) -> None:
    if profiles.HDR_TRANSFERS.get(first.color_trc) == "PQ":
        raise LleError("it is HDR video (PQ); export it as HLG or SDR first")
    if has_alpha(video, first):
        raise LleError("it has an alpha channel, which the output could not keep")
    if "spherical" in video.codec_context.coded_side_data:
        raise LleError("it is 360-degree video, whose projection the output could not keep")


def _bare_copy(frame: Any) -> Any:
    """Without the camera's notes, or its choice of key frames."""
    copy = av.VideoFrame(frame.width, frame.height, frame.format.name)
    for planes in zip(frame.planes, copy.planes):
        source, target = (np.frombuffer(plane, np.uint8).reshape(plane.height, -1) for plane in planes)
        width = min(source.shape[1], target.shape[1])
        target[:, :width] = source[:, :width]
    return copy


def _fitted(rgb: Pixels, width: int, height: int) -> Pixels:
    """A call's picture may turn or change its size midway. It keeps its proportions, between black bars."""
    if rgb.shape[:2] == (height, width):
        return rgb
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    across, down = (max(1, round(side * scale)) for side in rgb.shape[1::-1])
    bars = [(spare // 2, spare - spare // 2) for spare in (height - down, width - across, 0)]
    return np.pad(resized(rgb, across, down), bars)
