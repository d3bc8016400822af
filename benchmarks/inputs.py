"""Dark pictures and clips to time, made from scratch."""

import shutil
from pathlib import Path

import cv2
import numpy as np
from skimage import data as samples

from lle import Picture, write_picture
from lle.base.pixels import Pixels

SIZES = {"600x400": (600, 400), "1080p": (1920, 1080), "12 MP": (4000, 3000), "24 MP": (6000, 4000)}


def dark_picture(width: int, height: int) -> Pixels:
    photo = cv2.resize(samples.coffee() // 6, (width, height))
    return photo + np.random.default_rng(0).integers(0, 4, photo.shape, np.uint8)


def dark_clip(path: Path, count: int) -> Path:
    """A slow pan with fresh grain in each frame, at a phone's quality."""
    import av

    scene = cv2.resize(samples.coffee() // 6, (1920, 1080))
    grain = np.random.default_rng(0).integers(0, 4, (1200, 1920, 3), np.uint8)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "superfast", "crf": "20"}, width=1920, height=1080)
        for number in range(count):
            frame = np.roll(scene, 2 * number, 1) + grain[37 * number % 120 :][:1080]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode(None))
    return path


def photos(folder: Path, size: str, count: int) -> Path:
    write_picture(folder / "0.jpg", Picture(dark_picture(*SIZES[size])))
    for index in range(1, count):
        shutil.copyfile(folder / "0.jpg", folder / f"{index}.jpg")
    return folder
