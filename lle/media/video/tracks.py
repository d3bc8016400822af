"""A result's sound and subtitles: copied where its container can hold them, and otherwise converted or named."""

import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np

from lle.media.video.clip import Damaged, Part, is_iso
from lle.media.video.containers import Container

LEAST_GAP = 0.05  # seconds
PRIMING_PACKETS = 2  # what a decoder needs to hear before the first sample that is played
ROUGH_START = 8  # packets that may be broken where a stream was cut


def codec_of(stream: Any) -> str | None:
    """None if FFmpeg cannot decode it."""
    return stream.codec_context.codec.canonical_name if stream.codec_context else None


class CopiedTrack:
    def __init__(self, writer: Any, source: Any, part: Part | None = None) -> None:
        self.stream, self._part = writer.add_stream_from_template(source, opaque=True), part
        self._last_time: int | None = None

    def packets(self, packet: Any) -> list[Any]:
        is_outside = self._part and not self._part.holds((packet.pts or 0) * packet.time_base)
        return [self._taken_over(packet)] if packet.size and not (packet.is_discard or is_outside) else []

    def _taken_over(self, packet: Any) -> Any:
        if packet.dts is not None:
            if self._last_time is not None and packet.dts <= self._last_time:  # recorders' clocks jitter
                packet.pts = packet.dts = self._last_time + 1
            self._last_time = packet.dts
        packet.stream = self.stream
        return packet


class CopiedSound(CopiedTrack):
    """What a trim hides is left out."""

    def __init__(self, writer: Any, source: Any, container: Container, start: int | None) -> None:
        super().__init__(writer, source)
        self._listener = _Listener()
        self._hidden: deque[Any] = deque(maxlen=PRIMING_PACKETS)
        self._primes = container.hides_sound
        self._end: int | None = None
        if writer.format.name in ("matroska", "webm") and is_iso(source.container) and start and start < 0:
            self.stream.codec_context.initial_padding = round(-start * source.time_base * source.codec_context.rate)

    def packets(self, packet: Any) -> list[Any]:
        self._listener.frames(packet)
        if not packet.size or packet.is_discard:
            self._hidden.append(packet)
            return []
        packets = [*self._hidden, packet] if self._primes and self._end is None else [packet]
        time, duration = packet.pts or 0, packet.duration or 0
        if self._hidden and self._end is not None and time + duration / 2 < self._end:  # two edits overlap
            packets = []
        self._hidden.clear()
        self._end = time + duration
        return [self._taken_over(each) for each in packets]


class ConvertedSound:
    """With a `start` in seconds, the sound begins exactly there, and silence fills its gaps. So it ends at `end`."""

    def __init__(
        self, writer: Any, source: Any, encoder: str, start: Fraction | None, end: Fraction | None, notes: list[str]
    ) -> None:
        decoder, rates = source.codec_context, av.Codec(encoder, "w").audio_rates
        self._rate = decoder.rate if not rates or decoder.rate in rates else 48000
        channels = decoder.layout.nb_channels
        options = (
            {"aac_pce": "1"} if channels > 6 and writer.format.name == "mpegts" else {}
        )  # ADTS has no code for 7.1
        self.stream = writer.add_stream(encoder, self._rate, options, layout=f"{channels}c")
        if not encoder.startswith("pcm"):
            self.stream.codec_context.bit_rate = min(4 * self._rate, 96_000) * channels
        self._listener, self._notes, self._fills_gaps = _Listener(), notes, start is not None
        self._next_sample = None if start is None else round(start * self._rate)
        self._has_begun, self._last_sample = False, math.inf if end is None else round(end * self._rate)
        self._resampler: Any = None
        self._source_form: tuple[str, str, int] | None = None

    def packets(self, packet: Any) -> list[Any]:
        frames = [frame for heard in self._listener.frames(packet) for frame in self._resampled(heard)]
        if not packet.size and self._resampler:
            frames += self._resampler.resample(None)
        timed = (each for frame in frames for each in self._timed(frame))
        packets = [encoded for frame in timed for encoded in self.stream.encode(frame)]
        return packets if packet.size else packets + self.stream.encode(None)

    def _resampled(self, frame: Any) -> list[Any]:
        """A broadcast may go from stereo to surround midway."""
        form, layout = (frame.format.name, frame.layout.name, frame.sample_rate), self.stream.codec_context.layout
        rest: list[Any] = []
        if form != self._source_form:
            rest = self._resampler.resample(None) if self._resampler else []
            self._resampler, self._source_form = av.AudioResampler("fltp", layout, self._rate), form
            if frame.layout.nb_channels != layout.nb_channels:
                self._notes.append(f"its sound changes its channels midway, and was mixed to {layout.name}")
        return rest + self._resampler.resample(frame)

    def _timed(self, frame: Any) -> Iterator[Any]:
        """Containers round times, so samples are counted. Only a real gap is followed."""
        stated, least_gap = round((frame.time or 0) * self._rate), round(LEAST_GAP * self._rate)
        samples = frame.to_ndarray()[:, : int(np.clip(self._last_sample - stated, 0, frame.samples))]
        if not samples.size:
            return
        if self._next_sample is None or (stated - self._next_sample > least_gap and not self._fills_gaps):
            self._next_sample = stated
        if self._fills_gaps and (stated - self._next_sample > least_gap or not self._has_begun):
            samples = samples[:, max(0, self._next_sample - stated) :]
            while stated > self._next_sample:
                yield self._next_frame(np.zeros((len(samples), min(self._rate, stated - self._next_sample)), "f"))
        if samples.size:
            yield self._next_frame(samples)

    def _next_frame(self, samples: np.ndarray) -> Any:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self.stream.codec_context.layout)
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._next_sample
        self._next_sample, self._has_begun = frame.pts + frame.samples, True
        return frame


def first_sound_time(reader: Any, stream: Any) -> int | None:
    """Of the first packet that `CopiedSound` keeps."""
    times: deque[int | None] = deque([None], maxlen=PRIMING_PACKETS + 1)
    for packet in reader.demux(stream):
        times.append(packet.pts)
        if not packet.is_discard:
            break
    return next((time for time in times if time is not None), None)


class _Listener:
    """Decodes sound to find damage. A recording may begin or end within a packet, so its ends may fail."""

    def __init__(self) -> None:
        self._packets, self._has_failed = 0, False

    def frames(self, packet: Any) -> list[Any]:
        if self._has_failed and packet.size:
            raise Damaged(f"its sound is broken near {float((packet.pts or 0) * packet.time_base):.1f} s")
        self._packets += 1
        try:
            return packet.decode()
        except av.error.FFmpegError:
            self._has_failed = self._packets > ROUGH_START
            return []
