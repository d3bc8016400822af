from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import gap, load, results_on, save
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo, noisy
from skimage import color, data

from lle import Enhancer, LleError, score
from lle.runtime.controls import Controls

PHOTO, DARK = data.astronaut()[::2, ::2].copy(), dark_photo()[100:228, 200:392].copy()
RAMP = np.arange(256, dtype=np.uint8)[None, :, None].repeat(3, axis=2)
RUNNER = Enhancer("fast").runner
SIGNED = st.floats(-1, 1)


def adjusted(pixels, **controls):
    return RUNNER.enhance(pixels, Controls(0, **controls))


@pytest.mark.parametrize("stops", [-3, -1, 0.5, 2])
def test_exposure_is_a_gain_in_linear_light(stops):
    dim = PHOTO // 3
    expected = color.xyz2rgb(color.rgb2xyz(dim) * 2.0**stops) * 255
    assert gap(adjusted(dim, exposure=stops), expected) <= 0.6


def test_a_raised_exposure_rolls_off():
    greys = adjusted(RAMP.astype(np.uint16) * 257, exposure=3)[0, :, 0].astype(int)
    assert (np.diff(greys) > 0).all() and greys[-1] == 65535


@pytest.mark.parametrize(
    ("name", "moved", "kept"), [("shadows", 45, 200), ("highlights", 205, 90), ("blacks", 18, 140)]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_each_tone_control_moves_its_own_range(name, moved, kept, sign):
    change = adjusted(RAMP, **{name: sign})[0, :, 0] - np.arange(256)
    assert sign * change[moved] >= 12 and change[kept] == 0


@given(st.floats(-4, 4), SIGNED, SIGNED, SIGNED, SIGNED)
def test_greys_stay_grey_and_in_order(exposure, shadows, highlights, blacks, saturation):
    controls = {"shadows": shadows, "highlights": highlights, "blacks": blacks, "saturation": saturation}
    greys = adjusted(RAMP / np.float32(255), exposure=exposure, **controls)[0]
    assert np.ptp(greys, axis=1).max() < 1e-5 and np.diff(greys[:, 0]).min() > -2e-4


def test_lifted_shadows_keep_their_colour():
    skin = np.full((4, 4, 3), (60, 38, 28), np.uint8)
    before, after = (color.rgb2xyz(each)[0, 0] for each in (skin, adjusted(skin, shadows=1)))
    assert after[1] > 1.5 * before[1] and after / after.sum() == pytest.approx(before / before.sum(), abs=0.004)


def test_saturation_and_warmth():
    assert gap(adjusted(PHOTO, saturation=-1), np.dstack([cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)] * 3)) <= 1
    chromas = [np.hypot(*color.rgb2lab(adjusted(PHOTO // 2, saturation=s)).T[1:]).mean() for s in (0, 0.5)]
    assert chromas[1] / chromas[0] == pytest.approx(1.5, abs=0.1)
    cool, plain, warm = (color.rgb2lab(adjusted(RAMP, warmth=each))[0, 128] for each in (-1, 0, 1))
    assert cool[2] < -8 < 8 < warm[2] and [cool[0], warm[0]] == pytest.approx([plain[0]] * 2, abs=1)


@pytest.mark.parametrize("method", ["compact", "fast", "supervised", "unsupervised", "sci"])
def test_controls_act_on_top_of_the_result_before_it_is_rounded(method):
    controls = {"exposure": -0.4, "shadows": 0.8, "warmth": 0.3}
    expected = adjusted(Enhancer(method, strength=0.8)(DARK / np.float32(255)), **controls) * 255
    assert gap(Enhancer(method, strength=0.8, **controls)(DARK), expected) <= 0.51


def test_they_overrule_the_model(lle, here, compact):
    assert gap(compact(PHOTO), PHOTO) == 0
    assert "1 brightened" in lle("enhance", save("a.png", PHOTO), "-o", "b.png", "--exposure", "0.5").out
    assert gap(load("b.png"), adjusted(PHOTO, exposure=0.5)) == 0


def test_denoise(compact):
    assert gap(Enhancer(denoise=0)(DARK), Enhancer("fast")(DARK)) <= 1
    assert gap(Enhancer(denoise=0.5)(DARK), (Enhancer(denoise=0)(DARK) + 1.0 * compact(DARK)) / 2) < 6
    clean = cv2.resize(data.astronaut()[50:250, 120:320], (400, 400), interpolation=cv2.INTER_CUBIC)
    grainy = noisy(clean, 4)
    before, after = (
        score(p, label=clean, metrics=["psnr"])["psnr"] for p in (grainy, Enhancer(strength=0, denoise=1)(grainy))
    )
    assert after > before + 1


@pytest.mark.slow
def test_denoising_alone_gains_a_decibel_on_real_noise(shared):
    before, after = (
        np.mean(
            [
                score(out, label=label, metrics=["psnr"])["psnr"]
                for out, label in results_on(shared / "data/noise/test", each)
            ]
        )
        for each in (np.copy, Enhancer(strength=0, denoise=1))
    )
    assert after >= before + 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-m", "lime", "--exposure", "1", "--warmth", "1"], "lime does not take --exposure or --warmth"),
        (["-m", "fast", "--denoise", "1"], "fast does not take --denoise"),
        (["-m", "sci", "--sequence"], "sci does not take --sequence"),
        (["--shadows", "50"], "from -1 to 1"),
        (["--exposure", "nan"], "the exposure must be"),
        (["--quality", "0"], "from 1 to 100"),
    ],
)
def test_refusals(refused, here, options, cause):
    assert cause in refused("enhance", save("a.png", DARK), "-o", "b.png", *options)
    with pytest.raises(LleError, match="the blacks must be a number"):
        Enhancer(blacks=None)


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".heic"])
def test_quality(lle, here, suffix):
    save("a.png", DARK)
    for quality in (20, 90):
        lle("enhance", "a.png", "-o", f"{quality}{suffix}", "-m", "gamma", "--quality", quality)
    assert 2 * Path(f"20{suffix}").stat().st_size < Path(f"90{suffix}").stat().st_size
