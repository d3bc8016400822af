"""Streaming a video's frames through a function, with its timing, sound and tags kept or their loss named."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from lle.base.errors import LleError, is_out_of_memory, reason
from lle.base.files import check_regular
from lle.base.outputs import Output
from lle.media.formats import VIDEO_MUXERS
from lle.media.metadata.mark import Mark, without_mark
from lle.media.picture import left_out
from lle.media.video import boxes, clip, tags
from lle.media.video.choices import ClipChoices
from lle.media.video.containers import BLU_RAY, BLU_RAY_SOUND, BLU_RAY_SUFFIXES, CONTAINERS
from lle.media.video.encoders import UNCHANGED_QUALITY
from lle.media.video.frames import NOTE_UNITS, CopiedFrames, EncodedFrames, FrameFunction, has_alpha
from lle.media.video.shown import deinterlaced, part_of, shown
from lle.media.video.tracks import LEAST_GAP, ConvertedSound, CopiedSound, CopiedTrack, codec_of, first_sound_time

TRACK_DATA = {
    "dovi_conf": "its Dolby Vision data",
    "stereo_3d": "its mark as 3D video",
    "frame_cropping": "its crop",
    "icc_profile": "its colour profile",
    "mastering_display_metadata": "its mastering display's data",
}


class Order(NamedTuple):
    change: FrameFunction | None  # without it, frames are copied
    strip_metadata: bool
    choices: ClipChoices
    quality: int | None
    mark: Mark


def surveyed(source: Path, target: Path, choices: ClipChoices) -> clip.Survey:
    suffix = target.suffix.lower()
    if suffix not in VIDEO_MUXERS:
        raise LleError(f"cannot write {target}: a video's name must end in {', '.join(VIDEO_MUXERS)}")
    if choices.suffix_for(suffix) != suffix:
        raise LleError(f"cannot write {target}: {suffix} cannot hold {choices.codec}; use {choices.suffix_for(suffix)}")
    check_regular(source)
    with explained_for(source):
        return clip.survey(source)


def transcode(
    source: Path, found: clip.Survey, output: Output, order: Order, notes: list[str]
) -> Generator[tuple[int, int], None, None]:
    """Yield the frames done and their total, and add to `notes`."""
    with output.writing() as partial, explained_for(source):
        try:
            yield from _write(source, found, partial, output.name.suffix.lower(), order, notes, may_copy=True)
        except _CopyDiffers:
            yield from _write(source, found, partial, output.name.suffix.lower(), order, notes, may_copy=False)


@contextmanager
def explained_for(source: Path) -> Iterator[None]:
    try:
        yield
    except (av.error.InvalidDataError, av.error.EOFError) as error:
        raise LleError(f"cannot enhance {source}: it is damaged, cut short or not a video") from error
    except Exception as error:
        if not (isinstance(error, LleError | av.FFmpegError | OSError | ValueError) or is_out_of_memory(error)):
            raise
        raise LleError(f"cannot enhance {source}: {reason(error)}") from error


class _CopyDiffers(Exception):
    """The muxer refused the copied frames, or a player would not show them as it shows the source."""


def _write(
    source: Path, found: clip.Survey, result: Path, suffix: str, order: Order, notes: list[str], may_copy: bool
) -> Iterator[tuple[int, int]]:
    with clip.open_file(source) as reader:
        job = _Job(source, reader, found, suffix, order)
        job.choose_between_copying_and_encoding(may_copy)
        try:
            with clip.open_file(result, "w", job.muxer, job.muxer_options()) as writer:
                yield from job.run(writer)
            job.complete(result)
            notes += job.notes_on(result)
        except (av.error.ArgumentError, clip.Damaged):  # damage of the source's own shows again on encoding
            if job.is_copy:
                raise _CopyDiffers from None
            raise


class _Job:
    def __init__(self, path: Path, reader: Any, found: clip.Survey, suffix: str, order: Order) -> None:
        self.path, self.reader, self.found, self.order, self.strip = path, reader, found, order, order.strip_metadata
        self.video, self.first = clip.main_track(reader), clip.first_frame(path, found)
        self.muxer, self.notes, self.written, self.is_copy = VIDEO_MUXERS[suffix], found.notes, 0, False
        self.tags: list[dict[str, str]] = []
        sounds = {codec_of(stream) for stream in reader.streams.audio} - {None}
        # Blu-ray's form of MPEG-TS is the only one that holds LPCM, and it cannot hold AAC.
        is_blu_ray = suffix in BLU_RAY_SUFFIXES and sounds <= BLU_RAY_SOUND
        self.container = BLU_RAY if is_blu_ray else CONTAINERS[self.muxer]
        self.origin = Fraction(0)  # the source's time, in seconds, at which the result begins
        self.part = part_of(self.video, self.first, found, order.choices)
        if self.part:
            self.origin = self.part.start
        elif not self.container.has_times and reader.format.name != "avi":
            self.origin = (self.first.pts or 0) * self.video.time_base
        elif reader.format.name in clip.UNINDEXED:  # their clocks start anywhere
            self.origin = Fraction(reader.start_time or 0, av.time_base)

    def choose_between_copying_and_encoding(self, may_copy: bool) -> None:
        is_asked = self.order.change or self.part or self.order.choices.codec
        obstacle = None if is_asked else self._why_not_copied(may_copy)
        self.notes += [f"its frames were encoded anew, as {obstacle}"] * bool(obstacle)
        self.is_copy = not (is_asked or obstacle)

    def muxer_options(self) -> dict[str, str]:
        options = {"mpegts_m2ts_mode": "1"} if self.container is BLU_RAY else {}
        if self.muxer in ("mp4", "mov"):  # "unofficial" admits the boxes for 360-degree video and Dolby Vision
            options |= {"movflags": "use_metadata_tags", "strict": "unofficial"}
        if self.is_copy and self.found.hidden_times:  # so that the edit can end exactly on a frame
            options["movie_timescale"] = str(self.video.time_base.denominator)
        return options

    def run(self, writer: Any) -> Iterator[tuple[int, int]]:
        frames, tracks = self._add_main_track(writer), self._add_other_tracks(writer)
        for index, track in {self.video.index: frames, **tracks}.items():
            self.tags.append(self._kept(self.reader.streams[index].metadata))
            track.stream.metadata.update(self.tags[-1])
            track.stream.disposition = self.reader.streams[index].disposition
        writer.metadata.update(self._kept(self.reader.metadata))
        if not (self.strip or self.container.is_iso):
            writer.metadata[self.container.mark_tag] = str(self.order.mark)
        if not (self.strip or self.part):
            writer.set_chapters(self.reader.chapters())

        def mux(packets: list[Any]) -> None:
            writer.mux([_earlier(each, self.origin) for each in packets])

        def decoded() -> Iterator[Any]:
            """All that is copied is written on the way."""
            others = [self.reader.streams[index] for index in tracks]
            copied = tracks | ({self.video.index: frames} if isinstance(frames, CopiedFrames) else {})
            for packet, pictures in clip.decoded(self.reader, self.video, others, self.found, self.part):
                if track := copied.get(packet.stream.index):
                    mux(track.packets(packet))
                yield from pictures

        if isinstance(frames, CopiedFrames):
            steps: Generator[list[Any], None, None] = ([] for _ in decoded())
        else:
            steps = frames.packets(deinterlaced(shown(decoded(), self.video, self.part), self.notes), self.order.change)
        with closing(steps):
            for self.written, packets in enumerate(steps, 1):
                mux(packets)
                yield self.written, self.part.frames if self.part else self.found.frames
        self.written = self.found.shown if self.is_copy else self.written

    def complete(self, result: Path) -> None:
        if self.is_copy and self.found.hidden_times:
            shown = self.found.end - min(self.found.shown_times)
            boxes.end_edit(result, shown * self.video.time_base.numerator)
        xmp = None if self.strip else without_mark(clip.xmp_of(self.path, self.reader))
        if self.container.is_iso and not self.strip:
            boxes.append_xmp(result, self.order.mark.in_xmp(xmp))
        elif xmp:
            self.notes += left_out("its XMP")

    def notes_on(self, result: Path) -> list[str]:
        """Muxers drop what they have no place for without a word, so the result is read back."""
        count = clip.survey(result).shown
        with clip.open_file(result) as reader:
            shapes = {float(clip.main_track(each).sample_aspect_ratio or 1) for each in (self.reader, reader)}
            if self.is_copy and (count != self.written or max(shapes) > 1.01 * min(shapes)):
                raise _CopyDiffers
            if count != self.written:
                raise LleError(f"{self.container.label} would show {count} of its {self.written} frames; try .mkv")
            own, kept = (clip.main_track(each).codec_context.coded_side_data for each in (self.reader, reader))
            if "spherical" in own and "spherical" not in kept:
                raise LleError(f"{self.container.label} cannot hold its 360-degree projection; keep its suffix")
            lost = [name for kind, name in TRACK_DATA.items() if kind in own and kind not in kept]
            if not self.strip:
                names = tags.missing(self.reader.metadata, self.tags, reader) + clip.unread_tags(self.path, self.reader)
                lost += [f"its tag {name}" for name in names]
                lost += ["its chapters"] * (len(reader.chapters()) < len(self.reader.chapters()))
        return [*self.notes, *left_out(*lost)]

    def _kept(self, own: dict[str, str]) -> dict[str, str]:
        """A part that begins later would have the wrong timecode."""
        is_late = self.order.choices.start > 0
        return {
            name: value
            for name, value in tags.kept(own, self.strip).items()
            if not (is_late and name.lower() == "timecode")
        }

    def _add_main_track(self, writer: Any) -> CopiedFrames | EncodedFrames:
        if self.first.rotation and not self.container.rotates:
            raise LleError(f"{self.container.label} cannot hold its rotation; keep its suffix")
        frames: CopiedFrames | EncodedFrames
        if not self.is_copy:
            quality = self.order.quality or (None if self.order.change else UNCHANGED_QUALITY)
            frames = EncodedFrames(writer, self.video, self.first, self.found, self.order.choices.codec, quality)
            self.notes += frames.notes
            if self.first.side_data.get("A53_CC") is not None:
                self.notes += left_out("its closed captions")
            if not self.strip and self.found.has_camera_notes:
                self.notes += left_out("the camera's notes within its frames")
        else:
            frames = CopiedFrames(writer, self.video, self.found, self.strip)
        if codec_of(frames.stream) == "hevc" and self.muxer in ("mp4", "mov"):
            frames.stream.codec_context.codec_tag = "hvc1"  # the one that Apple's players take
        return frames

    def _why_not_copied(self, may_copy: bool) -> str | None:
        codec, found, source = codec_of(self.video), self.found, self.reader.format.name
        if self.strip and codec not in NOTE_UNITS:
            return f"{codec} frames may hold metadata"
        if found.hidden_times:
            first, last = min(found.shown_times), max(found.shown_times)
            # The muxer's one edit can hide both ends, though what it hides stays in the file.
            is_kept_hidden = all(time > last or (time < first and not self.strip) for time in found.hidden_times)
            if not (self.container.is_iso and is_kept_hidden and found.is_timed):
                return "it was trimmed between key frames"
        fits = codec in self.container.codecs or (self.path.suffix.lower() == f".{self.muxer}" and self.muxer in source)
        is_timed = found.is_timed and source != "avi"
        keeps_alpha = not has_alpha(self.video, self.first) or self.muxer in ("matroska", "webm", "mov")
        if not (may_copy and fits and keeps_alpha and (is_timed or source == self.muxer)):
            return f"{self.container.label} cannot hold them as they are"
        return None

    def _add_other_tracks(self, writer: Any) -> dict[int, CopiedTrack | ConvertedSound]:
        tracks: dict[int, CopiedTrack | ConvertedSound] = {}
        for stream in (stream for stream in self.reader.streams if stream.index != self.video.index):
            codec = codec_of(stream)
            if stream.type == "audio" and codec and stream.codec_context.rate:
                tracks[stream.index] = self._add_sound(writer, stream)
            elif self.strip and stream.type not in ("audio", "video", "subtitle"):
                continue
            elif stream.type == "subtitle" and codec in self.container.codecs and not self.strip:
                tracks[stream.index] = CopiedTrack(writer, stream, self.part)  # drones log their position in these
            elif stream.type == "attachment" and self.muxer == "matroska":
                writer.add_stream_from_template(stream, opaque=True)
            elif not self._is_written_anew(stream):
                kind = {"audio": "sound"}.get(stream.type, stream.type)
                name = codec or stream.name
                self.notes += left_out(f"its {kind} track {stream.index + 1}{f' ({name})' * bool(name)}")
        return tracks

    def _add_sound(self, writer: Any, stream: Any) -> CopiedSound | ConvertedSound:
        codec = stream.codec_context.codec
        loses_times = not self.container.has_times and self.reader.format.name != "avi"
        if codec.canonical_name in self.container.codecs and not (loses_times or self.part):
            with clip.open_file(self.path) as reader:
                first_time = first_sound_time(reader, reader.streams[stream.index])
            return CopiedSound(writer, stream, self.container, first_time)
        encoder = (codec.lossless and self.container.lossless_encoder) or self.container.sound_encoder
        start, end = (self.part.start, self.part.end) if self.part else (self.origin if loses_times else None, None)
        sound = ConvertedSound(writer, stream, encoder, start, end, self.notes)
        if codec.canonical_name != codec_of(sound.stream):
            change = f"from {codec.canonical_name} to {codec_of(sound.stream)}"
            cause = "to be cut exactly" if self.part else f"which {self.container.label} can hold"
            self.notes.append(f"its sound was converted {change}, {cause}")
        if loses_times and not self.part and self.origin - (stream.start_time or 0) * stream.time_base > LEAST_GAP:
            self.notes += left_out("its sound before the first frame")
        return sound

    def _is_written_anew(self, stream: Any) -> bool:
        """MP4 and MOV keep chapters and the timecode in tracks, which come back from the tags."""
        is_chapters = stream.name == "bin_data" and bool(self.reader.chapters())
        return stream.type == "data" and (is_chapters or (not stream.name and "timecode" in stream.metadata))


def _earlier(packet: Any, seconds: Fraction) -> Any:
    ticks = round(seconds / packet.time_base)
    packet.pts, packet.dts = (None if time is None else time - ticks for time in (packet.pts, packet.dts))
    return packet
