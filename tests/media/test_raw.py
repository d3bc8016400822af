"""RAW, from sensor values that the tests make themselves."""

import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from helpers import save
from shots import in_tone_of
from skimage import data

from lle import LleError, read_picture
from lle.base.pixels import linear_to_srgb, srgb_to_linear

SRGB_FROM_XYZ = (3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.204, 1.057)
BLACK, WHITE = 512, 16383
SCENE = srgb_to_linear(cv2.resize(data.coffee(), (600, 400)) / 255)


def write_dng(path, light, *tags, preview=None, **options):
    """`light` is grey, or RGB that goes through a Bayer filter."""
    if light.ndim == 3:
        rows, columns = np.indices(light.shape[:2])
        light = light[rows, columns, rows % 2 + columns % 2]
    matrix = [part for value in SRGB_FROM_XYZ for part in (round(value * 10_000), 10_000)]
    camera = [(271, "s", 0, "Test"), (272, "s", 0, "Cam"), (50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Cam")]
    camera += [(50721, "2i", 9, matrix), (50728, "2I", 3, (1,) * 6), (50778, "H", 1, 21)]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50714, "I", 1, BLACK), (50717, "I", 1, WHITE)]
    levels = (BLACK + light * (WHITE - BLACK)).round().clip(0, WHITE).astype(np.uint16)
    with tifffile.TiffWriter(path) as file:
        if preview is not None:
            file.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=camera)
        file.write(levels, photometric="cfa", extratags=[*camera * (preview is None), *sensor, *tags], **options)
    return path


def light_of(path):
    return srgb_to_linear(read_picture(path).colour / 65535)


@pytest.mark.parametrize("peak", [0.18, 0.8])
def test_raw_is_developed_on_the_srgb_curve_whatever_its_peak(here, peak):
    write_dng("a.dng", np.repeat([0.002, 0.01, 0.05, peak], 32) * np.ones((64, 1)))
    assert read_picture("a.dng").colour[32, 16:96:32, 1] / 257 == pytest.approx([6.6, 25.5, 63.2], abs=0.3)


def test_raw_that_cannot_be_read_says_why(here):
    write_dng("a.dng", np.full((64, 64), 0.1))
    Path("cut.dng").write_bytes(Path("a.dng").read_bytes()[:-500])
    Path("a.tif").write_bytes(Path("a.dng").read_bytes())
    write_dng("xl.dng", np.full((64, 64), 0.1), compression="jpegxl_dng")
    for name, cause in (("cut.dng", "cut short"), ("a.tif", "RAW"), ("xl.dng", "JPEG XL")):
        with pytest.raises(LleError, match=cause):
            read_picture(name)


@pytest.mark.parametrize("stops", [-0.5, 1.5])
def test_baseline_exposure(here, stops):
    write_dng("a.dng", np.full((64, 64), 0.05), (50730, "2i", 1, (int(stops * 2), 2)))
    assert light_of("a.dng").mean() == pytest.approx(0.05 * 2**stops, rel=0.01)


def test_lens_shading_is_evened_out_for_each_colour(here):
    rows, columns = (np.indices((96, 128)) + 0.5) / np.array([96, 128])[:, None, None]
    seen, opcodes = np.zeros((96, 128)), struct.pack(">I", 4)
    for number, (top, left) in enumerate(np.ndindex(2, 2)):
        seen[top::2, left::2] = (0.2 / (1 + rows * (1 + number) + columns / 2))[top::2, left::2]
        gains = struct.pack(">4f", 1, 1.5, 2 + number, 2.5 + number)
        content = struct.pack(">10I4dI", top, left, 96, 128, 0, 1, 2, 2, 2, 2, 1, 1, 0, 0, 1) + gains
        opcodes += struct.pack(">4I", 9, 0x01030000, 1, len(content)) + content
    write_dng("a.dng", seen, (51009, 7, len(opcodes), opcodes))
    assert np.abs(light_of("a.dng") / 0.2 - 1)[4:-4, 4:-4].max() < 0.02


def test_a_phone_s_shading_map(shared):
    corrected, control = (
        light_of(shared / "faults" / name) for name in ("phone_gainmap.dng", "controls/no_shading.dng")
    )
    for part in (np.s_[:30, -30:], np.s_[-30:, -30:], np.s_[100:150, 170:220]):
        assert corrected[part].mean(axis=(0, 1)) == pytest.approx(control[part].mean(axis=(0, 1)), rel=0.05)


def camera_jpeg(light):
    """Brighter and with more contrast than the sensor's values, as cameras render them."""
    curve = np.interp(
        light, [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1], [0, 0.009, 0.023, 0.088, 0.215, 0.44, 0.72, 0.915, 1]
    )
    return (linear_to_srgb(curve) * 255).round().astype(np.uint8)


def raw_and_jpeg(enhancer, stops):
    light = SCENE * 0.55 * 2.0**-stops + np.random.default_rng(0).normal(0, 1e-4, SCENE.shape)
    write_dng("plain.dng", light)
    jpeg = camera_jpeg(light_of("plain.dng"))
    write_dng("a.dng", light, preview=jpeg[::3, ::3])
    paths = "a.dng", save("a.jpg", jpeg, quality=90)
    return [enhancer.enhance_picture(read_picture(path)).rgb8().astype(float) for path in paths]


@pytest.mark.parametrize(
    "stops",
    [0, 1, 2, pytest.param(4, marks=pytest.mark.xfail(strict=True, reason="the JPEG is lifted to 73, the RAW to 94"))],
)
def test_a_raw_and_its_jpeg_come_out_alike(here, compact, stops):
    from_raw, from_jpeg = raw_and_jpeg(compact, stops)
    assert from_raw.mean() == pytest.approx(from_jpeg.mean(), rel=0.15)


def test_a_raw_four_stops_under_is_cleaner_than_its_jpeg(here, compact):
    well_lit = read_picture(write_dng("lit.dng", SCENE)).colour / 65535
    errors = (result - in_tone_of(result, well_lit) for result in raw_and_jpeg(compact, 4))
    of_raw, of_jpeg = (np.std(error - cv2.GaussianBlur(error, (0, 0), 6)) for error in errors)
    assert of_raw < 0.8 * of_jpeg
