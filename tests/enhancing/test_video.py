from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from clips import ENCODER_OPTIONS
from helpers import names_in
from scenes import dark_photo, noisy
from skimage import data

from lle import Enhancer

SCENE = cv2.resize(data.coffee(), (320, 212), interpolation=cv2.INTER_AREA)


def write_clip(path, frames, times=None, sound=False, rotation=0, codec="libx264", pixels="yuv420p", **tags):
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(
        str(path), "w", container_options={"movflags": "faststart"} if str(path).endswith("mp4") else {}
    ) as file:
        file.metadata["title"] = "Night walk"
        video = file.add_stream(codec, 25, tags.pop("options", ENCODER_OPTIONS.get(codec)))
        tags |= {"height": len(frames[0]), "width": frames[0].shape[1], "pix_fmt": pixels}
        video.codec_context.time_base = Fraction(1, 25 if times is None else 1000)
        for name, value in tags.items():
            setattr(video.codec_context, name, value)
        if rotation:
            video.set_display_rotation(rotation)
        if sound:
            audio = file.add_stream("aac", 8000, layout="mono")
            tone = av.AudioFrame.from_ndarray(np.sin(np.arange(4096, dtype=np.float32))[None], "fltp", "mono")
            tone.sample_rate, tone.pts = 8000, 0
            file.mux([*audio.encode(tone), *audio.encode(None)])
        for time, rgb in zip(times or range(len(frames)), frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts = time
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
    return path


def describe(path):
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        first = frames[0]
        facts = {
            "times": [round(frame.time, 4) for frame in frames],
            "picture": (first.width, first.height, first.format.name, first.rotation),
            "colour": (first.colorspace, first.color_primaries, first.color_trc),
            "title": file.metadata.get("title"),
        }
    with av.open(str(path)) as file:
        return facts | {"sound": [bytes(packet) for packet in file.demux() if packet.stream.type == "audio"]}


def brightness(path):
    with av.open(str(path)) as file:
        return np.array([frame.to_ndarray(format="rgb24").mean() for frame in file.decode(video=0)])


def enhanced_brightness(tmp_path, frames, method="fast", **coding):
    Enhancer(method).enhance_file(write_clip(tmp_path / "a.mp4", frames, **coding), tmp_path / "b.mp4", overwrite=True)
    return brightness(tmp_path / "b.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv"])
def test_timing_sound_rotation_and_tags_are_kept(lle, here, suffix):
    frames, times = [dark_photo()[:64, :96]] * 7, [0, 33, 70, 100, 200, 240, 400]
    tags = {"colorspace": 1, "color_primaries": 1, "color_trc": 1}
    source = write_clip(f"dark/clip{suffix}", frames, times, sound=True, rotation=-90, **tags)
    assert "1 video" in lle("enhance", "dark", "-o", "out").out
    assert describe(f"out/clip{suffix}") == describe(source)
    assert brightness(f"out/clip{suffix}").min() > 2 * brightness(source).max()
    lle("enhance", source, "-o", f"bare{suffix}", "--strength", "0", "--strip-metadata")
    assert describe(f"bare{suffix}") == describe(source) | {"title": None}
    assert (brightness(f"bare{suffix}") == brightness(source)).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "hlg.mov",
            {"codec": "libx265", "pixels": "yuv420p10le", "colorspace": 9, "color_primaries": 9, "color_trc": 18},
        ),
        ("odd.mp4", {"pixels": "yuv444p"}),
        ("web.webm", {"codec": "libvpx-vp9"}),
        ("old.avi", {"codec": "mpeg4"}),
    ],
)
def test_kinds_of_clip(lle, here, name, options):
    size = np.s_[:65, :97] if name == "odd.mp4" else np.s_[:64, :96]
    write_clip(name, [dark_photo()[100:, 200:][size]] * 4, **options)
    lle("enhance", name, "-o", "out", "-m", "fast")
    before, after = describe(name), describe(Path("out", name))
    assert after["picture"] == before["picture"] and len(after["times"]) == 4
    assert after["colour"] == before["colour"]
    assert brightness(Path("out", name)).min() > 2 * brightness(name).max()


@pytest.mark.parametrize("full_range", [False, True])
def test_a_frame_that_needs_nothing_keeps_its_colours(tmp_path, full_range):
    source = write_clip(tmp_path / "a.mp4", [SCENE] * 3, colorspace=1, color_range=1 + full_range)
    Enhancer("gamma", strength=1e-9).enhance_file(source, tmp_path / "b.mp4")
    before, after = (
        next(av.open(str(tmp_path / n)).decode(video=0)).to_ndarray(format="rgb24") for n in ("a.mp4", "b.mp4")
    )
    assert np.abs(after.mean(axis=(0, 1)) - before.mean(axis=(0, 1))).max() < 1


@pytest.mark.parametrize("method", ["compact", "fast"])
def test_a_steady_noisy_clip_does_not_flicker(tmp_path, method):
    levels = enhanced_brightness(tmp_path, [noisy(SCENE / 8, 2, seed) for seed in range(20)], method)
    assert levels.min() > 60
    assert np.abs(np.diff(levels)).mean() < 0.2


def test_a_pan_does_not_flicker(tmp_path):
    frames = [noisy(data.coffee()[100:292, 3 * n : 3 * n + 320] / 8, 2, n) for n in range(30)]
    assert np.abs(np.diff(enhanced_brightness(tmp_path, frames, options={"qp": "0"}))).max() < 1
    # A lossy source has a flicker of its own, which the lift must not make larger than its share of the level.
    lifted, source = enhanced_brightness(tmp_path, frames), brightness(tmp_path / "a.mp4")
    assert np.abs(np.diff(lifted)).mean() / lifted.mean() < np.abs(np.diff(source)).mean() / source.mean()


@pytest.mark.parametrize("second", [SCENE, SCENE[::-1, ::-1] / 8, SCENE / 20], ids=["light", "layout", "darker"])
def test_exposure_is_right_at_once_after_a_cut(tmp_path, second):
    after = [noisy(second, 1, seed) for seed in range(4)]
    lossless = {"codec": "libx264", "options": {"qp": "0"}}  # so that both clips hold the same frames
    levels = enhanced_brightness(tmp_path, [noisy(SCENE / 8, 1, seed) for seed in range(6)] + after, **lossless)
    assert abs(levels[6] - enhanced_brightness(tmp_path, after, **lossless)[0]) < 1.5


def test_bad_clips_are_named_and_leave_nothing(lle, here):
    frames = [noisy(SCENE / 8, 2, seed) for seed in range(12)]
    whole = Path(write_clip("dark/cut.mp4", frames)).read_bytes()
    Path("dark/cut.mp4").write_bytes(whole[: len(whole) // 2])
    Path("dark/empty.mov").touch()
    Path("dark/list.mp4").write_text("ffconcat version 1.0\nfile pq.mp4\n")
    write_clip("dark/pq.mp4", frames[:2], color_trc=16)
    lines = lle("enhance", "dark", "-o", "out", "-m", "gamma", code=1).err.splitlines()
    assert all(name in line for name, line in zip(("cut.mp4", "empty.mov", "list.mp4", "PQ"), lines, strict=True))
    assert names_in("out") == []


def test_an_iphone_clip(lle, shared, tmp_path):
    source = shared / "files/video/dolbyVision-hdr.MOV"
    lle("enhance", source, "-o", tmp_path / "a.mov", "-m", "fast")
    assert describe(tmp_path / "a.mov") == describe(source)
    assert describe(source)["picture"][2:] == ("yuv420p10le", -90)
    assert b"+51.5334" in (tmp_path / "a.mov").read_bytes()
    lle("enhance", source, "-o", tmp_path / "b.mov", "-m", "fast", "--strip-metadata")
    assert b"+51.5334" not in (tmp_path / "b.mov").read_bytes()
    lle("enhance", source, "-o", tmp_path / "c.mov", "--strength", "0")
    assert (brightness(tmp_path / "c.mov")[:4] == brightness(source)).all()
    assert all(b"hvc1" in (tmp_path / name).read_bytes() for name in ("a.mov", "c.mov"))


def test_a_drone_s_log_is_stripped_and_a_late_start_is_no_damage(lle, here):
    write_clip("plain.mkv", [SCENE // 6] * 3, times=[5000, 5040, 5080])
    Path("log.srt").write_text("1\n00:00:05,000 --> 00:00:05,100\nGPS (8.6499, 50.1234)\n\n")
    with av.open("plain.mkv") as video, av.open("log.srt") as log, av.open("drone.mkv", "w") as drone:
        for file, stream in [(file, drone.add_stream_from_template(file.streams[0])) for file in (video, log)]:
            for packet in (packet for packet in file.demux() if packet.size):
                packet.stream = stream
                drone.mux(packet)
    for name, more in (("kept.mkv", []), ("bare.mkv", ["--strip-metadata"])):
        lle("enhance", "drone.mkv", "-o", name, "-m", "gamma", *more)
        assert (b"8.6499" in Path(name).read_bytes()) == (not more)
        assert describe(name)["times"] == [5, 5.04, 5.08]
