import csv
import json
import math
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, SHARED, load, save
from hypothesis import given
from hypothesis import strategies as st
from scenes import dark_photo
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from lle import LleError, match, score
from lle.evaluation.metrics.filters import to_grey

GOLDEN = SHARED / "metrics/golden.csv"
INFORMATION = ("niqe_unmodified", "niqe_pyiqa", "niqe_matlab_published")
ROWS = (
    [r for r in csv.DictReader(GOLDEN.read_text().splitlines()) if r["metric"] not in INFORMATION]
    if GOLDEN.exists()
    else []
)
PHOTO = data.coffee()[:200, :300]


def golden_picture(name):
    first, *changes = name.removeprefix("skimage:").split(":")
    folder = SHARED / ("data" if first.startswith("lol") else "metrics")
    pixels = (getattr(data, first)() if name.startswith("skimage:") else load(folder / first)).copy()
    if "blackthird" in changes or "whitethird" in changes:
        pixels[:, :200] = 255 * ("whitethird" in changes)
    return pixels // 8 if "div8" in changes else cv2.resize(pixels, (540, 360)) if "540x360" in changes else pixels


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['metric']}-{row['image']}")
def test_golden_values(row):
    name, expected = row["metric"], float(row["value"])
    picture, other = (golden_picture(row[column]) if row[column] else None for column in ("image", "reference"))
    if name.startswith("sift"):
        result = match(picture, picture if other is None else other)
        assert (result.feature_points if name == "sift_points" else result.match_points) == pytest.approx(
            expected, 0.03
        )
        return
    last_digit = 10 ** -len(row["value"].partition(".")[2]) if name.endswith("_published") else 1e-5
    tolerance = {"niqe": 1e-3, "niqe_published": 0.05, "noise": 1e-6 * expected}.get(name, last_digit)
    (value,) = score(picture, ref=other, label=other, metrics=[name.removesuffix("_published")]).values()
    assert abs(value - expected) <= tolerance


def test_values_of_the_authors_code_on_a_bundled_photo():
    photo = data.astronaut()
    scores = score(photo, ref=photo // 8, metrics=["niqe", "loe"])
    assert scores == {"niqe": pytest.approx(3.0651568, abs=1e-3), "loe": pytest.approx(75.9027297, abs=1e-5)}


def test_values_worked_out_by_hand():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (64, 1))
    scores = score(ramp, label=ramp ^ 1)
    assert scores["entropy"] == 8
    assert scores["sd"] == pytest.approx(math.sqrt((256**2 - 1) / 12 * ramp.size / (ramp.size - 1)))
    assert scores["psnr"] == pytest.approx(20 * math.log10(255))
    assert score((ramp // 4 * (255 / 63)).round().astype(np.uint8))["ceiq"] == pytest.approx(4.22, abs=0.02)
    even = PHOTO // 2 * 2
    assert score(even // 2, label=even, metrics="psnr_matched_brightness")["psnr_matched_brightness"] > 100


@given(st.integers(11, 90), st.sampled_from([11, 40, 2000]), st.integers(0, 99))
def test_agreement_with_scikit_image_and_scipy(height, width, seed):
    first, second = np.random.default_rng(seed).integers(0, 256, (2, height, width, 3), np.uint8)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 255}
    grey = to_grey(first) / 255
    mean, square = (ndimage.uniform_filter(values, 3, mode="nearest") for values in (grey, grey**2))
    expected = {
        "psnr": peak_signal_noise_ratio(first, second),
        "ssim": structural_similarity(first, second, channel_axis=2, **options),
        "noise": (square - mean**2).mean(),
    }
    assert score(first, label=second, metrics=list(expected)) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 99))
def test_loe_counts_every_swapped_pair(seed):
    first, second = np.random.default_rng(seed).integers(0, 256, (2, 10, 10), np.uint8)
    orders = [values.reshape(-1, 1) >= values.reshape(1, -1) for values in (first, second)]
    large = [values.repeat(10, 0).repeat(10, 1) for values in (first, second)]
    assert score(large[0], ref=large[1], metrics=["loe_100"])["loe_100"] == (orders[0] != orders[1]).sum()
    assert score(large[0] // 2 * 2, ref=large[0] // 2, metrics=["loe", "loe_100"]) == {"loe": 0, "loe_100": 0}


def test_agreement_with_pyiqa(tmp_path):
    import pyiqa
    from scipy.io import savemat

    model = np.load(ROOT / "lle/evaluation/metrics/niqe_model.npz")
    savemat(tmp_path / "model.mat", {"mu_prisparam": model["mean"], "cov_prisparam": model["covariance"]})
    photo, dark = data.coffee(), dark_photo()
    tensors = [torch.tensor(pixels).permute(2, 0, 1)[None] / 255 for pixels in (photo, dark)]
    niqe = pyiqa.create_metric("niqe", device="cpu", pretrained_model_path=str(tmp_path / "model.mat"))
    ours = score(photo, label=dark)
    assert ours["niqe"] == pytest.approx(float(niqe(tensors[0])), abs=0.05)
    assert ours["psnr"] == pytest.approx(float(pyiqa.create_metric("psnr", device="cpu")(*tensors)), abs=1e-3)


@pytest.fixture
def folders(here):
    for index, name in enumerate(["b/One", "=two"]):
        save(f"out/{name}.png", PHOTO // (index + 2))
        save(f"input/{name.upper()}.BMP", PHOTO // 8)
        save(f"truth/{name}.tif", PHOTO)
    save("truth/0 extra.png", PHOTO[:20])


def test_the_table_csv_and_json(lle, folders):
    result = lle("metrics", "out", "--ref", "input", "--label", "truth", "--csv", "s.csv", "--json", "s.json")
    table = pd.read_csv("s.csv", converters=dict.fromkeys(range(1, 9), float))
    assert list(table) == ["image", "niqe", "ceiq", "loe", "entropy", "sd", "noise", "psnr", "ssim"]
    assert list(table["image"]) == ["'=two.png", "b/One.png"]
    assert dict(table.iloc[1, 1:]) == score(PHOTO // 2, ref=PHOTO // 8, label=PHOTO)
    assert json.loads(Path("s.json").read_text())["mean"]["psnr"] == pytest.approx(table["psnr"].mean())
    assert all(text in result.out for text in ("NIQE ↓", "PSNR ↑", "Mean of 2", f"{table['psnr'].mean():.2f}"))


def test_undefined_scores_are_empty_with_a_reason(lle, folders):
    save("out/tiny.png", PHOTO[:1, :1])
    save("out/flat.png", PHOTO * 0)
    result = lle("metrics", "out", "--label", "out", "--csv", "s.csv", "--json", "s.json")
    assert pd.read_csv("s.csv")["niqe"].isna().tolist() == [False, False, True, True]
    assert all(text in result.err for text in ("96x192", "too flat", "covers 2 of 4"))
    content = json.loads(Path("s.json").read_text(), parse_constant=pytest.fail)
    assert (content["count"]["niqe"], content["mean"]["psnr"]) == (2, "inf")


def test_pairing_errors_name_the_files(refused, folders):
    assert "0 extra.png" in refused("metrics", "truth", "--label", "out")
    save("truth/b/one.jpg", PHOTO)
    line = refused("metrics", "out", "--label", "truth")
    assert "One.tif" in line and "one.jpg" in line
    line = refused("metrics", "out/=two.png", "--label", "truth/0 extra.png")
    assert "=two.png is 300x200" in line and "0 extra.png is 300x20" in line
    assert "--label" in refused("metrics", "out", "--ref", "input", "--metric", "psnr")
    assert "never overwritten" in refused("metrics", "out", "--csv", "out/=two.png")
    with pytest.raises(LleError, match="one size"):
        score(PHOTO, label=PHOTO[:20])


def test_other_names_go_to_pyiqa(lle, refused, folders, monkeypatch):
    result = lle("metrics", "truth/=two.tif", "--label", "truth/=two.tif", "--metric", "fsim,sd", "--csv", "s.csv")
    assert pd.read_csv("s.csv")["fsim"][0] == pytest.approx(1, abs=1e-4) and "FSIM ↑" in result.out
    assert "unknown metric" in refused("metrics", "out", "--metric", "beauty")
    monkeypatch.setitem(sys.modules, "pyiqa", None)
    assert 'pip install ".[iqa]"' in refused("metrics", "out", "--metric", "lpips")


@pytest.mark.parametrize("command", [["metrics"], ["match", "out"], ["compare", "-m", "he", "-o", "report"]])
def test_pictures_in_other_formats_are_named(lle, here, command):
    for name in ("a.png", "b.PPM"):
        save(f"out/{name}", data.coffee()[:99, :99])
    assert "passed over 1 file in a format that lle does not read: b.PPM" in lle(command[0], "out", *command[1:]).err
