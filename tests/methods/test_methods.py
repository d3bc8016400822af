import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import gap, load, results_on, save
from scenes import dark_photo

from lle import Enhancer, score
from lle.methods.classical import illumination
from lle.methods.learned.enlightengan import _doubled
from lle.methods.networks import load_network, network_class
from lle.methods.table import METHODS
from lle.runtime.tiling import Region
from lle.runtime.torch_runner import TorchRunner

PUBLISHED_SIZES = {
    "zero-dce": 79_416,
    "sci": 258,
    "retinexnet": 444_613,
    "gladnet": 931_523,
    "mbllen": 450_171,
    "kind": 8_016_008,
    "enlightengan": 8_636_675,
}
DARK = dark_photo()


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if info.kind != "hosted"])
def test_every_method_takes_any_picture(name):
    enhance = Enhancer(name, device="cpu")
    flat = [np.full((20, 30, 3), level, np.float32) for level in (0, 0.5, 1)]
    odd = [DARK[:1, :1], DARK[:1, :37], DARK[:33, :2], DARK[:45, :67, 0], DARK[:17, :19].astype(np.uint16) * 257]
    for pixels in (*flat, *odd):
        result = enhance(pixels)
        assert (result.shape, result.dtype) == (pixels.shape, pixels.dtype)
        assert pixels.dtype.kind != "f" or 0 <= result.min() <= result.max() <= 1
    assert enhance(DARK[100:228, 200:392]).mean() > 1.5 * DARK[100:228, 200:392].mean()


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if info.kind in ("ours", "learned")])
def test_parameter_counts(name):
    network = load_network(name, None)[1]
    count = sum(parameter.numel() for parameter in network.parameters())
    assert count == METHODS[name].parameters == PUBLISHED_SIZES.get(name, count)


def test_enlightengan_upsamples_as_old_pytorch_did():
    features = torch.rand(2, 3, 5, 7)
    expected = torch.nn.functional.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
    assert torch.allclose(_doubled(features, torch.tensor([[0.0, 0, 80, 100]]), 16), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["lime", "mf", "srie"])
def test_illumination_solved_at_a_lower_resolution_gives_a_like_picture(name, monkeypatch):
    dark = dark_photo(6, 0.3)[:200, :300]
    full = Enhancer(name)(dark)
    monkeypatch.setattr(illumination, "SOLVED_PIXELS", 150 * 100)
    assert 0 < np.abs(Enhancer(name)(dark).astype(int) - full).mean() < 8


def test_plain_references_against_their_formulas():
    levels = np.array([[0, 10, 10, 64, 255]], np.uint8)
    assert Enhancer("gamma")(levels).tolist() == [[0, 59, 59, 136, 255]]
    assert Enhancer("he")(levels).tolist() == [[0, 128, 128, 191, 255]]
    assert Enhancer("SIRE").name == "srie"


def psnr_on_lol(shared, enhance):
    results = results_on(shared / "data/lol/test", enhance)
    return np.mean([score(result, label=label, metrics=["psnr"])["psnr"] for result, label in results])


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("lime", 16.26, 17.26),
        ("srie", 11.36, 12.36),
        ("mf", 16, 30),
        ("zero-dce", 13.4, 30),
        ("sci", 13.3, 30),
        ("retinexnet", 15.3, 30),
        ("gladnet", 17.5, 30),
        ("mbllen", 16.4, 30),
        ("kind", 17.65 - 2, 30),
        ("enlightengan", 17.48 - 2, 30),
    ],
)
@pytest.mark.slow
def test_scores_on_lol(shared, name, low, high):
    assert low <= psnr_on_lol(shared, Enhancer(name)) <= high


@pytest.mark.parametrize(
    ("name", "file", "expected"),
    [
        pytest.param(
            "zero-dce",
            "zero-dce_Epoch99.pth",
            14.86,
            marks=pytest.mark.xfail(
                torch.__version__ >= "2.16", strict=True, reason="torch no longer reads its old format safely"
            ),
        ),
        ("sci", "sci_medium.pt", 14.85),
        ("mbllen", "mbllen_LOL_img_lowlight.h5", 18.76),
    ],
)
@pytest.mark.slow
def test_the_authors_weights_give_their_scores(shared, name, file, expected):
    enhance = Enhancer(name, shared / "official_checkpoints" / file)
    assert psnr_on_lol(shared, enhance) == pytest.approx(expected, abs=0.05)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_a_checkpoint_s_code_never_runs(refused, here):
    torch.save({"e_conv1.weight": MakesAFolder()}, "a.pth")
    line = refused("enhance", save("a.png", DARK[:9, :9]), "-o", "b.png", "-m", "zero-dce", "--weights", "a.pth")
    assert "more than plain tensors" in line and not Path("unpickled").exists()
    assert load("a.png").shape == (9, 9, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "folder", "authors"),
    [
        *(("zero-dce", *each) for each in {"lol/test": 14.86, "fivek": 15.57, "lsrw": 15.47}.items()),
        *(("sci", *each) for each in {"lol/test": 14.85, "fivek": 11.81, "lsrw": 15.16}.items()),
        *(("mbllen", *each) for each in {"lol/test": 18.76, "fivek": 12.63, "lsrw": 16.38}.items()),
        ("gladnet", "lol/test", 19.72),
        ("retinexnet", "lol/test", 16.77),
    ],
)
def test_a_retrained_rival_is_within_a_decibel_of_its_authors(shared, method, folder, authors):
    results = results_on(shared / "data" / folder, Enhancer(method))
    assert np.mean([score(out, label=label, metrics=["psnr"])["psnr"] for out, label in results]) >= authors - 1


def test_the_listing(lle):
    rows = {line.split()[0]: line for line in lle("methods").out.splitlines()[2:]}
    assert rows.keys() == METHODS.keys()
    assert all(text in rows["zero-dce"] for text in ("learned", "Guo et al. 2020", "79,416", "retrained"))
    assert "lle download" in rows["hvi-cidnet"]


@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_tiles_leave_no_seams(name):
    """He's initialisation passes on far context undiminished, as trained weights may."""
    torch.manual_seed(0)
    network = network_class(METHODS[name])()
    for layer in (
        layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d)
    ):
        torch.nn.init.kaiming_normal_(layer.weight, a=0.2)
    method, geometry = TorchRunner(network, torch.device("cpu")), network.geometry

    def seam(picture, halo):
        network.geometry, analysis, method.tile_pixels = replace(geometry, halo=halo), method.analyse(picture), 10**7
        whole = method.render(picture, method.expose(*analysis))
        method.tile_pixels = 64 * 45
        return gap(method.render(picture, method.expose(*analysis)), whole)

    side, photo = 3 * geometry.halo + 75, DARK * 3
    assert seam(photo[:side, :45], geometry.halo) <= 1 and seam(photo[:45, :side], geometry.halo) <= 1
    assert seam(photo[:45, :side], max(geometry.multiple, geometry.halo // 112 * 16)) > 1


class AuthorsLayers:
    """Makes up each layer when a forward pass first uses it, under the name that its authors gave it."""

    def __init__(self):
        self.state = {}
        torch.manual_seed(0)

    def conv(self, name, features, width, kernel=3):
        weight = torch.randn(width, features.shape[1], kernel, kernel) / (features.shape[1] ** 0.5 * kernel)
        self.state |= {f"{name}.weight": weight, f"{name}.bias": 0.1 * torch.randn(width)}
        return F.conv2d(features, weight, self.state[f"{name}.bias"], padding=kernel // 2)

    def norm(self, name, features):
        parts = {
            part: 0.5 + torch.rand(features.shape[1]) for part in ("running_mean", "running_var", "weight", "bias")
        }
        self.state |= {f"{name}.{part}": tensor for part, tensor in parts.items()}
        return F.batch_norm(features, **parts)


def published_zero_dce(layers, image):
    maps = [image]
    for number in range(1, 7):
        inputs = maps[-1] if number < 5 else torch.cat([maps[8 - number], maps[-1]], 1)
        maps.append(layers.conv(f"e_conv{number}", inputs, 32).relu())
    for curve in layers.conv("e_conv7", torch.cat([maps[1], maps[6]], 1), 24).tanh().split(3, 1):
        image = image + curve * (image**2 - image)
    return image


def published_enlightengan(layers, image):
    def unit(number, features, width):
        features = F.leaky_relu(layers.conv(f"conv{number}", features, width), 0.2)
        return features if number == "9_2" else layers.norm(f"bn{number}", features)

    attention = 1 - (image * torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1)).sum(1, keepdim=True)
    features, skips = torch.cat([2 * image - 1, attention], 1), []
    for level, width in enumerate((32, 64, 128, 256), 1):
        features = unit(f"{level}_2", unit(f"{level}_1", features, width), width)
        skips.append(features * F.max_pool2d(attention, 2 ** (level - 1)))
        features = F.max_pool2d(features, 2)
    features = unit("5_2", unit("5_1", features, 512) * F.max_pool2d(attention, 16), 512)
    for level, width in enumerate((256, 128, 64, 32), 6):
        doubled = F.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
        features = torch.cat([layers.conv(f"deconv{level - 1}", doubled, width), skips.pop()], 1)
        features = unit(f"{level}_2", unit(f"{level}_1", features, width), width)
    return image + attention * layers.conv("conv10", features, 3, kernel=1) / 2


@pytest.mark.parametrize(
    ("name", "published"), [("zero-dce", published_zero_dce), ("enlightengan", published_enlightengan)]
)
def test_a_file_with_the_authors_names_gives_their_picture(name, published, tmp_path):
    layers, dark = AuthorsLayers(), DARK[100:132, 200:248] * 3
    expected = published(layers, torch.tensor(dark).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0).clamp(0, 1)
    torch.save({f"module.{key}": tensor for key, tensor in layers.state.items()}, tmp_path / "theirs.pth")
    assert gap(Enhancer(name, tmp_path / "theirs.pth")(dark), 255 * expected.numpy()) <= 1 and expected.std() > 0.05


@pytest.mark.parametrize("strength", [0.25, 1.2])
def test_strength_blends_a_method_with_its_input(strength):
    levels = DARK[:20, :30] / 255
    assert (
        gap(
            Enhancer("gamma", strength=strength)(DARK[:20, :30]),
            255 * (levels + strength * (levels ** (1 / 2.2) - levels)),
        )
        <= 1.2
    )


def test_clahe_is_opencv_s_on_a_grey_picture():
    grey = DARK[..., 0].clip(1)
    assert gap(Enhancer("clahe")(grey), cv2.createCLAHE(clipLimit=3, tileGridSize=(8, 8)).apply(grey)) <= 1


def test_a_classical_tile_sees_its_part_of_the_stretched_illumination():
    maps = np.random.default_rng(0).random((10, 15), np.float32)
    found = illumination.cover(maps, np.empty((20, 30, 3)), Region(16, 24, 40, 60))
    assert gap(found[..., 0], cv2.resize(maps, (60, 40))[16:36, 24:54]) < 0.03
