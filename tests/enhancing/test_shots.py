"""What a viewer expects of a clip or a time-lapse. docs/video.md lists the values."""

import shutil
import subprocess
from pathlib import Path

import av
import clips
import cv2
import numpy as np
import pytest
import shots
from helpers import load, names_in, save
from hypothesis import given
from hypothesis import strategies as st
from scenes import noisy

from lle import Enhancer, LleError
from lle.enhancing.sequences import natural_key
from lle.media.video.choices import seconds_in

FAST = Enhancer("fast")


def through(frames, enhancer=FAST, **options):
    """Without a codec's loss on either side."""
    clips.write("a.mkv", frames, "ffv1", pix_fmt="bgr0")
    enhancer.enhance_file("a.mkv", "b.mkv", overwrite=True, codec="ffv1", **options)
    return clips.pixels_of("b.mkv")


def levels(frames, **options):
    return through(frames, **options).mean(axis=(1, 2, 3))


def test_a_figure_that_crosses_does_not_move_the_sky(here):
    frames = shots.figure_crossing()
    assert np.ptp([FAST(frame)[:28].mean() for frame in frames[::5]]) > 10, "frame by frame, it does"
    sky = through(frames)[:, :28].mean(axis=(1, 2, 3))
    assert np.ptp(sky) <= 6 and sky.min() > 2 * frames[0][:28].mean()


@pytest.mark.parametrize(("steps", "black"), [(40, 5), (8, 0), (100, 0)])
@pytest.mark.parametrize("order", [1, -1], ids=["out", "in"])
def test_a_fade_only_falls(here, steps, black, order):
    gains = [0.2] * 15 + list(np.linspace(0.2, 0, steps)) + [0] * black
    falling = levels(shots.light_changing(gains[::order]))[::order]
    assert (falling - np.minimum.accumulate(falling)).max() <= 2
    assert falling[0] > 80 and falling[15 + steps // 2] < 0.75 * falling[0] and falling[-1] < 1


def test_the_shared_figure_and_fade(shared, tmp_path):
    for name in ("figure_crosses", "fade_to_black"):
        FAST.enhance_file(shared / f"faults/{name}.mp4", tmp_path / f"{name}.mp4")
    assert np.ptp(clips.pixels_of(tmp_path / "figure_crosses.mp4")[:, :30].mean(axis=(1, 2, 3))) <= 6
    fade = clips.pixels_of(tmp_path / "fade_to_black.mp4").mean(axis=(1, 2, 3))
    assert (fade - np.minimum.accumulate(fade)).max() <= 2


def test_a_walk_indoors_is_followed_smoothly_unless_locked(here):
    frames = shots.light_changing([1] * 25 + list(np.geomspace(1, 0.12, 50)) + [0.12] * 25)
    result = levels(frames)
    assert np.abs(np.diff(result)).max() < 5 and result.min() > 0.75 * result[0]
    assert result[[0, -1]] == pytest.approx([frames[0].mean(), FAST(frames[-1]).mean()], abs=5)
    locked = levels(frames, lock_exposure=True)
    assert (np.diff(locked[25:75]) < 0).all() and locked[-1] < 0.6 * locked[0]


@pytest.mark.parametrize("lock", [False, True])
def test_a_flash_stays_a_flash_and_changes_nothing(here, lock):
    result = levels(shots.light_changing([0.2] * 12 + [0.6] + [0.2] * 8), lock_exposure=lock)
    assert result[12] > 1.3 * result[0] and np.ptp(np.delete(result, 12)) < 2


def test_more_light_never_gives_a_much_darker_picture(here):
    result = levels(shots.light_changing([0.3] * 10 + list(np.geomspace(0.3, 1, 40)) + [1] * 10))
    assert result.min() > 0.94 * min(result[0], result[-1])


def test_a_fade_under_a_title_and_a_part_of_it(here):
    frames = shots.light_changing([1] * 15 + list(np.linspace(1, 0, 30)) + [0] * 10)
    for frame in frames:
        cv2.putText(frame, "THE END", (60, 90), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    before = np.array(frames)[:, :40].mean(axis=(1, 2, 3))
    assert through(frames)[:, :40].mean(axis=(1, 2, 3)) == pytest.approx(before, abs=4)
    assert through(frames, start=0.4, duration=1.2)[:, :40].mean(axis=(1, 2, 3)) == pytest.approx(before[10:40], abs=4)


def test_each_shot_has_its_own_lock(here):
    first, second = shots.light_changing([0.3] * 10), shots.darkened([shots.STREET[::-1, ::-1]] * 10, 12)
    expected = [FAST(first[0]).mean()] * 10 + [FAST(second[0]).mean()] * 10
    assert levels(first + second, lock_exposure=True) == pytest.approx(expected, abs=2)
    with pytest.raises(LleError, match="gamma does not take --lock-exposure"):
        Enhancer("gamma").enhance_file("a.mkv", "c.mkv", lock_exposure=True)


def one_by_one(frames, enhancer):
    return np.array([enhancer(frame) for frame in frames], float)


def test_noise_is_removed_over_time_unless_the_grain_is_wanted(here, compact):
    frames = shots.darkened([shots.STREET] * 16)
    results = through(frames, compact), one_by_one(frames, compact), through(frames, Enhancer(denoise=0))
    over_time, single, grainy = (np.abs(np.diff(result[8:], axis=0)).mean() for result in results)
    assert over_time < 0.3 * single and grainy > single


@pytest.mark.parametrize(("contrast", "step"), [(1, 7), (0.25, 7), (0.25, 2)])
def test_no_ghost_follows_what_moves(here, compact, contrast, step):
    clean, trails = shots.moving_patch(16, step, contrast)
    frames, errors = shots.darkened(clean), []
    for result in (through(frames, compact), one_by_one(frames, compact)):
        error = np.abs(result - shots.in_tone_of(result, clean))
        errors.append(np.mean([error[number][trails[number]].mean() for number in range(6, 16)]))
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize("step", [0.4, 2.4, 9])
def test_a_pan_is_not_smeared(here, compact, step):
    clean = shots.panning(16, step)
    frames, details, errors = shots.darkened(clean), [], []
    for result in (through(frames, compact), one_by_one(frames, compact)):
        truth = shots.in_tone_of(result, clean)
        details.append(shots.detail_kept(result[6:], truth[6:]))
        errors.append(np.abs(result - truth)[6:].mean())
    assert details[0] > 0.95 * details[1] and errors[0] < errors[1]


def test_a_result_stays_near_its_source_s_size(lle, here):
    with av.open("a.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": "21"}, width=240, height=160)
        for frame in shots.darkened(shots.panning(50), 4, 2.5):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(stream.encode(None))
    sizes = []
    for more in ([], ["--quality", "90"], ["--quality", "10"]):
        lle("enhance", "a.mp4", "-o", "b.mp4", "-m", "fast", "--overwrite", *more)
        sizes.append(Path("b.mp4").stat().st_size / Path("a.mp4").stat().st_size)
    assert sizes[2] < sizes[0] <= 2.2 < sizes[1]


@pytest.mark.parametrize(
    ("codec", "name", "found"),
    [
        ("H.264", "a.mov", "h264"),
        ("hevc", "a.mov", "hevc"),
        ("av1", "a.mp4", "av1"),
        ("prores", "a.mov", "prores"),
        ("ffv1", "a.mkv", "ffv1"),
    ],
)
def test_codecs(lle, here, codec, name, found):
    clips.write("dark/a.mov", clips.pan(), sound="aac")
    assert not lle("enhance", "dark", "-o", "out", "-m", "fast", "--codec", codec).err
    assert names_in("out") == [name]
    with av.open(f"out/{name}") as file:
        assert file.streams.video[0].codec_context.codec.canonical_name == found
    assert clips.pixels_of(f"out/{name}").mean() == pytest.approx(FAST(clips.pan()[5]).mean(), abs=5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--codec", "prores"], ".mp4 cannot hold prores"),
        (["--codec", "divx"], "unknown codec"),
        (["--start", "1:00"], "before the start"),
        (["--start", "-1"], "no time"),
        (["--duration", "0"], "the duration must be"),
    ],
)
def test_bad_choices(lle, here, options, cause):
    clips.write("a.mp4", clips.pan())
    assert cause in lle("enhance", "a.mp4", "-o", "b.mp4", "-m", "gamma", *options, code=1).err
    assert names_in(".") == ["a.mp4"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
@pytest.mark.parametrize(("start", "duration", "count"), [(3.4, 1, 25), (0, 0.4, 10), (7.6, None, 10), (7.8, 9, 5)])
def test_a_part_with_its_sound(here, suffix, start, duration, count):
    """Each frame's level is its number, and the sound is silent but for a tone that begins with the part."""
    with av.open(f"a{suffix}", "w") as file:
        video = file.add_stream("libx264", 25, {"crf": "4", "g": "12", "bf": "0"}, width=32, height=32)
        audio = file.add_stream("pcm_s16le" if suffix == ".avi" else "aac", 48000, layout="mono")
        for number in range(200):
            file.mux(video.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), 20 + number, np.uint8))))
            sound = av.AudioFrame.from_ndarray(
                clips.tone(1920)[None] * (number >= round(25 * start) + 2), "fltp", "mono"
            )
            sound.sample_rate, sound.pts = 48000, 1920 * number
            file.mux(audio.encode(sound))
        file.mux(video.encode(None) + audio.encode(None))
    Enhancer("gamma", strength=0).enhance_file(f"a{suffix}", "b.mov", start=start, duration=duration)
    assert clips.pixels_of("b.mov").mean(axis=(1, 2, 3)) == pytest.approx(20 + 25 * start + np.arange(count), abs=1.6)
    assert [frame.time for frame in clips.frames_of("b.mov")] == pytest.approx(np.arange(count) / 25, abs=1e-3)
    _, rate, samples = clips.sound_of("b.mov")
    assert len(samples) / rate == pytest.approx(count / 25, abs=0.03)
    assert np.flatnonzero(np.abs(samples) > 0.2)[0] / rate == pytest.approx(0.08, abs=0.005)


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 599))
def test_times(hours, minutes, tenths):
    assert seconds_in(f"{hours}:{minutes:02}:{tenths / 10}") == pytest.approx(3600 * hours + 60 * minutes + tenths / 10)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg to weave fields")
def test_an_interlaced_clip_loses_its_combs(lle, here):
    clips.write("fields.mkv", shots.darkened(shots.panning(20, 6), 5, 0), "ffv1")
    weave = ["-vf", "tinterlace=interleave_top,setfield=tff", "-flags", "+ilme+ildct", "-crf", "8"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", "fields.mkv", *weave, "a.mp4"], check=True)
    assert "interlaced" in lle("enhance", "a.mp4", "-o", "b.mp4", "-m", "fast").err
    before, after = clips.pixels_of("a.mp4"), clips.pixels_of("b.mp4")
    combs = [np.abs(np.diff(each, 2, axis=1)).mean() / each.mean() for each in (before, after)]
    assert combs[1] < 0.4 * combs[0] and after.mean() > 2 * before.mean()
    assert [(f.time, False) for f in clips.frames_of("a.mp4")] == [
        (f.time, f.interlaced_frame) for f in clips.frames_of("b.mp4")
    ]


def test_a_time_lapse_stops_flickering_and_stays_stills(lle, here):
    trend = np.geomspace(0.25, 0.15, 40)
    for number, gain in enumerate(trend * np.random.default_rng(0).uniform(0.88, 1.12, 40), 1):
        save(f"dark/shot {number}.png", noisy(shots.STREET * gain, 0.6, number))
    Path("dark/shot 20b.png").write_bytes(b"broken")
    assert "40 brightened" in lle("enhance", "dark", "-o", "out", "--sequence", "-m", "fast", code=1).out
    result = np.array([load(f"out/shot {number}.png").mean() for number in range(1, 41)])
    assert np.abs(np.diff(result)).mean() < 0.6 and result.min() > 80
    assert "40 skipped" in lle("enhance", "dark", "-o", "out", "--sequence", "-m", "fast", code=1).out


def test_a_passer_by_does_not_change_a_burst(lle, here):
    for number, frame in enumerate(shots.figure_crossing(1, 6, 1)):
        save(f"dark/{number}.jpg", frame, quality=95)
    lle("enhance", "dark", "-o", "out", "--sequence", "-m", "fast")
    assert np.ptp([load(path)[:24].mean() for path in Path("out").iterdir()]) < 3


@given(st.lists(st.integers(0, 10**6), unique=True))
def test_natural_order(numbers):
    assert sorted((f"Img_{n}.jpg" for n in numbers), key=natural_key) == [f"Img_{n}.jpg" for n in sorted(numbers)]
