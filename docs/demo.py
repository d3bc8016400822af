"""Darken a sample photo, run `lle enhance` on it, and put the two side by side."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from skimage import data

from lle import Picture, read_picture, write_picture
from lle.base.pixels import Pixels, linear_to_srgb, srgb_to_linear, to_depth, to_float

STOPS = 6
PHOTONS_AT_WHITE, READ_NOISE = 9000, 1.2  # electrons


def underexposed(photo: Pixels, stops: float) -> Pixels:
    rng = np.random.default_rng(0)
    photons = rng.poisson(srgb_to_linear(to_float(photo)) * PHOTONS_AT_WHITE / 2**stops)
    return to_depth(linear_to_srgb(rng.normal(photons, READ_NOISE) / PHOTONS_AT_WHITE), np.uint8)


def main(folder: Path) -> None:
    dark = underexposed(data.coffee(), STOPS)
    before, after, both = (folder / name for name in ("dark.png", "enhanced.png", "before_after.jpg"))
    write_picture(before, Picture(dark))
    subprocess.run([sys.executable, "-m", "lle", "enhance", before, "-o", after, "--overwrite"], check=True)
    write_picture(both, Picture(np.hstack([dark, read_picture(after).colour])))
    sys.stdout.write(f"Open {both}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
