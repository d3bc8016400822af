"""The main track of a result: frames changed as RGB and encoded anew, or packets copied."""

from collections.abc import Callable
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from lle.base.errors import LleError
from lle.base.pixels import Pixels, resized
from lle.media import profiles
from lle.media.colour import ColourSpace
from lle.media.video.clip import Survey
from lle.media.video.containers import CONTAINERS

FrameFunction = Callable[[Pixels, ColourSpace | None], Pixels]

ENCODERS = {
    "libx264": {"crf": "17", "preset": "veryfast"},
    "libx265": {"crf": "18", "preset": "veryfast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "22", "b": "0", "deadline": "realtime", "cpu-used": "6"},
}
UNCHANGED_CRF = "8"
QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
FULL_RANGE = 2
RGB, BT_709, UNSPECIFIED = 0, 1, 2
MATRICES = (RGB, BT_709, UNSPECIFIED, 4, 5, 6, 7, 9)  # those that swscale converts
EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT  # else it darkens by a level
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

    def packets(self, packet: Any, frames: list[Any]) -> list[Any]:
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
    def __init__(self, writer: Any, video: Any, first: Any, change: FrameFunction | None) -> None:
        _check_encodable(video, first)
        self._change, self._time_base = change, video.time_base
        self._deep = max(component.bits for component in first.format.components) > 8
        self._has_no_times = video.container.format.name == "avi"
        self._is_iso = CONTAINERS[writer.format.name].is_iso
        self._last_time: int | None = None
        self._durations: dict[int, int] = {}  # by time; encoders forget them, and a last frame may be held for long
        self._to_rgb, self._from_rgb = VideoReformatter(), VideoReformatter()
        self._space = _space_of(first.color_trc)
        self.notes: list[str] = []
        self.stream = self._add_stream(writer, video, first)

    def packets(self, packet: Any, frames: list[Any]) -> list[Any]:
        packets = [encoded for frame in frames for encoded in self.stream.encode(self._result_of(frame))]
        packets += [] if packet.size else self.stream.encode(None)
        for encoded in packets:
            encoded.duration = self._durations.pop(encoded.pts, 0) or encoded.duration
        if packets and not packet.size and self._is_iso:  # MP4 reads the end from the last packet to be decoded
            packets[-1].duration = max(packets, key=lambda encoded: encoded.pts).duration
        return packets

    def _add_stream(self, writer: Any, video: Any, first: Any) -> Any:
        muxer, source = writer.format.name, video.codec_context.name
        takes_hevc = muxer not in ("avi", "3gp") and (source == "hevc" or (self._deep and source != "h264"))
        codec = "libvpx-vp9" if muxer == "webm" else "libx265" if takes_hevc else "libx264"
        options = ENCODERS[codec] | ({"bf": "0"} if muxer == "avi" else {})
        rate = video.guessed_rate or 25
        stream = writer.add_stream(codec, rate, options | ({} if self._change else {"crf": UNCHANGED_CRF}))
        encoder, name = stream.codec_context, first.format.name
        is_full = first.width % 2 or first.height % 2 or "444" in name or first.format.is_rgb
        encoder.width, encoder.height = first.width, first.height
        encoder.pix_fmt = f"yuv{'444' if is_full else '422' if '422' in name else '420'}p{'10le' * self._deep}"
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

    def _result_of(self, frame: Any) -> Any:
        if frame.interlaced_frame:
            raise LleError("it is interlaced; deinterlace it first")
        encoder = self.stream.codec_context
        time = frame.dts if self._has_no_times or frame.pts is None else frame.pts
        if time is None or (self._last_time is not None and time <= self._last_time):
            time = 0 if self._last_time is None else self._last_time + (frame.duration or 1)
        layouts = ((f.width, f.height, f.format.name, f.colorspace, f.color_range) for f in (frame, encoder))
        if self._change or len(set(layouts)) > 1:
            result = self._from(_fitted(self._changed(frame), encoder.width, encoder.height))
        else:
            result = _bare_copy(frame)
        for tag in COLOUR_TAGS:
            setattr(result, tag, getattr(encoder, tag))
        result.pts, result.duration, result.time_base, self._last_time = time, frame.duration, self._time_base, time
        self._durations[time] = frame.duration
        return result

    def _changed(self, frame: Any) -> Pixels:
        """`change` sees the frame upright. Deep ones go through planes: swscale turns packed 16-bit RGB blue."""
        frame.colorspace = _matrix_of(frame.colorspace, self.stream.codec_context)
        layout, turns = "gbrp16le" if self._deep else "rgb24", round(frame.rotation / 90) % 4
        ranges = {"src_color_range": frame.color_range, "dst_color_range": FULL_RANGE}
        rgb = self._to_rgb.reformat(frame, format=layout, interpolation=EXACT, **ranges).to_ndarray()
        return _turned(self._change(_turned(rgb, turns), self._space), -turns % 4) if self._change else rgb

    def _from(self, rgb: Pixels) -> Any:
        encoder = self.stream.codec_context
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "gbrp16le" if self._deep else "rgb24")
        frame.colorspace = _matrix_of(encoder.colorspace, encoder)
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
    if first.colorspace not in MATRICES:
        raise LleError(f"its colours are coded with matrix {first.colorspace}; export it with BT.709 or BT.2020")


def _matrix_of(tag: int, encoder: Any) -> int:
    """Players take HD without a tag for BT.709, and swscale would take it for BT.601."""
    return BT_709 if tag == UNSPECIFIED and (encoder.width >= 1280 or encoder.height > 576) else tag


def _space_of(transfer: int) -> ColourSpace | None:
    if profiles.HDR_TRANSFERS.get(transfer) == "HLG":
        return ColourSpace.hlg()
    if transfer in profiles.GAMMAS:
        return ColourSpace(profiles.LEVELS ** profiles.GAMMAS[transfer], np.eye(3))
    return None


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


def _turned(rgb: Pixels, quarter_turns: int) -> Pixels:
    return cv2.rotate(rgb, QUARTER_TURNS[quarter_turns]) if quarter_turns else rgb
