"""Streaming a video's frames through a function, with its timing, sound and tags kept."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lle.errors import LleError, reason
from lle.extras import require
from lle.files import atomic
from lle.media.colour import HDR_TRANSFERS, ColourSpace
from lle.media.formats import VIDEO_CONTAINERS
from lle.pixels import Pixels, check_size

FrameFunction = Callable[[Pixels, ColourSpace | None], Pixels]

ENCODERS = {
    "libx264": {"crf": "17", "preset": "veryfast"},
    "libx265": {"crf": "18", "preset": "veryfast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "22", "b": "0", "deadline": "realtime", "cpu-used": "6"},
}
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
FULL_RANGE = 2


def transcode(
    source: Path, target: Path, change: FrameFunction | None, strip_metadata: bool
) -> Iterator[tuple[int, int | None]]:
    """Yield the frames done and their total. `change` sees upright RGB; without it, frames are copied."""
    container = VIDEO_CONTAINERS.get(target.suffix.lower())
    if container is None:
        raise LleError(f"cannot write {target}: a video's name must end in {', '.join(VIDEO_CONTAINERS)}")
    av = require("av", "video", f"the video {source}")
    options = {"movflags": "use_metadata_tags"} if container in ("mp4", "mov") else {}
    with atomic(target) as partial:
        try:
            # FFmpeg gets open files and a list of formats, so no name or playlist can send it elsewhere.
            known = {"format_whitelist": ",".join(set(VIDEO_CONTAINERS.values())), "protocol_whitelist": "none"}
            with (
                source.open("rb") as read_file,
                av.open(read_file, container_options=known, metadata_errors="replace") as reader,
                partial.open("wb") as write_file,
                av.open(write_file, "w", format=container, container_options=options) as writer,
            ):
                yield from _Transcoder(av, reader, writer, change, strip_metadata).run()
        except av.error.InvalidDataError as error:
            raise LleError(f"cannot enhance {source}: it is damaged, cut short or not a video") from error
        except (LleError, av.FFmpegError, OSError, ValueError) as error:
            raise LleError(f"cannot enhance {source}: {reason(error)}") from error


class _Transcoder:
    def __init__(self, av: Any, reader: Any, writer: Any, change: FrameFunction | None, strip_metadata: bool) -> None:
        self.av, self.reader, self.writer, self.change = av, reader, writer, change
        tracks = [s for s in reader.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if len(tracks) != 1:
            raise LleError(f"it has {len(tracks)} video tracks, and lle takes exactly one")
        self.video = tracks[0]
        self.video.thread_type = "AUTO"
        self.outputs = {self.video.index: self._add_encoder() if change else self._add_copy(self.video)}
        subtitles = () if strip_metadata else reader.streams.subtitles  # drones log their position in them
        self.outputs |= {s.index: self._add_copy(s) for s in (*reader.streams.audio, *subtitles)}
        written = self.outputs[self.video.index].codec_context
        if written.codec.id == av.Codec("hevc").id and writer.format.name in ("mp4", "mov"):
            written.codec_tag = "hvc1"  # the one that Apple's players take
        for index, output in self.outputs.items():
            tags = reader.streams[index].metadata
            output.metadata.update({k: v for k, v in tags.items() if k == "language" or not strip_metadata})
            output.disposition = reader.streams[index].disposition
        if not strip_metadata:
            writer.metadata.update(
                {k: v for k, v in reader.metadata.items() if "brand" not in k and k != "minor_version"}
            )
            writer.set_chapters(reader.chapters())
            for attachment in reader.streams.attachments if writer.format.name == "matroska" else ():
                self._add_copy(attachment)
        self.to_rgb, self.from_rgb = (av.video.reformatter.VideoReformatter() for _ in range(2))
        self.space: ColourSpace | None = None
        self.last_time: int | None = None

    def run(self) -> Iterator[tuple[int, int | None]]:
        done, packets, end, waiting = 0, 0, 0.0, []
        for packet in self.reader.demux([self.reader.streams[index] for index in self.outputs]):
            is_video = packet.stream.index == self.video.index
            packets += is_video and packet.size > 0
            end = max(end, float(((packet.pts or 0) + (packet.duration or 0)) * packet.stream.time_base))
            if is_video and self.change:
                for frame in packet.decode():
                    self.writer.mux(self.outputs[self.video.index].encode(self._changed(frame, self.change)))
                    done += 1
                    yield done, self.video.frames or None
            elif packet.size:
                if is_video and packet.dts is not None and self.video.codec_context.has_b_frames:
                    packet.dts -= self._reorder_slack
                packet.stream = self.outputs[packet.stream.index]
                waiting.append(packet)
            if done or not self.change:  # the first frame brings what the header needs
                self.writer.mux(waiting)
                waiting = []
        if self.change and done:
            self.writer.mux(self.outputs[self.video.index].encode(None))
        self._check_complete(done if self.change else packets, packets, end)

    @property
    def _reorder_slack(self) -> int:
        """Some iPhone clips decode a frame after it is due, which muxers refuse."""
        is_iso = self.reader.format.name.startswith("mov") and self.writer.format.name != "avi"
        return round(4 / (self.video.guessed_rate or 25) / self.video.time_base) if is_iso else 0

    def _add_copy(self, stream: Any) -> Any:
        try:
            return self.writer.add_stream_from_template(stream, opaque=True)
        except ValueError as error:
            codec = stream.codec_context.name if stream.codec_context else "unknown"
            raise LleError(f"{self.writer.format.name} cannot hold its {codec} track; keep its suffix") from error

    def _add_encoder(self) -> Any:
        decoder = self.video.codec_context
        if decoder is None or decoder.format is None:
            raise LleError("its video track cannot be decoded")
        check_size(decoder.width, decoder.height)
        if HDR_TRANSFERS.get(decoder.color_trc) == "PQ":
            raise LleError("it is HDR video (PQ); export it as HLG or SDR first")
        if any(component.is_alpha for component in decoder.format.components):
            raise LleError("it has an alpha channel, which the output could not keep")
        self.deep, container = decoder.format.components[0].bits > 8, self.writer.format.name
        takes_hevc = container != "avi" and (decoder.name == "hevc" or (self.deep and decoder.name != "h264"))
        codec = "libvpx-vp9" if container == "webm" else "libx265" if takes_hevc else "libx264"
        options = ENCODERS[codec] | ({"bf": "0"} if container == "avi" else {})
        output = self.writer.add_stream(codec, self.video.guessed_rate or 25, options)
        output.width, output.height = decoder.width, decoder.height
        odd, name = decoder.width % 2 or decoder.height % 2, decoder.format.name
        chroma = "444" if odd or "444" in name else "422" if "422" in name else "420"
        output.pix_fmt = f"yuv{chroma}p{'10le' if self.deep else ''}"
        output.time_base = output.codec_context.time_base = self.video.time_base
        for tag in COLOUR_TAGS:
            setattr(output.codec_context, tag, getattr(decoder, tag))
        if decoder.format.is_rgb or decoder.colorspace == 0:
            output.codec_context.colorspace, output.codec_context.color_range = 1, FULL_RANGE
        if self.video.sample_aspect_ratio:
            output.codec_context.sample_aspect_ratio = self.video.sample_aspect_ratio
        output.thread_type = "AUTO"
        return output

    def _changed(self, frame: Any, change: FrameFunction) -> Any:
        output = self.outputs[self.video.index]
        if self.last_time is None:
            if frame.interlaced_frame:
                raise LleError("it is interlaced; deinterlace it first")
            if frame.rotation and self.writer.format.name in ("avi", "mpegts"):
                raise LleError(f"{self.writer.format.name} cannot hold its rotation; keep its suffix")
            if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
                output.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
            self.space = ColourSpace.hlg() if HDR_TRANSFERS.get(frame.color_trc) == "HLG" else None
        scaling = self.av.video.reformatter.Interpolation
        exact = scaling.BILINEAR | scaling.ACCURATE_RND | scaling.FULL_CHR_H_INT  # the quick mode darkens by a level
        layout, turns = "rgb48le" if self.deep else "rgb24", round(frame.rotation / 90) % 4
        ranges = {"src_color_range": frame.color_range, "dst_color_range": FULL_RANGE}
        rgb = self.to_rgb.reformat(
            frame, output.width, output.height, layout, interpolation=exact, **ranges
        ).to_ndarray()
        changed = _turned(change(_turned(rgb, turns), self.space), -turns % 4)
        result = self.av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(changed), layout)
        result.colorspace = output.codec_context.colorspace
        ranges = {"src_color_range": FULL_RANGE, "dst_color_range": output.codec_context.color_range}
        result = self.from_rgb.reformat(result, format=output.pix_fmt, interpolation=exact, **ranges)
        result.color_primaries, result.color_trc = frame.color_primaries, frame.color_trc
        time = frame.dts if self.reader.format.name == "avi" or frame.pts is None else frame.pts
        if time is None or (self.last_time is not None and time <= self.last_time):
            time = 0 if self.last_time is None else self.last_time + (frame.duration or 1)
        result.pts, result.duration, result.time_base, self.last_time = time, frame.duration, self.video.time_base, time
        return result

    def _check_complete(self, frames: int, packets: int, end: float) -> None:
        """FFmpeg reads a file that was cut short without complaint."""
        start = 0 if "matroska" in self.reader.format.name else self.reader.start_time  # it counts from zero
        promised = ((start or 0) + (self.reader.duration or 0)) / self.av.time_base
        lacks_frames = packets < self.video.frames and promised - end > 0.1
        if not frames or lacks_frames or promised - end > 1 + 0.02 * promised:
            raise LleError(f"it is cut short after {frames} frames")


def _turned(rgb: Pixels, quarter_turns: int) -> Pixels:
    return cv2.rotate(rgb, QUARTER_TURNS[quarter_turns]) if quarter_turns else rgb
