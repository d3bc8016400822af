"""Colours, sound, trims and damage, across what cameras and recorders write."""

import random
import re
import signal
import struct
import time
from pathlib import Path

import av
import clips
import numpy as np
import pytest
from helpers import names_in, start_lle

from lle import Enhancer, LleError

GAMMA, COPY = Enhancer("gamma"), Enhancer("gamma", strength=0)
COLOUR = np.array([0.30, 0.14, 0.07])
CONTAINERS = [".mp4", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".ts", ".m2ts"]


@pytest.mark.parametrize("is_full", [False, True], ids=["limited", "full"])
@pytest.mark.parametrize("matrix", [1, 6, 9])
@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuv420p10le", "yuv422p10le", "yuv444p10le", "yuv420p12le"]
)
def test_colours_follow_the_method_s_formula(here, layout, matrix, is_full):
    frames = [clips.flat_frame(COLOUR, layout, matrix, is_full) for _ in range(2)]
    clips.write("a.mkv", frames, "ffv1", pix_fmt=layout, colorspace=matrix, color_range=1 + is_full)
    stored = clips.colour_of(clips.frames_of("a.mkv")[0])
    GAMMA.enhance_file("a.mkv", "b.mkv")
    result = clips.frames_of("b.mkv")[0]
    assert (result.colorspace, result.color_range) == (matrix, 1 + is_full)
    assert result.format.components[0].bits == (10 if layout.endswith("le") else 8)
    assert 255 * clips.colour_of(result) == pytest.approx(255 * stored ** (1 / 2.2), abs=2)


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mov", "libx265", "yuv420p10le"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.mp4", "libx264", "yuv420p"),
    ],
)
def test_colours_survive_any_change_of_container(here, name, codec, layout, suffix):
    is_full, matrix = "j" in layout, 5 if codec == "mjpeg" else 1
    frames = [clips.flat_frame(COLOUR, layout, matrix, is_full) for _ in range(6)]
    clips.write(name, frames, codec, pix_fmt=layout, colorspace=matrix, color_range=1 + is_full)
    stored = clips.colour_of(clips.frames_of(name)[0])
    for enhancer, expected in ((GAMMA, stored ** (1 / 2.2)), (COPY, stored)):
        enhancer.enhance_file(name, f"b{suffix}", overwrite=True)
        results = clips.frames_of(f"b{suffix}")
        assert len(results) == 6
        assert 255 * clips.colour_of(results[-1]) == pytest.approx(255 * expected, abs=2)


@pytest.mark.parametrize(("layout", "codec"), [("bgr0", "ffv1"), ("gbrp10le", "ffv1"), ("gray", "ffv1")])
def test_rgb_and_grey_clips(here, layout, codec):
    colour = np.array([50, 50, 50] if layout == "gray" else [76, 36, 18], np.uint8)
    clips.write("a.mkv", [np.full((64, 64, 3), colour)] * 2, codec, pix_fmt=layout, color_range=2)
    GAMMA.enhance_file("a.mkv", "b.mkv")
    assert 255 * clips.colour_of(clips.frames_of("b.mkv")[0]) == pytest.approx(255 * (colour / 255) ** (1 / 2.2), abs=2)


def test_hd_without_tags_is_bt_709(here):
    frame = clips.flat_frame([0.5, 0.05, 0.05], "yuv420p", 1, False, (1280, 64))
    frame.colorspace = 2
    GAMMA.enhance_file(clips.write("a.mkv", [frame], "ffv1"), "b.mkv")
    result = clips.colour_of(clips.frames_of("b.mkv")[0], untagged=1)
    assert 255 * result == pytest.approx(255 * clips.colour_of(frame, untagged=1) ** (1 / 2.2), abs=2)


def test_a_dark_ten_bit_clip_matches_its_eight_bit_twin(here):
    enhancer, means = Enhancer("fast"), []
    for layout in ("yuv420p", "yuv420p10le"):
        enhancer.enhance_file(clips.write(f"{layout}.mov", clips.pan(3), "libx265", pix_fmt=layout), f"{layout}.mkv")
        means.append(255 * clips.colour_of(clips.frames_of(f"{layout}.mkv")[0]))
    assert means[0].mean() > 60 and means[1] == pytest.approx(means[0], abs=3)


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp4", "aac", 48000),
        ("a.mov", "pcm_s16be", 48000),
        ("a.mov", "pcm_alaw", 8000),
        ("a.mkv", "flac", 44100),
        ("a.mkv", "libopus", 48000),
        ("a.avi", "mp3", 48000),
        ("a.ts", "ac3", 48000),
        ("a.m2ts", "pcm_bluray", 48000),
    ],
)
def test_sound_keeps_its_samples_or_is_converted_with_a_note(here, name, codec, rate, suffix):
    before = clips.sound_of(clips.write(name, clips.pan(25), sound=codec, rate=rate))
    notes = GAMMA.enhance_file(name, f"b{suffix}")
    after_codec, after_rate, samples = clips.sound_of(f"b{suffix}")
    assert any("sound was converted" in note for note in notes) == (after_codec != before[0])
    assert len(samples) / after_rate == pytest.approx(1, abs=0.3 if rate == 8000 else 0.08)
    middle = samples[len(samples) // 3 :][: after_rate // 2]
    assert 2 * np.abs(np.fft.rfft(middle)).argmax() == 440 and middle.std() == pytest.approx(
        before[2][4000:].std(), rel=0.03
    )
    if name.endswith(suffix):
        assert np.array_equal(samples, before[2])


def with_edits(path, *spans):
    """As an editor trims without encoding: only the edit lists change. The movie's box must stand last."""
    content = Path(path).read_bytes()
    scale = struct.unpack_from(">I", content, content.rindex(b"mvhd") + 16)[0]

    def rebuilt(data, ticks=None):
        boxes, position = [], 0
        while position < len(data):
            size, kind = struct.unpack_from(">I4s", data, position)
            body = data[position + 8 : position + size]
            if kind == b"trak":
                body = rebuilt(body, struct.unpack_from(">I", body, body.index(b"mdhd") + 16)[0])
            elif kind in (b"moov", b"edts"):
                body = rebuilt(body, ticks)
            elif kind == b"elst":
                (delay,) = struct.unpack_from(">i", body, 12)
                edits = [(round((end - start) * scale), delay + round(start * ticks), 1 << 16) for start, end in spans]
                body = struct.pack(">II", 0, len(edits)) + b"".join(struct.pack(">IiI", *edit) for edit in edits)
            boxes.append(struct.pack(">I4s", len(body) + 8, kind) + body)
            position += size
        return b"".join(boxes)

    Path(path).write_bytes(rebuilt(content))


@pytest.mark.parametrize("enhancer", [COPY, GAMMA], ids=["copied", "enhanced"])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("spans", [[(0, 0.88)], [(0.4, 3)], [(0.4, 1.48)], [(0, 0.4), (2.2, 3)]], ids=str)
def test_what_was_trimmed_away_stays_away(here, spans, suffix, enhancer):
    whole = clips.pixels_of(clips.write("a.mp4", clips.pan(75), sound="aac"))
    with_edits("a.mp4", *spans)
    enhancer.enhance_file("a.mp4", f"b{suffix}")
    shown = np.concatenate([whole[round(25 * start) : round(25 * end)] for start, end in spans])
    result = clips.pixels_of(f"b{suffix}")
    assert len(result) == len(shown)
    restored = result if enhancer is COPY else 255 * (result / 255) ** 2.2
    assert np.abs(restored - shown).mean(axis=(1, 2, 3)).max() < 2
    slack = 1024 * (2 if suffix == ".ts" else len(spans) - 0.9)  # MPEG-TS and a joint of edits keep whole packets
    assert len(clips.sound_of(f"b{suffix}")[2]) == pytest.approx(len(shown) / 25 * clips.RATE, abs=slack)


@pytest.mark.parametrize(
    ("name", "codec", "sound", "options"),
    [
        ("a.mp4", "libx264", None, {"movflags": "faststart"}),
        ("a.mov", "libx265", "aac", {}),
        ("a.mp4", "libx264", "aac", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", "libx264", "aac", {}),
        ("a.webm", "libvpx-vp9", "libopus", {"live": "1"}),
        ("a.avi", "mpeg4", None, {}),
        ("a.avi", "libx264", "mp3", {}),
        ("a.ts", "libx264", "aac", {}),
        ("a.m2ts", "mpeg2video", "ac3", {}),
        ("a.mpg", "mpeg2video", "mp2", {}),
    ],
)
def test_a_damaged_clip_never_loses_frames_without_an_error(here, name, codec, sound, options):
    whole, chance = clips.write(name, clips.pan(75), codec, sound, options=options).read_bytes(), random.Random(0)
    for attempt in range(16):
        start, size = int(len(whole) * chance.uniform(0.1, 0.9)), int(len(whole) * chance.uniform(0.01, 0.1))
        rest = whole[start + size :]
        Path(name).write_bytes(
            whole[:start] + [b"", rest, bytes(size) + rest, chance.randbytes(size) + rest][attempt % 4]
        )
        try:
            (GAMMA, COPY)[attempt // 8].enhance_file(name, "out/b.mkv")
        except LleError as error:
            assert "damaged" in str(error) and names_in("out") == []
        else:
            assert len(clips.frames_of("out/b.mkv")) == 75
            Path("out/b.mkv").unlink()


@pytest.mark.parametrize("box", [b"moof", b"traf", b"trun"])
def test_a_hole_in_any_fragment_s_index_is_damage(here, box):
    whole = clips.write("a.mp4", clips.pan(75), options={"movflags": "frag_keyframe+empty_moov"}).read_bytes()
    starts = [found.start() - 4 for found in re.finditer(box, whole)]
    assert len(starts) == 3
    for start in starts:
        Path("a.mp4").write_bytes(whole[:start] + bytes(40) + whole[start + 40 :])
        with pytest.raises(LleError, match="damaged"):
            GAMMA.enhance_file("a.mp4", "b.mkv")


def test_what_recorders_add_is_no_damage(here):
    for name, muxer, trailer in (
        ("a.ts", None, b"LIGOGPSINFO" * 40),
        ("b.mkv", None, bytes(999)),
        ("c.mp4", "vob", b""),
    ):
        content = clips.write(name, clips.pan(30), muxer=muxer).read_bytes()
        Path(name).write_bytes(b"IMKH".ljust(40, b"\1") * (muxer == "vob") + content + trailer)
        GAMMA.enhance_file(name, f"out/{name}")
        assert len(clips.frames_of(f"out/{name}")) == 30


def test_a_stream_that_starts_between_key_frames_says_so(here):
    with av.open(clips.write("whole.ts", clips.pan(50))) as whole, av.open("late.ts", "w") as late:
        stream = late.add_stream_from_template(whole.streams.video[0])
        for packet in [packet for packet in whole.demux() if packet.size][10:]:
            packet.stream = stream
            late.mux(packet)
    assert "first 15 frames" in GAMMA.enhance_file("late.ts", "b.mp4")[0]
    assert len(clips.frames_of("b.mp4")) == 25


def test_typescript_is_no_video(lle, here):
    clips.write("dark/cam.TS", clips.pan(2))
    Path("dark/index.ts").write_text("export {}\n")
    assert "1 other file" in lle("enhance", "dark", "-o", "out", "-m", "gamma").err
    assert names_in("out") == ["cam.TS"]


def test_a_picture_that_turns_midway_keeps_its_proportions(here):
    parts = [
        clips.write(f"{n}.ts", [np.full((*size, 3), 40, np.uint8)] * 30) for n, size in enumerate([(64, 96), (96, 64)])
    ]
    with av.open("a.ts", "w") as joined:
        for number, part in enumerate(map(av.open, parts)):
            stream = joined.streams[0] if number else joined.add_stream_from_template(part.streams[0])
            for packet in (packet for packet in part.demux() if packet.size):
                packet.pts, packet.dts, packet.stream = (
                    packet.pts + 108000 * number,
                    packet.dts + 108000 * number,
                    stream,
                )
                joined.mux(packet)
    GAMMA.enhance_file("a.ts", "b.mp4")
    widths = (clips.pixels_of("b.mp4")[:, 32, :, 1] > 55).sum(axis=1)
    assert widths == pytest.approx([96] * 30 + [64 * 64 / 96] * 30, abs=1)


def test_tracks_and_tags_that_must_go_are_named(here):
    Path("log.srt").write_text("1\n00:00:00,000 --> 00:00:00,100\nHello\n\n")
    parts = [
        clips.write("main.mkv", clips.pan(5)),
        clips.write("small.mkv", [f[:32, :32] for f in clips.pan(5)]),
        "log.srt",
    ]
    with av.open("a.mkv", "w") as joined:
        joined.metadata["title"] = "Night walk"
        joined.set_chapters([{"id": 1, "start": 0, "end": 100, "time_base": clips.Fraction(1, 1000), "metadata": {}}])
        for part, stream in [(p, joined.add_stream_from_template(p.streams[0])) for p in map(av.open, parts)]:
            for packet in (packet for packet in part.demux() if packet.size):
                packet.stream = stream
                joined.mux(packet)
    assert GAMMA.enhance_file("a.mkv", "b.mkv") == ["left out its video track 2 (h264)"]
    notes = "; ".join(GAMMA.enhance_file("a.mkv", "b.ts"))
    assert all(name in notes for name in ("video track 2", "subtitle track 3", "tag title", "chapters"))
    assert clips.pixels_of("b.ts").shape == (5, 64, 96, 3)


def test_xmp_comes_along(here):
    box = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + b"<x:xmpmeta>Rating</x:xmpmeta>"
    Path("a.mp4").write_bytes(clips.write("a.mp4", clips.pan(2)).read_bytes() + (len(box) + 4).to_bytes(4) + box)
    assert GAMMA.enhance_file("a.mp4", "b.mov") == [] and box in Path("b.mov").read_bytes()
    assert GAMMA.enhance_file("a.mp4", "b.mkv") == ["left out its XMP"]
    GAMMA.enhance_file("a.mp4", "bare.mp4", strip_metadata=True)
    assert b"Rating" not in Path("bare.mp4").read_bytes()


@pytest.mark.parametrize(("codec", "mark"), [("libx264", b"x264 - core"), ("libx265", b"x265 (build")])
def test_stripping_reaches_notes_within_the_frames(here, codec, mark):
    """Camcorders put their position where these encoders put their name."""
    assert mark in clips.write("a.ts", clips.pan(5), codec).read_bytes()
    for target in ("b.ts", "b.mp4"):
        COPY.enhance_file("a.ts", target, strip_metadata=True)
        assert mark not in Path(target).read_bytes()
        assert np.array_equal(clips.pixels_of(target), clips.pixels_of("a.ts"))


def test_alpha_is_copied_or_refused(here):
    frame = av.VideoFrame.from_ndarray(np.full((64, 64, 4), 40, np.uint8), "rgba")
    clips.write("a.webm", [frame], "libvpx-vp9", pix_fmt="yuva420p")
    for enhancer, target in ((GAMMA, "b.webm"), (COPY, "b.mp4")):
        with pytest.raises(LleError, match="alpha"):
            enhancer.enhance_file("a.webm", target)
    COPY.enhance_file("a.webm", "b.webm", strip_metadata=True)
    with av.open("b.webm") as file:
        (frame,) = av.CodecContext.create("libvpx-vp9", "r").decode(next(file.demux()))
    assert frame.to_ndarray(format="rgba")[..., 3].mean() == pytest.approx(40, abs=2)


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda kind: kind.name)
def test_a_signal_during_a_copy_stops_it_and_leaves_nothing(here, kind):
    clips.write("a.mp4", [clips.pan(1)[0][:16, :16]] * 20_000, "mpeg4")
    with start_lle("enhance", "a.mp4", "-o", "out", "-m", "gamma", "--strength", "0") as process:
        while process.poll() is None and not any(path.stat().st_size for path in Path().glob("out/.*")):
            time.sleep(0.002)
        process.send_signal(kind)
    assert process.returncode == 130 and names_in("out") == []


def remuxed(source, target, keep=lambda packet: True, change=lambda packet: None, tags=None, muxer=None):
    with av.open(Path(source)) as whole, av.open(target, "w", muxer) as part:
        streams = [part.add_stream_from_template(stream) for stream in whole.streams]
        streams[-1].metadata.update(tags or {})
        for packet in (packet for packet in whole.demux() if packet.size and keep(packet)):
            change(packet)
            packet.stream = streams[packet.stream.index]
            part.mux(packet)


def test_a_tail_of_zeros_is_named(here):
    """As a card leaves it when the power fails."""
    for name in ("a.avi", "a.ts"):
        whole = clips.write(name, clips.pan(50), "mpeg2video").read_bytes()
        with av.open(name) as file:
            cut = list(file.demux())[30].pos - 8 * (name == "a.avi")
        Path(name).write_bytes(whole[:cut].ljust(len(whole), b"\0"))
    with pytest.raises(LleError, match="damaged"):
        GAMMA.enhance_file("a.avi", "b.mp4")
    assert "may be damaged" in GAMMA.enhance_file("a.ts", "b.mp4")[0]


def test_an_avi_that_does_not_know_its_size_is_whole(here):
    content = clips.write("a.avi", clips.pan(10), "mjpeg", pix_fmt="yuvj420p").read_bytes()
    Path("a.avi").write_bytes(b"RIFF\xff\xff\xff\xff" + content[8 : content.rindex(b"idx1")])
    GAMMA.enhance_file("a.avi", "b.mp4")
    assert len(clips.frames_of("b.mp4")) == 10


def test_recordings_joined_end_to_end_are_named(here):
    Path("a.ts").write_bytes(clips.write("a.ts", clips.pan(60), sound="aac").read_bytes() * 2)
    with pytest.raises(LleError, match="joined end to end"):
        GAMMA.enhance_file("a.ts", "b.mp4")


@pytest.mark.parametrize("enhancer", [COPY, GAMMA], ids=["copied", "enhanced"])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".avi"])
def test_sound_stays_in_step_when_it_starts_late_or_pauses(here, suffix, enhancer):
    """The broadcast's clock starts at 100 s. Its tone plays from 0.4 to 1 s, and from 1.6 s on."""
    clips.write("whole.ts", clips.pan(60), sound="mp2", start=2500)
    seconds = lambda packet: packet.pts * packet.time_base - 100  # noqa: E731
    remuxed("whole.ts", "a.ts", lambda p: p.stream.type == "video" or 0.4 < seconds(p) < 1 or seconds(p) > 1.6)
    enhancer.enhance_file("a.ts", f"b{suffix}")
    with av.open(f"b{suffix}") as file:
        assert file.start_time / av.time_base == pytest.approx(0, abs=0.05) and file.duration / av.time_base < 2.6
        loud = np.array([frame.time for frame in file.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.2])
    assert [loud[0], loud[loud > 1.3][0]] == pytest.approx([0.4, 1.6], abs=0.06)


def test_sound_that_changes_its_channels_is_mixed(here):
    with av.open("a.ts", "w") as file, av.open(clips.write("v.ts", clips.pan(50))) as pictures:
        video, sound = file.add_stream_from_template(pictures.streams[0]), file.add_stream("ac3", 48000)
        for packet in (packet for packet in pictures.demux() if packet.size):
            packet.stream = video
            file.mux(packet)
        for second, layout in enumerate(("stereo", "5.1(side)")):
            encoder = av.CodecContext.create("ac3", "w")
            encoder.sample_rate, encoder.layout, encoder.format = 48000, layout, "fltp"
            samples = np.tile(clips.tone(48000), (encoder.layout.nb_channels, 1))
            frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
            frame.sample_rate, frame.pts = 48000, 49152 * second + 256
            for packet in encoder.encode(frame):
                packet.stream = sound
                file.mux(packet)
    assert "changes its channels midway" in "".join(GAMMA.enhance_file("a.ts", "b.webm"))
    assert len(clips.sound_of("b.webm")[2]) / 48000 == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_proportions_that_only_the_container_sets_are_kept(here, suffix):
    content = clips.write("a.mp4", clips.pan(5), sample_aspect_ratio=clips.Fraction(1)).read_bytes()
    Path("a.mp4").write_bytes(content.replace(b"pasp\0\0\0\1", b"pasp\0\0\0\2"))
    COPY.enhance_file("a.mp4", f"b{suffix}")
    with av.open(f"b{suffix}") as file:
        assert file.streams.video[0].sample_aspect_ratio == 2


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_last_frame_that_is_held_stays_held(here, suffix):
    def hold(packet):
        packet.duration *= 50 if packet.pts * packet.time_base > 0.35 else 1

    remuxed(clips.write("whole.mp4", clips.pan(10), "mpeg4"), "a.mp4", change=hold)
    GAMMA.enhance_file("a.mp4", f"b{suffix}")
    with av.open(f"b{suffix}") as file:
        assert file.duration / av.time_base == pytest.approx(0.36 + 2, abs=0.01)


def test_a_track_s_name_and_language_are_kept_or_named(here):
    tags = {"handler_name": "Boom microphone", "language": "fin"}
    remuxed(clips.write("whole.mp4", clips.pan(5), sound="aac"), "a.mp4", tags=tags)
    assert GAMMA.enhance_file("a.mp4", "b.mov") == []
    with av.open("b.mov") as file:
        assert tags.items() <= file.streams.audio[0].metadata.items()
    notes = "".join(GAMMA.enhance_file("a.mp4", "b.avi"))
    assert "tag language" in notes and "tag handler_name" in notes
