"""Clips whose pixels and samples are known, written and read with PyAV and the standards' own formulas."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from skimage import data

ENCODER_OPTIONS = {
    "libx264": {"crf": "8", "preset": "veryfast"},
    "libx265": {"crf": "8", "preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "8", "deadline": "realtime"},
}
# The shares of red and blue in luma, by H.273's code of the matrix.
LUMA = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
RATE = 48000


def pan(count=10):
    scene = data.coffee() // 5
    return [scene[100:164, 2 * step : 2 * step + 96] for step in range(count)]


def tone(samples, rate=RATE):
    return (0.4 * np.sin(2 * np.pi * 440 * np.arange(samples) / rate)).astype(np.float32)


def write(path, frames, codec="libx264", sound=None, muxer=None, options=None, rate=RATE, start=0, **settings):
    """25 frames a second, from RGB arrays or frames. `sound` names the codec of a stereo tone."""
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(f)) if isinstance(f, np.ndarray) else f for f in frames]
    with av.open(Path(path), "w", muxer, container_options=options) as file:
        video = file.add_stream(codec, 25, ENCODER_OPTIONS.get(codec))
        defaults = {"width": frames[0].width, "height": frames[0].height, "pix_fmt": "yuv420p", "gop_size": 25}
        for name, value in (defaults | settings).items():
            setattr(video.codec_context, name, value)
        audio = sound and file.add_stream(sound, rate, layout="stereo")
        step = rate // 25
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number + start, Fraction(1, 25)
            file.mux(video.encode(frame))
            if audio:
                part = tone(step * (number + 1), rate)[-step:]
                samples = av.AudioFrame.from_ndarray(np.stack([part, part]), "fltp", "stereo")
                samples.sample_rate, samples.pts = rate, (number + start) * step
                file.mux(audio.encode(samples))
        file.mux(video.encode(None) + (audio.encode(None) if audio else []))
    return Path(path)


def _coding(bits, matrix, is_full):
    """The matrix from RGB in 0..1 to stored YCbCr, and the offsets."""
    red, blue = LUMA[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.stack([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    unit = 2 ** (bits - 8)
    spans = np.full(3, 2**bits - 1) if is_full else np.array([219, 224, 224]) * unit
    return spans[:, None] * rows, np.array([0 if is_full else 16, 128, 128]) * unit


def _planes(frame):
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


def flat_frame(rgb, layout, matrix, is_full, size=(64, 64)):
    frame = av.VideoFrame(*size, layout)
    rows, offsets = _coding(frame.format.components[0].bits, matrix, is_full)
    for plane, value in zip(_planes(frame), rows @ rgb + offsets):
        plane[:] = round(value)
    frame.colorspace, frame.color_range = matrix, 1 + is_full
    return frame


def colour_of(frame, untagged=5):
    """The mean RGB in 0..1 that a player shows, without swscale."""
    matrix = frame.colorspace if frame.colorspace in LUMA else untagged
    rows, offsets = _coding(frame.format.components[0].bits, matrix, frame.color_range == 2)
    return np.linalg.solve(rows, [plane.mean() for plane in _planes(frame)] - offsets)


def frames_of(path):
    with av.open(Path(path)) as file:
        return list(file.decode(video=0))


def pixels_of(path):
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames_of(path)], float)


def sound_of(path):
    """The codec, the rate and the left channel."""
    with av.open(Path(path)) as file:
        (stream,), resampler = file.streams.audio, av.AudioResampler("fltp")
        parts = [part.to_ndarray()[0] for frame in file.decode(stream) for part in resampler.resample(frame)]
        return stream.codec_context.codec.canonical_name, stream.codec_context.rate, np.concatenate(parts)
