"""Draw the pictures of docs/photographers.md: each control at a low value, left alone, and at a high one."""

import sys
from pathlib import Path

import cv2
import numpy as np
from demo import underexposed
from skimage import data

from lle import Enhancer, Picture, write_picture
from lle.base.pixels import Pixels

VALUES = {
    "strength": (0.5, 1.6),
    "exposure": (-1, 1),
    "shadows": (-1, 1),
    "highlights": (-1, 1),
    "blacks": (-1, 1),
    "saturation": (-0.6, 0.6),
    "warmth": (-0.8, 0.8),
}
SIDE = 256


def labelled(pixels: Pixels, text: str) -> Pixels:
    panel = np.pad(
        cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA), ((0, 26), (2, 2), (0, 0)), constant_values=255
    )
    return cv2.putText(panel, text, (4, SIDE + 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)


def main(folder: Path) -> None:
    dark = underexposed(data.astronaut(), 3)
    automatic = labelled(Enhancer()(dark), "automatic")
    for name, values in VALUES.items():
        low, high = (labelled(Enhancer(**{name: value})(dark), f"--{name} {value}") for value in values)
        write_picture(folder / f"{name}.jpg", Picture(np.hstack([low, automatic, high])), quality=80)
    grainy, face = underexposed(data.astronaut(), 6), np.s_[50:178, 160:288]
    panels = [labelled(Enhancer(denoise=value)(grainy)[face], f"--denoise {value}") for value in (0, 0.5, 1)]
    write_picture(folder / "denoise.jpg", Picture(np.hstack(panels)), quality=88)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
