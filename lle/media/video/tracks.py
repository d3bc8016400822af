"""A result's sound and subtitles: copied where its container can hold them, and otherwise converted or named."""

from collections import deque
from fractions import Fraction
from typing import Any

import av

from lle.media.video.clip import Damaged, is_iso
from lle.media.video.containers import Container

LEAST_GAP = 0.05  # seconds
PRIMING_PACKETS = 2  # what a decoder needs to hear before the first sample that is played


def codec_of(stream: Any) -> str | None:
    """None if FFmpeg cannot decode it."""
    return stream.codec_context.codec.canonical_name if stream.codec_context else None


class CopiedTrack:
    def __init__(self, writer: Any, source: Any) -> None:
        self.stream = writer.add_stream_from_template(source, opaque=True)
        self._last_time: int | None = None

    def packets(self, packet: Any) -> list[Any]:
        return [self._taken_over(packet)] if packet.size and not packet.is_discard else []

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
    def __init__(self, writer: Any, source: Any, encoder: str) -> None:
        decoder, rates = source.codec_context, av.Codec(encoder, "w").audio_rates
        rate = decoder.rate if not rates or decoder.rate in rates else 48000
        self.stream = writer.add_stream(encoder, rate, layout=f"{decoder.layout.nb_channels}c")
        if not encoder.startswith("pcm"):
            self.stream.codec_context.bit_rate = min(4 * rate, 96_000) * decoder.layout.nb_channels
        self._listener = _Listener()
        self._next_sample: int | None = None

    def packets(self, packet: Any) -> list[Any]:
        frames = [self._timed(frame) for frame in self._listener.frames(packet)] + [None] * (not packet.size)
        return [encoded for frame in frames for encoded in self.stream.encode(frame)]

    def _timed(self, frame: Any) -> Any:
        """Containers round times, so samples are counted. Only a real gap is followed."""
        stated = round((frame.time or 0) * frame.sample_rate)
        is_gap = self._next_sample is None or stated - self._next_sample > LEAST_GAP * frame.sample_rate
        frame.time_base = Fraction(1, frame.sample_rate)
        frame.pts = stated if is_gap else self._next_sample
        self._next_sample = frame.pts + frame.samples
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
    """Decodes sound to find damage. A recording may begin or end within a packet, so those two may fail."""

    def __init__(self) -> None:
        self._packets, self._has_failed = 0, False

    def frames(self, packet: Any) -> list[Any]:
        if self._has_failed and packet.size:
            raise Damaged(f"its sound is broken near {float((packet.pts or 0) * packet.time_base):.1f} s")
        self._packets += 1
        try:
            return packet.decode()
        except av.error.FFmpegError:
            self._has_failed = self._packets > 1
            return []
